// Package routing renders a host's routes. It decides nothing: where one model route becomes two,
// it is only because Envoy cannot say the same in one.
package routing

import (
	"time"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

// The HTTP filters. All are off until a route has an entry under the filter's name, and Envoy
// ignores a misspelt name without a word, so the connection manager uses these same constants.
const (
	LogFilter        = "log"
	ErrorPagesFilter = "errors"
	EarlyFilter      = "early"
	VariablesFilter  = "variables"
	BodyLimitFilter  = "body"
	RateLimitFilter  = "rate"
	AddressFilter    = "addresses"
	AuthFilter       = "auth"
	SessionFilter    = "session"
	BandwidthFilter  = "bandwidth"
	RewritesFilter   = "rewrites"
)

// AnsweredFilter is the upstream filter that keeps an answered request from being sent again. It is
// on unless a route turns it off.
const AnsweredFilter = "answered"

const (
	// Namespace holds our route, cluster and dynamic metadata.
	Namespace = "lintel"
	// QuietKey is dynamic metadata on requests that are not to be logged.
	QuietKey = "quiet"
)

// ErrorBackendHeader names the cluster of an error page. The connection manager removes a client's.
const ErrorBackendHeader = "x-lintel-error-backend"

// ClientHeader gives Envoy the client's address where neither the connection nor X-Forwarded-For
// does. The connection manager removes a client's.
const ClientHeader = "x-lintel-client"

// UpgradeHeader holds the client's Upgrade header while a route is chosen, when that itself has a
// placeholder. The connection manager removes a client's.
const UpgradeHeader = rundir.UpgradeHeader

// UpstreamUpgradeHeader carries that value past the router, which removes UpgradeHeader.
const UpstreamUpgradeHeader = "x-lintel-upstream-upgrade"

// ChainHeader names the host whose filter chain has the connection, on a dedicated TLS listener.
const ChainHeader = "x-lintel-chain"

// ShardHeader picks the route table. Its value is the listener's ShardPrefix and a number.
const ShardHeader = "x-lintel-shard"

// ShardPrefix ends in a character that no listener has in its name.
func ShardPrefix(listener string) string { return listener + "@" }

// DefaultIdleTimeout is the connection manager's, so most routes need not state one.
const DefaultIdleTimeout = 60 * time.Second

const (
	// errorHost cannot be an Ingress's host, as no label of those ends in a hyphen.
	errorHost     = "errors-.lintel"
	pathHeader    = "x-lintel-path"
	subjectHeader = "x-lintel-subject"
)
