package translator

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Where nginx would send a request through its own rules a second time, a constant path is followed
// through them here, as nothing may choose a route twice in the proxy.

func matchesWhole(regex, path string) bool {
	return regex == "" || regexp.MustCompile("^(?:"+regex+")$").MatchString(path)
}

// ruleFor always finds one, as the last rule of a host matches every path.
func (b *hostBuilder) ruleFor(path string) *rule {
	return b.rules[slices.IndexFunc(b.rules, func(r *rule) bool {
		excluded := len(r.match.Headers) > 0 && matchesWhole(r.match.Headers[0].Regex, path)
		return matchesWhole(r.match.Regex, path) && !excluded
	})]
}

// rewritten is what the rule's backend gets for a path that the rule matches.
func (b *ruleBuilder) rewritten(path string) string {
	if !b.rewrites() || b.captures.Regex == "" {
		return path
	}
	groups := regexp.MustCompile(b.captures.Regex).FindStringSubmatch(path)
	return "/" + strings.TrimPrefix(b.bound.Bind(b.options.Rewriting.Target).Expand(func(p model.Part) string {
		if p.Variable != model.VarCapture || groups == nil {
			return ""
		}
		return groups[p.Group]
	}), "/")
}
