package routing

import (
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/internal/lib/agentpolicy"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// The filters that have the agent run ModSecurity rules. There are two because a route cannot choose
// whether a filter fails closed.
const (
	BlockFilter  = "waf"
	DetectFilter = "waf-detect"
)

func inspect(out *routev3.Route, waf *model.WAF) {
	if waf == nil {
		return
	}
	settings := &authzv3.CheckSettings{ContextExtensions: map[string]string{rundir.WAFKey: agentpolicy.EncodeWAF(waf)}}
	if waf.BodyLimit == 0 {
		settings.DisableRequestBodyBuffering = true
	} else {
		// One byte more shows the agent that a body is over the limit. Only the rules know what that means.
		held := waf.BodyLimit + 1
		settings.WithRequestBody = &authzv3.BufferSettings{MaxRequestBytes: held, AllowPartialMessage: true}
		out.RequestBodyBufferLimit = wrapperspb.UInt64(uint64(held))
	}
	filter := DetectFilter
	if waf.Blocks {
		filter = BlockFilter
	}
	override := &authzv3.ExtAuthzPerRoute_CheckSettings{CheckSettings: settings}
	enable(out, filter, &authzv3.ExtAuthzPerRoute{Override: override})
}
