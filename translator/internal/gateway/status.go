package gateway

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// Status is nil for an object that is gone or not ours. Its problems are those that show only beside
// other objects, such as conflicts.
func Status(view View, ref object.Ref) (*gatewayapi.Status, []problem.Problem) {
	r := &resolve.Report{}
	var status *gatewayapi.Status
	switch {
	case ref.Kind == object.GatewayClass:
		status = classStatus(view, ref, r)
	case ref.Kind == object.Gateway && view.Parent(ref) != nil:
		status = &gatewayapi.Status{Gateway: gatewayStatus(view, view.Parent(ref), r)}
	case ref.Kind == object.ListenerSet && view.Parent(ref) != nil:
		status = &gatewayapi.Status{ListenerSet: listenerSetStatus(view, view.Parent(ref), r)}
	case ref.Kind.IsRoute() && view.Route(ref) != nil:
		status = &gatewayapi.Status{Parents: routeStatus(view, view.Route(ref), r)}
	case ref.Kind == object.BackendTLSPolicy:
		status = policyStatus(view, ref, r)
	}
	return status, r.Problems
}

func classStatus(view View, ref object.Ref, r *resolve.Report) *gatewayapi.Status {
	class := lookup[*gatewayv1.GatewayClass](view, ref)
	ours, refused := classOf(view, ref.Name)
	if class == nil || !ours {
		return nil
	}
	report(r, ref, refused)
	c := conditions{generation: class.Generation}
	c.good(accepted, refused)
	shared := ref.Name == view.Flags().SharedGatewayClass
	return &gatewayapi.Status{Class: &gatewayv1.GatewayClassStatus{Conditions: c.list,
		SupportedFeatures: supportedFeatures(shared)}}
}

// serves reports whether a listener takes traffic.
func serves(view View, l *Listener) bool {
	return len(l.Sockets) > 0 && l.usable() && conflictOf(view, l) == nil
}

func listenerStatus(view View, p *Parent, l *Listener, r *resolve.Report) gatewayv1.ListenerStatus {
	status := gatewayv1.ListenerStatus{
		Name: l.ID.Name, SupportedKinds: []gatewayv1.RouteGroupKind{}, AttachedRoutes: int32(view.AttachedRoutes(l.ID)),
	}
	for _, kind := range l.kinds {
		status.SupportedKinds = append(status.SupportedKinds,
			gatewayv1.RouteGroupKind{Group: new(gatewayv1.Group(gatewayv1.GroupName)), Kind: gatewayv1.Kind(kind)})
	}
	conflict := conflictOf(view, l)
	if report(r, p.Ref, conflict); l.conflicted {
		conflict = l.refused
	}
	unprogrammed := conflict
	if why := cmp.Or(l.refused, p.refused); unprogrammed == nil && (why != nil || !l.usable()) {
		unprogrammed = because(gatewayv1.ListenerReasonInvalid, cmp.Or(why, l.unresolved).Problem)
	}
	c := conditions{generation: p.generation}
	c.good(accepted, cmp.Or(conflict, l.refused))
	c.good(programmed, unprogrammed)
	c.good(resolvedRefs, l.unresolved)
	c.bad(string(gatewayv1.ListenerConditionConflicted), conflict)
	status.Conditions = c.list
	return status
}

func notValid(message string) *fault {
	return newFault(gatewayv1.GatewayReasonListenersNotValid, problem.ListenerInvalid, "spec.listeners", "",
		message, "see the conditions of the listeners")
}

func gatewayStatus(view View, p *Parent, r *resolve.Report) *gatewayapi.Gateway {
	status := &gatewayapi.Gateway{Shared: p.gateway.shared}
	refusedListeners := 0
	for _, l := range p.Listeners {
		status.Listeners = append(status.Listeners, listenerStatus(view, p, l, r))
		if l.refused != nil || conflictOf(view, l) != nil {
			refusedListeners++
		}
	}
	var sets int32
	status.Ports, sets = portsOf(view, p)
	if p.gateway.sets.from != "" {
		status.AttachedListenerSets = &sets
	}
	refused := p.refused
	if refused == nil && refusedListeners == len(p.Listeners) && sets == 0 {
		refused = notValid("no listener is accepted")
	}
	c := conditions{generation: p.generation}
	if refused == nil && refusedListeners > 0 {
		c.add(accepted, metav1.ConditionTrue, string(gatewayv1.GatewayReasonListenersNotValid),
			"some listeners are not accepted")
	} else {
		c.good(accepted, refused)
	}
	if refused != nil {
		refused = because(gatewayv1.GatewayReasonInvalid, refused.Problem)
	}
	c.good(programmed, refused)
	c.good(resolvedRefs, cmp.Or(p.gateway.clientFault, unresolvedListeners(p)))
	if slices.ContainsFunc(p.Listeners, func(l *Listener) bool {
		return l.validation != nil &&
			l.validation.Optional
	}) {
		c.add(string(gatewayv1.GatewayConditionInsecureFrontendValidationMode), metav1.ConditionTrue,
			string(gatewayv1.GatewayReasonConfigurationChanged), "clients without a trusted certificate are admitted")
	}
	status.Conditions = c.list
	return status
}

