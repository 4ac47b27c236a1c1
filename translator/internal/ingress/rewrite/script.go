package rewrite

import (
	"net/http"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// maxRewrites is where nginx gives up on one request.
const maxRewrites = 10

// script runs the steps of one snippet, as nginx's rewrite module would.
type script struct {
	Source
	follower *Follower
	// rule is the Block, unless that is a server snippet or one of its locations.
	rule Rule
}

func (s script) run(steps []snippet.Step, r Requests) (routes []model.Route, ended bool) {
	for i := range steps {
		if r.budget.exhausted() {
			return routes, true
		} else if s.outOfReach(&steps[i], r) {
			continue
		}
		passed, reach := s.narrow(r, steps[i].When)
		switch reach {
		case pattern.Never:
			continue
		case pattern.Sometimes:
			routes = append(routes, s.unknowable(passed, "a snippet may go on to test or rewrite the new path or query")...)
		case pattern.Always:
			routes = append(routes, snippet.Admit(s.take(steps[i:], passed), steps[i].Admitted)...)
		}
		if len(passed.Match.Headers) == len(r.Match.Headers) {
			return routes, true // The step had no test that a request could fail.
		}
	}
	return routes, false
}

// outOfReach reports whether a rewrite need not be followed, because no path of a plain rule passes its tests.
func (s script) outOfReach(step *snippet.Step, r Requests) bool {
	if s.rule == nil || r.Path != nil || step.Rewrite == nil || step.Rewrite.Flag == snippet.Break {
		return false
	}
	location := s.rule.Location()
	prefix := knownPath{text: location.Prefix}
	if i := slices.IndexFunc([]byte(prefix.text), func(c byte) bool { return c != '/' && !model.Unreserved(c) }); i >= 0 {
		prefix.text = prefix.text[:i] // The rest has several spellings.
	}
	return location.Plain && prefix.text != "" && slices.ContainsFunc(step.When, func(t snippet.Test) bool {
		return t.OfPath && !t.Invert &&
			s.follower.matcher.reach(t.HeaderMatch, prefix, s.follower.budgetOf(s.Owner)) == pattern.Never
	})
}

// narrow keeps the requests that pass the tests. The proxy makes the tests of the request, but those
// of a rewritten path must be decided here.
func (s script) narrow(r Requests, tests []snippet.Test) (Requests, pattern.Reach) {
	reach := pattern.Always
	for _, t := range tests {
		switch {
		case t.OfPath && r.Path != nil:
			reach = min(reach, s.follower.matcher.reach(t.HeaderMatch, knownPart(r.Path), r.budget))
		case t.OfQuery && r.lacksQuery():
			reach = min(reach, s.follower.matcher.reach(t.HeaderMatch, knownPath{"/", true}, s.follower.budgetOf(s.Owner)))
		case t.OfQuery && !r.Query.IsZero():
			reach = min(reach, pattern.Sometimes)
		default:
			r.Match.Headers = append(slices.Clip(r.Match.Headers), t.HeaderMatch)
		}
	}
	return r, reach
}

// take gives the routes of the first of the steps, whose tests the requests have passed.
func (s script) take(steps []snippet.Step, r Requests) []model.Route {
	step := &steps[0]
	var target model.Text
	switch {
	case r.Path != nil && step.Saves(""), !r.Query.IsZero() && step.Saves(":path"):
		return s.unknowable(r, "a snippet would capture from the new path")
	case step.Answer != nil:
		target = step.Answer.Location
	case step.Rewrite != nil:
		target = step.Rewrite.Target
	default:
		return s.rule.Serve(r, &step.Edits)
	}
	variables := s.Block.Variables()
	variables.Groups = step.Captures.Groups
	target, captures, ok := s.follower.matcher.rebase(variables.Bind(target), step.Captures, r)
	if ok && step.Rewrite != nil {
		r.Query, ok = s.joinedQuery(step, variables, r)
	}
	switch {
	case !ok:
		return s.unknowable(r, "a snippet would capture from the new path, or read the new query")
	case step.Answer != nil:
		return s.Block.Respond(r, &step.Edits, func(route model.Route) model.Route {
			return s.answer(route, step.Answer, target, captures)
		})
	}
	r = s.rewritten(r, step, target, captures)
	switch {
	case r.Final:
		routes, ended := s.refuseTraversal(r)
		if ended {
			return routes
		}
		return append(routes, s.rule.Serve(r, &step.Edits)...)
	case r.budget == nil:
		return s.followWithinBudget(steps, r)
	default:
		return s.follow(steps, r)
	}
}

func (s script) answer(route model.Route, a *snippet.Answer, location model.Text, captures pattern.Pattern) model.Route {
	if len(a.Addresses) > 0 {
		route.Guards.Addresses = &model.AddressList{Rules: a.Addresses, Otherwise: true}
	}
	who := "a snippet"
	if a.Key != "" {
		who = "the ConfigMap's " + a.Key
	}
	if a.Location == nil {
		route = route.Answering(a.Status, who+" answers")
		route.Respond.Body = a.Body
		return route
	}
	if !s.Owner.RelativeRedirects {
		location = syntax.Absolute(location)
	}
	route.Captures = captures.Regex
	return route.Redirecting(uint32(a.Status), location, who+" redirects")
}

// rewritten is the requests after a step has given them a new path.
func (s script) rewritten(r Requests, step *snippet.Step, path model.Text, captures pattern.Pattern) Requests {
	if s.rule == nil && r.Match.Regex == "" {
		r.Match.Regex = step.Captures.Regex // The tools list a host's paths by this.
	}
	r.Path, r.Captures, r.rewrites, r.written = path, captures, r.rewrites+1, step.Rewrite.Written
	if _, constant := path.Constant(); constant {
		r.Captures = pattern.Pattern{}
	}
	r.Final = step.Rewrite.Flag == snippet.Break && s.rule != nil
	return r
}

// joinedQuery puts a rewrite's query before those of earlier rewrites.
func (s script) joinedQuery(step *snippet.Step, variables syntax.Route, r Requests) (model.Query, bool) {
	query := step.Rewrite.Query
	text, captures, ok := s.follower.matcher.rebase(variables.Bind(query.Text), step.Captures, r)
	for i, p := range text {
		if p.Variable == model.VarCapture && p.Regex == "" {
			text[i].Regex = captures.Regex // A later rewrite may give the route another regex.
		}
	}
	if query.Text = text; query.Replaces {
		return query, ok
	}
	if len(text) > 0 && len(r.Query.Text) > 0 {
		text = append(text, model.Part{Literal: "&"})
	}
	text = slices.Concat(text, r.Query.Text)
	return model.Query{Text: text, Replaces: r.Query.Replaces}, ok && syntax.Fits(text)
}

// followWithinBudget follows the first rewrite of the requests. If that costs too much, all that it
// built and reported is dropped, and one route refuses them.
func (s script) followWithinBudget(steps []snippet.Step, r Requests) []model.Route {
	f := s.follower
	r.budget = f.budgetOf(s.Owner)
	before, rollBack := r.budget.spent, f.Report.Checkpoint()
	routes := r.budget.charge(s.Owner, func() []model.Route { return s.follow(steps, r) })
	if r.budget.spent = r.budget.spent.Plus(f.matcher.cost(routes)); !r.budget.exhausted() {
		return routes
	}
	rollBack()
	r.budget.spent = before
	report := f.Overruns
	if r.budget.shared {
		// The fault is with the owner of the wildcard hosts, so only that one hears of it.
		report.Add(f.Repeat.By, limits.Exceeded("its wildcard hosts are too many for each to repeat the rewrites of "+
			s.Owner.Ref.String()+", so names two or more labels below them get 503 for some", limits.Split).At("spec.rules", ""))
		report = nil
	}
	return s.refuse(report, r, problem.Problem{Code: problem.SnippetRefused,
		Message: cannotServe("following the Ingress's rewrites takes too many routes or too much work"),
		Fix:     "end rewrites with break in a configuration-snippet, or " + limits.Split})
}

// follow takes the requests that the first of the steps has rewritten to their new location.
func (s script) follow(steps []snippet.Step, r Requests) []model.Route {
	if !r.budget.work.Spend(routeWork) {
		return nil
	} else if r.rewrites > maxRewrites {
		return s.unknowable(r, "they are rewritten too many times")
	}
	routes, ended := s.refuseTraversal(r)
	if ended {
		return routes
	}
	if step := &steps[0]; step.Rewrite.Flag == snippet.Continue {
		// Without a flag, nginx runs the rest of the snippet before it chooses a location again.
		r.budget.work.Spend(len(steps))
		acting := slices.DeleteFunc(slices.Clone(steps[1:]), func(s snippet.Step) bool {
			return s.Answer == nil && s.Rewrite == nil
		})
		routes = append(routes, r.budget.charge(s.Owner, func() (rest []model.Route) {
			if rest, ended = s.run(acting, r); !ended && s.rule != nil && s.rule.Keeps(r) {
				rest, ended = append(rest, s.rule.Serve(r, &step.Edits)...), true
			}
			return rest
		})...)
		if ended {
			return routes
		}
	}
	return append(routes, s.chooseLocation(r)...)
}

// chooseLocation answers as the host would answer the new path, guards included.
func (s script) chooseLocation(r Requests) []model.Route {
	// Only the path has changed, so meeting the same path again is a loop.
	path := r.Path.String()
	if slices.Contains(r.visited, path) {
		return s.unknowable(r, "the host's rewrites go round in a circle")
	}
	r.visited = append(slices.Clip(r.visited), path)
	f := s.follower
	d := f.matcher.destination(f.Host, knownPart(r.Path), r.budget)
	if !d.certain {
		return s.unknowable(r, "their rule depends on what is captured")
	}
	return r.budget.charge(f.matcher.locations[d.location].Owner, func() []model.Route { return f.Host.Routes(d.location, r) })
}

func (s script) refuseTraversal(r Requests) (routes []model.Route, ended bool) {
	if _, constant := r.Path.Constant(); constant || !s.follower.Guarded {
		return nil, false
	}
	found := s.follower.matcher.traversal(r)
	if !found.ok {
		fault := problem.Problem{Code: problem.SnippetRefused,
			Message: "on a host with a guard its target cannot be served, as a request could make a dot segment of it",
			Fix:     "put a name between the target's dots, or use fewer variables"}
		if s.Annotation == "rewrite-target" {
			fault.Code = problem.AnnotationRefused
		}
		routes = s.refuse(s.follower.Report, r, fault)
		return routes, routes != nil
	}
	for _, test := range found.tests {
		routes = append(routes, s.route(r).When(test).Answering(http.StatusBadRequest,
			"on a host with a guard, a rewrite must not make a dot segment"))
	}
	return routes, false
}

// unknowable refuses the requests whose way cannot be told from the configuration alone.
func (s script) unknowable(r Requests, why string) []model.Route {
	return s.refuse(s.follower.Report, r, problem.Problem{Code: problem.SnippetRefused, Message: cannotServe(why),
		Fix: "end the rewrite with break in a configuration-snippet, or start its target with the whole path of one rule"})
}

func cannotServe(why string) string {
	return "the requests that it rewrites cannot be served, as " + why
}

// refuse reports a fault, and closes the requests unless the operator has waived it.
func (s script) refuse(report *resolve.Report, r Requests, fault problem.Problem) []model.Route {
	fault = fault.AtAnnotation(annotation.Key(s.Annotation), r.written)
	fault = resolve.FailClosed(s.follower.Flags, s.Owner.Ref, fault)
	report.Add(s.Owner.Ref, fault)
	if fault.Waived {
		return nil
	}
	return []model.Route{s.route(r).Closed(fault.Code)}
}

func (s script) route(r Requests) model.Route {
	return model.Route{Source: model.Source{Object: s.Owner.Ref, Field: annotation.Field(s.Annotation)}, Match: r.Match}
}
