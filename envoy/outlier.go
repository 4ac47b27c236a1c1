package envoy

import (
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/matcher/v3"
	upstreamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/internal/model"
)

// outlierDetection leaves a pod out after five failures in a row, for 30 seconds at first.
//
// It keeps Envoy's default of counting a failed connection as a 5xx. With the two kinds split, each
// new connection would clear the count, and a pod that accepts and then resets would never be left out.
func outlierDetection(b *model.Backend) *clusterv3.OutlierDetection {
	detection := &clusterv3.OutlierDetection{
		// So a Service's only pod is never left out. If scaling leaves fewer than half in use,
		// Envoy's panic mode uses them all again.
		MaxEjectionPercent:   wrapperspb.UInt32(50),
		EnforcingSuccessRate: wrapperspb.UInt32(0),
	}
	if b.Zoned {
		// A dead pod that stayed in use would get all of its zone's traffic. Panic mode ignores zones.
		detection.MaxEjectionPercent = wrapperspb.UInt32(99)
	}
	if b.Zoned && !b.EjectOn5xx {
		// Retries stay in the zone while it has a pod in use, so the third must find it without one.
		detection.Consecutive_5Xx = wrapperspb.UInt32(2)
	}
	return detection
}

// answersAreHealthy has outlier detection count every answer as a success, whatever its status.
func answersAreHealthy() *upstreamv3.HttpProtocolOptions_OutlierDetection {
	always := &matcherv3.MatchPredicate{Rule: &matcherv3.MatchPredicate_AnyMatch{AnyMatch: true}}
	never := &matcherv3.MatchPredicate{Rule: &matcherv3.MatchPredicate_NotMatch{NotMatch: always}}
	return &upstreamv3.HttpProtocolOptions_OutlierDetection{ErrorMatcher: never}
}
