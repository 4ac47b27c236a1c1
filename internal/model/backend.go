package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	"github.com/lintel-ingress/lintel/internal/object"
)

// BackendID is a Service port, or a host outside the cluster, and the way it is spoken to.
// Routes that agree on all of it share connections.
type BackendID struct {
	Namespace string `json:"namespace,omitempty"`
	Service   string `json:"service,omitempty"`
	// Host is a DNS name or an address, in place of a Service.
	Host string `json:"host,omitempty"`
	// Port is the Service's port, not the pod's.
	Port    uint16  `json:"port"`
	UDP     bool    `json:"udp,omitempty"`
	Variant Variant `json:"variant,omitzero"`
}

// Name is unique to the ID and stable across releases.
func (id BackendID) Name() string {
	name := fmt.Sprintf("%s/%s/%d", id.Namespace, id.Service, id.Port)
	if id.Host != "" {
		name = fmt.Sprintf("dns:%s/%d", id.Host, id.Port)
	}
	if id.UDP {
		name += "/udp"
	}
	if id.Variant != (Variant{}) {
		// JSON leaves out zero fields, so a new field renames no existing backend.
		sum := sha256.Sum256([]byte(JSON(id.Variant)))
		name += fmt.Sprintf("/%x", sum[:8])
	}
	return name
}

// Protocol is what a backend speaks. The zero value is HTTP/1.1.
type Protocol string

// The protocols besides HTTP/1.1.
const (
	HTTP2 Protocol = "http2"
	// Opaque is TCP or UDP that the proxy does not read.
	Opaque Protocol = "opaque"
)

// Balancer picks a pod. The zero value is round robin.
type Balancer string

// The balancers besides round robin.
const (
	LeastRequest Balancer = "leastRequest"
	RingHash     Balancer = "ringHash"
)

// SideCall is a sort of call that the proxy makes beside a client's request. The zero value is none.
// Calls to auth servers have no value here, as the agent makes and bounds them.
type SideCall string

// The side calls.
const (
	MirrorCall    SideCall = "mirror"
	ErrorPageCall SideCall = "errorPage"
	CollectorCall SideCall = "collector"
)

// MaxSideCallTime is the longest that one attempt at a side call may last.
const MaxSideCallTime = time.Minute

// DefaultConnectTimeout applies where Variant.ConnectTimeout is zero.
const DefaultConnectTimeout = 5 * time.Second

// DefaultPoolIdleTimeout applies where Variant.IdleTimeout is zero.
const DefaultPoolIdleTimeout = 60 * time.Second

// Variant is how a backend departs from plain HTTP/1.1 to its pods.
type Variant struct {
	Protocol       Protocol      `json:"protocol,omitempty"`
	TLS            BackendTLS    `json:"tls,omitzero"`
	Balancer       Balancer      `json:"balancer,omitempty"`
	ConnectTimeout time.Duration `json:"connectTimeout,omitempty"`
	IdleTimeout    time.Duration `json:"idleTimeout,omitempty"`
	// MaxAge is how long a connection is used for new requests; 0 is unlimited.
	MaxAge time.Duration `json:"maxAge,omitempty"`
	// MaxRequests per connection; 0 is unlimited.
	MaxRequests uint32 `json:"maxRequests,omitempty"`
	// MaxHeadersKB raises the size of response headers above the proxy's own limit.
	MaxHeadersKB uint32 `json:"maxHeadersKB,omitempty"`
	// ClusterIP sends to the Service's address instead of its pods.
	ClusterIP bool `json:"clusterIP,omitempty"`
	// LargeBodies has the proxy show how much it holds for the backend, so that a buffered body of any size can
	// be sent at the backend's pace.
	LargeBodies bool `json:"largeBodies,omitempty"`
	// Canary marks the traffic in metrics.
	Canary bool `json:"canary,omitempty"`
	// SendProxyProtocol starts each connection with a version 1 PROXY header.
	SendProxyProtocol bool `json:"sendProxyProtocol,omitempty"`
	// SideCall has the backend's calls bounded in time and number, apart from clients' requests.
	SideCall SideCall `json:"sideCall,omitempty"`
	// ReadTimeout, unless zero, is the longest silence in a side call. Requests have their route's.
	ReadTimeout time.Duration `json:"readTimeout,omitempty"`
}

// BackendTLS is how a connection to a backend is secured.
type BackendTLS struct {
	Enabled bool       `json:"enabled,omitempty"`
	SNI     string     `json:"sni,omitempty"`
	Options TLSOptions `json:"options,omitzero"`
	// Secret holds the client certificate and the CA.
	Secret object.Ref `json:"secret,omitzero"`
	// VerifyName, unless empty, is the name that the backend must prove to Backend.Trust.
	VerifyName string `json:"verifyName,omitempty"`
	// AltNames, unless empty, are the names of which the backend must prove one, in place of VerifyName.
	// It is a string so that IDs can be compared: each name is DNS:NAME or URI:URI, with spaces between them.
	AltNames string `json:"altNames,omitempty"`
	// Authorities, unless empty, has the CAs in place of Secret. It names ConfigMaps and Secrets of the
	// backend's namespace, each as KIND/NAME, with spaces between them.
	Authorities string `json:"authorities,omitempty"`
	// SystemRoots trusts the CAs of the proxy's own image. Backend.Trust is then nil.
	SystemRoots bool `json:"systemRoots,omitempty"`
}

// Backend is where a BackendID's traffic goes now.
type Backend struct {
	ID BackendID `json:"id"`
	// Source is the object to blame if a proxy refuses the backend.
	Source Source `json:"source,omitzero"`
	// Endpoints are distinct and sorted. They are ready, or else all Terminating.
	Endpoints []Endpoint `json:"endpoints"`
	// Zoned has each proxy prefer the Endpoints of its own zone. It is never set with RingHash.
	Zoned bool `json:"zoned,omitempty"`
	// EjectOn5xx also leaves out a pod that keeps answering 5xx, besides one whose connections keep failing.
	EjectOn5xx bool `json:"ejectOn5xx,omitempty"`
	// DNS, unless nil, is resolved by the proxy in place of Endpoints.
	DNS *DNSTarget `json:"dns,omitempty"`
	// Trust is set exactly when VerifyName is and there are Endpoints or DNS.
	Trust             *Authority   `json:"trust,omitempty"`
	ClientCertificate *Certificate `json:"clientCertificate,omitempty"`
}

// Reachable reports whether there is anywhere to send to.
func (b *Backend) Reachable() bool { return len(b.Endpoints) > 0 || b.DNS != nil }

// Endpoint is one pod's address.
type Endpoint struct {
	Address netip.AddrPort `json:"address"`
	Pod     string         `json:"pod,omitempty"`
	// Zone is the one that the pod is to serve. It is set only in a Zoned backend.
	Zone string `json:"zone,omitempty"`
	// Terminating marks a pod that is stopping but still serves.
	Terminating bool `json:"terminating,omitempty"`
}

// DNSTarget is a name and a port.
type DNSTarget struct {
	Name string `json:"name"`
	Port uint16 `json:"port"`
}

// JSON is the encoding in which a value travels to the agent, or is hashed.
func JSON[T Variant | *Auth | *RateLimit](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // These types hold nothing that JSON cannot encode.
	}
	return string(data)
}
