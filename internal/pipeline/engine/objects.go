package engine

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator"
)

// Apply records changes. Nothing is translated until Settle.
func (e *Engine) Apply(changes ...object.Change) {
	for _, change := range changes {
		ref, old := change.Ref, e.store[change.Ref]
		if change.Object == nil {
			delete(e.store, ref)
		} else {
			e.store[ref] = change.Object
		}
		if translatesAlike(old, change.Object) {
			continue
		}
		delete(e.quarantine, ref)
		if ref == e.flags.ConfigMap {
			// Its defaults are in every route, so the fault may have been its own.
			for suspect := range e.quarantine {
				e.Quarantine(suspect, "")
			}
		}
		e.objects.invalidate(ref)
		switch ref.Kind {
		case object.Ingress:
			e.ingresses.keep(ref, change.Object != nil)
		case object.EndpointSlice:
			e.indexSlice(old, change.Object)
		default:
		}
	}
}

func (e *Engine) indexSlice(old, current object.Object) {
	owner := func(slice *discoveryv1.EndpointSlice) object.Ref {
		return object.Ref{Kind: object.Service, Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
	}
	if slice, ok := old.(*discoveryv1.EndpointSlice); ok {
		e.slices.remove(owner(slice), func(held *discoveryv1.EndpointSlice) bool { return held.Name == slice.Name })
	}
	if slice, ok := current.(*discoveryv1.EndpointSlice); ok {
		e.slices.insert(owner(slice), slice)
	}
}

// translatesAlike reports whether two versions of an object differ only in what translation never
// reads, such as their status. Such a change does not lift a quarantine either.
func translatesAlike(old, current object.Object) bool {
	if old == nil || current == nil {
		return old == current
	}
	switch a := old.(type) {
	case *networkingv1.Ingress:
		b := current.(*networkingv1.Ingress)
		return a.CreationTimestamp.Equal(&b.CreationTimestamp) && reflect.DeepEqual(a.Spec, b.Spec) &&
			maps.Equal(readAnnotations(a), readAnnotations(b))
	case *networkingv1.IngressClass:
		b := current.(*networkingv1.IngressClass)
		const isDefault = networkingv1.AnnotationIsDefaultIngressClass
		return a.Spec.Controller == b.Spec.Controller && a.Annotations[isDefault] == b.Annotations[isDefault]
	case *corev1.Service:
		return reflect.DeepEqual(a.Spec, current.(*corev1.Service).Spec)
	case *corev1.Secret:
		return maps.EqualFunc(a.Data, current.(*corev1.Secret).Data, slices.Equal)
	case *corev1.ConfigMap:
		return maps.Equal(a.Data, current.(*corev1.ConfigMap).Data)
	default:
		return false
	}
}

func readAnnotations(ing *networkingv1.Ingress) map[string]string {
	read := maps.Clone(ing.Annotations)
	maps.DeleteFunc(read, func(key, _ string) bool { return !translator.ReadsAnnotation(key) })
	return read
}
