// Package settings holds the flags that affect translation, so that every command reads them alike.
package settings

import (
	"net/netip"
	"slices"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Layout is how hosts are arranged in Envoy.
type Layout string

// The layouts. Translation is the same for both.
const (
	Standard Layout = "standard"
	Large    Layout = "large"
)

// GatewayMode is which Gateways are served.
type GatewayMode string

// The modes. GatewaysAuto stands for the widest of the others that the account's permissions allow.
const (
	GatewaysAuto   GatewayMode = "auto"
	GatewaysOff    GatewayMode = "off"
	GatewaysShared GatewayMode = "shared"
	GatewaysAll    GatewayMode = "all"
)

// Flags are the operator's choices. They win over the ConfigMap, so a nil pointer or an empty list
// means that the flag was not given.
type Flags struct {
	Layout              Layout
	HTTPPort, HTTPSPort uint16
	// ListenAddress is where Envoy binds. An unspecified IPv6 address takes both families.
	ListenAddress netip.Addr

	IngressClasses  []string
	NginxClasses    []string
	WatchNamespaces []string
	// WithoutClass serves Ingresses that name no class, as the first of IngressClasses.
	WithoutClass bool

	GatewayAPI GatewayMode
	// SharedGatewayClass names the GatewayClass whose Gateways are served beside Ingress, on EnvoyService.
	// A Gateway of any other class of ours gets a Service of its own.
	SharedGatewayClass string
	// EnvoyService is the installed Service in front of the Envoys, if it is known.
	EnvoyService object.Ref
	// GatewayPorts is the ConfigMap that records the Envoy port of each port of a dedicated Gateway.
	// Without it Envoy binds the Gateway's own port, if that is free.
	GatewayPorts object.Ref

	DefaultCertificate    object.Ref
	DefaultBackendService object.Ref
	ConfigMap             object.Ref
	TCPServices           object.Ref
	UDPServices           object.Ref

	ExternalNames  bool
	SSLPassthrough bool
	ClusterDomain  string
	// EjectOn5xx also leaves out pods that keep answering 5xx.
	EjectOn5xx bool
	// Loopback allows endpoints and auth servers on the proxy's own machine. It is set when the
	// objects come from files.
	Loopback bool
	// SharedTicketKeys is set where the control plane supplies the keys of session tickets: in serve.
	SharedTicketKeys bool

	TrustedProxies   []netip.Prefix
	ForwardedHeaders *bool
	ProxyProtocol    *bool

	// OTLPEndpoint is the host:port of a collector. It turns tracing on.
	OTLPEndpoint     string
	TraceSampleRatio *float64

	HostOwners []HostOwner
	Waivers    []Waiver
}

// ConfigMaps are those that the flags name. Without them Lintel does not start.
func (f Flags) ConfigMaps() []object.Ref {
	return slices.DeleteFunc([]object.Ref{f.ConfigMap, f.TCPServices, f.UDPServices}, object.Ref.IsZero)
}

// HostOwner reserves hosts for namespaces. Pattern is a host, "*.suffix" for any depth, or "*" for
// every host and for rules without one. The most specific pattern decides.
type HostOwner struct {
	Pattern    string
	Namespaces []string
}

// Waiver lets an Ingress be served despite a problem that would close it.
type Waiver struct {
	Ingress object.Ref
	Code    problem.Code
}

// Default is the value of every flag that is not given.
func Default() Flags {
	return Flags{
		Layout:         Standard,
		HTTPPort:       8080,
		HTTPSPort:      8443,
		ListenAddress:  netip.IPv4Unspecified(),
		IngressClasses: []string{"envoy"},
		NginxClasses:   []string{"nginx"},
		GatewayAPI:     GatewaysAuto,
		SSLPassthrough: true,
		ClusterDomain:  "cluster.local",
	}
}
