// Package object names the Kubernetes objects that Lintel reads. It imports no Kubernetes package,
// so the model can say where an item came from.
package object

import (
	"cmp"
	"fmt"
	"strings"
)

// Kind is a Kubernetes kind.
type Kind string

// The kinds that Lintel reads.
const (
	Ingress       Kind = "Ingress"
	IngressClass  Kind = "IngressClass"
	Service       Kind = "Service"
	EndpointSlice Kind = "EndpointSlice"
	Secret        Kind = "Secret"
	ConfigMap     Kind = "ConfigMap"
	Namespace     Kind = "Namespace"

	GatewayClass     Kind = "GatewayClass"
	Gateway          Kind = "Gateway"
	ListenerSet      Kind = "ListenerSet"
	HTTPRoute        Kind = "HTTPRoute"
	GRPCRoute        Kind = "GRPCRoute"
	TLSRoute         Kind = "TLSRoute"
	TCPRoute         Kind = "TCPRoute"
	UDPRoute         Kind = "UDPRoute"
	ReferenceGrant   Kind = "ReferenceGrant"
	BackendTLSPolicy Kind = "BackendTLSPolicy"
)

// IsRoute reports whether the kind is one of Gateway API's routes.
func (k Kind) IsRoute() bool {
	return k == HTTPRoute || k == GRPCRoute || k == TLSRoute || k == TCPRoute || k == UDPRoute
}

// The names that say whose an Ingress is.
const (
	// Controller is Lintel's name in an IngressClass and in an Event.
	Controller      = "lintel.dev/ingress"
	NginxController = "k8s.io/ingress-nginx"
	// ClassAnnotation is the forerunner of spec.ingressClassName.
	ClassAnnotation = "kubernetes.io/ingress.class"
)

// Ref identifies one object. The zero Ref stands for Lintel itself.
type Ref struct {
	Kind      Kind   `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// ParseRef reads "namespace/name".
func ParseRef(kind Kind, text string) (Ref, error) {
	namespace, name, ok := strings.Cut(text, "/")
	if !ok || namespace == "" || name == "" || strings.Contains(name, "/") {
		return Ref{}, fmt.Errorf("%q does not name a %s: write namespace/name", text, kind)
	}
	return Ref{Kind: kind, Namespace: namespace, Name: name}, nil
}

// IsZero reports whether r names nothing.
func (r Ref) IsZero() bool { return r == Ref{} }

// Key is "namespace/name", or the name alone for a cluster-wide object.
func (r Ref) Key() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

func (r Ref) String() string { return strings.TrimSpace(string(r.Kind) + " " + r.Key()) }

// Compare orders by kind, namespace and name.
func (r Ref) Compare(o Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, o.Kind), cmp.Compare(r.Namespace, o.Namespace), cmp.Compare(r.Name, o.Name))
}

// Object is a pointer to the k8s.io/api type of a Kind, such as *networkingv1.Ingress.
// Nobody modifies one after it has been handed over.
type Object interface {
	GetNamespace() string
	GetName() string
}

// Change is the new state of one object. A nil Object means that it is gone.
type Change struct {
	Ref    Ref
	Object Object
}
