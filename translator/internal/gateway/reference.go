package gateway

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// coreRef is a reference to an object of the core group, and zero for any other group. A kind or a
// namespace that is left out takes its default.
func coreRef(
	from object.Ref, usual object.Kind,
	group *gatewayv1.Group, kind *gatewayv1.Kind, namespace *gatewayv1.Namespace, name gatewayv1.ObjectName,
) object.Ref {
	if resolve.Or(group, "") != "" {
		return object.Ref{}
	}
	return object.Ref{
		Kind:      object.Kind(resolve.Or(kind, gatewayv1.Kind(usual))),
		Namespace: string(resolve.Or(namespace, gatewayv1.Namespace(from.Namespace))),
		Name:      string(name),
	}
}

// granted is nil if one object may refer to another. It must be asked before the other is read, or the
// answer would reveal what exists in another namespace.
func granted(view View, from, to object.Ref, field string) *fault {
	if from.Namespace == to.Namespace {
		return nil
	}
	isSource := func(f gatewayv1.ReferenceGrantFrom) bool {
		return f.Group == gatewayv1.GroupName && string(f.Kind) == string(from.Kind) &&
			string(f.Namespace) == from.Namespace
	}
	isTarget := func(t gatewayv1.ReferenceGrantTo) bool {
		return t.Group == "" && string(t.Kind) == string(to.Kind) && (t.Name == nil || string(*t.Name) == to.Name)
	}
	for _, grant := range view.Grants(to.Namespace) {
		if slices.ContainsFunc(grant.Spec.From, isSource) && slices.ContainsFunc(grant.Spec.To, isTarget) {
			return nil
		}
	}
	return newFault(gatewayv1.RouteReasonRefNotPermitted, problem.GrantMissing, field, to.Key(),
		fmt.Sprintf("no ReferenceGrant lets a %s of %s use %s", from.Kind, from.Namespace, to),
		"add a ReferenceGrant to the namespace "+to.Namespace)
}

// keyPair checks a reference to a certificate. invalid is the reason for any fault but a missing grant.
func keyPair(
	view View, from object.Ref, to gatewayv1.SecretObjectReference, field, invalid string,
) (object.Ref, *fault) {
	ref := coreRef(from, object.Secret, to.Group, to.Kind, to.Namespace, to.Name)
	if ref.Kind != object.Secret {
		return object.Ref{}, newFault(invalid, problem.ListenerInvalid, field, string(to.Name),
			"it is not a Secret", `give it the group "" and the kind Secret`)
	}
	if f := granted(view, from, ref, field); f != nil {
		return object.Ref{}, f
	}
	if _, p := resolve.KeyPair(view.Certificate(ref)); p != nil {
		return object.Ref{}, because(invalid, p.At(field, string(to.Name)).Applying("it is not served"))
	}
	return ref, nil
}

// namespaces says whose routes a listener takes, or whose ListenerSets a Gateway takes.
type namespaces struct {
	from     gatewayv1.FromNamespaces
	selector *metav1.LabelSelector
}

func (n namespaces) admits(view View, own, other string) bool {
	switch n.from {
	case gatewayv1.NamespacesFromAll:
		return true
	case gatewayv1.NamespacesFromSame:
		return own == other
	case gatewayv1.NamespacesFromSelector:
		// The API server gives every namespace this label, and files may lack the Namespace.
		has := labels.Set{corev1.LabelMetadataName: other}
		if namespace := lookup[*corev1.Namespace](view,
			object.Ref{Kind: object.Namespace, Name: other}); namespace != nil {
			has = labels.Merge(namespace.Labels, has)
		}
		selector, err := metav1.LabelSelectorAsSelector(n.selector)
		return err == nil && selector.Matches(has)
	default:
		return false
	}
}
