package envoy

import (
	"maps"
	"slices"
	"time"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/load_balancing_policies/common/v3"
	leastv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/load_balancing_policies/least_request/v3"
	roundv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/load_balancing_policies/round_robin/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Each Envoy picks its own zone's pods, so all of them are sent the same bytes. One whose bootstrap
// has no zone uses every pod.

const zoneCluster = "lintel-zone"

// placeInZone tells Envoy its zone. Zone-aware routing also needs a local cluster with a host in
// that zone, which is never dialled.
func placeInZone(b *bootstrapv3.Bootstrap, zone string, dir rundir.Dir) {
	if zone == "" {
		return
	}
	b.Node.Locality = &corev3.Locality{Zone: zone}
	local := baseCluster(zoneCluster, time.Second)
	local.LoadAssignment = assignment(zoneCluster, unixAddress(dir.Agent()))
	local.LoadAssignment.Endpoints[0].Locality = b.GetNode().GetLocality()
	b.StaticResources.Clusters = append(b.StaticResources.Clusters, local)
	b.ClusterManager.LocalClusterName = zoneCluster
}

// preferOwnZone sends everything to the Envoy's zone while that has a pod, as kube-proxy does.
// Envoy's default would even the load out between the zones.
func preferOwnZone(c *clusterv3.Cluster, balancer model.Balancer) {
	locality := &commonv3.LocalityLbConfig{LocalityConfigSpecifier: &commonv3.LocalityLbConfig_ZoneAwareLbConfig_{
		ZoneAwareLbConfig: &commonv3.LocalityLbConfig_ZoneAwareLbConfig{
			MinClusterSize: wrapperspb.UInt64(1),
			ForceLocalZone: &commonv3.LocalityLbConfig_ZoneAwareLbConfig_ForceLocalZone{MinSize: wrapperspb.UInt32(1)},
		},
	}}
	policy := pack.Extension("round_robin", &roundv3.RoundRobin{LocalityLbConfig: locality})
	if balancer == model.LeastRequest {
		policy = pack.Extension("least_request", &leastv3.LeastRequest{LocalityLbConfig: locality})
	}
	c.LoadBalancingPolicy = &clusterv3.LoadBalancingPolicy{
		Policies: []*clusterv3.LoadBalancingPolicy_Policy{{TypedExtensionConfig: policy}},
	}
}

// localities groups pods by the zone that they serve.
func localities(pods []model.Endpoint) []*endpointv3.LocalityLbEndpoints {
	byZone := map[string][]*corev3.Address{}
	for _, pod := range pods {
		byZone[pod.Zone] = append(byZone[pod.Zone], socketAddress(pod.Address.Addr().String(), pod.Address.Port()))
	}
	var groups []*endpointv3.LocalityLbEndpoints
	for _, zone := range slices.Sorted(maps.Keys(byZone)) {
		group := lbEndpoints(byZone[zone])
		if zone != "" {
			group.Locality = &corev3.Locality{Zone: zone}
		}
		groups = append(groups, group)
	}
	return groups
}
