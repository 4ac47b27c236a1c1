package envoy

import (
	"cmp"
	"math"

	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	tcpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/tcp_proxy/v3"
	udpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/udp/udp_proxy/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/logformat"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// streamSpecs are all the resources of a TCP or UDP listener.
func streamSpecs(s site) (specs []xds.Spec) {
	listeners, clusters := streamResources(s)
	if sharesDatagrams(s) {
		clusters = append(clusters, sharingCluster(s))
	}
	for _, l := range listeners {
		specs = append(specs, listenerSpec(l))
	}
	for _, c := range clusters {
		specs = append(specs, xds.Spec{Key: xds.Key{Type: xds.Cluster, Name: c.GetName()}, Head: encode(c)})
	}
	return specs
}

func streamListener(s site) *listenerv3.Listener {
	l, name, edge := publicListener(s), s.Name, s.edge
	if s.Protocol == model.ListenUDP {
		l.Address.GetSocketAddress().Protocol = corev3.SocketAddress_UDP
		addListenerFilter(l, "udp_proxy", &udpv3.UdpProxyConfig{
			StatPrefix:  name,
			AccessLog:   logformat.Sessions(edge, s.Listener),
			IdleTimeout: durationpb.New(edge.StreamIdleTimeout),
			RouteSpecifier: &udpv3.UdpProxyConfig_Matcher{Matcher: &xdsmatcherv3.Matcher{
				OnNoMatch: action("route", &udpv3.Route{Cluster: datagramCluster(s)}),
			}},
			// Envoy drops longer datagrams, and its own limit is 1,500 bytes.
			UpstreamSocketConfig: datagrams(),
		})
		l.UdpListenerConfig = &listenerv3.UdpListenerConfig{DownstreamSocketConfig: datagrams()}
		return l
	}
	filters := []*listenerv3.Filter{tcpProxy(name, s.Backend, edge)}
	if len(s.Targets) > 0 {
		filters[0] = tcpProxyBetween(name, s.Targets, edge)
	}
	if s.AcceptProxyProtocol {
		expectProxyProtocol(l, edge)
		filters = edgeFilters(edge, filters[0])
	}
	l.AccessLog = logformat.Sessions(edge, s.Listener)
	l.FilterChains = []*listenerv3.FilterChain{{Filters: filters}}
	return l
}

func datagrams() *corev3.UdpSocketConfig {
	return &corev3.UdpSocketConfig{MaxRxDatagramSize: wrapperspb.UInt64(math.MaxUint16), PreferGro: wrapperspb.Bool(false)}
}

func tcpProxy(statPrefix string, to model.BackendID, edge *model.Edge) *listenerv3.Filter {
	return tcpProxyTo(statPrefix, to.Name(), edge)
}

func tcpProxyTo(statPrefix, cluster string, edge *model.Edge) *listenerv3.Filter {
	proxy := tcpSettings(statPrefix, edge)
	proxy.ClusterSpecifier = &tcpv3.TcpProxy_Cluster{Cluster: cluster}
	return networkFilter("tcp", proxy)
}

// tcpProxyBetween shares connections by weight.
func tcpProxyBetween(statPrefix string, targets []model.Target, edge *model.Edge) *listenerv3.Filter {
	weighted := &tcpv3.TcpProxy_WeightedCluster{}
	for _, t := range targets {
		weighted.Clusters = append(weighted.Clusters,
			&tcpv3.TcpProxy_WeightedCluster_ClusterWeight{Name: routing.ClusterOf(t), Weight: t.Weight})
	}
	proxy := tcpSettings(statPrefix, edge)
	proxy.ClusterSpecifier = &tcpv3.TcpProxy_WeightedClusters{WeightedClusters: weighted}
	return networkFilter("tcp", proxy)
}

func tcpSettings(statPrefix string, edge *model.Edge) *tcpv3.TcpProxy {
	return &tcpv3.TcpProxy{
		StatPrefix:         statPrefix,
		IdleTimeout:        durationpb.New(edge.StreamIdleTimeout),
		MaxConnectAttempts: wrapperspb.UInt32(cmp.Or(edge.StreamAttempts, model.DefaultStreamAttempts)),
	}
}
