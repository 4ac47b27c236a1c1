// Package ingress is the translator's Ingress input, with ingress-nginx's annotations and ConfigMap.
//
// It works in two stages. Parse reads one Ingress by itself. BuildHost then merges the Ingresses that
// share a name, in layers that follow nginx's own configuration and that each use only those before it:
//
//	host       the name, and the Ingresses that have rules for it        host.go, handshake.go
//	rule       a path that has won its place, and the order of those     rules.go
//	server     what holds for every path, once conflicts are settled     server.go
//	location   one rule on its server                                    location.go
//	           a location's redirects, guards, backends and headers      one file for each
//	ruleBlock  the routes of a location, with its snippet                ruleroutes.go
//	router     the routes of the whole host                              router.go
package ingress

import (
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// View is all that the Ingress input can see. A missing object is nil.
type View interface {
	resolve.View
	Ingress(ref object.Ref) *networkingv1.Ingress
	IngressClass(name string) *networkingv1.IngressClass

	// Config is the result of ParseConfig.
	Config() *Config
	// Claims are the parsed Ingresses that have the name among their Names, in the order of CompareAge.
	Claims(name string) []*Ingress
	// Canaries are the results of AttachCanary for a primary Service, in the order of Link.Compare.
	Canaries(service object.Ref) []*Link
}