func unresolvedListeners(p *Parent) *fault {
	for _, l := range p.Listeners {
		if l.unresolved != nil {
			return because(gatewayv1.GatewayReasonListenersNotResolved, l.unresolved.Problem)
		}
	}
	return nil
}

// portsOf lists the ports of a Gateway and of its ListenerSets, and counts the sets that are accepted.
func portsOf(view View, p *Parent) (ports []gatewayapi.Port, sets int32) {
	note := func(l *Listener) {
		s := l.socket
		if len(l.Sockets) == 0 || slices.ContainsFunc(ports,
			func(p gatewayapi.Port) bool { return p.Listener == s.name }) {
			return
		}
		port := gatewayapi.Port{Socket: gatewayapi.Socket{Gateway: p.Ref, Port: s.port, UDP: s.udp()}, Listener: s.name,
			Target: s.target}
		if !s.ofIngress() {
			port.Target = cmp.Or(view.Socket(s.name), &model.Listener{}).Port
		}
		ports = append(ports, port)
	}
	for _, l := range p.Listeners {
		note(l)
	}
	for _, ref := range view.ListenerSets(p.Ref) {
		set := view.Parent(ref)
		if slices.ContainsFunc(set.Listeners, func(l *Listener) bool { return serves(view, l) }) {
			sets++
			for _, l := range set.Listeners {
				note(l)
			}
		}
	}
	slices.SortFunc(ports, func(a, b gatewayapi.Port) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Listener, b.Listener))
	})
	return ports, sets
}

func listenerSetStatus(view View, p *Parent, r *resolve.Report) *gatewayv1.ListenerSetStatus {
	status := &gatewayv1.ListenerSetStatus{}
	for _, l := range p.Listeners {
		status.Listeners = append(status.Listeners, gatewayv1.ListenerEntryStatus(listenerStatus(view, p, l, r)))
	}
	refused := p.refused
	if refused == nil && !slices.ContainsFunc(p.Listeners, func(l *Listener) bool { return serves(view, l) }) {
		refused = notValid("no listener is usable")
	}
	c := conditions{generation: p.generation}
	c.good(accepted, refused)
	c.good(programmed, refused)
	status.Conditions = c.list
	return status
}

// CountedOn lists the listeners that have accepted the route.
func (r *Route) CountedOn(view Claims) (listeners []ListenerID) {
	for i := 0; i < len(r.parents) && !r.allInvalid; i++ {
		for _, a := range r.parents[i].attachments {
			if !slices.Contains(listeners, a.Listener) && lostTo(view, a, &r.parents[i]) == nil {
				listeners = append(listeners, a.Listener)
			}
		}
	}
	return listeners
}

func routeStatus(view View, route *Route, r *resolve.Report) (parents []gatewayv1.RouteParentStatus) {
	for i := range route.parents {
		v := &route.parents[i]
		var lost []*fault
		for _, a := range v.attachments {
			lost = append(lost, lostTo(view, a, v))
		}
		report(r, route.Ref, lost...)
		refused := v.refused
		if refused == nil && !slices.Contains(lost, nil) {
			refused = lost[0]
		}
		if refused == nil && route.allInvalid {
			refused = route.invalid
		}
		c := conditions{generation: route.generation}
		c.good(accepted, refused)
		c.good(resolvedRefs, cmp.Or(route.unresolved, route.guards.fault))
		if refused == nil && route.invalid != nil {
			c.add(string(gatewayv1.RouteConditionPartiallyInvalid), metav1.ConditionTrue, route.invalid.reason,
				"Dropped Rule: "+route.invalid.Text())
		}
		parents = append(parents, gatewayv1.RouteParentStatus{ParentRef: v.ref, ControllerName: gatewayapi.Controller,
			Conditions: c.list})
	}
	return parents
}
