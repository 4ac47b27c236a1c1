package options

import (
	"slices"

	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// The values of otel-sampler.
const (
	alwaysOn  = "AlwaysOn"
	alwaysOff = "AlwaysOff"
	byRatio   = "TraceIdRatioBased"
)

// Tracing is what the ConfigMap says of traces.
type Tracing struct {
	Enabled       bool
	CollectorHost string
	CollectorPort uint32
	Service       string
	// ParentBased follows a caller's decision to record its trace, and TrustIncoming continues that trace.
	ParentBased, TrustIncoming bool

	sampler string
	ratio   float64
}

func defaultTracing() Tracing {
	return Tracing{CollectorPort: 4317, Service: "lintel", ParentBased: true, TrustIncoming: true, ratio: 0.01}
}

// Ratio is the share of requests to record. ingress-nginx records all unless a sampler says
// otherwise, which holds here too unless only flags have set tracing up.
func (t *Tracing) Ratio() float64 {
	switch {
	case t.sampler == alwaysOff:
		return 0
	case t.sampler == alwaysOn, t.sampler == "" && (t.Enabled || t.CollectorHost != ""):
		return 1
	default:
		return t.ratio
	}
}

const onlyForAll = "false takes effect only where tracing is on for all Ingresses"

var tracingKeys = map[string]key{
	"enable-opentelemetry": flag(func(g *Global) *bool { return &g.Tracing.Enabled }),
	"otlp-collector-host":  setting(syntax.Hostname, func(g *Global) *string { return &g.Tracing.CollectorHost }),
	"otlp-collector-port":  setting(syntax.Int(1, 65535), func(g *Global) *uint32 { return &g.Tracing.CollectorPort }),
	"otel-service-name":    setting(syntax.Printable, func(g *Global) *string { return &g.Tracing.Service }),
	"otel-sampler-ratio":   setting(syntax.Ratio, func(g *Global) *float64 { return &g.Tracing.ratio }),
	"otel-sampler": setting(syntax.OneOf(alwaysOn, alwaysOff, byRatio),
		func(g *Global) *string { return &g.Tracing.sampler }),
	"otel-sampler-parent-based": flag(func(g *Global) *bool { return &g.Tracing.ParentBased }),
	"opentelemetry-trust-incoming-span": flag(func(g *Global) *bool { return &g.Tracing.TrustIncoming }).
		differing(onlyForAll, falseWithTracingByAnnotation),
}

func falseWithTracingByAnnotation(g *Global, value string) bool {
	return slices.Contains(annotation.False, value) && !g.Tracing.Enabled && g.Tracing.CollectorHost != ""
}

var logKeys = map[string]key{
	"error-log-path": cannot("Envoy's own log goes to standard error, and to no file", collectLogs,
		slices.Concat(standardStreams, nowhere)...),
	"enable-syslog": cannot("logs go to the standard streams, and not to syslog", collectLogs, annotation.False...),
	"enable-auth-access-log": cannot("calls to an auth server have no line of their own in the log",
		"read the auth server's log, and remove the key", annotation.False...),
	"nginx-status-ipv4-whitelist": cannot(noStatusPage, scrapeMetrics, "127.0.0.1"),
	"nginx-status-ipv6-whitelist": cannot(noStatusPage, scrapeMetrics, "::1"),
}

const (
	noStatusPage  = "there is no /nginx_status page"
	scrapeMetrics = "scrape Envoy's Prometheus metrics, and remove the key"
)
