package envoy

import (
	"fmt"
	"net/netip"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/logformat"
	"github.com/lintel-ingress/lintel/envoy/internal/pack"
)

// Envoy tells a TCP backend the addresses of the first PROXY header that it read, whoever sent it,
// and it reads that header before it can choose anything by the peer. So where only some peers are
// believed, the public listener reads nothing, and relays each connection to a second listener in
// the same Envoy. A stranger's gets a header with its socket's address in front of its own.

// relayed reports whether a stream's backend would otherwise be told a stranger's claim.
func relayed(s site) bool {
	return s.AcceptProxyProtocol && s.Backend.Variant.SendProxyProtocol && len(s.edge.ProxyProtocolTrusted) > 0
}

// streamResources are the listeners of a stream, and the clusters that lead from one to another.
func streamResources(s site) ([]*listenerv3.Listener, []*clusterv3.Cluster) {
	if !relayed(s) {
		return []*listenerv3.Listener{streamListener(s)}, nil
	}
	trusted, toTrusted := relay(s, "trusted")
	strangers, toStrangers := relay(s, "strangers")
	expectProxyProtocol(strangers, s.edge)
	toStrangers.TransportSocket = sendingProxyProtocol(nil)

	public := publicListener(s)
	public.FilterChains = []*listenerv3.FilterChain{{
		FilterChainMatch: &listenerv3.FilterChainMatch{SourcePrefixRanges: pack.CIDRs(s.edge.ProxyProtocolTrusted)},
		Filters:          []*listenerv3.Filter{tcpProxyTo(public.GetName(), toTrusted.GetName(), s.edge)},
	}}
	// A chain without a match would tie with one for 0.0.0.0/0.
	public.DefaultFilterChain = &listenerv3.FilterChain{
		Filters: []*listenerv3.Filter{tcpProxyTo(public.GetName(), toStrangers.GetName(), s.edge)},
	}
	return []*listenerv3.Listener{trusted, strangers, public}, []*clusterv3.Cluster{toTrusted, toStrangers}
}

// relay is a second listener for some peers of a stream, and the cluster that reaches it. Its socket
// is abstract, as the control plane knows no folder of Envoy's.
func relay(s site, peers string) (*listenerv3.Listener, *clusterv3.Cluster) {
	name := fmt.Sprintf("lintel/relay/%s/%s", netip.AddrPortFrom(s.edge.Address, s.Port), peers)
	address := &corev3.Address{Address: &corev3.Address_Pipe{Pipe: &corev3.Pipe{Path: "@" + name}}}
	l := &listenerv3.Listener{
		Name: name, StatPrefix: "relay", Address: address, AccessLog: logformat.Sessions(s.edge, s.Listener),
		PerConnectionBufferLimitBytes: wrapperspb.UInt32(bufferLimit),
		FilterChains:                  []*listenerv3.FilterChain{{Filters: []*listenerv3.Filter{tcpProxy("relay", s.Backend, s.edge)}}},
	}
	expectProxyProtocol(l, s.edge)
	c := baseCluster(name, time.Second)
	c.LoadAssignment, c.PerConnectionBufferLimitBytes = assignment(name, address), wrapperspb.UInt32(bufferLimit)
	return l, c
}
