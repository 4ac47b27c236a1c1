package envoy

import (
	"cmp"
	"fmt"
	"math"

	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	tcpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/tcp_proxy/v3"
	udpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/udp/udp_proxy/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

func (r *Renderer) setStreams(streams []model.Stream) {
	for _, key := range r.streamKeys {
		r.update[key] = nil
	}
	r.streams, r.streamKeys = streams, nil
	put := func(spec xds.Spec) {
		r.update.Put(xds.NewResource(spec))
		r.streamKeys = append(r.streamKeys, spec.Key)
	}
	for _, s := range streams {
		listeners, clusters := streamResources(s, r.edge)
		for _, l := range listeners {
			put(listenerSpec(l))
		}
		for _, c := range clusters {
			put(xds.Spec{Key: xds.Key{Type: xds.Cluster, Name: c.GetName()}, Head: encode(c)})
		}
	}
}

// streamName depends on the socket alone, so that another backend is an update of the listener.
func streamName(s model.Stream) string {
	if s.Backend.UDP {
		return fmt.Sprintf("udp_%d", s.Port)
	}
	return fmt.Sprintf("tcp_%d", s.Port)
}

func streamListener(s model.Stream, edge *model.Edge) *listenerv3.Listener {
	name := streamName(s)
	l := publicListener(name, edge, s.Port)
	if s.Backend.UDP {
		l.Address.GetSocketAddress().Protocol = corev3.SocketAddress_UDP
		addListenerFilter(l, "udp_proxy", &udpv3.UdpProxyConfig{
			StatPrefix:  name,
			IdleTimeout: durationpb.New(edge.StreamIdleTimeout),
			RouteSpecifier: &udpv3.UdpProxyConfig_Matcher{Matcher: &xdsmatcherv3.Matcher{
				OnNoMatch: action("route", &udpv3.Route{Cluster: s.Backend.Name()}),
			}},
			// Envoy drops longer datagrams, and its own limit is 1,500 bytes.
			UpstreamSocketConfig: datagrams(),
		})
		l.UdpListenerConfig = &listenerv3.UdpListenerConfig{DownstreamSocketConfig: datagrams()}
		return l
	}
	filters := []*listenerv3.Filter{tcpProxy(name, s.Backend, edge)}
	if s.AcceptProxyProtocol {
		expectProxyProtocol(l, edge)
		filters = edgeFilters(edge, filters[0])
	}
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
	return networkFilter("tcp", &tcpv3.TcpProxy{
		StatPrefix:         statPrefix,
		ClusterSpecifier:   &tcpv3.TcpProxy_Cluster{Cluster: cluster},
		IdleTimeout:        durationpb.New(edge.StreamIdleTimeout),
		MaxConnectAttempts: wrapperspb.UInt32(cmp.Or(edge.StreamAttempts, model.DefaultStreamAttempts)),
	})
}
