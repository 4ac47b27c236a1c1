package options

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Telemetry is what is recorded of requests.
type Telemetry struct {
	AccessLog bool
	// Trace is nil unless the Ingress says.
	Trace     *bool
	Operation model.Text
	// TrustIncoming is the ConfigMap's, which an Ingress cannot change.
	TrustIncoming bool
}

var telemetry = []Annotation{
	{Name: "enable-access-log", Does: "With false, the Ingress's requests are not logged.",
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Telemetry.AccessLog })},
	notNeeded("enable-rewrite-log", "controlplane explain shows each rewrite", false),
	{Name: "enable-opentelemetry", Does: "Turns tracing on or off, given a collector.",
		Value: annotation.Store(syntax.Optional(syntax.Bool), func(o *Options) **bool { return &o.Telemetry.Trace })},
	{Name: "opentelemetry-trust-incoming-span", Does: trustIsGlobal, Always: annotation.Refused,
		Value: annotation.Parsed("", func(o *Options, s string) error {
			if trust, err := syntax.Bool.Parse(s); err == nil && trust == o.Telemetry.TrustIncoming {
				return nil
			}
			return annotation.Refuse(trustIsGlobal, "remove it, or ask the operator to set the key of this name")
		})},
	{Name: "opentelemetry-operation-name", Does: "The name of the span.", Global: true,
		Value: annotation.Store(syntax.Template("printable ASCII text, with variables", `[ -~]*`),
			func(o *Options) *model.Text { return &o.Telemetry.Operation })},
}

const trustIsGlobal = "whether a client's trace is continued is set for all Ingresses, in the ConfigMap"
