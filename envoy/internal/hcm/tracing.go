package hcm

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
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
	exporter := &tracev3.OpenTelemetryConfig{
		GrpcService: grpcService(t.Collector.Name()), ServiceName: t.Service, Sampler: sampler(t),
	}
	// Envoy records a request only if its own sampling and the sampler both say so. Its own ignores
	// what a caller decided, so that is only a switch, which a route can override.
	on := &typev3.Percent{Value: 100}
	if t.OptIn {
		on.Value = 0
	}
	m.Tracing = &hcmv3.HttpConnectionManager_Tracing{
		RandomSampling: on,
		Provider: &tracev3.Tracing_Http{
			Name: "otlp", ConfigType: &tracev3.Tracing_Http_TypedConfig{TypedConfig: pack.Any(exporter)},
		},
	}
	if t.IgnoreIncomingSpan {
		remove := &earlyv3.HeaderMutation{Mutations: routing.Mutations([]string{"traceparent", "tracestate"}, nil)}
		m.EarlyHeaderMutationExtensions = append(m.EarlyHeaderMutationExtensions, pack.Extension("new_trace", remove))
	}
}

func sampler(t *model.Tracing) *corev3.TypedExtensionConfig {
	const family = "envoy.tracers.opentelemetry.samplers."
	byRatio := pack.Extension(family+"trace_id_ratio_based",
		&samplersv3.TraceIdRatioBasedSamplerConfig{SamplingPercentage: routing.Fraction(t.Ratio)})
	if t.IgnoreParentSampling {
		return byRatio
	}
	return pack.Extension(family+"parent_based", &samplersv3.ParentBasedSamplerConfig{WrappedSampler: byRatio})
}
