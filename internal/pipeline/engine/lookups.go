package engine

import (
	"github.com/lintel-ingress/lintel/internal/object"
)

// Missing lists the objects that translation has asked for by name and that the engine was not given.
func (e *Engine) Missing() []object.Ref {
	var missing []object.Ref
	for ref, seen := range e.objects.All() {
		if seen.object == nil {
			missing = append(missing, ref)
		}
	}
	return missing
}

// SlicesOf lists the EndpointSlices of a Service.
func (e *Engine) SlicesOf(service object.Ref) []object.Ref {
	var refs []object.Ref
	for _, slice := range e.endpointSlices.Peek(service) {
		refs = append(refs, object.Ref{Kind: object.EndpointSlice, Namespace: slice.Namespace, Name: slice.Name})
	}
	return refs
}

// IngressesOn lists the served Ingresses that name a host.
func (e *Engine) IngressesOn(host string) []object.Ref {
	var refs []object.Ref
	for _, ing := range e.ingressesByHost.Peek(host) {
		refs = append(refs, ing.Ref)
	}
	return refs
}
