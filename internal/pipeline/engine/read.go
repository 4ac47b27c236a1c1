package engine

import (
	"iter"
	"maps"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator"
)

// Edge is what holds for every host, as of the last Settle. So are the reads below.
func (e *Engine) Edge() *model.Edge { return e.config.Peek(one{}).value.Edge }

// DefaultCertificate is served when no host has one for the SNI.
func (e *Engine) DefaultCertificate() *model.Certificate {
	return e.defaultCertificate.Peek(one{}).value
}

// Listeners are sorted by name.
func (e *Engine) Listeners() []*model.Listener { return model.SortedListeners(e.listeners) }

// Host is nil for one that does not exist.
func (e *Engine) Host(id model.HostID) *model.Host { return e.hosts.Peek(id).value }

// Hosts yields every host, in no order.
func (e *Engine) Hosts() iter.Seq[*model.Host] {
	return func(yield func(*model.Host) bool) {
		for _, host := range e.hosts.All() {
			if host.value != nil && !yield(host.value) {
				return
			}
		}
	}
}

// Model is everything, as a first Delta would hold it.
func (e *Engine) Model() model.Delta {
	whole := model.NewDelta()
	whole.Edge, whole.DefaultCertificate, whole.Listeners = e.Edge(), e.DefaultCertificate(), maps.Clone(e.listeners)
	for host := range e.Hosts() {
		whole.Hosts[host.ID()] = host
	}
	for id, backend := range e.backends.All() {
		whole.Backends[id] = backend.value
	}
	return whole
}

// Backend is nil for one that nothing uses.
func (e *Engine) Backend(id model.BackendID) *model.Backend { return e.backends.Peek(id).value }

// Served is nil for an Ingress that is not ours.
func (e *Engine) Served(ref object.Ref) *Served { return served(e.ingresses.Peek(ref).value) }

func served(ing *translator.Ingress) *Served {
	if ing == nil {
		return nil
	}
	return &Served{Class: ing.Class, Nginx: ing.Nginx, Hosts: ing.Names}
}

// Status is nil for an object of Gateway API that is not ours, and for any other object.
func (e *Engine) Status(ref object.Ref) *gatewayapi.Status { return e.statuses.Peek(ref).value }

// CountGatewayObjects counts the Gateways, ListenerSets and routes, whoever serves them.
func (e *Engine) CountGatewayObjects() int {
	return e.gateways.Len() + e.listenerSets.Len() + e.routes.Len()
}

// Object is nil for one that the engine was not given.
func (e *Engine) Object(ref object.Ref) object.Object { return e.store[ref] }

// Objects yields those of one kind, in no order.
func (e *Engine) Objects(kind object.Kind) iter.Seq2[object.Ref, object.Object] {
	return func(yield func(object.Ref, object.Object) bool) {
		for ref, held := range e.store {
			if ref.Kind == kind && !yield(ref, held) {
				return
			}
		}
	}
}

// Ownership says whose an Ingress, a Gateway, a ListenerSet or a route is.
func (e *Engine) Ownership(ref object.Ref) translator.Ownership {
	if ref.Kind != object.Ingress {
		return e.gatewayOwnership(ref)
	}
	ing, ok := e.store[ref].(*networkingv1.Ingress)
	if !ok {
		return translator.Ownership{Reason: "it does not exist"}
	}
	return translator.Owner(view{Engine: e}, ing)
}
