package gateway

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// Route is a route of any kind that names a parent of ours.
type Route struct {
	Ref         object.Ref
	Attachments []*Attachment
	// Services are those that it sends to.
	Services []object.Ref

	age        age
	generation int64
	parents    []parentVerdict
	// places are those of the Attachments.
	places map[Place]bool
	rules  []rule
	guards routeGuards
	// cost is what the route adds to each of its hosts.
	cost limits.Cost
	// unresolved is the route's first unusable reference, and invalid the fault of its first unusable rule.
	unresolved, invalid *fault
	// allInvalid is set if no rule is usable.
	allInvalid bool
}

// routeSpec is what the kinds of route have in common. A rule of any kind can be said as an HTTP rule.
type routeSpec struct {
	metav1.Object
	parents   []gatewayv1.ParentReference
	hostnames []gatewayv1.Hostname
	rules     []gatewayv1.HTTPRouteRule
	// methods are the matches of each rule of a GRPCRoute.
	methods [][]gatewayv1.GRPCRouteMatch
}

func specOf(o object.Object) (s routeSpec) {
	backendsOnly := func(refs []gatewayv1.BackendRef) {
		rule := gatewayv1.HTTPRouteRule{}
		for _, ref := range refs {
			rule.BackendRefs = append(rule.BackendRefs, gatewayv1.HTTPBackendRef{BackendRef: ref})
		}
		s.rules = append(s.rules, rule)
	}
	switch o := o.(type) {
	case *gatewayv1.HTTPRoute:
		s = routeSpec{Object: o, parents: o.Spec.ParentRefs, hostnames: o.Spec.Hostnames, rules: o.Spec.Rules}
		if len(s.rules) == 0 {
			backendsOnly(nil) // An API server fills in such a rule.
		}
	case *gatewayv1.GRPCRoute:
		s = routeSpec{Object: o, parents: o.Spec.ParentRefs, hostnames: o.Spec.Hostnames}
		for _, rule := range o.Spec.Rules {
			s.rules, s.methods = append(s.rules, asHTTPRule(rule)), append(s.methods, rule.Matches)
		}
	case *gatewayv1.TLSRoute:
		s = routeSpec{Object: o, parents: o.Spec.ParentRefs, hostnames: o.Spec.Hostnames}
		for _, rule := range o.Spec.Rules {
			backendsOnly(rule.BackendRefs)
		}
	case *gatewayv1.TCPRoute:
		s = routeSpec{Object: o, parents: o.Spec.ParentRefs}
		for _, rule := range o.Spec.Rules {
			backendsOnly(rule.BackendRefs)
		}
	case *gatewayv1.UDPRoute:
		s = routeSpec{Object: o, parents: o.Spec.ParentRefs}
		for _, rule := range o.Spec.Rules {
			backendsOnly(rule.BackendRefs)
		}
	}
	return s
}

func asHTTPRule(in gatewayv1.GRPCRouteRule) gatewayv1.HTTPRouteRule {
	filters := func(all []gatewayv1.GRPCRouteFilter) (list []gatewayv1.HTTPRouteFilter) {
		for _, f := range all {
			list = append(list, gatewayv1.HTTPRouteFilter{
				Type:                  gatewayv1.HTTPRouteFilterType(f.Type),
				RequestHeaderModifier: f.RequestHeaderModifier, ResponseHeaderModifier: f.ResponseHeaderModifier,
				RequestMirror: f.RequestMirror, ExtensionRef: f.ExtensionRef,
			})
		}
		return list
	}
	rule := gatewayv1.HTTPRouteRule{Name: in.Name, Filters: filters(in.Filters),
		SessionPersistence: in.SessionPersistence}
	for _, b := range in.BackendRefs {
		rule.BackendRefs = append(rule.BackendRefs,
			gatewayv1.HTTPBackendRef{BackendRef: b.BackendRef, Filters: filters(b.Filters)})
	}
	return rule
}

// speaksHTTP reports whether a kind of route chooses by request, and not by connection.
func speaksHTTP(kind object.Kind) bool { return kind == object.HTTPRoute || kind == object.GRPCRoute }

// ParseRoute is nil for a route that is gone, or that names no parent of ours.
func ParseRoute(view View, ref object.Ref) (*Route, []problem.Problem) {
	route, spec, r := attached(view, ref)
	if route == nil {
		return nil, nil
	}
	route.guards = readGuards(view, ref, spec.GetAnnotations(), r)
	p := &ruleParser{view: view, route: route, report: r}
	route.allInvalid = len(spec.rules) > 0
	for i := range spec.rules {
		rule := p.rule(&spec, i)
		route.rules, route.allInvalid = append(route.rules, rule), route.allInvalid && rule.invalid
	}
	if route.allInvalid {
		route.detachIfEmpty()
	}
	measure(route, r)
	if rejection := resolve.Rejection(view, ref); rejection != nil {
		rejection.Closed = true
		r.Add(ref, *rejection)
		route.close(because(gatewayv1.RouteReasonUnsupportedValue, *rejection))
	}
	slices.SortFunc(route.Services, object.Ref.Compare)
	route.Services = slices.Compact(route.Services)
	return route, r.Problems
}

// ParseClosedRoute reads only where a route attaches, and closes all that its hosts would give it.
func ParseClosedRoute(view View, ref object.Ref, why problem.Problem) *Route {
	route, _, _ := attached(view, ref)
	if route != nil {
		route.rules = []rule{{field: "spec", matches: []match{{kind: prefixPath}}}}
		route.close(because(gatewayv1.RouteReasonUnsupportedValue, why))
	}
	return route
}

// attached is a route that has its attachments and nothing else.
func attached(view View, ref object.Ref) (*Route, routeSpec, *resolve.Report) {
	spec, r := specOf(view.Lookup(ref)), &resolve.Report{}
	if spec.Object == nil {
		return nil, spec, nil
	}
	route := &Route{Ref: ref, age: age{spec.GetCreationTimestamp().Time, ref}, generation: spec.GetGeneration()}
	route.places = map[Place]bool{}
	if attach(view, route, &spec, r); len(route.parents) == 0 {
		return nil, spec, nil
	}
	return route, spec, r
}

// detachIfEmpty gives up the hosts of a route whose every match was left out. It has no request to answer, and
// would still take those hosts from a wildcard, from another Gateway or from a route of the other kind.
func (r *Route) detachIfEmpty() {
	if !speaksHTTP(r.Ref.Kind) || slices.ContainsFunc(r.rules, func(rule rule) bool { return len(rule.matches) > 0 }) {
		return
	}
	r.Attachments, r.places = nil, nil
	for i := range r.parents {
		r.parents[i].attachments, r.parents[i].refused = nil, cmp.Or(r.parents[i].refused, r.invalid)
	}
}

// close makes the route answer 503, and keeps from the proxies whatever they may have refused.
func (r *Route) close(why *fault) {
	r.guards.closed, r.invalid, r.allInvalid = why.Code, why, true
	r.cost = limits.Cost{}
	for i := range r.rules {
		rule := &r.rules[i]
		rule.backends, r.cost.Routes = nil, r.cost.Routes+len(rule.matches)
		for j, m := range rule.matches {
			rule.matches[j] = m.widened()
		}
	}
}
