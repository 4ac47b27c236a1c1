package routing

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"

	"github.com/lintel-ingress/lintel/internal/lib/agentpolicy"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// ConcurrencyFilter has the agent count a request for as long as it is under way.
const ConcurrencyFilter = "concurrency"

func limitConcurrency(out *routev3.Route, limit *model.ConcurrencyLimit, text *formatter) {
	if limit == nil {
		return
	}
	metadata := []*corev3.HeaderValue{{Key: rundir.ConcurrencyKey, Value: escape(agentpolicy.EncodeConcurrency(limit))}}
	if len(limit.Key) > 0 {
		metadata = append(metadata, &corev3.HeaderValue{Key: rundir.CountedKey, Value: text.format(limit.Key)})
	}
	enable(out, ConcurrencyFilter, &procv3.ExtProcPerRoute{
		Override: &procv3.ExtProcPerRoute_Overrides{Overrides: &procv3.ExtProcOverrides{GrpcInitialMetadata: metadata}},
	})
}
