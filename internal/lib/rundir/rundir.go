// Package rundir is what an Envoy and its agent agree on: the sockets in their shared folder, and
// the names under which they pass things to each other.
package rundir

import "path/filepath"

// Dir is the folder given as --run-dir.
type Dir string

// Admin is the socket of Envoy's admin interface.
func (d Dir) Admin() string { return filepath.Join(string(d), "admin.sock") }

// Agent is the socket on which the agent serves ext_authz and rate limits over gRPC.
func (d Dir) Agent() string { return filepath.Join(string(d), "agent.sock") }

// Egress is the socket of a static Envoy listener that forwards a plain HTTP request to the cluster
// named in EgressHeader. It lets the agent reach an auth Service without knowing its pods.
func (d Dir) Egress() string { return filepath.Join(string(d), "egress.sock") }

const (
	// AgentCluster is the bootstrap's HTTP/2 cluster for the agent's socket.
	AgentCluster = "lintel-agent"
	// EgressHeader names the cluster of a request on the egress socket. Envoy removes it.
	EgressHeader = "x-lintel-cluster"
	// PolicyKey is the ext_authz context extension that holds a model.Auth as JSON, and the rate
	// limit descriptor entry that holds a model.RateLimit as JSON. The latter is followed by a
	// remote_address entry.
	PolicyKey = "policy"
	// LimitKey names the descriptor entries that hold the parts of a model.RateLimit's key.
	LimitKey = "key"
	// HashesKey is the context extension that holds the password hashes, a line for each of the
	// policy's users. It stands apart so that a dump can leave it out.
	HashesKey = "hashes"
	// ClientKey is the gRPC metadata of an ext_authz call that holds the client's address. The
	// request's own source address ignores trusted proxies.
	ClientKey = "x-lintel-client"
	// RateLimitDomain is the domain of every rate limit call.
	RateLimitDomain = "lintel"
)

// The gRPC metadata of an ext_authz call that holds the client certificate.
const (
	CertSubjectKey = "x-lintel-cert-subject"
	CertIssuerKey  = "x-lintel-cert-issuer"
	CertPEMKey     = "x-lintel-cert-pem"
)
