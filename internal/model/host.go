package model

import "time"

// CatchAll is the name of the host that takes what no other host does. The empty HostSet always has it.
const CatchAll = "*"

// Host is one name and all that is served under it.
type Host struct {
	// Name is lower case: exact, "*.suffix", "prefix.*" or CatchAll. A request goes to the exact
	// name, else the longest suffix at any depth, else the longest prefix, else CatchAll.
	// Where a wildcard stands for one label only, its routes see to that.
	Name string `json:"name"`
	// Set says which listeners serve the host.
	Set    HostSet `json:"set,omitempty"`
	Source Source  `json:"source,omitzero"`

	// Certificate is served when SNI is Name. Without one, the handshake goes to the longest
	// wildcard host that has one, else to the default certificate.
	// It is set whenever TLS or ClientAuth is, and never for "prefix.*". Only on a Dedicated listener
	// may CatchAll have one.
	Certificate *Certificate `json:"certificate,omitempty"`
	// TLS replaces the Edge's options.
	TLS        *TLSOptions `json:"tls,omitempty"`
	ClientAuth *ClientAuth `json:"clientAuth,omitempty"`
	// Passthrough, on an exact name, gets the TLS connections unopened. Certificate is then nil.
	Passthrough *BackendID `json:"passthrough,omitempty"`
	// TCP, unless empty, share the host's connections by weight, in place of Routes. TLS ends at the
	// proxy if the host has a Certificate, and otherwise at the backend. The name may be a wildcard or CatchAll.
	TCP []Target `json:"tcp,omitempty"`

	// Routes are tried in order, and a request that matches none gets 404. With ClientAuth they
	// serve only the HTTP port and other hosts' connections.
	Routes []Route `json:"routes"`
	// Losers are the rules and settings for this host that others have displaced.
	Losers []Loser `json:"losers,omitempty"`
}

// Loser is a candidate that lost.
type Loser struct {
	Source Source `json:"source"`
	// Path is as declared, and empty for a setting of the whole host.
	Path string `json:"path,omitempty"`
	// Regex matches the request paths that the candidate wanted, as in Match.
	Regex  string `json:"regex,omitempty"`
	Reason string `json:"reason"`
}

// ClientAuth asks for a client certificate. The handshake succeeds whatever the client presents,
// and Routes decide by Match.ClientCert. Any other Host on such a connection gets 421.
type ClientAuth struct {
	Source Source    `json:"source"`
	Trust  Authority `json:"trust"`
	Routes []Route   `json:"routes"`
}

// Authority is a set of trusted certificates. CA always holds at least one.
type Authority struct {
	// Source is the Secret.
	Source Source `json:"source"`
	CA     []byte `json:"-"`
	CRL    []byte `json:"-"`
	// Depth is the longest chain of a client, as Envoy counts it. A backend's has no limit.
	Depth uint32 `json:"depth"`
}

// Certificate is a chain and its key, as clean PEM that has passed every check we know of.
type Certificate struct {
	// Source is the Secret, and zero for the generated default.
	Source Source `json:"source,omitzero"`
	// Default is set on the certificate that hosts without a usable one get.
	Default  bool      `json:"default,omitempty"`
	Subject  string    `json:"subject"`
	Names    []string  `json:"names"`
	NotAfter time.Time `json:"notAfter"`
	Chain    []byte    `json:"-"`
	Key      []byte    `json:"-"`
}
