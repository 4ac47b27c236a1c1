package envoy

import (
	"net/netip"
	"strconv"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// Envoy sends a UDP listener's datagrams to one cluster. A listener with several targets therefore has a
// cluster of its own, with a weighted locality for each.

// discard is a loopback port on which nothing listens. It gets the share of a target that has no pods.
var discard = netip.AddrPortFrom(netip.MustParseAddr(idleAddress), 9)

func sharesDatagrams(s site) bool { return s.Protocol == model.ListenUDP && len(s.Targets) > 1 }

// datagramCluster names the cluster of a UDP listener.
func datagramCluster(s site) string {
	switch {
	case sharesDatagrams(s):
		return "shares/" + s.Name
	case len(s.Targets) == 1:
		return routing.ClusterOf(s.Targets[0])
	}
	return s.Backend.Name()
}

func sharingCluster(s site) *clusterv3.Cluster {
	c := baseCluster(datagramCluster(s), model.DefaultConnectTimeout)
	c.ClusterDiscoveryType = &clusterv3.Cluster_Type{Type: clusterv3.Cluster_EDS}
	c.EdsClusterConfig = &clusterv3.Cluster_EdsClusterConfig{EdsConfig: ads(endpointsTimeout)}
	c.CommonLbConfig = &clusterv3.Cluster_CommonLbConfig{
		LocalityConfigSpecifier: &clusterv3.Cluster_CommonLbConfig_LocalityWeightedLbConfig_{
			LocalityWeightedLbConfig: &clusterv3.Cluster_CommonLbConfig_LocalityWeightedLbConfig{},
		},
	}
	return c
}

// shares are the endpoints of that cluster. Envoy keeps an address in only one locality, so targets
// with the same pods share theirs.
func shares(s site, all backends) xds.Spec {
	a := &endpointv3.ClusterLoadAssignment{ClusterName: datagramCluster(s)}
	byFirst := map[netip.AddrPort]*endpointv3.LocalityLbEndpoints{}
	for _, t := range s.Targets {
		pods := []model.Endpoint{{Address: discard}}
		if b := all[routing.ClusterOf(t)]; b != nil && len(b.Endpoints) > 0 {
			pods = b.Endpoints
		}
		if same := byFirst[pods[0].Address]; same != nil {
			same.LoadBalancingWeight.Value += t.Weight
			continue
		}
		addresses := make([]*corev3.Address, len(pods))
		for i, pod := range pods {
			addresses[i] = socketAddress(pod.Address.Addr().String(), pod.Address.Port())
		}
		locality := lbEndpoints(addresses)
		locality.Locality = &corev3.Locality{SubZone: strconv.Itoa(len(a.Endpoints))}
		locality.LoadBalancingWeight = wrapperspb.UInt32(t.Weight)
		a.Endpoints, byFirst[pods[0].Address] = append(a.Endpoints, locality), locality
	}
	return xds.Spec{Key: xds.Key{Type: xds.Endpoints, Name: a.GetClusterName()}, Head: encode(a)}
}
