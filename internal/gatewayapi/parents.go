package gatewayapi

import (
	"cmp"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/object"
)

// Parents are the objects that a route or a ListenerSet asks to attach to. Any other kind has none.
func Parents(o object.Object) (refs []object.Ref) {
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
		parents = []gatewayv1.ParentReference{{Namespace: o.Spec.ParentRef.Namespace, Name: o.Spec.ParentRef.Name}}
	}
	for _, p := range parents {
		refs = append(refs, object.Ref{
			Kind:      object.Kind(*cmp.Or(p.Kind, new(gatewayv1.Kind(object.Gateway)))),
			Namespace: string(*cmp.Or(p.Namespace, new(gatewayv1.Namespace(o.GetNamespace())))),
			Name:      string(p.Name),
		})
	}
	return refs
}
