package routing

import (
	"regexp"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"

	"github.com/lintel-ingress/lintel/internal/model"
)

// A regex costs Envoy more to load and to hold than all the rest of a route, so a path is matched as
// text wherever that means the same.

// slashes is any spelling of one slash in a rule's regex.
const slashes = model.AnySlash + "+"

// pathMatch matches the paths that a regex does, or all if it is empty.
func pathMatch(regex string) *routev3.RouteMatch {
	if regex == "" {
		return &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"}}
	}
	if match := textMatch(regex); match != nil {
		return match
	}
	return &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_SafeRegex{SafeRegex: &matcherv3.RegexMatcher{Regex: regex}}}
}

var quotedCharacter = regexp.MustCompile(`\\(.)`)

// textMatch is nil unless the regex is quoted text, alone or followed by all that lies below it.
func textMatch(regex string) *routev3.RouteMatch {
	quoted, below := strings.CutSuffix(regex, `(?:/.*)?`)
	text := quoted
	if strings.Contains(quoted, `\`) {
		text = quotedCharacter.ReplaceAllString(quoted, "$1")
	}
	// Go and RE2 read other bytes than ASCII differently.
	unusual := func(c rune) bool { return c == '?' || c == '#' || c <= ' ' || c > '~' }
	switch {
	case !strings.HasPrefix(text, "/") || regexp.QuoteMeta(text) != quoted || strings.ContainsFunc(text, unusual):
		return nil
	case !below:
		return &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Path{Path: text}}
	case strings.HasSuffix(text, "/"):
		return nil
	}
	return &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_PathSeparatedPrefix{PathSeparatedPrefix: text}}
}

var plainSlashes = strings.NewReplacer(slashes, "/", model.AnySlash, "/")

// narrowToPlainSpelling leaves out a rule's doubled and escaped slashes, if the rest can then be matched
// as text. It is for a route that is followed by another with the same guards and the whole regex.
func narrowToPlainSpelling(match *routev3.RouteMatch) {
	if plain := textMatch(plainSlashes.Replace(match.GetSafeRegex().GetRegex())); plain != nil {
		match.PathSpecifier = plain.GetPathSpecifier()
	}
}
