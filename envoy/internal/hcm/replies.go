package hcm

import (
	"net/http"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
)

// gatewayErrors keeps 503 for a backend with no pods, as under nginx: a pod that refuses or resets
// gives 502, and one that does not answer a connection in time gives 504.
func gatewayErrors() *hcmv3.LocalReplyConfig {
	// No connect timeout is under a second, and a refusal is immediate. Asking for the cause itself
	// would take a CEL expression, compiled again for every chain.
	slow := &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_DurationFilter{
		DurationFilter: &accesslogv3.DurationFilter{Comparison: &accesslogv3.ComparisonFilter{
			Op: accesslogv3.ComparisonFilter_GE, Value: &corev3.RuntimeUInt32{DefaultValue: 950},
		}},
	}}
	// An error page that takes the place of such an error is a reply with the same flags.
	failed := &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_StatusCodeFilter{
		StatusCodeFilter: &accesslogv3.StatusCodeFilter{Comparison: &accesslogv3.ComparisonFilter{
			Op: accesslogv3.ComparisonFilter_GE, Value: &corev3.RuntimeUInt32{DefaultValue: http.StatusInternalServerError},
		}},
	}}
	return &hcmv3.LocalReplyConfig{Mappers: []*hcmv3.ResponseMapper{
		refuseTrace(),
		reply(allOf(flagged("UF"), slow, failed), http.StatusGatewayTimeout),
		reply(allOf(flagged("UF", "UC", "UR"), failed), http.StatusBadGateway),
	}}
}

// refuseTrace gives nginx's 405 to TRACE. No route forwards it, so Envoy always answers it itself. A route for
// it would do the same, but every host would need one.
func refuseTrace() *hcmv3.ResponseMapper {
	asked := &routev3.HeaderMatcher{
		Name:                 ":method",
		HeaderMatchSpecifier: &routev3.HeaderMatcher_StringMatch{StringMatch: pack.Exact(http.MethodTrace)},
	}
	return reply(&accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_HeaderFilter{
		HeaderFilter: &accesslogv3.HeaderFilter{Header: asked},
	}}, http.StatusMethodNotAllowed)
}

// reply also replaces Envoy's own text, which can quote pod addresses and TLS errors.
func reply(when *accesslogv3.AccessLogFilter, status int) *hcmv3.ResponseMapper {
	return &hcmv3.ResponseMapper{Filter: when, StatusCode: wrapperspb.UInt32(uint32(status)), Body: pack.Inline(http.StatusText(status) + "\n")}
}

func allOf(filters ...*accesslogv3.AccessLogFilter) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_AndFilter{
		AndFilter: &accesslogv3.AndFilter{Filters: filters},
	}}
}

func flagged(flags ...string) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_ResponseFlagFilter{
		ResponseFlagFilter: &accesslogv3.ResponseFlagFilter{Flags: flags},
	}}
}
