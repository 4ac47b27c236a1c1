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

// logging is what several keys say of the access log.
type logging struct {
	disabled, httpDisabled bool
	// pathOff and httpPathOff are set when that key sends the log nowhere.
	pathOff, httpPathOff bool
}

// enabled follows nginx's configuration, in which a path for HTTP takes the place of the general one.
func (l logging) enabled(hasHTTPPath bool) bool {
	return !l.disabled && !l.httpDisabled && !l.httpPathOff && (hasHTTPPath || !l.pathOff)
}

var (
	standardStreams = []string{"/dev/stdout", "/dev/stderr", "/var/log/nginx/access.log", "/var/log/nginx/error.log"}
	nowhere         = []string{"/dev/null", "off"}
)

const collectLogs = "collect the log of the Envoy container, and remove the key"

// logPath honours a path that discards the log. The image of ingress-nginx links its default paths
// to the standard streams.
func logPath(off func(*Global) *bool) key {
	k := cannot("the access log goes to standard output, and to no file", collectLogs, standardStreams...)
	refuse := k.value.Parse
	k.value.Parse = func(g *Global, s string) error {
		if *off(g) = slices.Contains(nowhere, s); *off(g) {
			return nil
		}
		return refuse(g, s)
	}
	return k
}

const noStreamLog = "TCP and UDP sessions are not logged"

var logKeys = map[string]key{
	"disable-access-log":      flag(func(g *Global) *bool { return &g.logging.disabled }),
	"disable-http-access-log": flag(func(g *Global) *bool { return &g.logging.httpDisabled }),
	"access-log-path":         logPath(func(g *Global) *bool { return &g.logging.pathOff }),
	"http-access-log-path":    logPath(func(g *Global) *bool { return &g.logging.httpPathOff }),
	"enable-access-log-for-default-backend": setting(negated,
		func(g *Global) *bool { return &g.QuietUnclaimed }),

	"disable-stream-access-log": differs(noStreamLog, "true", "True", "TRUE", "t", "T", "1"),
	"stream-access-log-path":    cannot(noStreamLog, remove, nowhere...),
	"error-log-path": cannot("Envoy's own log goes to standard error, and to no file", collectLogs,
		slices.Concat(standardStreams, nowhere)...),
	"enable-syslog": cannot("logs go to the standard streams, and not to syslog", collectLogs, annotation.False...),
	"enable-auth-access-log": cannot("calls to an auth server have no line of their own in the log",
		"read the auth server's log, and remove the key", annotation.False...),
	"skip-access-log-urls": cannot("requests cannot be left out of the log by URL",
		"use the annotation enable-access-log"),
	"nginx-status-ipv4-whitelist": cannot(noStatusPage, scrapeMetrics, "127.0.0.1"),
	"nginx-status-ipv6-whitelist": cannot(noStatusPage, scrapeMetrics, "::1"),
}

const (
	noStatusPage  = "there is no /nginx_status page"
	scrapeMetrics = "scrape Envoy's Prometheus metrics, and remove the key"
)
