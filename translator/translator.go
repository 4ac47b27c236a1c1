// Package translator turns Kubernetes objects into the model, with problems. Every decision is made
// here. Its functions are pure: each builds one thing, and reads only through a View.
//
// This package is only the list of those functions. Below it, resolve follows references to Services
// and Secrets, guard builds guards, and ingress and gateway are the inputs that use both.
package translator

import (
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/ingress"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

//go:generate go run ./internal/reference ../docs

type (
	// View is all that translation can see. Whoever implements it can record each lookup, misses
	// included, and so knows what to build again. A missing object is nil.
	View = ingress.View
	// Config is the settings: flags over the ConfigMap over defaults.
	Config = ingress.Config
	// Certificate is what a Secret offers as a key pair.
	Certificate = resolve.Certificate
	// Ownership says whose an Ingress is.
	Ownership = ingress.Ownership
	// Ingress is one of ours, parsed and with its references resolved.
	Ingress = ingress.Ingress
	// Link is a canary's path, attached to the rule with the same host, path and type.
	Link = ingress.Link
)

// ParseConfig reads the flags and the ConfigMap.
func ParseConfig(view View) (*Config, []problem.Problem) { return ingress.ParseConfig(view) }

// ParseCertificate reads a Secret's key pair.
func ParseCertificate(view View, ref object.Ref) Certificate {
	return resolve.ParseCertificate(view, ref)
}

// UnusableCertificate stands in for a result of ParseCertificate that could not be had.
func UnusableCertificate(why problem.Problem) Certificate { return resolve.UnusableCertificate(why) }

// ChooseDefaultCertificate takes --default-certificate if it is usable, and else the generated one.
func ChooseDefaultCertificate(view View) (*model.Certificate, []problem.Problem) {
	return resolve.ChooseDefaultCertificate(view)
}

// BuildBackend finds where a backend's traffic goes. Whoever uses it reports what is wrong.
func BuildBackend(view View, id model.BackendID) *model.Backend {
	return resolve.BuildBackend(view, id)
}

// ReadsAnnotation reports whether an annotation of an Ingress can change its translation.
func ReadsAnnotation(key string) bool { return ingress.ReadsAnnotation(key) }

// Owner decides whether an Ingress is ours.
func Owner(view View, ing *networkingv1.Ingress) Ownership { return ingress.Owner(view, ing) }

// ParseIngress is nil for an Ingress that is gone or not ours.
func ParseIngress(view View, ref object.Ref) (*Ingress, []problem.Problem) {
	parsed, problems := ingress.Parse(view, ref)
	return parsed, ingress.Quote(view, problems)
}

// ClosedIngress stands in for a result of ParseIngress that could not be had or used. It keeps the
// Ingress's names and certificates, and closes its whole hosts.
func ClosedIngress(view View, ref object.Ref) *Ingress { return ingress.ParseClosed(view, ref) }

// CompareAge puts the Ingress that wins a conflict first: the oldest, then the greater name.
func CompareAge(a, b *Ingress) int { return ingress.CompareAge(a, b) }

// AttachCanary finds the primary of each of a canary's paths.
func AttachCanary(view View, canary *Ingress) (links []*Link, problems []problem.Problem) {
	links, problems = ingress.AttachCanary(view, canary)
	return links, ingress.Quote(view, problems)
}

// BuildHost is nil for a name that nothing serves.
func BuildHost(view View, name string) (*model.Host, []problem.Problem) {
	host, problems := ingress.BuildHost(view, name, hosting.Guests{})
	return host, ingress.Quote(view, problems)
}

// BuildStreams reads ingress-nginx's tcp-services and udp-services ConfigMaps.
func BuildStreams(view View) (*model.Streams, []problem.Problem) { return ingress.BuildStreams(view) }

// IngressListeners are the HTTP and HTTPS ports, and one for each result of BuildStreams.
func IngressListeners(flags *settings.Flags, streams *model.Streams) []*model.Listener {
	return ingress.Listeners(flags, streams)
}
