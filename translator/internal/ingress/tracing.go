package ingress

import (
	"net"
	"strconv"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// trace settles the collector and what is sent to it. Flags win over the ConfigMap.
func (c *Config) trace(flags *settings.Flags, r *resolve.Report) {
	given := &c.global.Tracing
	c.traceRatio = resolve.Or(flags.TraceSampleRatio, given.Ratio())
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
				Message: "there is no collector to send spans to", Instead: "nothing is traced", Fix: "set otlp-collector-host"})
		}
		return
	}
	t := &model.Tracing{Collector: collector, Service: given.Service}
	if forAll {
		t.Ratio, t.IgnoreParentSampling, t.IgnoreIncomingSpan = c.traceRatio, !given.ParentBased, !given.TrustIncoming
	}
	c.Edge.Tracing = t
}

// tracingFault tells an Ingress that its enable-opentelemetry cannot have its way.
func (c *Config) tracingFault(t options.Telemetry) (fault problem.Problem, found bool) {
	fault = problem.Problem{Code: problem.AnnotationInactive, Annotation: annotation.Key("enable-opentelemetry")}
	switch edge := c.Edge.Tracing; {
	case t.Trace == nil:
	case *t.Trace && edge == nil:
		fault.Message = "there is no collector to send spans to"
		fault.Fix = "ask the operator to set --otlp-endpoint, or otlp-collector-host in the ConfigMap"
	case !*t.Trace && edge != nil && edge.IgnoreParentSampling && edge.Ratio > 0:
		fault.Message = "with otel-sampler-parent-based false in the ConfigMap, one sampler decides for all Ingresses"
		fault.Fix = "ask the operator to remove that key"
	}
	return fault, fault.Message != ""
}

// traceOf is how a location departs from the tracing of all others, or nil.
func traceOf(l *location) *model.Trace {
	config, t := l.server.config, l.options.Telemetry
	if config.Edge.Tracing == nil || t.Trace == nil && t.Operation == nil {
		return nil
	}
	trace, name := &model.Trace{}, l.variables.Bind(t.Operation)
	if constant, ok := name.Constant(); ok {
		trace.Operation = constant
	} else {
		trace.OperationText, trace.Ratio = name, &config.Edge.Tracing.Ratio
	}
	if t.Trace != nil && *t.Trace {
		trace.Ratio = &config.traceRatio
	} else if t.Trace != nil {
		trace.Ratio = new(0.0)
	}
	return trace
}
