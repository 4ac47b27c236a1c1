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
	// Edge and DefaultCertificate are nil when they have not changed.
	Edge               *Edge
	DefaultCertificate *Certificate
	// The maps hold nil for an entry that is gone. Listeners are by name.
	Listeners map[string]*Listener
	Hosts     map[HostID]*Host
	Backends  map[BackendID]*Backend
}

// NewDelta is an empty Delta that is ready to be filled.
func NewDelta() Delta {
	return Delta{Listeners: map[string]*Listener{}, Hosts: map[HostID]*Host{}, Backends: map[BackendID]*Backend{}}
}

// Empty reports whether nothing changed.
func (d Delta) Empty() bool {
	return d.Edge == nil && d.DefaultCertificate == nil && len(d.Listeners)+len(d.Hosts)+len(d.Backends) == 0
}
