package envoy

import (
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	upstreamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

const (
	// maxSideCalls may be under way to one backend, and as many may wait for a connection.
	maxSideCalls = 512
	// mirrorStall is how long a mirror may leave an upload unread. Envoy streams the copy, so the
	// client's own upload waits meanwhile.
	mirrorStall = 2 * time.Second
)

// boundSideCalls limits a cluster's calls in time and number, and has them try other pods. It is
// all on the cluster, because Envoy makes mirror and collector calls without a route.
func boundSideCalls(c *clusterv3.Cluster, options *upstreamv3.HttpProtocolOptions, v model.Variant) {
	if v.SideCall == "" {
		return
	}
	limits := c.GetCircuitBreakers().GetThresholds()[0]
	limits.MaxRequests, limits.MaxPendingRequests = wrapperspb.UInt32(maxSideCalls), wrapperspb.UInt32(maxSideCalls)
	options.CommonHttpProtocolOptions.MaxStreamDuration = durationpb.New(model.MaxSideCallTime)
	// The copy of a request may change something, so it is never sent twice.
	options.RetryPolicy = routing.SideCallRetries(v.SideCall != model.MirrorCall)
	if v.ReadTimeout > 0 {
		options.RetryPolicy.PerTryIdleTimeout = durationpb.New(v.ReadTimeout)
	}
	if v.SideCall == model.MirrorCall {
		c.PerConnectionBufferHighWatermarkTimeout = durationpb.New(mirrorStall)
	}
}
