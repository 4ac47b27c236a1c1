package translator

import (
	"net/http"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// climb is a result of pattern.Climbing.
type climb struct {
	tests []model.HeaderMatch
	ok    bool
}

// withoutClimbing keeps the request from leading its new path out of the one whose guards it meets.
// If that cannot be done, the routes take every request.
func (s script) withoutClimbing(c course) (routes []model.Route, ended bool) {
	if _, constant := c.path.Constant(); constant || !s.hasGuards {
		return nil, false
	}
	found := s.climbs.get([2]string{c.path.String(), c.captures.Regex}, func() (found climb) {
		found.tests, found.ok = pattern.Climbing(c.path, c.captures.Regex)
		return found
	})
	if !found.ok {
		fault := problem.Problem{Code: problem.SnippetRefused, Fix: "put a name between the target's dots, or use fewer variables",
			Message: "on a host with a guard, " + c.path.String() + " cannot be served, as a request could make a dot segment of it"}
		if s.annotation == "rewrite-target" {
			fault.Code = problem.AnnotationRefused
		}
		routes = s.refuse(s.report, c, fault)
		return routes, routes != nil
	}
	route := model.Route{Source: s.owner.source(options.Field(s.annotation)), Match: c.match}
	for _, test := range found.tests {
		routes = append(routes, answer(when(route, test), http.StatusBadRequest, "on a host with a guard, a rewrite must not make a dot segment"))
	}
	return routes, false
}

// targetWithoutClimbing is withoutClimbing for rewrite-target.
func (b *ruleBuilder) targetWithoutClimbing(match model.Match) (routes []model.Route, ended bool) {
	if b.course.path != nil || !b.hasGuards || !b.rewrites() {
		return nil, false
	}
	s := b.script()
	s.annotation = "rewrite-target"
	return s.withoutClimbing(course{match: match, path: b.bound.Bind(b.options.Rewriting.Target), captures: b.captures})
}
