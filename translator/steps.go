package translator

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// course is a set of requests on their way through snippets.
type course struct {
	match model.Match
	// path is nil until it is rewritten. Its captures, if it has any, are of the client's path.
	path     model.Text
	captures pattern.Pattern
	query    string
	// kept is set by a break, after which nothing else redirects or rewrites.
	kept     bool
	rewrites int
	// arrivals are the paths for which a rule has been chosen again.
	arrivals []string
	// budget is that of the Ingress whose rewrite came first.
	budget *budget
}

// script is the steps of a snippet in their place on a host.
type script struct {
	*hostBuilder
	owner      *Ingress
	annotation string
	// rule is nil for a server snippet and its locations.
	rule *ruleBuilder
}

func (b *hostBuilder) serverScript() script {
	return script{hostBuilder: b, owner: b.serverOwner, annotation: "server-snippet"}
}

func (s script) variables() syntax.Route {
	if s.rule != nil {
		return s.rule.bound
	}
	return s.known(s.owner)
}

// start is what an answer of the script has before its status.
func (s script) start(c course, edits *snippet.Edits) model.Route {
	if s.rule != nil {
		return s.rule.on(c, edits).open()
	}
	route := s.hostRoute(s.owner, s.annotation, edits.Response)
	route.Match, route.NoAccessLog = c.match, edits.Quiet
	return route
}

// run gives the routes of the steps, which have ended if no request is left after them.
func (s script) run(steps []snippet.Step, c course) (routes []model.Route, ended bool) {
	for i := range steps {
		if c.budget.exhausted() {
			return routes, true
		} else if s.outOfReach(&steps[i], c) {
			continue
		}
		taken, reach := s.narrow(c, steps[i].When)
		switch reach {
		case pattern.Never:
			continue
		case pattern.Sometimes:
			routes = append(routes, s.lost(taken, "a snippet may go on to test or rewrite the new path")...)
		case pattern.Always:
			routes = append(routes, s.take(steps[i:], taken)...)
		}
		if len(taken.match.Headers) == len(c.match.Headers) {
			return routes, true
		}
	}
	return routes, false
}

// narrow leaves tests of the request to the proxy, and decides those of a rewritten path.
func (b *hostBuilder) narrow(c course, tests []snippet.Test) (course, pattern.Reach) {
	reach := pattern.Always
	for _, t := range tests {
		if t.OfPath && c.path != nil {
			reach = min(reach, b.reach(t.HeaderMatch, knownPart(c.path), c.budget))
		} else {
			c.match.Headers = append(slices.Clip(c.match.Headers), t.HeaderMatch)
		}
	}
	return c, reach
}

// take gives the routes of the first of the steps, whose tests the requests have passed.
func (s script) take(steps []snippet.Step, c course) []model.Route {
	step := &steps[0]
	var target model.Text
	switch {
	case step.Answer != nil:
		target = step.Answer.Location
	case step.Rewrite != nil:
		target = step.Rewrite.Target
	default:
		return s.rule.on(c, &step.Edits).served()
	}
	bound := s.variables()
	bound.Groups = step.Captures.Groups
	target, captures, ok := s.rebase(bound.Bind(target), step.Captures, c)
	switch {
	case !ok:
		return s.lost(c, "a snippet would capture from the new path")
	case step.Answer != nil:
		return s.answer(s.start(c, &step.Edits), step.Answer, target, captures)
	}
	if s.rule == nil && c.match.Regex == "" {
		c.match.Regex = step.Captures.Regex // For those who list a host's paths.
	}
	c.path, c.captures, c.rewrites = target, captures, c.rewrites+1
	if _, constant := target.Constant(); constant {
		c.captures = pattern.Pattern{}
	}
	if c.query == "" {
		c.query = step.Rewrite.Query
	} else if step.Rewrite.Query != "" {
		c.query = step.Rewrite.Query + "&" + c.query[1:]
	}
	if c.kept = step.Rewrite.Flag == snippet.Break && s.rule != nil; c.kept {
		routes, ended := s.withoutClimbing(c)
		if ended {
			return routes
		}
		return append(routes, s.rule.on(c, &step.Edits).served()...)
	}
	if c.budget == nil {
		return s.followWithinBudget(steps, c)
	}
	return s.follow(steps, c)
}

func (s script) answer(route model.Route, a *snippet.Answer, location model.Text, captures pattern.Pattern) []model.Route {
	if len(a.Addresses) > 0 {
		route.Guards.Addresses = &model.AddressList{Rules: a.Addresses, Otherwise: true}
	}
	if a.Location == nil {
		route = answer(route, a.Status, "a snippet answers")
		route.Respond.Body = a.Body
	} else {
		route.Captures = captures.Regex
		route = redirect(route, uint32(a.Status), onThisHost(location, s.owner.options), "a snippet redirects")
	}
	if s.rule != nil {
		return s.rule.withCORS(route)
	}
	return []model.Route{route}
}

// lost closes the requests whose way cannot be told from the configuration alone.
func (s script) lost(c course, why string) []model.Route {
	return s.refuse(s.report, c, problem.Problem{Code: problem.SnippetRefused,
		Message: "the requests that are rewritten to " + c.path.String() + " cannot be served, as " + why,
		Fix:     "end the rewrite with break in a configuration-snippet, or start its target with the whole path of one rule"})
}

func (s script) refuse(r *report, c course, fault problem.Problem) []model.Route {
	waived := s.owner.waived(s.view.Flags(), fault.Code)
	fault.Field, fault.Closed, fault.Waived = options.Field(s.annotation), !waived, waived
	r.add(s.owner.Ref, fault)
	if waived {
		return nil
	}
	return closed(model.Route{Source: s.owner.source(options.Field(s.annotation)), Match: c.match})
}

// sharedVariable is one that two snippets on the rule both set. nginx would carry its value from one
// to the other, and each is read alone here.
func (b *ruleBuilder) sharedVariable() (name string, shared bool) {
	names := slices.Concat(b.server.Variables, b.options.Snippet.Variables, b.options.AuthSnippet.Variables)
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return name, true
		}
	}
	return "", false
}

func (b *ruleBuilder) closedByVariable() bool {
	name, shared := b.sharedVariable()
	if !shared {
		return false
	}
	annotation := "auth-snippet"
	if slices.Contains(b.options.Snippet.Variables, name) {
		annotation = "configuration-snippet"
	}
	waived := b.ing.waived(b.view.Flags(), problem.SnippetRefused)
	b.report.add(b.ing.Ref, problem.Problem{Code: problem.SnippetRefused, Field: options.Field(annotation), Closed: !waived, Waived: waived,
		Message: "another snippet for the same paths also sets $" + name, Fix: "give each snippet variables of its own"})
	return !waived
}
