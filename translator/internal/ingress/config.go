package ingress

import (
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Config is the settings: flags over the ConfigMap over defaults.
type Config struct {
	Edge   *model.Edge
	global *options.Global
	// traceRatio is the share of requests that a traced Ingress records.
	traceRatio float64
	// clientUnknown is set when a proxy in front may be taken for the client.
	clientUnknown bool
}

// ParseConfig reads the flags and the ConfigMap.
func ParseConfig(view View) (*Config, []problem.Problem) {
	flags, r := view.Flags(), &resolve.Report{}
	var data map[string]string
	if !flags.ConfigMap.IsZero() {
		if configMap := view.ConfigMap(flags.ConfigMap); configMap != nil {
			data = configMap.Data
		}
	}
	global, problems := options.ParseGlobal(data)
	for _, p := range problems {
		r.Add(flags.ConfigMap, p)
	}
	headers := func(key, name string) []model.Header {
		if name == "" {
			return nil
		}
		list, faults := resolve.Headers(view, resolve.Name(object.ConfigMap, flags.ConfigMap.Namespace, name),
			func(value string) (model.Text, error) { return syntax.Text(value, syntax.ProxyOnly...) }, problem.SettingInvalid)
		for _, fault := range faults {
			r.Add(flags.ConfigMap, fault.AtKey(key, name))
		}
		return list
	}
	global.SetHeaderEdits(headers("proxy-set-headers", global.SetHeaders), headers("add-headers", global.AddHeaders))

	edge := global.Edge
	edge.Address, edge.HTTPPort, edge.HTTPSPort = flags.ListenAddress, flags.HTTPPort, flags.HTTPSPort
	config := &Config{Edge: &edge, global: global, traceRatio: resolve.Or(flags.TraceSampleRatio, global.TraceRatio)}
	config.trustProxies(flags, r)
	config.trace(flags, r)
	return config, r.Problems
}

// noPeer is a range that no connection comes from, where an empty list would stand for all.
var noPeer = netip.PrefixFrom(netip.IPv4Unspecified(), 32)

func (c *Config) trustProxies(flags *settings.Flags, r *resolve.Report) {
	edge, global := c.Edge, c.global
	from, broken := global.TrustedProxies, global.TrustBroken
	if len(flags.TrustedProxies) > 0 {
		from, broken = flags.TrustedProxies, false
	}
	edge.ProxyProtocol = resolve.Or(flags.ProxyProtocol, global.ProxyProtocol)
	scheme := resolve.Or(flags.ForwardedHeaders, global.ForwardedHeaders || len(flags.TrustedProxies) > 0 && !edge.ProxyProtocol)
	forwarded := scheme || global.RealIP && !edge.ProxyProtocol
	if edge.ProxyProtocol {
		if edge.ProxyProtocolFrom = from; broken && len(from) == 0 {
			edge.ProxyProtocolFrom = []netip.Prefix{noPeer}
		}
	}
	if len(from) == 0 && !broken && forwarded {
		from = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
		r.Add(flags.ConfigMap, problem.Problem{Code: problem.TrustTooWide,
			Message: "forwarded headers are believed from every peer, so a client can choose its own address",
			Fix:     "list the proxies in front in --trusted-proxies, or in the ConfigMap's proxy-real-ip-cidr"})
	}
	c.clientUnknown = forwarded && broken
	if forwarded && len(from) > 0 {
		// A listener refuses a range that it is given twice.
		from = slices.Compact(slices.SortedFunc(slices.Values(from), netip.Prefix.Compare))
		edge.Forwarded = &model.Forwarded{From: from, Scheme: scheme, Append: scheme && global.FullForwardedFor}
	}
}

func (c *Config) trace(flags *settings.Flags, r *resolve.Report) {
	collector := model.BackendID{Host: c.global.CollectorHost, Port: uint16(c.global.CollectorPort), Variant: model.Variant{Protocol: model.HTTP2}}
	if host, port, err := net.SplitHostPort(flags.OTLPEndpoint); err == nil {
		number, _ := strconv.ParseUint(port, 10, 16)
		collector.Host, collector.Port = host, uint16(number)
	}
	on := c.global.Tracing || flags.OTLPEndpoint != ""
	if collector.Host == "" {
		if on {
			r.Add(flags.ConfigMap, problem.Problem{Code: problem.SettingInvalid, Key: "enable-opentelemetry",
				Message: "there is no collector to send spans to", Fix: "set otlp-collector-host"})
		}
		return
	}
	c.Edge.Tracing = &model.Tracing{Collector: collector, Service: c.global.TraceService}
	if on {
		c.Edge.Tracing.Ratio = c.traceRatio
	}
}
