package translator

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Where nginx would send a request through its own rules a second time, the new path is followed
// through them here, as nothing may choose a route twice in the proxy. Of a path with captures, only
// the text before the first is known.

const (
	// maxRewrites is where nginx gives up on one request.
	maxRewrites = 10
	// maxFollowed bounds the rewrites that are followed on a host, and the routes that they add.
	maxFollowed = 5000
	// routeUnit is the size at which a route counts once more.
	routeUnit = 4 << 10
)

// follow takes the requests that the first of the steps has rewritten to their new rule.
func (s script) follow(steps []snippet.Step, c course) []model.Route {
	if s.followedCost++; c.rewrites > maxRewrites || s.followedCost > maxFollowed {
		return s.lost(c, "the host's rewrites go round in a circle or are too many")
	}
	routes := s.withoutClimbing(c)
	if step := &steps[0]; step.Rewrite.Flag == snippet.Continue {
		acting := slices.DeleteFunc(slices.Clone(steps[1:]), func(s snippet.Step) bool { return s.Answer == nil && s.Rewrite == nil })
		rest, ended := s.run(acting, c)
		s.charge(s.owner, rest)
		if routes = append(routes, rest...); ended {
			return routes
		}
		if s.rule != nil && s.rule.stays(c.path) {
			return append(routes, s.rule.on(c, &step.Edits).served()...)
		}
	}
	return append(routes, s.arrive(c)...)
}

func (b *hostBuilder) charge(ing *Ingress, routes []model.Route) []model.Route {
	b.followedCost += len(routes) * (1 + ing.routeSize/routeUnit)
	return routes
}

// stays reports whether the rule's annotations, which nginx runs after its snippet, may take a path.
func (b *ruleBuilder) stays(path model.Text) bool {
	o := b.options.Redirects
	return o.Temporal != nil || o.Permanent != nil || b.rewrites() && b.reach(model.HeaderMatch{Regex: b.captures.Regex}, path) != pattern.Never
}

// arrive answers as the host would answer the new path, guards included.
func (s script) arrive(c course) []model.Route {
	const ambiguous = "their rule depends on what is captured"
	for _, block := range s.server.Locations {
		switch s.reach(model.HeaderMatch{Regex: block.Regex}, c.path) {
		case pattern.Never:
		case pattern.Sometimes:
			return s.lost(c, ambiguous)
		case pattern.Always:
			routes, _ := s.serverScript().run(block.Steps, c)
			return s.charge(s.serverOwner, routes)
		}
	}
	d := s.destinationOf(c.path)
	if !d.certain {
		return s.lost(c, ambiguous)
	}
	return s.charge(d.rule.ing, s.ruleBuilder(d.rule).routesOf(c))
}

// withoutClimbing keeps a capture from leading out of the path whose guards the requests will meet.
// The proxy has resolved whole dot segments, but a capture can cut one out of a longer name.
func (s script) withoutClimbing(c course) []model.Route {
	if _, constant := c.path.Constant(); constant || !s.hasGuards {
		return nil
	}
	dots := model.HeaderMatch{Name: ":path", Regex: `[^?]*\.\..*`}
	route := model.Route{Source: s.owner.source(options.Field(s.annotation)), Match: c.match}
	return []model.Route{answer(when(route, dots), http.StatusBadRequest, "on a host with a guard, a rewrite must not make a dot segment")}
}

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

// knownPart is the text before a path's first capture. Every path starts with a slash.
func knownPart(path model.Text) (text string, whole bool) {
	if text, whole = path.Constant(); whole {
		return cmp.Or(text, "/"), true
	}
	return cmp.Or(path[0].Literal, "/"), false
}

type trial struct{ regex, prefix string }

// reach tries a test of the path on all that a rewritten path can be.
func (b *hostBuilder) reach(test model.HeaderMatch, path model.Text) (reach pattern.Reach) {
	text, whole := knownPart(path)
	key := trial{cmp.Or(test.Regex, ".*"), text}
	if known, ok := b.reaches[key]; whole {
		reach = pattern.Certain(b.compiled(key.regex).MatchString(text))
	} else if reach = known; !ok {
		if b.reaches == nil {
			b.reaches = map[trial]pattern.Reach{}
		}
		reach = pattern.Under(key.regex, text)
		b.reaches[key] = reach
	}
	if test.Invert {
		return reach.Not()
	}
	return reach
}

// destination is the first rule that may take a path, and whether it is certain to.
type destination struct {
	rule    *rule
	certain bool
}

func (b *hostBuilder) destinationOf(path model.Text) destination {
	text, whole := knownPart(path)
	if !whole {
		text += "?" // No constant path has one.
	}
	if d, ok := b.followed[text]; ok {
		return d
	}
	var d destination
	// The last rule of a host matches every path.
	for _, r := range b.rules {
		reach := b.reach(model.HeaderMatch{Regex: r.match.Regex}, path)
		for _, excluded := range r.match.Headers {
			reach = min(reach, b.reach(excluded, path))
		}
		// A solver's rule comes and goes, and must not close anything meanwhile.
		if d = (destination{r, reach == pattern.Always}); d.certain || reach == pattern.Sometimes && !r.challenge {
			break
		}
	}
	if b.followed == nil {
		b.followed = map[string]destination{}
	}
	b.followed[text] = d
	return d
}

// hides reports whether a location of the server snippet takes a path.
func (b *hostBuilder) hides(path string) bool {
	return slices.ContainsFunc(b.server.Locations, func(l snippet.Block) bool { return b.compiled(l.Regex).MatchString(path) })
}

// rebase turns what a text takes from the path so far into what the proxy can take from the client's.
func (b *hostBuilder) rebase(text model.Text, captures pattern.Pattern, c course) (model.Text, pattern.Pattern, bool) {
	if c.path == nil {
		return text, captures, true
	}
	if slices.ContainsFunc(text, func(p model.Part) bool { return p.Variable == model.VarCapture && p.Name != "" }) {
		// These are of a header, and a route has one regex to capture with.
		return text, captures, !slices.Contains(text, model.Part{Variable: model.VarPath})
	}
	var groups []string
	if path, whole := knownPart(c.path); whole {
		groups = b.compiled(captures.Regex).FindStringSubmatch(path)
	}
	var rebased model.Text
	for _, p := range text {
		switch {
		case p.Variable == model.VarPath:
			rebased = append(rebased, c.path...)
		case p.Variable != model.VarCapture:
			rebased = append(rebased, p)
		case groups == nil:
			return nil, captures, false
		default:
			rebased = append(rebased, model.Part{Literal: groups[p.Group]})
		}
	}
	return rebased, c.captures, syntax.Fits(rebased)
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
