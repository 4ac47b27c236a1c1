package ingress

import (
	"net"
	"strconv"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// trace settles the collector and what is sent to it. Flags win over the ConfigMap.
func (c *Config) trace(flags *settings.Flags, r *resolve.Report) {
	given := &c.global.Tracing
	collector := model.BackendID{
		Host: given.CollectorHost, Port: uint16(given.CollectorPort),
		Variant: model.Variant{Protocol: model.HTTP2, SideCall: model.CollectorCall},
	}
	if host, port, err := net.SplitHostPort(flags.OTLPEndpoint); err == nil {
		number, _ := strconv.ParseUint(port, 10, 16)
		collector.Host, collector.Port = host, uint16(number)
	}
	forAll := given.Enabled || flags.OTLPEndpoint != ""
	if collector.Host == "" {
		if forAll {
			const key = "enable-opentelemetry"
			r.Add(flags.ConfigMap, problem.Problem{Code: problem.SettingInvalid, Key: key, Value: c.global.Written(key),
				Message: "there is no collector to send spans to", Instead: "nothing is traced",
				Fix: "set otlp-collector-host"})
		}
		return
	}
	c.Edge.Tracing = &model.Tracing{
		Collector: collector, Service: given.Service, Ratio: resolve.Or(flags.TraceSampleRatio, given.Ratio()),
		OptIn: !forAll, IgnoreParentSampling: !given.ParentBased, IgnoreIncomingSpan: forAll && !given.TrustIncoming,
	}
}

// traceOf is how a location departs from the tracing of all others, or nil.
func traceOf(l *location) *model.Trace {
	edge, t := l.server.config.Edge.Tracing, l.options.Telemetry
	switch {
	case edge == nil, t.Trace == nil && (edge.OptIn || t.Operation == nil):
		return nil
	case t.Trace != nil && !*t.Trace:
		return &model.Trace{Ratio: new(0.0), Off: true}
	}
	trace, name := &model.Trace{}, l.variables.Bind(t.Operation)
	if constant, ok := name.Constant(); ok {
		trace.Operation = constant
	} else {
		trace.OperationText = name
	}
	if t.Trace != nil {
		trace.Ratio = &edge.Ratio
	}
	return trace
}
