package options

import (
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Telemetry is what is recorded of requests.
type Telemetry struct {
	AccessLog bool
	// Trace is nil unless the Ingress says.
	Trace     *bool
	Operation string
}

var telemetry = []Annotation{
	{Name: "enable-access-log", Does: "With false, the Ingress's requests are not logged.",
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Telemetry.AccessLog })},
	notNeeded("enable-rewrite-log", "controlplane explain shows each rewrite", false),
	{Name: "enable-opentelemetry", Does: "Turns tracing on or off, given a collector.",
		Value: annotation.Store(syntax.Optional(syntax.Bool), func(o *Options) **bool { return &o.Telemetry.Trace })},
	refused("opentelemetry-trust-incoming-span", "Envoy always continues a client's trace", "remove it", annotation.Nothing, "true", "True"),
	{Name: "opentelemetry-operation-name", Does: "The name of the span.",
		Value: annotation.Store(syntax.Printable, func(o *Options) *string { return &o.Telemetry.Operation })},
}
