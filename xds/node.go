package xds

import (
	"context"
	"fmt"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/grpc/peer"
)

const (
	oldestEnvoy = "1.40"
	oldestMinor = 40
	// envoyDrainTime is Envoy's own --drain-time-s.
	envoyDrainTime = 10 * time.Minute
)

// node is what a proxy says of itself, without the list of extensions that comes with it.
type node struct {
	id, address, version string
	// build tells apart Envoys that may disagree about a certificate.
	build     string
	supported bool
	drainTime time.Duration
	zone      string
	memory    int64
}

func identify(ctx context.Context, n *corev3.Node) node {
	result := node{id: printable(n.GetId()), version: "unknown", supported: true, drainTime: envoyDrainTime}
	if p, ok := peer.FromContext(ctx); ok {
		result.address = p.Addr.String()
	}
	result.zone = printable(n.GetLocality().GetZone())
	result.memory = int64(min(max(n.GetMetadata().GetFields()[MemoryKey].GetNumberValue(), 0), 1<<50))
	build := n.GetUserAgentBuildVersion()
	if v := build.GetVersion(); v != nil {
		result.version = fmt.Sprintf("%d.%d.%d", v.GetMajorNumber(), v.GetMinorNumber(), v.GetPatch())
		result.supported = v.GetMajorNumber() > 1 || v.GetMajorNumber() == 1 && v.GetMinorNumber() >= oldestMinor
	}
	result.build = result.version + " " + printable(build.GetMetadata().GetFields()["ssl.version"].GetStringValue())
	if seconds := n.GetMetadata().GetFields()[DrainSecondsKey].GetNumberValue(); seconds > 0 {
		result.drainTime = time.Duration(min(seconds, 24*60*60) * float64(time.Second))
	}
	return result
}
