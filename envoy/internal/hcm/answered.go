package hcm

import (
	_ "embed"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	compositev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/composite/v3"
	headermutationv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	luav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/lua/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
)

//go:embed answered.lua
var answeredScript string

// stopIfAnswered is an upstream filter that ends a retry with 502 if an earlier attempt got any
// bytes back. Envoy's retry policy takes an answer that it cannot parse for a reset, and would have
// the backend act on the request again. A first attempt pays only for the look-up of one header.
func stopIfAnswered() *hcmv3.HttpFilter {
	received := pack.SetHeader("x-lintel-received", "%UPSTREAM_WIRE_BYTES_RECEIVED%")
	check := &compositev3.ExecuteFilterAction{FilterChain: &compositev3.FilterChainConfiguration{
		TypedConfig: []*corev3.TypedExtensionConfig{
			pack.Extension("received", &headermutationv3.HeaderMutation{Mutations: &headermutationv3.Mutations{
				RequestMutations: routing.Mutations(nil, []*corev3.HeaderValueOption{received}),
			}}),
			pack.Extension("stop", &luav3.Lua{
				DefaultSourceCode: pack.Inline(answeredScript),
				ClearRouteCache:   wrapperspb.Bool(false),
				SharedVmId:        routing.AnsweredFilter,
			}),
		},
	}}
	// The router sets this header on retries alone, to "false" unless the cause was a timeout.
	onRetry := byHeader("x-envoy-is-timeout-retry", choices{"false": run("check", check)})
	return filter(routing.AnsweredFilter, &compositev3.Composite{Matcher: onRetry})
}
