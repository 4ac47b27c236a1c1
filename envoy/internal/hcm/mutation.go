package hcm

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	headermutationv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
)

// editRequest is a filter that removes some headers of the request and then sets others.
func editRequest(remove []string, set ...*corev3.HeaderValueOption) *headermutationv3.HeaderMutation {
	return &headermutationv3.HeaderMutation{
		Mutations: &headermutationv3.Mutations{RequestMutations: routing.Mutations(remove, set)},
	}
}

// markRequest notes what the connection manager is about to hide or refuse.
func markRequest() *corev3.TypedExtensionConfig {
	mutations := routing.Mutations([]string{routing.UpgradeHeader}, append(hideUpgrade(), markBody()))
	return pack.Extension("marks", &earlyv3.HeaderMutation{Mutations: mutations})
}
