// Package gateway is the translator's Gateway API input.
//
// It works in stages, each of which reads the results of those before it through a View:
//
//	ParseGateway, ParseListenerSet   a parent and its listeners        parent.go, listener.go, conflict.go
//	ParseRoute                       a route and where it attaches     route.go, attach.go
//	BuildListener                    a socket of the proxies           socket.go
//	BuildHost, Guests                the routes of one host name       owner.go, host.go, guests.go
//	Status                           an object's conditions            status.go
//
// A listener's socket is found by its name. The Gateways of the shared class use the Ingress input's two
// sockets, and their rules join its hosts as guests. Any other Gateway has sockets and hosts of its own.
package gateway

import (
	"cmp"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// Tables are the results of earlier stages. What does not exist, or is not ours, is nil.
type Tables interface {
	// Lookup reads an object of any kind.
	Lookup(ref object.Ref) object.Object
	// Grants are the ReferenceGrants of a namespace.
	Grants(namespace string) []*gatewayv1.ReferenceGrant
	// Policies are the BackendTLSPolicies that target a Service, in the order of ComparePolicies.
	Policies(service object.Ref) []*gatewayv1.BackendTLSPolicy
	// Assignments are the Envoy ports of dedicated Gateways.
	Assignments() gatewayapi.Assignments

	// IngressNamespaces are those of the Ingresses that serve a host. An ACME solver's does not count.
	IngressNamespaces(host string) []string

	// Parent is the result of ParseGateway or ParseListenerSet.
	Parent(ref object.Ref) *Parent
	// ListenerSets are those that name a Gateway.
	ListenerSets(gateway object.Ref) []object.Ref
	// ListenersOf are the listeners with a Host, in the order of Listener.Compare.
	ListenersOf(host model.HostID) []*Listener
	// FirstListener is the first, in that order, of those that have a name among their Sockets.
	FirstListener(socket string) *Listener

	// Route is the result of ParseRoute.
	Route(ref object.Ref) *Route
	// Attachments are those with a Host, in the order of Attachment.Compare.
	Attachments(host model.HostID) []*Attachment
	// OldestKind is the result of the function of that name.
	OldestKind(at Place) object.Kind
	// AttachedRoutes counts the routes that have a listener among their Listeners.
	AttachedRoutes(listener ListenerID) int
	// RoutesUsing are the routes that have a Service among their Services.
	RoutesUsing(service object.Ref) []object.Ref
	// Socket is the result of BuildListener.
	Socket(name string) *model.Listener
}

// View is all that the Gateway API input can see.
type View interface {
	resolve.View
	Tables
	Policy() hosting.Policy
}

// lookup is nil for an object that does not exist.
func lookup[T object.Object](view View, ref object.Ref) T {
	typed, _ := view.Lookup(ref).(T)
	return typed
}

// age settles conflicts: the older object wins, and then the lesser name.
type age struct {
	created time.Time
	ref     object.Ref
}

func (a age) compare(b age) int {
	if a.created.IsZero() != b.created.IsZero() {
		return b.created.Compare(a.created) // One with no time is the newest.
	}
	return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.ref.Key(), b.ref.Key()),
		cmp.Compare(a.ref.Kind, b.ref.Kind))
}

// ComparePolicies puts the policy that wins a conflict first.
func ComparePolicies(a, b *gatewayv1.BackendTLSPolicy) int {
	return age{a.CreationTimestamp.Time, object.Ref{Name: a.Name}}.compare(age{b.CreationTimestamp.Time,
		object.Ref{Name: b.Name}})
}
