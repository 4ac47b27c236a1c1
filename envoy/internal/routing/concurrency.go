package routing

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"

	"github.com/lintel-ingress/lintel/internal/lib/agentpolicy"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

// ConcurrencyFilter has the agent count a request for as long as it is under way.
const ConcurrencyFilter = "concurrency"

func (b *builder) limitConcurrency() {
	limit := b.in.Guards.Concurrency
	if limit == nil {
		return
	}
	metadata := []*corev3.HeaderValue{{Key: rundir.ConcurrencyKey, Value: escape(agentpolicy.EncodeConcurrency(limit))}}
	if len(limit.Key) > 0 {
		metadata = append(metadata, &corev3.HeaderValue{Key: rundir.CountedKey, Value: b.format(limit.Key)})
	}
	b.enable(ConcurrencyFilter, &procv3.ExtProcPerRoute{
		Override: &procv3.ExtProcPerRoute_Overrides{Overrides: &procv3.ExtProcOverrides{GrpcInitialMetadata: metadata}},
	})
}
