package options

import (
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// connections is what several keys decide together of connections, from clients and to pods.
type connections struct {
	// keepAlive and poolIdle are nil unless given. Zero turns reuse off, and so does noPool.
	keepAlive, poolIdle *time.Duration
	noPool              bool
	firstHeaderBuffer   uint64
	oneStreamAttempt    bool
}

const (
	maxStreamAttempts = 10
	// maxHeadersKB is the most that Envoy can be told to read.
	maxHeadersKB = 8192
)

var (
	negated = syntax.Map(syntax.Bool, func(on bool) bool { return !on })
	isZero  = syntax.Map(syntax.Count, func(n uint32) bool { return n == 0 })

	seconds        = syntax.Optional(syntax.Seconds(0))
	streamAttempts = syntax.Map(syntax.Count, func(n uint32) uint32 {
		if n == 0 {
			return maxStreamAttempts
		}
		return min(n, maxStreamAttempts)
	})
)

var connectionKeys = map[string]key{
	"keep-alive": setting(seconds, func(g *Global) **time.Duration { return &g.connections.keepAlive }),
	"client-header-buffer-size": setting(syntax.Size,
		func(g *Global) *uint64 { return &g.connections.firstHeaderBuffer }),
	"client-body-timeout": everyClass(annotation.Store(syntax.Seconds(1),
		func(o *Options) *time.Duration { return &o.Upstream.BodyTimeout })).differing(
		"a stalled upload and an idle WebSocket last for the largest of this, proxy-read-timeout and proxy-send-timeout",
		func(g *Global, _ string) bool {
			u := g.nginx.Upstream
			return u.BodyTimeout != u.ReadTimeout || u.BodyTimeout != u.SendTimeout
		}),
	"limit-conn-status-code": everyClass(annotation.Store(errorStatus,
		func(o *Options) *int { return &o.Limits.ConnectionStatus })),
	"ignore-invalid-headers": setting(negated, func(g *Global) *bool { return &g.Edge.KeepInvalidHeaders }),

	"ssl-reject-handshake": flag(func(g *Global) *bool { return &g.Edge.RejectUnknownSNI }),
	"enable-ocsp": flag(func(g *Global) *bool { return &g.OCSP }).differing(
		"nothing is stapled, which is reported on each certificate that names an OCSP responder",
		func(*Global, string) bool { return false }),

	"ssl-session-cache": setting(negated, func(g *Global) *bool { return &g.Edge.Sessions.NoCache }),
	"ssl-session-tickets": setting(negated, func(g *Global) *bool { return &g.Edge.Sessions.NoTickets }).
		differing("with false, a TLS 1.3 session cannot be resumed, since Envoy's cache serves only older versions",
			func(g *Global, _ string) bool { return g.Edge.Sessions.NoTickets && !g.Edge.Sessions.NoCache }),
	"ssl-session-timeout": setting(syntax.Time, func(g *Global) *time.Duration { return &g.Edge.Sessions.Lifetime }).
		differing("it holds up to TLS 1.2, and a TLS 1.3 ticket lasts for two days",
			func(g *Global, _ string) bool { return !g.Edge.Sessions.NoTickets }),
	"ssl-session-ticket-key": differs("Lintel shares keys of its own between its Envoys, and rotates them daily"),
	"ssl-dh-param":           differs("Envoy has no DHE ciphers, so a client that offers nothing else cannot connect"),

	"upstream-keepalive-connections": setting(isZero, func(g *Global) *bool { return &g.connections.noPool }),
	"upstream-keepalive-timeout": setting(seconds,
		func(g *Global) **time.Duration { return &g.connections.poolIdle }),
	"upstream-keepalive-time": everyClass(annotation.Store(syntax.Time,
		func(o *Options) *time.Duration { return &o.Upstream.PoolAge })),
	"grpc-buffer-size-kb": checked(syntax.Count,
		"over 60, a gRPC backend's response headers are limited to 60 KiB unless proxy-buffer-size allows more",
		func(kb uint32) bool { return kb > 60 }),
	"disable-ipv6": flag(func(g *Global) *bool { return &g.NoIPv6 }),
	"disable-ipv6-dns": checked(syntax.Bool, "with true, a name that has no IPv4 address is still reached over IPv6",
		func(disabled bool) bool { return disabled }),
	"worker-shutdown-timeout": differs("a connection that outlives its configuration lasts for Envoy's drain time, " +
		"which is the chart's envoy.listenerDrainSeconds"),

	"proxy-stream-next-upstream": setting(negated, func(g *Global) *bool { return &g.connections.oneStreamAttempt }),
	"proxy-stream-next-upstream-tries": setting(streamAttempts,
		func(g *Global) *uint32 { return &g.Edge.StreamAttempts }),
	"proxy-stream-next-upstream-timeout": checked(syntax.Time,
		"below 50s, attempts to connect go on past it, for five seconds each",
		func(d time.Duration) bool { return d > 0 && d < maxStreamAttempts*model.DefaultConnectTimeout }),
	"proxy-stream-responses": unneeded("every reply is relayed until proxy-stream-timeout ends the UDP session"),
}

func (g *Global) resolveConnections() {
	c, edge := g.connections, &g.Edge
	edge.KeepUnderscores = edge.KeepUnderscores || edge.KeepInvalidHeaders
	edge.MaxHeadersKB = max(edge.MaxHeadersKB, uint32(min(c.firstHeaderBuffer>>10, maxHeadersKB)))
	if c.oneStreamAttempt {
		edge.StreamAttempts = 1
	}
	if c.keepAlive != nil && *c.keepAlive == 0 {
		edge.MaxRequests = 1
	} else if c.keepAlive != nil {
		edge.IdleTimeout = *c.keepAlive
	}
	for _, o := range g.classes() {
		if c.noPool || c.poolIdle != nil && *c.poolIdle == 0 {
			o.Upstream.PoolRequests = 1
		} else if c.poolIdle != nil {
			o.Upstream.PoolIdle = *c.poolIdle
		}
	}
}
