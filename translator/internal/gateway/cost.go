package gateway

import (
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// measure gives a route the cost that it has on each of its hosts, and closes it if that is too much on all.
func measure(route *Route, r *resolve.Report) {
	g := &route.guards
	ranges := len(g.settings.Access.Allow) + len(g.settings.Access.Deny)
	route.cost = limits.Cost{Bytes: ranges * limits.RangeBytes}
	for i := range route.rules {
		route.cost = route.cost.Plus(route.rules[i].cost(g))
	}
	copies := 0
	for _, a := range route.Attachments {
		copies += limits.Copies(a.Host.Name)
	}
	if total := route.cost.Times(copies); total.Excessive() {
		message := fmt.Sprintf("on all its host names and listeners it comes to %d routes, %d KiB "+
			"and regexes of size %d; the limits are %d, %d and %d", total.Routes, total.Bytes>>10, total.Instructions,
			limits.MaxRoutes, limits.MaxRepeated>>10, limits.MaxInstructions)
		fault := limits.Exceeded(message, "split it into several routes").At("spec.rules", "")
		fault.Closed = true
		r.Add(route.Ref, fault)
		route.close(because(gatewayv1.RouteReasonUnsupportedValue, fault))
	}
}

func (r *rule) cost(g *routeGuards) (total limits.Cost) {
	exempt := len(g.settings.Limits.Exempt) * limits.RangeBytes
	each := limits.Cost{Routes: 1, Bytes: g.loaded.Bytes + r.filters.bytes() + exempt}
	for i := range r.backends {
		each.Bytes += limits.EntryBytes + r.backends[i].filters.bytes()
	}
	copies := 1
	if r.session != nil {
		copies += len(r.backends)
	}
	if c := r.filters.cors; c != nil {
		copies = 2*copies + 2
		for _, origins := range c.allowed {
			each.Instructions += pattern.Size(origins.Regex)
		}
	}
	for i := range r.matches {
		total = total.Plus(each).Plus(r.matches[i].cost(g.any() || g.settings.Counts() || r.filters.auth != nil))
	}
	return total.Times(copies)
}

func (m *match) cost(guarded bool) limits.Cost {
	c := limits.Cost{Bytes: len(m.declared), Instructions: pattern.Size(m.regex)}
	if guarded && m.kind != regexPath {
		c.Instructions = pattern.PlainSize(m.path)
	}
	for _, h := range m.headers {
		c = c.Plus(limits.Cost{Bytes: limits.EntryBytes + len(h.Name) + len(h.Exact),
			Instructions: pattern.Size(h.Regex)})
	}
	for _, q := range m.query {
		c = c.Plus(limits.Cost{Bytes: limits.EntryBytes + len(q.Name), Instructions: pattern.Size(q.Regex)})
	}
	return c
}

func (f *filters) bytes() int {
	n := (len(f.mirrors) + len(f.request.Remove) + len(f.response.Remove)) * limits.EntryBytes
	headers := slices.Concat(f.request.Set, f.request.Add, f.response.Set, f.response.Add)
	if f.cors != nil {
		headers = slices.Concat(headers, f.cors.simple, f.cors.preflight)
	}
	for _, h := range headers {
		n += limits.EntryBytes + len(h.Name) + len(h.Value.String())
	}
	if f.auth != nil {
		n += (1 + len(f.auth.check.RequestHeaders) + len(f.auth.check.ResponseHeaders)) * limits.EntryBytes
	}
	return n
}
