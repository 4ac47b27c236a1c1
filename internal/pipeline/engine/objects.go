package engine

import (
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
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
		// A change that translation cannot see, such as one of status, does not lift a quarantine either.
		if kinds.Of(ref.Kind).TranslatesAlike(old, change.Object) {
			continue
		}
		delete(e.quarantine, ref)
		if ref == e.flags.ConfigMap {
			// Its defaults are in every route, so the fault may have been its own.
			for suspect := range e.quarantine {
				e.Quarantine(suspect, "")
			}
		}
		e.objects.Invalidate(ref)
		switch ref.Kind {
		case object.Ingress:
			e.ingresses.Keep(ref, change.Object != nil)
		case object.EndpointSlice:
			e.indexSlice(old, change.Object)
		default:
			e.noteGatewayObject(ref, old, change.Object)
		}
	}
}

func (e *Engine) indexSlice(old, current object.Object) {
	owner := func(slice *discoveryv1.EndpointSlice) object.Ref {
		return object.Ref{Kind: object.Service, Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
	}
	if slice, ok := old.(*discoveryv1.EndpointSlice); ok {
		e.endpointSlices.RemoveFunc(owner(slice), func(held *discoveryv1.EndpointSlice) bool { return held.Name == slice.Name })
	}
	if slice, ok := current.(*discoveryv1.EndpointSlice); ok {
		e.endpointSlices.Insert(owner(slice), slice)
	}
}
