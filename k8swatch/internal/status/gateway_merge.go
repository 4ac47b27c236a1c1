package status

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
)

// The API server refuses a longer list.
const (
	mostParents   = 32
	mostAncestors = 16
)

// optionalConditions are those that Lintel writes only while they hold. Any other that it does not
// write is another writer's, and stays.
var optionalConditions = []string{
	string(gatewayv1.RouteConditionPartiallyInvalid), string(gatewayv1.GatewayConditionInsecureFrontendValidationMode),
	string(gatewayv1.ListenerConditionConflicted), string(gatewayv1.ListenerConditionOverlappingTLSConfig),
}

// mergeConditions keeps the order of what is there, and the time of each condition whose status is the same.
func mergeConditions(has, want []metav1.Condition) []metav1.Condition {
	merged := slices.DeleteFunc(slices.Clone(has), func(c metav1.Condition) bool {
		return slices.Contains(optionalConditions, c.Type) && meta.FindStatusCondition(want, c.Type) == nil
	})
	for _, c := range want {
		meta.SetStatusCondition(&merged, c)
	}
	return merged
}

// patchFor is an update without a patch if the object has the status already.
func patchFor[S any](o metav1.Object, has, want S) (*Update, error) {
	if equality.Semantic.DeepEqual(has, want) {
		return &Update{}, nil
	}
	patch, err := MergePatch(o.GetResourceVersion(), want)
	return &Update{Patch: patch}, err
}

func classUpdate(class *gatewayv1.GatewayClass, want *gatewayv1.GatewayClassStatus) (*Update, error) {
	status := gatewayv1.GatewayClassStatus{
		Conditions: mergeConditions(class.Status.Conditions, want.Conditions), SupportedFeatures: want.SupportedFeatures,
	}
	update, err := patchFor(class, class.Status, status)
	if err != nil {
		return nil, err
	}
	// Before v1.2 the experimental CRD had the features as strings.
	status.SupportedFeatures = nil
	update.IfInvalid, err = MergePatch(class.ResourceVersion, status)
	return update, err
}

// mergeEntries brings our entries of a list that controllers share up to date, and leaves the others in place.
func (t *gatewayTracker) mergeEntries(namespace string, has, want []gatewayv1.RouteParentStatus, most int) []gatewayv1.RouteParentStatus {
	merged, added := []gatewayv1.RouteParentStatus{}, slices.Clone(want)
	for _, entry := range has {
		i := slices.IndexFunc(added, func(e gatewayv1.RouteParentStatus) bool {
			return equality.Semantic.DeepEqual(e.ParentRef, entry.ParentRef)
		})
		switch {
		case entry.ControllerName != gatewayapi.Controller:
		case i >= 0:
			entry.Conditions = mergeConditions(entry.Conditions, added[i].Conditions)
			added = slices.Delete(added, i, i+1)
		case !t.ofAnotherInstallation(parentOf(namespace, entry.ParentRef)):
			continue
		}
		merged = append(merged, entry)
	}
	for _, entry := range added[:max(0, min(len(added), most-len(merged)))] {
		entry.Conditions = mergeConditions(nil, entry.Conditions)
		merged = append(merged, entry)
	}
	return merged
}

func parentOf(namespace string, in gatewayv1.ParentReference) object.Ref {
	return object.Ref{
		Kind:      object.Kind(*cmp.Or(in.Kind, new(gatewayv1.Kind(object.Gateway)))),
		Namespace: string(*cmp.Or(in.Namespace, new(gatewayv1.Namespace(namespace)))), Name: string(in.Name),
	}
}

func gatewayOfSet(set *gatewayv1.ListenerSet) object.Ref {
	return parentOf(set.Namespace, gatewayv1.ParentReference{Namespace: set.Spec.ParentRef.Namespace, Name: set.Spec.ParentRef.Name})
}

// ofAnotherInstallation reports whether a parent may be served by another Lintel. Its entries have our
// controller name, and the two would remove each other's without end.
func (t *gatewayTracker) ofAnotherInstallation(parent object.Ref) bool {
	if set := lookup[*gatewayv1.ListenerSet](t, parent); set != nil {
		parent = gatewayOfSet(set)
	}
	flags := t.options.Flags
	gateway := lookup[*gatewayv1.Gateway](t, parent)
	if gateway == nil {
		return len(flags.WatchNamespaces) > 0 && !slices.Contains(flags.WatchNamespaces, parent.Namespace)
	}
	class := lookup[*gatewayv1.GatewayClass](t, object.Ref{Kind: object.GatewayClass, Name: string(gateway.Spec.GatewayClassName)})
	return class != nil && class.Spec.ControllerName == gatewayapi.Controller && !gatewayapi.Serves(flags, class)
}

func (t *gatewayTracker) routeUpdate(o *tracked) (*Update, error) {
	var has gatewayv1.RouteStatus
	switch route := o.object.(type) {
	case *gatewayv1.HTTPRoute:
		has = route.Status.RouteStatus
	case *gatewayv1.GRPCRoute:
		has = route.Status.RouteStatus
	case *gatewayv1.TLSRoute:
		has = route.Status.RouteStatus
	case *gatewayv1.TCPRoute:
		has = route.Status.RouteStatus
	case *gatewayv1.UDPRoute:
		has = route.Status.RouteStatus
	}
	want := cmp.Or(o.want, &gatewayapi.Status{}).Parents
	merged := t.mergeEntries(o.object.GetNamespace(), has.Parents, want, mostParents)
	return patchFor(o.object, has, gatewayv1.RouteStatus{Parents: merged})
}

// policyUpdate treats ancestors as parents, from which they differ only in name.
func (t *gatewayTracker) policyUpdate(policy *gatewayv1.BackendTLSPolicy, want *gatewayapi.Status) (*Update, error) {
	asParents := func(ancestors []gatewayv1.PolicyAncestorStatus) (parents []gatewayv1.RouteParentStatus) {
		for _, a := range ancestors {
			parents = append(parents,
				gatewayv1.RouteParentStatus{ParentRef: a.AncestorRef, ControllerName: a.ControllerName, Conditions: a.Conditions})
		}
		return parents
	}
	wanted := asParents(cmp.Or(want, &gatewayapi.Status{}).Ancestors)
	status := gatewayv1.PolicyStatus{Ancestors: []gatewayv1.PolicyAncestorStatus{}}
	for _, p := range t.mergeEntries(policy.Namespace, asParents(policy.Status.Ancestors), wanted, mostAncestors) {
		status.Ancestors = append(status.Ancestors,
			gatewayv1.PolicyAncestorStatus{AncestorRef: p.ParentRef, ControllerName: p.ControllerName, Conditions: p.Conditions})
	}
	return patchFor(policy, policy.Status, status)
}
