package translator

import (
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/gateway"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/ingress"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

type (
	// GatewayView is all that the translation of Gateway API can see.
	GatewayView interface {
		View
		gateway.Tables
	}
	// Parent is a Gateway or a ListenerSet of ours.
	Parent = gateway.Parent
	// Listener is one of a Parent's, and ListenerID names it.
	Listener = gateway.Listener
	// ListenerID names a Listener.
	ListenerID = gateway.ListenerID
	// Route is a route of any kind that names a parent of ours.
	Route = gateway.Route
	// Attachment is a Route at one Place.
	Attachment = gateway.Attachment
	// Place is a host name under one Listener.
	Place = gateway.Place
)

// withPolicy lets the Gateway API input see what the Ingress input's ConfigMap asks of it.
type withPolicy struct{ GatewayView }

func (v withPolicy) Policy() hosting.Policy { return ingress.PolicyOf(v.Config()) }

// IngressNamespaces are those of the Ingresses that serve a host.
func IngressNamespaces(view View, host string) []string { return ingress.Namespaces(view, host) }

// ParseParent is nil for a Gateway or a ListenerSet that is gone or not ours.
func ParseParent(view GatewayView, ref object.Ref) (*Parent, []problem.Problem) {
	if ref.Kind == object.ListenerSet {
		return gateway.ParseListenerSet(withPolicy{view}, ref)
	}
	return gateway.ParseGateway(withPolicy{view}, ref)
}

// ParseRoute is nil for a route that is gone, or that names no parent of ours.
func ParseRoute(view GatewayView, ref object.Ref) (*Route, []problem.Problem) {
	return gateway.ParseRoute(withPolicy{view}, ref)
}

// ClosedRoute stands in for a result of ParseRoute that could not be had.
func ClosedRoute(view GatewayView, ref object.Ref, why problem.Problem) *Route {
	return gateway.ParseClosedRoute(withPolicy{view}, ref, why)
}

// OldestKind is the kind of the oldest route at a place.
func OldestKind(view GatewayView, at Place) object.Kind {
	return gateway.OldestKind(withPolicy{view}, at)
}

// BuildListener is nil for a socket that no Gateway has, or that is among the IngressListeners.
func BuildListener(view GatewayView, socket string) (*model.Listener, []problem.Problem) {
	return gateway.BuildListener(withPolicy{view}, socket)
}

// BuildJointHost is BuildHost for both inputs.
func BuildJointHost(view GatewayView, id model.HostID) (*model.Host, []problem.Problem) {
	if id.Set != "" {
		return gateway.BuildHost(withPolicy{view}, id)
	}
	r := &resolve.Report{}
	host, problems := ingress.BuildHost(view, id.Name, gateway.Guests(withPolicy{view}, id.Name, r))
	return host, append(ingress.Quote(view, problems), r.Problems...)
}

// GatewayStatus is nil for an object that is gone or not ours.
func GatewayStatus(view GatewayView, ref object.Ref) (*gatewayapi.Status, []problem.Problem) {
	return gateway.Status(withPolicy{view}, ref)
}

// PolicyTargets are the Services that a policy names.
func PolicyTargets(policy *gatewayv1.BackendTLSPolicy) []object.Ref {
	return gateway.PolicyTargets(policy)
}

// ComparePolicies puts the policy that wins a conflict first.
func ComparePolicies(a, b *gatewayv1.BackendTLSPolicy) int { return gateway.ComparePolicies(a, b) }

// GuardsRoutes reports whether an annotation is a guard's, and works on an HTTPRoute as on an Ingress.
func GuardsRoutes(key string) bool {
	name, ours := strings.CutPrefix(key, annotation.Prefix)
	return ours && options.AllowedOnRoutes(name)
}
