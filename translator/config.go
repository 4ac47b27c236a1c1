package translator

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/options"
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
	flags, r := view.Flags(), &report{}
	var data map[string]string
	if !flags.ConfigMap.IsZero() {
		if configMap := view.ConfigMap(flags.ConfigMap); configMap != nil {
			data = configMap.Data
		}
	}
	global, problems := options.ParseGlobal(data)
	for _, p := range problems {
		r.add(flags.ConfigMap, p)
	}
	headers := func(key, name string) []model.Header {
		if name == "" {
			return nil
		}
		list, faults := configMapHeaders(view, resolveName(object.ConfigMap, flags.ConfigMap.Namespace, name),
			func(value string) (model.Text, error) { return syntax.Text(value, syntax.ProxyOnly...) })
		for _, fault := range faults {
			fault.Code = cmp.Or(fault.Code, problem.SettingInvalid)
			r.add(flags.ConfigMap, at(&fault, "data["+key+"]", name))
		}
		return list
	}
	global.SetHeaderEdits(headers("proxy-set-headers", global.SetHeaders), headers("add-headers", global.AddHeaders))

	edge := global.Edge
	edge.Address, edge.HTTPPort, edge.HTTPSPort = flags.ListenAddress, flags.HTTPPort, flags.HTTPSPort
	config := &Config{Edge: &edge, global: global, traceRatio: valueOr(flags.TraceSampleRatio, global.TraceRatio)}
	config.trustProxies(flags, r)
	config.trace(flags, r)
	return config, r.problems
}

func valueOr[T comparable](given *T, otherwise T) T {
	if given != nil {
		return *given
	}
	return otherwise
}

// noPeer is a range that no connection comes from, where an empty list would stand for all.
var noPeer = netip.PrefixFrom(netip.IPv4Unspecified(), 32)

func (c *Config) trustProxies(flags *settings.Flags, r *report) {
	edge, global := c.Edge, c.global
	from, broken := global.TrustedProxies, global.TrustBroken
	if len(flags.TrustedProxies) > 0 {
		from, broken = flags.TrustedProxies, false
	}
	edge.ProxyProtocol = valueOr(flags.ProxyProtocol, global.ProxyProtocol)
	scheme := valueOr(flags.ForwardedHeaders, global.ForwardedHeaders || len(flags.TrustedProxies) > 0 && !edge.ProxyProtocol)
	forwarded := scheme || global.RealIP && !edge.ProxyProtocol
	if edge.ProxyProtocol {
		if edge.ProxyProtocolFrom = from; broken && len(from) == 0 {
			edge.ProxyProtocolFrom = []netip.Prefix{noPeer}
		}
	}
	if len(from) == 0 && !broken && forwarded {
		from = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
		r.add(flags.ConfigMap, problem.Problem{Code: problem.TrustTooWide,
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

func (c *Config) trace(flags *settings.Flags, r *report) {
	collector := model.BackendID{Host: c.global.CollectorHost, Port: uint16(c.global.CollectorPort), Variant: model.Variant{Protocol: model.HTTP2}}
	if host, port, err := net.SplitHostPort(flags.OTLPEndpoint); err == nil {
		number, _ := strconv.ParseUint(port, 10, 16)
		collector.Host, collector.Port = host, uint16(number)
	}
	on := c.global.Tracing || flags.OTLPEndpoint != ""
	if collector.Host == "" {
		if on {
			r.add(flags.ConfigMap, problem.Problem{Code: problem.SettingInvalid, Field: "data[enable-opentelemetry]",
				Message: "there is no collector to send spans to", Fix: "set otlp-collector-host"})
		}
		return
	}
	c.Edge.Tracing = &model.Tracing{Collector: collector, Service: c.global.TraceService}
	if on {
		c.Edge.Tracing.Ratio = c.traceRatio
	}
}

// resolveName reads "name" or "namespace/name".
func resolveName(kind object.Kind, namespace, name string) object.Ref {
	if other, short, ok := strings.Cut(name, "/"); ok {
		namespace, name = other, short
	}
	return object.Ref{Kind: kind, Namespace: namespace, Name: name}
}

type textReader func(string) (model.Text, error)

// configMapHeaders reads a ConfigMap of headers, leaving out the bad ones. Their faults have no
// code, as that depends on who asks.
func configMapHeaders(view View, ref object.Ref, read textReader) (headers []model.Header, faults []problem.Problem) {
	configMap := view.ConfigMap(ref)
	if configMap == nil {
		return nil, []problem.Problem{{Code: problem.ConfigMapNotFound, Absent: ref,
			Message: ref.String() + " does not exist", Fix: "create it, or correct the name"}}
	}
	for _, name := range slices.Sorted(maps.Keys(configMap.Data)) {
		value, err := read(strings.TrimSpace(configMap.Data[name]))
		if _, nameErr := syntax.Header.Parse(name); nameErr != nil || err != nil {
			faults = append(faults, problem.Problem{Fix: "correct that entry of " + ref.String(),
				Message: "the header " + strconv.Quote(name) + " is unusable: " + cmp.Or(nameErr, err).Error()})
			continue
		}
		headers = append(headers, model.Header{Name: name, Value: value})
	}
	return headers, faults
}
