package hcm

import (
	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// dropInvalidHeaders removes the request headers that nginx does. PHP, for one, reads X.User as it
// does X-User, so such a name would get past the removal of a client's own copy.
func dropInvalidHeaders(m *hcmv3.HttpConnectionManager, edge *model.Edge) {
	if edge.KeepInvalidHeaders {
		return
	}
	remove := &mutationv3.HeaderMutation{Action: &mutationv3.HeaderMutation_RemoveOnMatch_{
		RemoveOnMatch: &mutationv3.HeaderMutation_RemoveOnMatch{KeyMatcher: pack.Regex(model.InvalidHeaderName)},
	}}
	m.EarlyHeaderMutationExtensions = append(m.EarlyHeaderMutationExtensions,
		pack.Extension("invalid_headers", &earlyv3.HeaderMutation{Mutations: []*mutationv3.HeaderMutation{remove}}))
}
