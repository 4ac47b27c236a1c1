package engine

import (
	"iter"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator"
)

// Edge is what holds for every host, as of the last Settle. So are the reads below.
func (e *Engine) Edge() *model.Edge { return e.config.peek(one{}).value.Edge }

// DefaultCertificate is served when no host has one for the SNI.
func (e *Engine) DefaultCertificate() *model.Certificate { return e.fallback.peek(one{}).value }

// Streams are the TCP and UDP ports.
func (e *Engine) Streams() *model.Streams { return e.streams.peek(one{}).value }

// Host is nil for a name that no host has.
func (e *Engine) Host(name string) *model.Host { return e.hosts.peek(name).value }

// Hosts yields every host, in no order.
func (e *Engine) Hosts() iter.Seq[*model.Host] {
	return func(yield func(*model.Host) bool) {
		for _, c := range e.hosts.cells {
			if c.value.value != nil && !yield(c.value.value) {
				return
			}
		}
	}
}

// Backend is nil for one that nothing uses.
func (e *Engine) Backend(id model.BackendID) *model.Backend { return e.backends.peek(id).value }

// Model is everything, as a first Delta would hold it.
func (e *Engine) Model() model.Delta {
	whole := emptyResult().Delta
	whole.Edge, whole.DefaultCertificate, whole.Streams = e.Edge(), e.DefaultCertificate(), e.Streams()
	for host := range e.Hosts() {
		whole.Hosts[host.Name] = host
	}
	for id, c := range e.backends.cells {
		whole.Backends[id] = c.value.value
	}
	return whole
}

// Served is nil for an Ingress that is not ours.
func (e *Engine) Served(ref object.Ref) *Served { return served(e.ingresses.peek(ref).value) }

func served(ing *translator.Ingress) *Served {
	if ing == nil {
		return nil
	}
	return &Served{Class: ing.Class, Nginx: ing.Nginx, Hosts: ing.Names}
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

// Ownership says whose an Ingress is.
func (e *Engine) Ownership(ref object.Ref) translator.Ownership {
	ing, ok := e.store[ref].(*networkingv1.Ingress)
	if !ok {
		return translator.Ownership{Reason: "it does not exist"}
	}
	return translator.Owner(view{Engine: e}, ing)
}
