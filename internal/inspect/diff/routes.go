package diff

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
)

// otherPaths stands for the rule of requests that no declared path takes.
const otherPaths = "other paths"

// maxProbes bounds the work on a crowded host, where probing every route would cost the square of their number.
// Beyond it, only the routes that have changed are probed.
const maxProbes = 200

// routeComparison compares the routes of one host by sending the same requests through both states.
type routeComparison struct {
	*Report
	set            model.HostSet
	name, hostname string
	before, after  *State
	// reported holds the routes that some change in the report accounts for.
	reported map[*model.Route]bool
	// lost holds the removed guards that are in the report.
	lost  map[lostGuard]bool
	names ruleNames
}

// group is the routes of one declared rule, or those with the same match that no rule declares.
type group struct{ was, is []*model.Route }

func (g group) all() []*model.Route { return slices.Concat(g.is, g.was) }

// origin is what put a route on its host.
type origin int

const (
	fromRule origin = iota
	// fromAnnotation is a snippet's location, app-root, a default backend and the like.
	fromAnnotation
	fromLintel
)

func originOf(r *model.Route) origin {
	switch {
	case r.Path != "":
		return fromRule
	case r.Source.Object.IsZero():
		return fromLintel
	default:
		return fromAnnotation
	}
}

func tables(h *model.Host) [][]model.Route {
	if h.ClientAuth != nil {
		return [][]model.Route{h.ClientAuth.Routes, h.Routes}
	}
	return [][]model.Route{h.Routes}
}

// groups sorts a host's routes of one origin by the requests that they are for.
func (c *routeComparison) groups(h *model.Host, wanted origin) map[string][]*model.Route {
	grouped := map[string][]*model.Route{}
	for _, table := range tables(h) {
		for i := range table {
			if r := &table[i]; originOf(r) == wanted && !borrowed(*r) {
				key := cmp.Or(c.names.of(r), r.Match.Regex+" "+when(r.Match))
				grouped[key] = append(grouped[key], r)
			}
		}
	}
	return grouped
}

// compare takes whether the host has a change already.
func (c *routeComparison) compare(was, is *model.Host, changed bool) {
	c.reported, c.lost, c.names = map[*model.Route]bool{}, map[lostGuard]bool{}, ruleNames{}
	for _, table := range slices.Concat(tables(was), tables(is)) {
		c.names.add(table)
	}
	each := func(o origin, visit func(group)) {
		before, after := c.groups(was, o), c.groups(is, o)
		keys := union(before, after)
		for _, key := range keys {
			if g := (group{before[key], after[key]}); len(keys) <= maxProbes || len(differingFields(g.was, g.is)) > 0 {
				visit(g)
			}
		}
	}
	found := c.reports(func() {
		each(fromRule, c.declared)
		if takers := takers(is); len(takers) > 0 {
			each(fromRule, func(g group) { c.handedOver(g, takers) })
		}
		c.probe(plainRequest("/"+simulate.ProbeName), nil, func(was, is *probe) {
			if was.main.Path == "" && is.main.Path == "" {
				c.rule(Change{Host: c.name, Rule: otherPaths}, was, is)
			}
		})
		each(fromAnnotation, c.undeclared)
		// A made-up request can miss its route, as where another regex takes it first.
		each(fromRule, c.unprobed)
		each(fromAnnotation, c.unprobed)
	})
	// Lintel's own routes follow from the others, as the refusal of ambiguous paths does from a guard.
	if !changed && !found {
		each(fromLintel, c.undeclared)
		each(fromLintel, c.unprobed)
	}
}

// probe sends a request through both states. If compare finds a change, that accounts for the routes that
// the URI reaches, and for those that it was made for.
func (c *routeComparison) probe(request simulate.Request, madeFor []*model.Route, compare func(was, is *probe)) {
	was, is := send(c.before, c.set, c.hostname, request), send(c.after, c.set, c.hostname, request)
	was.rule, is.rule = c.names.of(was.main), c.names.of(is.main)
	count := len(c.Changes)
	if c.reports(func() { compare(was, is) }) {
		for _, r := range slices.Concat(was.routes, is.routes, madeFor) {
			c.reported[r] = true
		}
	}
	for _, change := range c.Changes[count:] {
		if change.Kind == GuardRemoved {
			c.lost[lostGuard{was.main.Source, is.main.Source.Object, change.Subject}] = true
		}
	}
}

