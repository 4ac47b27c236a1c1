package simulate

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

var (
	percentEscape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
	slashRun      = regexp.MustCompile(`//+`)
	dotSegment    = regexp.MustCompile(`(?:^|/)(?:\.|%2E){1,2}(?:[/;]|$)`)
)

// ForwardedPath is the path that a route's backend gets.
func (x *Exchange) ForwardedPath(route *model.Route) string {
	to := route.Forward
	asSent := cmp.Or(x.Expand(to.Rewrite, route), x.Path)
	if !to.DecodeCaptures || !strings.Contains(x.Path, "%") && !strings.Contains(x.Path, "//") {
		return asSent
	}
	decoded := to.Rewrite.Expand(func(p model.Part) string {
		if p.CapturesPath() {
			return decodeCapture(x.variable(p, route))
		}
		return x.variable(p, route)
	})
	if dotSegment.MatchString(decoded) {
		return asSent
	}
	return cmp.Or(decoded, "/")
}

// decodeCapture leaves the escapes that nginx would write again.
func decodeCapture(capture string) string {
	return slashRun.ReplaceAllString(percentEscape.ReplaceAllStringFunc(capture, func(escape string) string {
		if c, err := url.PathUnescape(escape); err == nil && strings.ContainsAny(c, "!$&'()*+,/:;=@[]") {
			return c
		}
		return strings.ToUpper(escape)
	}), "/")
}
