package hcm

import (
	tracev3 "github.com/envoyproxy/go-control-plane/envoy/config/trace/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"
	samplersv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/tracers/opentelemetry/samplers/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

// trace has the manager send spans to a collector, if there is one.
func trace(m *hcmv3.HttpConnectionManager, t *model.Tracing) {
	if t == nil {
		return
	}
	exporter := &tracev3.OpenTelemetryConfig{GrpcService: grpcService(t.Collector.Name()), ServiceName: t.Service}
	if t.IgnoreParentSampling {
		exporter.Sampler = pack.Extension("envoy.tracers.opentelemetry.samplers.trace_id_ratio_based",
			&samplersv3.TraceIdRatioBasedSamplerConfig{SamplingPercentage: routing.Fraction(t.Ratio)})
	}
	m.Tracing = &hcmv3.HttpConnectionManager_Tracing{
		RandomSampling: &typev3.Percent{Value: t.Ratio * 100},
		Provider: &tracev3.Tracing_Http{
			Name: "otlp", ConfigType: &tracev3.Tracing_Http_TypedConfig{TypedConfig: pack.Any(exporter)},
		},
	}
	if t.IgnoreIncomingSpan {
		remove := &earlyv3.HeaderMutation{Mutations: routing.Mutations([]string{"traceparent", "tracestate"}, nil)}
		m.EarlyHeaderMutationExtensions = append(m.EarlyHeaderMutationExtensions, pack.Extension("new_trace", remove))
	}
}
