package diff

import (
	"net/http"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
)

// ofRoute is true of what a rule of an HTTPRoute or a GRPCRoute has made. Unlike an Ingress's, such a rule may
// be for one port, method, header or query alone, so it is probed with a request of its own.
func ofRoute(r *model.Route) bool { return r.Source.Object.Kind.IsRoute() && r.Path != "" }

// ruleNames has the names of the rules of routes, which include their conditions.
type ruleNames map[*model.Route]string

// of is empty for a route that no rule declares.
func (n ruleNames) of(r *model.Route) string {
	if name, ok := n[r]; ok {
		return name
	}
	return pathName(r)
}

// pathName gives a prefix one name, so that it is the same rule once it has moved from an Ingress to a route.
func pathName(r *model.Route) string {
	if r.PathType == string(gatewayv1.PathMatchPathPrefix) {
		return string(networkingv1.PathTypePrefix) + " " + r.Path
	}
	return describe.Rule(r)
}

func conditions(r *model.Route) []string { return describe.RequestConditions(r.Match) }

func withConditions(name string, tests []string) string {
	if len(tests) == 0 {
		return name
	}
	return name + " when " + strings.Join(tests, " and ")
}

// add names a table's routes. A narrower copy of a match, as for CORS or a session, has the name of that match.
func (n ruleNames) add(table []model.Route) {
	type rule struct {
		source model.Source
		path   string
	}
	matches := map[rule][][]string{}
	for i := range slices.Backward(table) {
		r := &table[i]
		if !ofRoute(r) {
			continue
		}
		key, own := rule{r.Source, pathName(r)}, conditions(r)
		lacked := func(test string) bool { return !slices.Contains(own, test) }
		if at := slices.IndexFunc(matches[key], func(m []string) bool { return !slices.ContainsFunc(m, lacked) }); at >= 0 {
			own = matches[key][at]
		} else {
			matches[key] = append(matches[key], own)
		}
		n[r] = withConditions(key.path, own)
	}
}

// plainRequest is a GET, over HTTPS where the host has that.
func plainRequest(uri string) simulate.Request {
	return simulate.Request{Port: model.HTTPS, Method: http.MethodGet, URI: uri}
}

// requestFor is a request for a URI that meets the other conditions of a route's rule.
func requestFor(r *model.Route, uri string) simulate.Request {
	if !ofRoute(r) {
		return plainRequest(uri)
	}
	request := simulate.Meeting(r.Match, uri)
	if request.Port == "" {
		request.Port = model.HTTPS
	}
	return request
}

// lostGuard is a guard that one rule had for some requests, and that another object lacks.
type lostGuard struct {
	from  model.Source
	to    object.Ref
	guard string
}

// handedOver finds the requests of a guarded rule that now reach a route without the guard, where the
// rule's own probe misses them: that route may be for one port, method, header or query alone.
func (c *routeComparison) handedOver(g group, takers []*model.Route) {
	if len(g.was) == 0 || len(describe.Guards(g.was[len(g.was)-1])) == 0 {
		return
	}
	guarded := g.was[len(g.was)-1]
	uri, _ := simulate.SampleURI(guarded)
	for _, taker := range takers {
		if !simulate.URIMatches(model.Match{Regex: taker.Match.Regex}, uri) {
			continue
		}
		both := model.Match{Port: taker.Match.Port, Cookie: taker.Match.Cookie,
			Headers: taker.Match.Headers, Query: taker.Match.Query}
		if ofRoute(guarded) {
			both.Headers = slices.Concat(guarded.Match.Headers, both.Headers)
			both.Query = slices.Concat(guarded.Match.Query, both.Query)
		}
		request := *taker
		request.Match = both
		c.probe(requestFor(&request, uri), nil, func(was, is *probe) {
			if is.main == taker && was.main.Forward != nil {
				c.guardsLost(withConditions(pathName(guarded), describe.Conditions(both)), was.main, taker)
			}
		})
	}
}

func (c *routeComparison) guardsLost(rule string, was, is *model.Route) {
	var own Report
	own.facts(Change{Host: c.name, Rule: rule, From: was.Source.Object, Ingress: is.Source.Object},
		describe.Guards(was), describe.Guards(is), true)
	for _, change := range own.Changes {
		if change.Kind == GuardRemoved && !c.lost[lostGuard{was.Source, is.Source.Object, change.Subject}] {
			c.Changes = append(c.Changes, change)
		}
	}
}

// takers are the rules of routes that forward only some of the requests for their path. The widest come first.
func takers(h *model.Host) (routes []*model.Route) {
	for _, table := range tables(h) {
		for i := range slices.Backward(table) {
			if r := &table[i]; ofRoute(r) && r.Forward != nil && (r.Match.Port == model.HTTP || len(conditions(r)) > 0) {
				routes = append(routes, r)
			}
		}
	}
	return routes
}

// clientValidation compares what a listener that both sides have asks of its clients.
func (r *Report) clientValidation(rule string, was, is *model.ClientValidation) {
	before, after := describe.ClientValidation(was), describe.ClientValidation(is)
	change := Change{Kind: guardKind(before, after), Rule: rule, Subject: "client certificate"}
	if was != nil && is != nil && !was.Optional && is.Optional {
		change.Kind = GuardRemoved
	}
	if r.changed(change, before, after); before == after && len(differingFields(was, is)) > 0 {
		r.changed(Change{Kind: GuardChanged, Rule: rule, Subject: "trusted client certificates"}, "one set", "another")
	}
}
