package oneshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// WithSharedClass names the shared class where no flag has: the one that the objects mark as shared, or
// else the chart's, unless the objects define that as something else.
func WithSharedClass(flags settings.Flags, objects []object.Change) settings.Flags {
	if flags.SharedGatewayClass != "" || flags.GatewayAPI == settings.GatewaysOff {
		return flags
	}
	var marked []string
	var used, defined bool
	for _, change := range objects {
		used = used || slices.Contains(gatewayapi.Served, change.Ref.Kind)
		if class, ok := change.Object.(*gatewayv1.GatewayClass); ok {
			defined = defined || class.Name == gatewayapi.ChartClass
			if class.Spec.ControllerName == gatewayapi.Controller && class.Annotations[gatewayapi.SharedAnnotation] == "true" {
				marked = append(marked, class.Name)
			}
		}
	}
	switch {
	case slices.Contains(marked, gatewayapi.ChartClass), len(marked) == 0 && used && !defined:
		flags.SharedGatewayClass = gatewayapi.ChartClass
	case len(marked) > 0:
		flags.SharedGatewayClass = slices.Min(marked)
	}
	return flags
}

// GatewayObjects are the Gateways, ListenerSets and routes, in that order, without the stand-ins.
func (t *Translation) GatewayObjects() (refs []object.Ref) {
	for _, kind := range gatewayapi.Served {
		refs = append(refs, slices.SortedFunc(maps.Keys(maps.Collect(t.Objects(kind))), object.Ref.Compare)...)
	}
	return slices.DeleteFunc(refs, t.IsStandIn)
}

// MissingKinds reports the CRDs that a cluster lacks, if its flags ask for Gateway API.
func (t *Translation) MissingKinds() []problem.Problem {
	if t.cluster == nil {
		return nil
	}
	return t.cluster.MissingKinds
}

// Unattached has a problem for each class or parent that is missing, and for each other object of
// Gateway API that is not Lintel's to serve. Translation is silent on them, as they may be another controller's.
func (t *Translation) Unattached() []problem.Problem {
	refs := t.GatewayObjects()
	problems := slices.Clone(t.parents.lacking)
	for _, ref := range refs {
		missing := t.missingParents(ref, refs)
		problems = append(problems, missing...)
		if owner := t.Ownership(ref); !owner.Ours && len(missing) == 0 {
			problems = append(problems, t.foreign(ref, owner.Class, owner.Reason))
		}
	}
	return problems
}

func (t *Translation) foreign(ref object.Ref, class, reason string) problem.Problem {
	p := problem.Problem{Code: problem.ClassOther, Message: "Lintel does not serve it: " + reason}
	if ref.Kind != object.Gateway {
		p.Field, p.Fix = parentField(ref, 0), "to include it, name a Gateway of one of Lintel's classes"
		return p.On(ref)
	}
	p.Field, p.Value = "spec.gatewayClassName", class
	p.Fix = "if it is meant for Lintel, name a class of " + string(gatewayapi.Controller) +
		", and give the --gateway-class and --gateway-api of your installation"
	classRef := object.Ref{Kind: object.GatewayClass, Name: class}
	if t.Object(classRef) != nil || !t.looksFor(classRef) {
		return p.On(ref)
	}
	ours := []string{cmp.Or(t.Flags.SharedGatewayClass, gatewayapi.ChartClass)}
	for other := range t.Objects(object.GatewayClass) {
		if t.Status(other) != nil {
			ours = append(ours, other.Name)
		}
	}
	slices.Sort(ours)
	switch nearest, slip := suggest.Nearest(class, ours); {
	case slip && nearest != class:
		p.Code, p.Fix = problem.ClassUnknown, fmt.Sprintf("did you mean %q?", nearest)
	case t.Files == nil:
		p.Code, p.Fix = problem.ClassUnknown, "correct the name, or create the GatewayClass"
	default:
		p.Fix = "to include it, add its GatewayClass to the files, or give --gateway-class " + class
		return p.On(ref)
	}
	p.Message, p.Instead = reason, "the Gateway is not served"
	return p.On(ref)
}

// looksFor is false of an object that may exist although the translation lacks it.
func (t *Translation) looksFor(ref object.Ref) bool {
	watched := t.Flags.WatchNamespaces
	return t.Flags.GatewayAPI != settings.GatewaysOff && (t.cluster == nil || !t.cluster.Hides(ref) &&
		(ref.Namespace == "" || len(watched) == 0 || slices.Contains(watched, ref.Namespace)))
}

func parentField(ref object.Ref, i int) string {
	if ref.Kind == object.ListenerSet {
		return "spec.parentRef"
	}
	return fmt.Sprintf("spec.parentRefs[%d]", i)
}

// missingParents takes all objects, to find one that a name is a slip for.
func (t *Translation) missingParents(ref object.Ref, all []object.Ref) (problems []problem.Problem) {
	for i, to := range gatewayapi.ParentRefs(t.Object(ref)) {
		parent := gatewayapi.Parent(ref.Namespace, to)
		if parent.IsZero() || t.Object(parent) != nil || !t.looksFor(parent) {
			continue
		}
		p := problem.Problem{
			Code: problem.ParentNotFound, Field: parentField(ref, i), Value: parent.Name,
			Message: "there is no " + parent.String(), Fix: "create it, or correct its name or namespace",
		}
		if meant := meantParent(parent, all); !meant.IsZero() {
			p.Fix = "did you mean " + meant.String() + "?"
		} else {
			p.Absent = parent
		}
		problems = append(problems, p.On(ref))
	}
	return problems
}

// meantParent has the same name in another namespace, or nearly the same name in the same one.
// The parents come first among all.
func meantParent(missing object.Ref, all []object.Ref) object.Ref {
	var names []string
	for _, ref := range all {
		if ref.Kind.IsRoute() {
			break
		} else if ref.Kind == missing.Kind && ref.Name == missing.Name {
			return ref
		}
		if ref.Kind == missing.Kind && ref.Namespace == missing.Namespace {
			names = append(names, ref.Name)
		}
	}
	if nearest, slip := suggest.Nearest(missing.Name, names); slip {
		return object.Ref{Kind: missing.Kind, Namespace: missing.Namespace, Name: nearest}
	}
	return object.Ref{}
}
