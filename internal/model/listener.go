package model

import (
	"cmp"
	"maps"
	"slices"
)

// Listener is one socket of the proxies.
type Listener struct {
	// Name is unique. The names of the listener's resources in Envoy start with it.
	Name   string `json:"name"`
	Source Source `json:"source,omitzero"`
	// Port is what Envoy binds. PublicPort is what clients dial, which a Service may map to it.
	// While Port is zero, none has been assigned and the listener is not served.
	Port       uint16           `json:"port"`
	PublicPort uint16           `json:"publicPort"`
	Protocol   ListenerProtocol `json:"protocol"`

	// Hosts are those that an HTTP or TLS listener serves.
	Hosts HostSet `json:"hosts,omitempty"`
	// Backend gets all the traffic of a TCP or UDP listener.
	Backend BackendID `json:"backend,omitzero"`
	// Targets, unless empty, share that traffic by weight in place of Backend.
	Targets []Target `json:"targets,omitempty"`
	// Dedicated is set on a listener that serves Gateways alone. It has no default certificate, so a
	// handshake that none of its hosts takes is refused.
	Dedicated bool `json:"dedicated,omitempty"`
	// ClientValidation, unless nil, asks every client of a TLS listener for a certificate.
	ClientValidation *ClientValidation `json:"clientValidation,omitempty"`
	// AcceptProxyProtocol makes a TCP listener expect a PROXY header. For HTTP and TLS the Edge decides.
	AcceptProxyProtocol bool `json:"acceptProxyProtocol,omitempty"`
}

// ClientValidation checks a client's certificate in the handshake, on the hosts that serve HTTPS.
type ClientValidation struct {
	Trust Authority `json:"trust"`
	// Optional admits a client whatever it presents. Otherwise the handshake fails without a trusted certificate.
	Optional bool `json:"optional,omitempty"`
}

// ListenerProtocol is what clients speak to a listener.
type ListenerProtocol string

// The protocols of listeners.
const (
	ListenHTTP ListenerProtocol = "HTTP"
	// ListenTLS picks a host by SNI, and then serves it HTTPS or passes the connection on.
	ListenTLS ListenerProtocol = "TLS"
	ListenTCP ListenerProtocol = "TCP"
	ListenUDP ListenerProtocol = "UDP"
)

// Scheme is that of a listener's own connections, and empty for TCP and UDP.
func (l *Listener) Scheme() Scheme {
	switch l.Protocol {
	case ListenHTTP:
		return HTTP
	case ListenTLS:
		return HTTPS
	default:
		return ""
	}
}

// SortedListeners lists listeners by name.
func SortedListeners(byName map[string]*Listener) []*Listener {
	return slices.SortedFunc(maps.Values(byName), func(a, b *Listener) int { return cmp.Compare(a.Name, b.Name) })
}

// HostSet names the hosts that some listeners share. The empty name is that of the Ingress input's
// hosts, which its HTTP and HTTPS listeners both serve. Any other has a slash, as no host name does.
type HostSet string

// HostID identifies a host. The same name can be a different host in each set.
type HostID struct {
	Set  HostSet
	Name string
}

// String is unique to the ID. For a host of the empty set it is the name alone.
func (id HostID) String() string {
	if id.Set == "" {
		return id.Name
	}
	return string(id.Set) + "/" + id.Name
}

// Compare orders by set, and then by name.
func (id HostID) Compare(other HostID) int {
	return cmp.Or(cmp.Compare(id.Set, other.Set), cmp.Compare(id.Name, other.Name))
}

// ID identifies the host.
func (h *Host) ID() HostID { return HostID{h.Set, h.Name} }
