// Package pattern turns paths and users' regexes into regexes that mean the same to Go and to RE2.
//
// nginx matches a path after decoding it and merging its slashes, and Envoy matches it as it will
// be sent on. So every character here also matches its escape, and a slash matches any run of
// slashes: no other spelling of a path reaches another rule.
package pattern

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

const slash = model.AnySlash

// Evasive matches the paths whose meaning depends on who decodes them: a dot segment that hides
// behind an escaped slash, an escaped NUL, and a malformed escape.
const Evasive = `.*(?:` + slash + `\.\.?(?:(?:` + slash + `|;).*)?|%00.*|%[0-9a-fA-F]?(?:[^0-9a-fA-F].*)?)`

// OddSlash matches the URIs whose path has a doubled or an escaped slash.
const OddSlash = `[^?]*(?://|%2[fF]).*`

// Exact matches one path.
func Exact(path string) string { return spell(Tidy(path)) }

// Prefix matches a path and all below it. It is empty for the root, which needs no regex.
func Prefix(path string) string {
	path = strings.TrimSuffix(Tidy(path), "/")
	if path == "" {
		return ""
	}
	return spell(path) + `(?:` + slash + `.*)?`
}

// StartsWith matches every path that starts with the text, whatever its case.
func StartsWith(text string) string { return `(?i:` + spell(Tidy(text)) + `).*` }

var slashes = regexp.MustCompile(`//+`)

// Tidy decodes a declared path and merges its slashes, so that equal paths compare equal.
func Tidy(path string) string {
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	if strings.Contains(path, "//") {
		return slashes.ReplaceAllString(path, "/")
	}
	return path
}

// Covering matches every path that a regex could, by the literal prefix of each of its branches.
func Covering(expr string) string {
	branches := branchPrefixes(expr)
	for i, prefix := range branches {
		branches[i] = StartsWith(prefix)
	}
	return strings.Join(branches, "|")
}

// CommonPrefix is short lower-case text that starts whatever the paths match, as text or as regexes.
func CommonPrefix(paths []string) string {
	const longest = 256
	common, first := "", true
	for _, path := range paths {
		for _, prefix := range branchPrefixes(path) {
			prefix, _, _ = strings.Cut(prefix[:min(len(prefix), longest)], "%") // An escape may have been cut in two.
			if prefix = strings.ToLower(strings.TrimSuffix(Tidy(prefix), "/")); first {
				common, first = prefix, false
			}
			n := 0
			for n < min(len(common), len(prefix)) && common[n] == prefix[n] && common[n] <= '~' {
				n++
			}
			common = common[:n]
		}
	}
	return cmp.Or(common, "/")
}

func branchPrefixes(expr string) (branches []string) {
	depth, start := 0, 0
	for i := 0; i <= len(expr); i++ {
		switch {
		case i == len(expr) || expr[i] == '|' && depth <= 0:
			if branch := strings.TrimPrefix(expr[start:i], "^"); branch != "" {
				branches = append(branches, LiteralPrefix("/"+branch))
			}
			start = i + 1
		case expr[i] == '\\' && i+1 < len(expr):
			i++
		case expr[i] == '(' || expr[i] == '[':
			depth++
		case expr[i] == ')' || expr[i] == ']':
			depth--
		}
	}
	return branches
}

// LiteralPrefix is text that every match of a regex's first branch starts with, even if the regex is broken.
func LiteralPrefix(expr string) string {
	end := strings.IndexAny(expr, `\.+*?()|[]{}^$`)
	switch {
	case end < 0:
		return expr
	case strings.IndexByte("*?{", expr[end]) >= 0:
		end-- // The last character is optional.
	}
	return expr[:max(end, 1)]
}

// LooksLikeRegex reports whether a path has characters that few real paths do and most regexes must.
func LooksLikeRegex(path string) bool { return strings.ContainsAny(path, `*()[]|^\`) }

func spell(text string) string {
	var b strings.Builder
	for i := range len(text) {
		switch c := text[i]; {
		case c == '/' && i > 0 && text[i-1] == '/':
		case c == '/':
			b.WriteString(slash + `+`)
		case model.Unreserved(c):
			b.WriteString(regexp.QuoteMeta(string(c)))
		case c == '%' || c <= ' ' || c > '~':
			b.WriteString(escapeOf(c))
		default:
			b.WriteString(`(?:` + regexp.QuoteMeta(string(c)) + `|` + escapeOf(c) + `)`)
		}
	}
	return b.String()
}

func escapeOf(c byte) string { return fmt.Sprintf("(?i:%%%02x)", c) }
