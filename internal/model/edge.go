package model

import (
	"net/netip"
	"time"
)

// Edge is what holds for every host. It has no tenant data.
type Edge struct {
	Address   netip.Addr `json:"address"`
	HTTPPort  uint16     `json:"httpPort"`
	HTTPSPort uint16     `json:"httpsPort"`

	// ProxyProtocol requires a PROXY header on both ports.
	ProxyProtocol bool `json:"proxyProtocol,omitempty"`
	// ProxyProtocolFrom, unless empty, lists the only peers that may connect with one.
	ProxyProtocolFrom []netip.Prefix `json:"proxyProtocolFrom,omitempty"`
	// ProxyProtocolTrusted, unless empty, lists the only peers whose PROXY header is believed, on
	// these ports and on a Stream's. Any other is served as a client at its socket's address.
	ProxyProtocolTrusted []netip.Prefix `json:"proxyProtocolTrusted,omitempty"`
	// ProxyProtocolTimeout is the longest wait for that header. Zero leaves it to the proxy.
	ProxyProtocolTimeout time.Duration `json:"proxyProtocolTimeout,omitempty"`
	// Forwarded, unless nil, is what to believe of proxies in front.
	Forwarded *Forwarded `json:"forwarded,omitempty"`
	// ForwardedForHeader, unless empty, names the client in place of X-Forwarded-For. The backend gets
	// it as X-Original-Forwarded-For, and likewise ForwardedHostHeader. Both are in lower case.
	ForwardedForHeader  string `json:"forwardedForHeader,omitempty"`
	ForwardedHostHeader string `json:"forwardedHostHeader,omitempty"`

	// Addresses, unless nil, is the list of the routes that have none but the ConfigMap's. It guards
	// nothing by itself, as each of them has it too. It lets the proxy hold one copy for all.
	Addresses *AddressList `json:"-"`

	TLS      TLSOptions  `json:"tls"`
	Sessions TLSSessions `json:"sessions,omitzero"`
	// RejectUnknownSNI closes a connection to the HTTPS port unless its SNI leads to a Host's
	// Certificate or Passthrough.
	RejectUnknownSNI bool `json:"rejectUnknownSNI,omitempty"`
	// HTTP2 offers h2 by ALPN.
	HTTP2                bool   `json:"http2"`
	MaxConcurrentStreams uint32 `json:"maxConcurrentStreams"`

	IdleTimeout    time.Duration `json:"idleTimeout"`
	HeadersTimeout time.Duration `json:"headersTimeout"`
	// MaxRequests per connection; 0 is unlimited.
	MaxRequests     uint32 `json:"maxRequests,omitempty"`
	MaxHeadersKB    uint32 `json:"maxHeadersKB"`
	KeepUnderscores bool   `json:"keepUnderscores,omitempty"`
	// KeepInvalidHeaders passes on the request headers whose name matches InvalidHeaderName.
	KeepInvalidHeaders bool `json:"keepInvalidHeaders,omitempty"`
	RequestID          bool `json:"requestID"`
	AccessLog          bool `json:"accessLog"`
	RateLimitStatus    int  `json:"rateLimitStatus"`

	// LogFormat, unless nil, replaces the access log's JSON. TCP and UDP sessions are logged only
	// with a StreamLogFormat.
	LogFormat       *LogFormat `json:"logFormat,omitempty"`
	StreamLogFormat *LogFormat `json:"streamLogFormat,omitempty"`
	// UnloggedURIs, unless empty, is a regex for the whole path and query of requests that are not logged.
	UnloggedURIs string `json:"unloggedURIs,omitempty"`

	Gzip   *Compression `json:"gzip,omitempty"`
	Brotli *Compression `json:"brotli,omitempty"`

	Tracing *Tracing `json:"tracing,omitempty"`

	// StreamIdleTimeout closes a silent TCP or UDP session.
	StreamIdleTimeout time.Duration `json:"streamIdleTimeout"`
	// StreamAttempts is how many pods a TCP connection may try; 0 means DefaultStreamAttempts.
	StreamAttempts uint32 `json:"streamAttempts,omitempty"`
}

