package routing

import (
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	metricsv3 "github.com/envoyproxy/go-control-plane/envoy/config/metrics/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// BufferingFilter gives a request's body its length.
const BufferingFilter = "buffering"

const (
	// BodyPending is the value of rundir.BodyHeader that has the body buffered.
	BodyPending = "b"
	// OnceReceived is a format string that is empty until the request's last byte has arrived.
	OnceReceived = "%REQUEST_DURATION%"
)

var (
	filterOff = pack.Any(&routev3.FilterConfig{Disabled: true})
	// filterOn leaves a filter the settings that the connection manager gives it.
	filterOn = pack.Any(&routev3.FilterConfig{Config: &anypb.Any{}})
)

// PacedLabel is a format string that is "true" if the request's cluster has passed through ShowBacklog.
const PacedLabel = "%CLUSTER_METADATA(" + Namespace + ":" + pacedKey + ")%"

const pacedKey = "paced"

// ShowBacklog gives a labelled cluster the gauges by which the agent paces large bodies.
func ShowBacklog(c *clusterv3.Cluster) {
	labels := c.GetMetadata().GetFilterMetadata()[Namespace]
	if labels == nil {
		return
	}
	labels.Fields[pacedKey] = structpb.NewStringValue("true")
	gauges := &matcherv3.ListStringMatcher{}
	for _, gauge := range []string{rundir.BufferedGauge, rundir.ConnectingGauge} {
		// Envoy compares a prefix that ends in a dot word by word, so it matches the name without that dot.
		// With any other pattern it would keep the name of each statistic that it has left out.
		prefix := rundir.GaugePrefix(c.GetAltStatName()) + gauge + "."
		gauges.Patterns = append(gauges.Patterns,
			&matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Prefix{Prefix: prefix}})
	}
	c.StatsMatcher = &metricsv3.StatsMatcher{StatsMatcher: &metricsv3.StatsMatcher_InclusionList{InclusionList: gauges}}
}

// buffer turns BufferingFilter on where a route asks for it.
func buffer(out *routev3.Route, f *model.Forward, text *formatter) {
	if f.AddLength || f.Buffer {
		setFilter(&out.TypedPerFilterConfig, BufferingFilter, filterOn)
	}
	if f.Buffer {
		// A body is pending even if it has a length.
		text.early = append(text.early, pack.SetHeader(rundir.BodyHeader, BodyPending+OnceReceived))
	}
}

// leavePendingBodies makes a route pass the requests that need BufferingFilter on to the next, which must
// be its copy. The filter is dear even when it does nothing, and few idempotent requests need it.
func leavePendingBodies(route *routev3.Route, f *model.Forward) {
	if !f.AddLength || f.Buffer {
		return
	}
	delete(route.TypedPerFilterConfig, BufferingFilter)
	notPending := model.HeaderMatch{Name: rundir.BodyHeader, Exact: BodyPending, Invert: true}
	route.Match.Headers = append(route.Match.Headers, headerMatch(notPending))
}
