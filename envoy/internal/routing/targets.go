package routing

import (
	"net/http"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// NoCluster is a name that no cluster has. Envoy refuses what is sent there.
const NoCluster = "lintel/invalid"

// ClusterOf is where a target's share goes.
func ClusterOf(t model.Target) string {
	if t.Invalid {
		return NoCluster
	}
	return t.Backend.Name()
}

func setTargets(action *routev3.RouteAction, r *model.Route, text *formatter) {
	targets := r.Forward.Targets
	weighted := &routev3.WeightedCluster{}
	for _, t := range targets {
		cluster := &routev3.WeightedCluster_ClusterWeight{Name: ClusterOf(t), Weight: wrapperspb.UInt32(t.Weight)}
		cluster.RequestHeadersToRemove, cluster.RequestHeadersToAdd = text.edits(t.Request)
		cluster.ResponseHeadersToRemove, cluster.ResponseHeadersToAdd = text.edits(t.Response)
		if t.Cookie != "" {
			cluster.ResponseHeadersToAdd = append(cluster.ResponseHeadersToAdd,
				pack.Header("Set-Cookie", escape(t.Cookie), corev3.HeaderValueOption_APPEND_IF_EXISTS_OR_ADD))
		}
		if t.Invalid && r.InvalidStatus() == http.StatusInternalServerError {
			action.ClusterNotFoundResponseCode = routev3.RouteAction_INTERNAL_SERVER_ERROR
		}
		weighted.Clusters = append(weighted.Clusters, cluster)
	}
	action.ClusterSpecifier = &routev3.RouteAction_WeightedClusters{WeightedClusters: weighted}
	if len(targets) == 1 && !editsHeaders(weighted.Clusters[0]) {
		action.ClusterSpecifier = &routev3.RouteAction_Cluster{Cluster: weighted.Clusters[0].GetName()}
	}
}

func editsHeaders(c *routev3.WeightedCluster_ClusterWeight) bool {
	request := len(c.GetRequestHeadersToAdd()) + len(c.GetRequestHeadersToRemove())
	return request+len(c.GetResponseHeadersToAdd())+len(c.GetResponseHeadersToRemove()) > 0
}

func mirrors(f *model.Forward) (policies []*routev3.RouteAction_RequestMirrorPolicy) {
	for _, m := range f.AllMirrors() {
		policy := &routev3.RouteAction_RequestMirrorPolicy{
			Cluster: m.Backend.Name(), HostRewriteLiteral: m.Host, DisableShadowHostSuffixAppend: true,
			RequestHeadersMutations: Mutations(nil, []*corev3.HeaderValueOption{pack.SetHeader(model.MirroredHeader, "true")}),
		}
		if m.Share > 0 {
			share := &typev3.FractionalPercent{Numerator: m.Share, Denominator: typev3.FractionalPercent_MILLION}
			policy.RuntimeFraction = &corev3.RuntimeFractionalPercent{DefaultValue: share}
		}
		policies = append(policies, policy)
	}
	return policies
}
