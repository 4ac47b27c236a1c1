package gatewayapi

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/object"
)

// Served are the kinds that attach to a class or a parent, each after those that it can name.
var Served = []object.Kind{
	object.Gateway, object.ListenerSet,
	object.HTTPRoute, object.GRPCRoute, object.TLSRoute, object.TCPRoute, object.UDPRoute,
}

// ParentRefs are a route's own slice, a ListenerSet's one reference, and nil for any other object.
func ParentRefs(o object.Object) []gatewayv1.ParentReference {
	switch o := o.(type) {
	case *gatewayv1.HTTPRoute:
		return o.Spec.ParentRefs
	case *gatewayv1.GRPCRoute:
		return o.Spec.ParentRefs
	case *gatewayv1.TLSRoute:
		return o.Spec.ParentRefs
	case *gatewayv1.TCPRoute:
		return o.Spec.ParentRefs
	case *gatewayv1.UDPRoute:
		return o.Spec.ParentRefs
	case *gatewayv1.ListenerSet:
		to := o.Spec.ParentRef
		return []gatewayv1.ParentReference{{Group: to.Group, Kind: to.Kind, Namespace: to.Namespace, Name: to.Name}}
	default:
		return nil
	}
}

// Parent is what a reference from a namespace names. It is zero unless that is a Gateway or a ListenerSet.
func Parent(namespace string, to gatewayv1.ParentReference) object.Ref {
	ref := object.Ref{
		Kind:      object.Kind(*cmp.Or(to.Kind, new(gatewayv1.Kind(object.Gateway)))),
		Namespace: string(*cmp.Or(to.Namespace, new(gatewayv1.Namespace(namespace)))), Name: string(to.Name),
	}
	if to.Group != nil && *to.Group != gatewayv1.GroupName || ref.Kind != object.Gateway && ref.Kind != object.ListenerSet {
		return object.Ref{}
	}
	return ref
}

// Parents are the Gateways and ListenerSets that an object names.
func Parents(o object.Object) (refs []object.Ref) {
	for _, to := range ParentRefs(o) {
		if ref := Parent(o.GetNamespace(), to); !ref.IsZero() {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Faults sums up the status of a Gateway, a ListenerSet or a route. It has a line for each condition
// that says something is amiss. Accepted is false if no part of the object is served.
func (s *Status) Faults() (accepted bool, lines []string) {
	own := func(prefix string, conditions []metav1.Condition) (accepted bool) {
		said := map[string]bool{}
		for _, c := range conditions {
			accepted = accepted || c.Type == string(gatewayv1.RouteConditionAccepted) && c.Status == metav1.ConditionTrue
			partial := c.Type == string(gatewayv1.RouteConditionPartiallyInvalid)
			if (c.Status == metav1.ConditionFalse || partial) && !said[c.Message] {
				said[c.Message] = true
				lines = append(lines, fmt.Sprintf("%s%s is %s (%s): %s", prefix, c.Type, c.Status, c.Reason, c.Message))
			}
		}
		return accepted
	}
	switch {
	case s.Gateway != nil:
		accepted = own("", s.Gateway.Conditions)
		for _, l := range s.Gateway.Listeners {
			own("listener "+string(l.Name)+": ", l.Conditions)
		}
	case s.ListenerSet != nil:
		accepted = own("", s.ListenerSet.Conditions)
		for _, l := range s.ListenerSet.Listeners {
			own("listener "+string(l.Name)+": ", l.Conditions)
		}
	}
	for _, p := range s.Parents {
		accepted = own("parent "+string(p.ParentRef.Name)+": ", p.Conditions) || accepted
	}
	return accepted, lines
}
