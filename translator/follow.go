package translator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Where nginx would send a request through its own rules a second time, the new path is followed
// through them here, as nothing may choose a route twice in the proxy. Of a path with captures, only
// the text before the first is known.

// maxRewrites is where nginx gives up on one request.
const maxRewrites = 10

// followWithinBudget follows a request's first rewrite. If that leads too far, one answer stands for all of it.
func (s script) followWithinBudget(steps []snippet.Step, c course) []model.Route {
	c.budget = s.budgetOf(s.owner)
	before, outer, inner := c.budget.spent, s.report, &report{}
	s.report = inner
	routes := c.budget.charge(s.owner, func() []model.Route { return s.follow(steps, c) })
	s.report, c.budget.spent = outer, c.budget.spent.plus(s.content(routes))
	if !c.budget.exhausted() {
		if outer != nil {
			outer.problems = append(outer.problems, inner.problems...)
		}
		return routes
	}
	c.budget.spent = before
	told := s.overruns
	if c.budget.narrowed {
		told.add(s.repeatedBy.Ref, *exceeded("spec.rules", split, "its wildcard hosts are too many for each to repeat the rewrites of "+
			s.owner.Ref.String()+", so names two or more labels below them get 503 for some"))
		told = nil
	}
	return s.refuse(told, c, problem.Problem{Code: problem.SnippetRefused,
		Message: "the requests that are rewritten to " + c.path.String() + " cannot be served, as following the Ingress's rewrites takes too many routes or too much work",
		Fix:     "end rewrites with break in a configuration-snippet, or " + split})
}

// follow takes the requests that the first of the steps has rewritten to their new rule.
func (s script) follow(steps []snippet.Step, c course) []model.Route {
	if !c.budget.work.Spend(routeWork) {
		return nil
	} else if c.rewrites > maxRewrites {
		return s.lost(c, "they are rewritten too many times")
	}
	routes, ended := s.withoutClimbing(c)
	if ended {
		return routes
	}
	if step := &steps[0]; step.Rewrite.Flag == snippet.Continue {
		c.budget.work.Spend(len(steps))
		acting := slices.DeleteFunc(slices.Clone(steps[1:]), func(s snippet.Step) bool { return s.Answer == nil && s.Rewrite == nil })
		routes = append(routes, c.budget.charge(s.owner, func() (rest []model.Route) {
			if rest, ended = s.run(acting, c); !ended && s.rule != nil && s.rule.stays(c) {
				rest, ended = append(rest, s.rule.on(c, &step.Edits).served()...), true
			}
			return rest
		})...)
		if ended {
			return routes
		}
	}
	return append(routes, s.arrive(c)...)
}

// outOfReach reports whether a rewrite need not be followed, as no path of a plain rule passes its tests.
func (s script) outOfReach(step *snippet.Step, c course) bool {
	if s.rule == nil || s.rule.isRegex || c.path != nil || step.Rewrite == nil || step.Rewrite.Flag == snippet.Break {
		return false
	}
	prefix := known{text: s.rule.order}
	if i := slices.IndexFunc([]byte(prefix.text), func(c byte) bool { return c != '/' && !model.Unreserved(c) }); i >= 0 {
		prefix.text = prefix.text[:i] // The rest has several spellings.
	}
	return prefix.text != "" && slices.ContainsFunc(step.When, func(t snippet.Test) bool {
		return t.OfPath && !t.Invert && s.reach(t.HeaderMatch, prefix, s.budgetOf(s.owner)) == pattern.Never
	})
}

// stays reports whether the rule's annotations, which nginx runs after its snippet, may take a path.
func (b *ruleBuilder) stays(c course) bool {
	o := b.options.Redirects
	return o.Temporal != nil || o.Permanent != nil ||
		b.rewrites() && b.reach(model.HeaderMatch{Regex: b.captures.Regex}, knownPart(c.path), c.budget) != pattern.Never
}