// InvalidHeaderName matches the whole of a name that nginx calls invalid, apart from one with an
// underscore. The colon is that of a pseudo-header.
const InvalidHeaderName = `.*[^-_:0-9A-Za-z].*`

// DefaultStreamAttempts applies where Edge.StreamAttempts is zero.
const DefaultStreamAttempts = 3

// SchemeForwarded reports whether a request on the HTTP port can have been HTTPS for the client.
func (e *Edge) SchemeForwarded() bool {
	return e.ProxyProtocol || e.Forwarded != nil && e.Forwarded.Scheme
}

// Forwarded says which peers may name the client in X-Forwarded-For.
type Forwarded struct {
	From []netip.Prefix `json:"from"`
	// Scheme believes their X-Forwarded-Proto as well, on the HTTP port.
	Scheme bool `json:"scheme,omitempty"`
	// Append sends the backend the whole chain of addresses instead of the client's alone.
	Append bool `json:"append,omitempty"`
}

// The client is the last entry of a proxy's list that is not itself a proxy, or else the first.
const (
	// MaxForwardedEntries is how many entries are read, from the end.
	MaxForwardedEntries = 10
	// MaxForwardedPorts is how many of those may have a port or brackets, or be IPv4-mapped.
	MaxForwardedPorts = 4
	// UnknownClient stands for the client when the search ends at an entry that cannot be read, so
	// that the request does not pass for the proxy's own.
	UnknownClient = "0.0.0.0"
)

// TLSVersion is "1.0" to "1.3". Empty leaves the choice to the proxy.
type TLSVersion string

// The versions that users may ask for.
const (
	TLS10 TLSVersion = "1.0"
	TLS11 TLSVersion = "1.1"
	TLS12 TLSVersion = "1.2"
	TLS13 TLSVersion = "1.3"
)

// TLSOptions are the parameters of a handshake.
type TLSOptions struct {
	Min TLSVersion `json:"min,omitempty"`
	Max TLSVersion `json:"max,omitempty"`
	// Ciphers is a colon-separated list of names that BoringSSL knows; empty means the proxy's own.
	Ciphers string `json:"ciphers,omitempty"`
	// Curves is such a list too; empty means DefaultCurves.
	Curves             string `json:"curves,omitempty"`
	PreferClientCipher bool   `json:"preferClientCipher,omitempty"`
}

// TLSSessions says how clients may resume a session.
type TLSSessions struct {
	NoTickets bool `json:"noTickets,omitempty"`
	NoCache   bool `json:"noCache,omitempty"`
	// SharedKeys has tickets protected by the installation's TicketKeys, and not by each proxy's own.
	SharedKeys bool `json:"sharedKeys,omitempty"`
	// Lifetime holds up to TLS 1.2. Zero leaves it to the proxy.
	Lifetime time.Duration `json:"lifetime,omitempty"`
}

// Compression of responses.
type Compression struct {
	Level     uint32   `json:"level"`
	MinLength uint32   `json:"minLength"`
	Types     []string `json:"types,omitempty"`
}

// Tracing sends spans over OTLP.
type Tracing struct {
	Collector BackendID `json:"collector"`
	Service   string    `json:"service"`
	// Ratio is the share of new traces that is recorded, 0 to 1.
	Ratio float64 `json:"ratio"`
	// OptIn traces only the routes that ask for it.
	OptIn bool `json:"optIn,omitempty"`
	// IgnoreParentSampling applies Ratio to a caller's trace too, whatever the caller decided.
	IgnoreParentSampling bool `json:"ignoreParentSampling,omitempty"`
	// IgnoreIncomingSpan starts a new trace for each request.
	IgnoreIncomingSpan bool `json:"ignoreIncomingSpan,omitempty"`
}
