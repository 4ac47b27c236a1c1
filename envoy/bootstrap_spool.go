package envoy

import (
	"math"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

// spoolCluster has small buffers, so that an agent which stops reading a body soon stops its client.
func spoolCluster(dir rundir.Dir) *clusterv3.Cluster {
	c := socketCluster(rundir.SpoolCluster, dir.Spool())
	c.PerConnectionBufferLimitBytes = wrapperspb.UInt32(1 << 20)
	speak(c, http2(&corev3.Http2ProtocolOptions{
		InitialStreamWindowSize: wrapperspb.UInt32(128 << 10),
		// Every upload keeps a stream open, and none may wait for another to end.
		MaxConcurrentStreams: wrapperspb.UInt32(math.MaxInt32),
	}))
	return c
}
