package options

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Errors is what answers when the backend cannot.
type Errors struct {
	Service   string
	Statuses  []uint32
	LocalOnly bool
}

// Mirror is where requests are copied.
type Mirror struct {
	// Origin is the scheme, host and port.
	Origin string
	Host   model.Text
	NoBody bool
}

var origin = syntax.Matching("an http(s) URL that ends in $request_uri, with no path before it", `https?://[-\w.:\[\]]+/?\$request_uri`)

var withMirror = annotation.Given("mirror-target", func(o *Options) bool { return o.Mirror.Origin != "" })

const bodyCopied = "Envoy always copies the body, so with off nothing is mirrored"

var errorsAndMirror = []Annotation{
	{Name: "default-backend", Does: "A Service whose first port stands in for a backend with no pods, and serves error pages.",
		Value: annotation.Store(syntax.Name, func(o *Options) *string { return &o.Errors.Service })},
	{Name: "custom-http-errors", Does: "Statuses that the default backend answers instead.", Global: true,
		Difference: "only responses to GET are replaced, and none while no default backend has pods",
		Value:      annotation.Store(syntax.Entries(syntax.Int(400, 599)), func(o *Options) *[]uint32 { return &o.Errors.Statuses })},
	{Name: "disable-proxy-intercept-errors", Does: "Replaces only the errors that the proxy makes.", Global: true,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Errors.LocalOnly })},
	{Name: "mirror-target", Does: "Sends a copy of each admitted request there. The copy has X-Lintel-Mirrored: true, and a request with that is not copied.",
		Difference: "the copy always has the request's own path and query",
		Value: annotation.Store(syntax.Map(origin, func(s string) string { return s[:len(s)-len("$request_uri")] }),
			func(o *Options) *string { return &o.Mirror.Origin })},
	{Name: "mirror-host", Does: "The Host header of the copy.", Needs: withMirror,
		Value: annotation.Store(syntax.Template("a host", `[-\w.:${}]+`), func(o *Options) *model.Text { return &o.Mirror.Host })},
	{Name: "mirror-request-body", Does: bodyCopied, Always: annotation.Refused, Needs: withMirror,
		Value: annotation.Value[Options]{Parse: func(o *Options, s string) error {
			if o.Mirror.NoBody = s != "on"; o.Mirror.NoBody {
				return annotation.Refuse(bodyCopied, "set it to on, if the mirror may see bodies")
			}
			return nil
		}}},
}
