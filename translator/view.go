// Package translator turns Kubernetes objects into the model, with problems. Every decision is made
// here. Its functions are pure: each builds one thing, and reads only through a View.
package translator

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

//go:generate go run ./internal/reference ../docs

// View is all that translation can see. Whoever implements it can record each lookup, misses
// included, and so knows what to build again. A missing object is nil.
type View interface {
	Flags() *settings.Flags
	Ingress(ref object.Ref) *networkingv1.Ingress
	IngressClass(name string) *networkingv1.IngressClass
	Service(ref object.Ref) *corev1.Service
	EndpointSlices(service object.Ref) []*discoveryv1.EndpointSlice
	Secret(ref object.Ref) *corev1.Secret
	ConfigMap(ref object.Ref) *corev1.ConfigMap
	// Rejection is why a proxy refused what was built from the object, or empty.
	Rejection(ref object.Ref) string
	// Reached reports whether a time has come.
	Reached(t time.Time) bool
	// GeneratedCertificate is the default certificate of last resort.
	GeneratedCertificate() *model.Certificate

	// Config is the result of ParseConfig.
	Config() *Config
	// Certificate is the result of ParseCertificate.
	Certificate(secret object.Ref) Certificate
	// DefaultCertificate is the result of ChooseDefaultCertificate.
	DefaultCertificate() *model.Certificate
	// Claims are the results of ParseIngress that have the name, in the order of CompareAge.
	Claims(name string) []*Ingress
	// Canaries are the results of AttachCanary for a primary Service, in the order of Link.Compare.
	Canaries(service object.Ref) []*Link
	// UseBackend has BuildBackend's result served, and reports whether it is reachable.
	UseBackend(id model.BackendID) bool
}

// report gathers problems. A nil report drops them, for work that is reported elsewhere.
type report struct{ problems []problem.Problem }

func (r *report) add(ref object.Ref, p problem.Problem) {
	if r != nil {
		r.problems = append(r.problems, p.On(ref))
	}
}

// at puts a problem on the field that led to it.
func at(p *problem.Problem, field, value string) problem.Problem {
	located := *p
	located.Field, located.Value = field, value
	return located
}

func rejected(ref object.Ref, reason string) *problem.Problem {
	return &problem.Problem{Code: problem.Rejected, Message: "Envoy refused what was built from " + ref.String() + ": " + reason,
		Fix: "correct or change the " + string(ref.Kind) + ", and it is tried again"}
}
