package convert

import (
	"cmp"
	"regexp"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
)

var (
	plainSlashes = strings.NewReplacer(model.AnySlash+"+", "/", model.AnySlash, "/")
	// plainRegex is the regex of an Exact path, or of a Prefix if it has its last group.
	plainRegex = regexp.MustCompile(`^(/(?:[-\w/~]|\\\.)*)(\(\?:/\.\*\)\?)?$`)
	// prefixAndRest is the usual way to capture all that follows a prefix, as in /api(/|$)(.*).
	prefixAndRest = regexp.MustCompile(`^((?:/[-\w.~]+)*)(\(/\|\$\)|/\??|)\(\.[*+]\)\$?$`)
)

func pathMatch(kind gatewayv1.PathMatchType, value string) *gatewayv1.HTTPPathMatch {
	return &gatewayv1.HTTPPathMatch{Type: &kind, Value: &value}
}

func fullPath(path string) *gatewayv1.HTTPPathModifier {
	return &gatewayv1.HTTPPathModifier{Type: gatewayv1.FullPathHTTPPathModifier, ReplaceFullPath: &path}
}

// pathOf is the match for a route's path, and its rewrite if it has one.
func pathOf(r *model.Route) (*gatewayv1.HTTPPathMatch, *gatewayv1.HTTPPathModifier, error) {
	var rewrite model.Text
	if r.Forward != nil {
		rewrite = r.Forward.Rewrite
	}
	switch target, constant := rewrite.Constant(); {
	case len(rewrite) == 0:
		return matchOf(r), nil, nil
	case constant:
		return matchOf(r), fullPath(target), nil
	}
	last := len(rewrite) - 1
	before, constant := rewrite[:last].Constant()
	m := prefixAndRest.FindStringSubmatch(r.Path)
	if m == nil || !constant || !rewrite[last].CapturesPath() || rewrite[last].Group != 1+strings.Count(m[2], "(") {
		return nil, nil, obstacle("is rewritten to " + rewrite.String() + ", and a filter can only replace a prefix or the whole path")
	}
	match, replacement := pathMatch(gatewayv1.PathMatchPathPrefix, cmp.Or(m[1], "/")), strings.TrimSuffix(before, "/")
	if replacement == m[1] {
		return match, nil, nil
	}
	return match, &gatewayv1.HTTPPathModifier{Type: gatewayv1.PrefixMatchHTTPPathModifier, ReplacePrefixMatch: new(cmp.Or(replacement, "/"))}, nil
}

func matchOf(r *model.Route) *gatewayv1.HTTPPathMatch {
	regex := plainSlashes.Replace(r.Match.Regex)
	switch m := plainRegex.FindStringSubmatch(regex); {
	case regex == "":
		return pathMatch(gatewayv1.PathMatchPathPrefix, "/")
	case m == nil:
		return pathMatch(gatewayv1.PathMatchRegularExpression, regex)
	case m[2] == "":
		return pathMatch(gatewayv1.PathMatchExact, strings.ReplaceAll(m[1], `\`, ""))
	default:
		return pathMatch(gatewayv1.PathMatchPathPrefix, strings.ReplaceAll(m[1], `\`, ""))
	}
}
