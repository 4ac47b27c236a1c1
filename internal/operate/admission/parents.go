package admission

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// dependOnParent are the problems that describe the listeners of a route's or a ListenerSet's parent.
var dependOnParent = []problem.Code{
	problem.RouteUnattached, problem.ListenerConflict, problem.GatewayInvalid, problem.GatewayUnreachable,
}

// hasForeignParent reports whether an object attaches to one in another namespace.
func hasForeignParent(o object.Object) bool {
	var parents []gatewayv1.ParentReference
	switch o := o.(type) {
	case *gatewayv1.HTTPRoute:
		parents = o.Spec.ParentRefs
	case *gatewayv1.GRPCRoute:
		parents = o.Spec.ParentRefs
	case *gatewayv1.TLSRoute:
		parents = o.Spec.ParentRefs
	case *gatewayv1.TCPRoute:
		parents = o.Spec.ParentRefs
	case *gatewayv1.UDPRoute:
		parents = o.Spec.ParentRefs
	case *gatewayv1.ListenerSet:
		parents = []gatewayv1.ParentReference{{Namespace: o.Spec.ParentRef.Namespace}}
	}
	return slices.ContainsFunc(parents, func(parent gatewayv1.ParentReference) bool {
		return parent.Namespace != nil && string(*parent.Namespace) != o.GetNamespace()
	})
}
