package ingress

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/rewrite"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// ruleBlock makes the routes of one rule. It is the rewrite.Rule in which the rule's snippet runs.
type ruleBlock struct {
	*location
	follower *rewrite.Follower
}

// routes are the rule's answers, in nginx's order: whatever redirects comes before every guard.
func (b ruleBlock) routes() []model.Route {
	routes := append(slashRedirect(b.location), preflight(b.location)...)
	steps, ended := b.follower.Run(b.source(b.snippetName()), b.steps(), b.requests)
	if routes = append(routes, steps...); ended || b.block != nil {
		return routes // A location's steps take every request between them.
	}
	served := b.Serve(b.requests, b.edits)
	if !b.challenge {
		served = snippet.Admit(served, b.options.Snippet.Admitted)
	}
	return append(routes, served...)
}

func (b ruleBlock) source(name string) rewrite.Source {
	return rewrite.Source{Owner: b.ing.owner(), Annotation: name, Block: b}
}

func (b ruleBlock) Variables() syntax.Route { return b.variables }

func (b ruleBlock) Location() rewrite.Location { return b.rule.location() }

func (b ruleBlock) Respond(r rewrite.Requests, edits *snippet.Edits, reply func(model.Route) model.Route) []model.Route {
	return withCORS(&b.options.CORS, reply(b.with(r, edits).route()))
}

func (b ruleBlock) Keeps(r rewrite.Requests) bool {
	o := b.options.Redirects
	return o.Temporal != nil || o.Permanent != nil || b.rewrites() && b.follower.MayMatch(b.captures.Regex, r)
}

func (b ruleBlock) Serve(r rewrite.Requests, edits *snippet.Edits) (routes []model.Route) {
	var ok bool
	if r.Path != nil && !r.Final && b.rewrites() {
		if r, routes, ok = b.follower.ApplyAgain(b.source("configuration-snippet"), b.target(), r); !ok {
			return routes
		}
	}
	l := b.with(r, edits)
	open := l.route()
	if route, ok := fixedRedirect(l, open); ok && !r.Final {
		return withCORS(&l.options.CORS, route)
	}
	if redirectsToHTTPS(l) {
		plain := open
		plain.Match.Scheme, open.Match.Scheme = model.HTTP, model.HTTPS
		location := secureLocation(l.server, l.ing)
		routes = append(routes, plain.Redirecting(l.options.Redirects.Status, location, "HTTP is redirected to HTTPS"))
	}
	var cause problem.Code
	if open.Guards, cause = guardsOf(l, b.follower); cause != "" {
		return []model.Route{l.base().Closed(cause)}
	}
	if r.Path == nil && l.rewrites() {
		rewritten := rewrite.Requests{Match: open.Match, Path: l.target().Text, Captures: l.captures}
		refusals, ended := b.follower.RefuseTraversal(b.source("rewrite-target"), rewritten)
		if routes = append(routes, refusals...); ended {
			return routes
		}
	}
	reportOldPath(l)
	reportOldQuery(l)
	if r.Path != nil {
		// The rule's own captures are of a path that the proxy never sees.
		l.variables.Groups = r.Captures.Groups
	}
	routes = append(append(routes, exemptRoutes(l, open)...), forwardRoutes(l, open)...)
	return withCORS(&l.options.CORS, routes...)
}

// exemptRoutes are for the requests that the auth snippet admits in the auth server's place.
// Every other guard still holds, unless passing one is enough.
func exemptRoutes(l *location, route model.Route) (routes []model.Route) {
	auth, steps := route.Guards.Auth, l.options.AuthSnippet.Steps
	if len(steps) == 0 || auth == nil || auth.External == nil {
		return nil
	}
	if route.Guards.Auth = nil; auth.Basic != nil && !auth.Any {
		route.Guards.Auth = &model.Auth{Owner: auth.Owner, Basic: auth.Basic}
	}
	route.Why = "the auth snippet admits the request"
	exempt := *l
	exempt.skipsAuthServer = true
	for _, step := range steps {
		routes = append(routes, forwardRoutes(&exempt, route.When(plainlySpelt(step.When)...))...)
	}
	return routes
}

// plainlySpelt narrows tests that admit. Matching every spelling suits a test that refuses, but the
// backend may take an odd one for another path, so the auth server is asked about those.
func plainlySpelt(tests []snippet.Test) (headers []model.HeaderMatch) {
	ofURI := false
	for _, t := range tests {
		if ofURI = ofURI || t.AsWritten != ""; t.AsWritten != "" && !t.Invert {
			t.Regex = t.AsWritten
		}
		headers = append(headers, t.HeaderMatch)
	}
	if ofURI {
		headers = append(headers, model.HeaderMatch{Name: ":path", Regex: pattern.OddSlash, Invert: true})
	}
	return headers
}
