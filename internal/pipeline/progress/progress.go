// Package progress says how far proxies and Ingresses have come. The control loop fills it in, the
// debug server sends it, and doctor and wait read it.
package progress

import (
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/xds"
)

// IngressState is the answer of /debug/ingress, which also speaks of Gateways, ListenerSets and routes.
type IngressState struct {
	Ingress string `json:"ingress"`
	// Kind is empty from a replica that knows only Ingresses.
	Kind object.Kind `json:"kind,omitempty"`
	// Known is false if this replica has not seen the Ingress.
	Known bool `json:"known"`
	// ResourceVersion is the version that this replica has translated.
	ResourceVersion string `json:"resourceVersion,omitempty"`
	// FromFiles is set when the replica serves manifests, which have no versions.
	FromFiles bool `json:"fromFiles,omitempty"`
	// Served is false for an Ingress of another class, and Reason then says why.
	Served bool   `json:"served"`
	Reason string `json:"reason,omitempty"`
	// Unmet says what keeps an object of Gateway API from taking traffic, whatever the proxies have.
	Unmet []string `json:"unmet,omitempty"`
	// Accepted means that this replica has proxies, and all of them have accepted that version.
	Accepted bool              `json:"accepted"`
	Proxies  []ProxyState      `json:"proxies"`
	Problems []problem.Problem `json:"problems"`
}

// ProxyState is a proxy, and whether it has accepted one Ingress.
type ProxyState struct {
	xds.Proxy
	HasIngress bool `json:"hasIngress"`
}

// Standing sums up a proxy in a word.
type Standing string

// The standings.
const (
	Current   Standing = "current"
	Behind    Standing = "behind"
	Rejecting Standing = "rejecting"
)

// StandingOf tells a proxy that has yet to answer from one that has said no.
func StandingOf(proxy xds.Proxy) Standing {
	switch {
	case proxy.Rejecting:
		return Rejecting
	case proxy.InSync:
		return Current
	default:
		return Behind
	}
}
