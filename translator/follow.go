package translator

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
)

// Where nginx would send a request through its own rules a second time, a constant path is followed
// through them here, as nothing may choose a route twice in the proxy.

// compiled is remembered, as each of a host's rules may follow a path through all the others.
func (b *hostBuilder) compiled(regex string) *regexp.Regexp {
	if b.regexes[regex] == nil {
		if b.regexes == nil {
			b.regexes = map[string]*regexp.Regexp{}
		}
		b.regexes[regex] = regexp.MustCompile("^(?:" + cmp.Or(regex, ".*") + ")$")
	}
	return b.regexes[regex]
}

// ruleFor always finds one, as the last rule of a host matches every path.
func (b *hostBuilder) ruleFor(path string) *rule {
	if b.followed[path] == nil {
		if b.followed == nil {
			b.followed = map[string]*rule{}
		}
		b.followed[path] = b.rules[slices.IndexFunc(b.rules, func(r *rule) bool {
			excluded := len(r.match.Headers) > 0 && b.compiled(r.match.Headers[0].Regex).MatchString(path)
			return b.compiled(r.match.Regex).MatchString(path) && !excluded
		})]
	}
	return b.followed[path]
}

// locationFor finds the location of the server snippet that takes a path.
func (b *hostBuilder) locationFor(path string) (snippet.Block, bool) {
	for _, block := range b.locationsInOrder() {
		if b.compiled(block.Regex).MatchString(path) {
			return block, true
		}
	}
	return snippet.Block{}, false
}

// rewritten is what the rule's backend gets for a path that the rule matches.
func (b *ruleBuilder) rewritten(path string) string {
	if !b.rewrites() || b.captures.Regex == "" {
		return path
	}
	groups := b.compiled(b.captures.Regex).FindStringSubmatch(path)
	return "/" + strings.TrimPrefix(b.bound.Bind(b.options.Rewriting.Target).Expand(func(p model.Part) string {
		if p.Variable != model.VarCapture || groups == nil {
			return ""
		}
		return groups[p.Group]
	}), "/")
}
