// Package xds holds versioned snapshots of Envoy resources and serves them over delta ADS, in an
// order that loses no request. It tracks what each proxy has accepted, and traces a rejection to
// the part at fault. It knows nothing of what the resources mean.
//
// Each proxy has a stream, which is the place to start reading. Its subscriptions compare what the
// proxy has with the latest snapshot, and its senders close the difference as ordering, trials, the
// gate and pacing allow.
package xds

import (
	"fmt"
	"slices"
	"strings"
)

// Type is a kind of Envoy resource.
type Type uint8

// The types, in the order in which they are pushed.
const (
	Cluster Type = iota
	// Endpoints are named after their cluster.
	Endpoints
	Secret
	Scope
	Route
	Extension
	Listener
	typeCount
)

var typeInfo = [typeCount]struct{ name, message string }{
	Cluster:   {"cluster", "envoy.config.cluster.v3.Cluster"},
	Endpoints: {"endpoints", "envoy.config.endpoint.v3.ClusterLoadAssignment"},
	Secret:    {"secret", "envoy.extensions.transport_sockets.tls.v3.Secret"},
	Scope:     {"scope", "envoy.config.route.v3.ScopedRouteConfiguration"},
	Route:     {"route", "envoy.config.route.v3.RouteConfiguration"},
	Extension: {"extension", "envoy.config.core.v3.TypedExtensionConfig"},
	Listener:  {"listener", "envoy.config.listener.v3.Listener"},
}

// Types lists every type.
func Types() []Type { return []Type{Cluster, Endpoints, Secret, Scope, Route, Extension, Listener} }

func (t Type) String() string { return typeInfo[t].name }

// URL is the type's name in the protocol.
func (t Type) URL() string { return "type.googleapis.com/" + typeInfo[t].message }

// MarshalText gives the short name.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads the short name.
func (t *Type) UnmarshalText(text []byte) error {
	i := slices.IndexFunc(Types(), func(t Type) bool { return t.String() == string(text) })
	if i < 0 {
		return fmt.Errorf("%q is not a type of resource: use one of %v", text, Types())
	}
	*t = Type(i)
	return nil
}

func typeOfURL(url string) (Type, bool) {
	message := strings.TrimPrefix(url, "type.googleapis.com/")
	for t := range typeCount {
		if typeInfo[t].message == message {
			return t, true
		}
	}
	return 0, false
}

// wildcard reports whether a proxy takes every resource of the type, without naming any.
func (t Type) wildcard() bool { return t == Cluster || t == Scope || t == Listener }

// namesClusters reports whether a resource of the type can lead to a cluster, and so waits for it.
func (t Type) namesClusters() bool { return t > Secret }

// Key identifies a resource.
type Key struct {
	Type Type   `json:"type"`
	Name string `json:"name"`
}

func (k Key) String() string { return k.Type.String() + " " + k.Name }

// Names that the server treats specially. A snapshot has a listener without a socket for each.
const (
	// Gate names the first listener sent, and the Extension that it waits for. That is withheld
	// until a new proxy holds all else, so the proxy cannot become ready too soon.
	Gate = "lintel/gate"
	// Trial names a Secret and a Route that no client reaches, which the server overwrites to learn
	// what a proxy accepts. The Secret must be a certificate that every proxy does. The server also
	// makes a listener of this name for as long as it needs one.
	Trial = "lintel/trial"
	// TrustTrial is the same for a Secret that holds certificate authorities.
	TrustTrial = Trial + "-ca"
	// DrainSecondsKey is the node metadata in which a proxy states its --drain-time-s.
	DrainSecondsKey = "lintel.drain_seconds"
	// MemoryKey is the node metadata in which a proxy states how many bytes of memory it may use.
	MemoryKey = "lintel.memory_bytes"
)