func (c *routeComparison) accountedFor(g group) bool {
	return slices.ContainsFunc(g.all(), func(r *model.Route) bool { return c.reported[r] })
}

func (c *routeComparison) declared(g group) {
	// The last route of a rule is the one for plain requests.
	routes := g.is
	if len(routes) == 0 {
		routes = g.was
	}
	last := routes[len(routes)-1]
	uri, _ := simulate.SampleURI(last)
	request := requestFor(last, uri)
	if slices.ContainsFunc(g.all(), func(r *model.Route) bool { return r.Match.Port != model.HTTP }) {
		request.Port = model.HTTPS // That probe tries HTTP too.
	}
	change := Change{Host: c.name, Rule: c.names.of(last)}
	c.probe(request, g.all(), func(was, is *probe) {
		// The rule has neither come nor gone if something only starts or stops answering in its place.
		kept, sameOwner := len(g.was) > 0 && len(g.is) > 0, was.main.Source.Object == is.main.Source.Object
		replaced := was.intercepted() || is.intercepted() || sameOwner && refuses(was.main) != refuses(is.main)
		if kept && replaced || sameOwner && hostClosed(was) != hostClosed(is) {
			c.answer(change, was, is)
		} else {
			c.rule(change, was, is)
		}
	})
	if len(g.was) > 0 && len(g.is) > 0 && len(differingFields(g.was, g.is)) > 0 {
		c.refusedURIs(g, uri)
	}
}

// refusedURIs probes what a rule's snippet refuses by its path or query, which the rule's plain URI does not meet.
func (c *routeComparison) refusedURIs(g group, plain string) {
	probed := map[string]bool{plain: true}
	for _, r := range g.all() {
		if !refuses(r) || !slices.ContainsFunc(r.Match.Headers, func(h model.HeaderMatch) bool { return h.Name == ":path" }) {
			continue
		}
		uri, ok := simulate.SampleURI(r)
		if !ok || probed[uri] {
			continue
		}
		probed[uri] = true
		c.probe(requestFor(r, uri), nil, func(was, is *probe) {
			if was.main == r && admits(is.main) || is.main == r && admits(was.main) {
				c.answer(Change{Host: c.name, Rule: uri}, was, is)
			}
		})
	}
}

// hostClosed reports whether the probe met the 503 that takes the place of all of a host's rules.
func hostClosed(p *probe) bool {
	return p.intercepted() && status(p.main) == http.StatusServiceUnavailable
}

func (c *routeComparison) undeclared(g group) {
	first := g.all()[0]
	if uri, ok := simulate.SampleURI(first); ok && !c.accountedFor(g) {
		c.probe(plainRequest(uri), nil, func(was, is *probe) {
			if slices.Contains(g.was, was.main) || slices.Contains(g.is, is.main) {
				c.answer(Change{Host: c.name, Rule: label(first)}, was, is)
			}
		})
	}
}

// unprobed reports a group whose routes differ although no probe has shown it.
func (c *routeComparison) unprobed(g group) {
	fields := differingFields(g.was, g.is)
	if len(fields) == 0 || c.accountedFor(g) {
		return
	}
	first := g.all()[0]
	change := Change{Host: c.name, Rule: cmp.Or(c.names.of(first), label(first)), Subject: "answer", Ingress: first.Source.Object}
	if len(describe.Conditions(first.Match)) > 0 && first.Path == "" {
		change.Subject = when(first.Match)
	}
	var was, is string
	if len(g.was) > 0 {
		was = outcome(g.was[len(g.was)-1])
	}
	if len(g.is) > 0 {
		is = outcome(g.is[len(g.is)-1])
	}
	if refuses(first) {
		change.Kind = guardKind(was, is)
	}
	if c.changed(change, was, is); was == is {
		change.Kind, change.Subject = Changed, ""
		c.details(change, fields)
	}
}

// label names a route by its rule, or else by a path that it takes.
func label(r *model.Route) string {
	uri, ok := simulate.SampleURI(r)
	switch {
	case r.Path != "":
		return describe.Rule(r)
	case r.Match.Regex == "" && (!ok || strings.HasPrefix(uri, "/"+simulate.ProbeName)):
		return "any path"
	case ok:
		return uri
	default:
		return "paths that match " + r.Match.Regex
	}
}
