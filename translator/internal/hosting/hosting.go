// Package hosting is what two inputs agree on in order to serve one host together. The Ingress input
// builds the hosts of its listeners, and another input's rules join them as guests. Neither input
// imports the other.
package hosting

import (
	"net/http"
	"net/netip"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// Policy is what the operator's ConfigMap asks of every route, whichever input it comes from.
type Policy struct {
	// Guards reads an object's guard annotations over the ConfigMap's defaults.
	Guards func(annotations map[string]string) (guard.Settings, []annotation.Finding)
	// AnyNamespace allows annotations to name objects in other namespaces.
	AnyNamespace   bool
	BlockedRanges  []netip.Prefix
	BlockedHeaders []model.HeaderMatch
	// Snippets are the guards in the ConfigMap's snippets.
	Snippets SnippetGuards
}

// SnippetGuards keep requests out of a whole host.
type SnippetGuards struct {
	// Present is set if there are any.
	Present bool
	// Refusals go ahead of every rule, and Addresses are the allow and deny rules.
	Refusals  []model.Route
	Addresses []model.AddressRule
	// Admit has routes refuse the clients that a geo block keeps out. It changes them in place.
	Admit func([]model.Route)
}

// Guests is what another input brings to one host.
type Guests struct {
	// Present is set if the guests ask for the host. Otherwise they only have routes with wider names for it,
	// in case an Ingress asks for it.
	Present bool
	// Source is the oldest object that asks for the host.
	Source model.Source
	// Certificate is served unless an Ingress has one for the host.
	Certificate *model.Certificate
	// TCP takes the host's TLS connections, unless an Ingress has the host.
	TCP []model.Target
	// Guarded is set if a rule keeps some requests out.
	Guarded bool
	// UnderWildcard, unless nil, reports whether the host needs a certificate of its own to keep its handshakes
	// from a guest's wildcard.
	UnderWildcard func() bool
	// Rules, unless nil, builds the rules in the order in which they are to be tried. addresses are the
	// allow and deny rules that hold for the whole host.
	Rules func(addresses []model.AddressRule) []Rule
}

// Rule is one match of a guest.
type Rule struct {
	Source model.Source
	// Path is the text that every matching path starts with, without a final slash unless it is Exact.
	// It is as pattern.Tidy leaves it, and of a Regex in lower case.
	Path         string
	Exact, Regex bool
	Routes       []model.Route
	// Guards are the rule's own, and Checked is set if the proxy itself also asks an auth server.
	Guards  *guard.Settings
	Checked bool
}

// Preamble is what goes ahead of every rule of a host.
func Preamble(guarded bool, blocked []model.HeaderMatch) (routes []model.Route) {
	if guarded {
		evasive := model.Route{Match: model.Match{Regex: pattern.Evasive}}
		routes = append(routes,
			evasive.Answering(http.StatusBadRequest, "on a host with a guard, a path must have one meaning"))
	}
	for _, test := range blocked {
		routes = append(routes,
			model.Route{}.When(test).Answering(http.StatusForbidden, "the ConfigMap blocks this "+test.Name))
	}
	return routes
}

// UseBackends has every backend of a host served.
func UseBackends(view resolve.View, host *model.Host) {
	routes := host.Routes
	if host.ClientAuth != nil {
		routes = slices.Concat(routes, host.ClientAuth.Routes)
	}
	for i := range routes {
		for _, id := range routes[i].Backends() {
			view.UseBackend(id)
		}
	}
}