// arrive answers as the host would answer the new path, guards included.
func (s script) arrive(c course) []model.Route {
	// The path decides the rule, and the request is otherwise the same.
	path := c.path.String()
	if slices.Contains(c.arrivals, path) {
		return s.lost(c, "the host's rewrites go round in a circle")
	}
	c.arrivals = append(slices.Clip(c.arrivals), path)
	switch d := s.destinationOf(knownPart(c.path), c.budget); {
	case !d.certain:
		return s.lost(c, "their rule depends on what is captured")
	case d.block != nil:
		return c.budget.charge(s.serverOwner, func() []model.Route {
			routes, _ := s.serverScript().run(d.block.Steps, c)
			return routes
		})
	default:
		return c.budget.charge(d.rule.ing, func() []model.Route { return s.ruleBuilder(d.rule).routesOf(c) })
	}
}

// known is a whole path, or the text before its first capture. Every path starts with a slash.
type known struct {
	text  string
	whole bool
}

func knownPart(path model.Text) known {
	if text, whole := path.Constant(); whole {
		return known{cmp.Or(text, "/"), true}
	}
	return known{cmp.Or(path[0].Literal, "/"), false}
}

type trial struct {
	regex string
	path  known
}

// reach tries a test of the path on all that it can be.
func (b *hostBuilder) reach(test model.HeaderMatch, path known, payer *budget) pattern.Reach {
	const lookupWork = 20
	key := trial{cmp.Or(test.Regex, ".*"), path}
	reach, ok := b.reaches[key]
	if payer.work.Spend(lookupWork); !ok {
		program := b.programs.get(key.regex, func() *pattern.Program { return pattern.NewProgram(key.regex) })
		if reach = program.Try(path.text, path.whole, &payer.work); payer.work >= 0 {
			b.reaches.put(key, reach)
		}
	}
	if test.Invert {
		return reach.Not()
	}
	return reach
}

// destination is the first place that may take a path, and whether it is certain to.
type destination struct {
	place
	certain bool
}

func (b *hostBuilder) destinationOf(path known, payer *budget) destination {
	d, ok := b.followed[path]
	if ok {
		return d
	}
	tidy := !strings.Contains(path.text, "%") && !strings.Contains(path.text, "//")
	// The last rule of a host matches every path.
	for _, p := range b.places {
		if !payer.work.Spend(1) {
			break
		} else if tidy && p.apartFrom(path.text) {
			continue
		}
		// A solver's rule comes and goes, and must not close anything meanwhile.
		reach := b.reachOf(p, path, payer)
		if d = (destination{p, reach == pattern.Always}); d.certain || reach == pattern.Sometimes && !p.challenge() {
			break
		}
	}
	if payer.work < 0 {
		return destination{}
	}
	b.followed.put(path, d)
	return d
}

// apartFrom spares most plain rules their regex.
func (p place) apartFrom(text string) bool {
	return p.rule != nil && !p.rule.isRegex && !strings.HasPrefix(text, p.rule.order) && !strings.HasPrefix(p.rule.order, text)
}

func (b *hostBuilder) reachOf(p place, path known, payer *budget) pattern.Reach {
	if p.block != nil {
		return b.reach(model.HeaderMatch{Regex: p.block.Regex}, path, payer)
	}
	reach := b.reach(model.HeaderMatch{Regex: p.rule.match.Regex}, path, payer)
	for _, excluded := range p.rule.match.Headers {
		reach = min(reach, b.reach(excluded, path, payer))
	}
	return reach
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
	if path := knownPart(c.path); path.whole && slices.ContainsFunc(text, func(p model.Part) bool { return p.Variable == model.VarCapture }) {
		groups = b.groups(captures.Regex, path.text, c.budget)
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

// rewritten is what the rule's backend gets for a path that the rule matches. It is false if the work runs out.
func (b *ruleBuilder) rewritten(path string, payer *budget) (text string, ok bool) {
	if !b.rewrites() || b.captures.Regex == "" {
		return path, true
	}
	groups := b.groups(b.captures.Regex, path, payer)
	return "/" + strings.TrimPrefix(b.bound.Bind(b.options.Rewriting.Target).Expand(func(p model.Part) string {
		if p.Variable != model.VarCapture || groups == nil {
			return ""
		}
		return groups[p.Group]
	}), "/"), payer.work >= 0
}
