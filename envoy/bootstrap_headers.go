package envoy

import (
	"slices"
	"strings"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// inlineHeaders gives a fixed place to the headers that Envoy sets or removes on every request and
// response, which spares it building an index of the others. Envoy joins the repeats of such a header
// with commas, as nginx does in a variable. An older bootstrap, which has none, is only a little slower.
func inlineHeaders() (headers []*bootstrapv3.CustomInlineHeader) {
	add := func(kind bootstrapv3.CustomInlineHeader_InlineHeaderType, names ...string) {
		for _, name := range names {
			headers = append(headers, &bootstrapv3.CustomInlineHeader{InlineHeaderName: name, InlineHeaderType: kind})
		}
	}
	add(bootstrapv3.CustomInlineHeader_REQUEST_HEADER,
		routing.ShardHeader, routing.UpgradeHeader, routing.ErrorBackendHeader, rundir.BodyHeader,
		"proxy", "x-forwarded-scheme", "x-scheme", "x-real-ip", "x-original-forwarded-for", "x-original-forwarded-host")
	// Date has a place already.
	isDate := func(name string) bool { return strings.EqualFold(name, "date") }
	add(bootstrapv3.CustomInlineHeader_RESPONSE_HEADER, slices.DeleteFunc(model.HiddenHeaders(), isDate)...)
	return headers
}
