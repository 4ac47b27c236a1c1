// Package seclang reads ModSecurity's rule language as ingress-nginx loads it, and writes it out again for Coraza.
//
// It knows only the directives, variables, operators and actions that touch nothing but the request. Coraza is
// never given a user's own text, so the two parsers cannot disagree on what that holds. The translator and the
// agent both use this package, which does no I/O.
package seclang

import (
	"errors"
	"iter"
	"strings"
)

// unquote undoes the escapes of the nginx string in which ingress-nginx puts a snippet.
var unquote = strings.NewReplacer(`\\`, `\`, `\'`, `'`)

// lines yields each directive, with its continuations joined, and the number of its first line.
func lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		number, first := 0, 0
		for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
			number++
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			if joined.Len() == 0 {
				first = number
			}
			line, continues := strings.CutSuffix(unquote.Replace(line), `\`)
			if joined.WriteString(line); continues {
				continue
			}
			if !yield(first, joined.String()) {
				return
			}
			joined.Reset()
		}
		if joined.Len() > 0 {
			yield(first, joined.String())
		}
	}
}

// words splits a directive. A word in double quotes loses them, and keeps its backslashes.
func words(line string) (all []string, _ error) {
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		if line[0] != '"' {
			end := strings.IndexAny(line+" ", " \t")
			all, line = append(all, line[:end]), line[end:]
			continue
		}
		end := 1
		for ; end < len(line) && line[end] != '"'; end++ {
			if line[end] == '\\' {
				end++
			}
		}
		if end >= len(line) {
			return nil, errors.New("a double quote is not closed")
		}
		all, line = append(all, line[1:end]), line[end+1:]
	}
	return all, nil
}

// action has its name in lower case, and its value without quotes.
type action struct{ name, value string }

// splitActions cuts a list at the commas outside single quotes.
func splitActions(list string) (all []action, _ error) {
	quoted, start := false, 0
	list += ","
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '\\':
			i++
		case c == '\'':
			quoted = !quoted
		case c == ',' && !quoted:
			name, value, _ := strings.Cut(list[start:i], ":")
			if value = strings.TrimSpace(value); len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'' {
				value = value[1 : len(value)-1]
			}
			if name = strings.ToLower(strings.TrimSpace(name)); name != "" {
				all = append(all, action{name, value})
			}
			start = i + 1
		}
	}
	if start < len(list) {
		return nil, errors.New("a single quote is not closed")
	}
	return all, nil
}

func joinActions(actions []action) string {
	parts := make([]string, len(actions))
	for i, a := range actions {
		if parts[i] = a.name; a.value != "" {
			parts[i] += ":'" + a.value + "'"
		}
	}
	return `"` + strings.Join(parts, ",") + `"`
}

// oneOf reports whether a word is in a list that spaces separate.
func oneOf(word, list string) bool {
	for entry := range strings.FieldsSeq(list) {
		if entry == word {
			return true
		}
	}
	return false
}

// spelling finds a word of a list in any case, and is empty if there is none.
func spelling(word, list string) string {
	for entry := range strings.FieldsSeq(list) {
		if strings.EqualFold(entry, word) {
			return entry
		}
	}
	return ""
}
