// Package model says what the proxies should do, in plain values that know neither Kubernetes nor
// Envoy. Values are immutable once built, and print as JSON with their secrets left out.
package model

import "github.com/lintel-ingress/lintel/internal/object"

// Source is the object and field that an item was built from.
type Source struct {
	Object object.Ref `json:"object,omitzero"`
	Field  string     `json:"field,omitempty"`
}

// Delta is what changed in the model. The first one holds everything.
// An entry may turn out equal to the one that it replaces.
type Delta struct {
	// Edge, DefaultCertificate and Streams are nil when they have not changed.
	Edge               *Edge
	DefaultCertificate *Certificate
	Streams            *Streams
	// Hosts and Backends hold nil for an entry that is gone.
	Hosts    map[string]*Host
	Backends map[BackendID]*Backend
}

// Empty reports whether nothing changed.
func (d Delta) Empty() bool {
	return d.Edge == nil && d.DefaultCertificate == nil && d.Streams == nil && len(d.Hosts) == 0 && len(d.Backends) == 0
}

// Streams are the TCP and UDP ports, sorted by port with TCP first.
type Streams struct {
	Ports []Stream `json:"ports"`
}

// Stream forwards one port unopened. Backend.UDP gives its protocol.
type Stream struct {
	Source  Source    `json:"source"`
	Port    uint16    `json:"port"`
	Backend BackendID `json:"backend"`
	// AcceptProxyProtocol expects a PROXY header from clients.
	AcceptProxyProtocol bool `json:"acceptProxyProtocol,omitempty"`
}
