package envoy

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// discoveredFilter takes its configuration from the extension of the same name.
func discoveredFilter(name string, kind proto.Message) *listenerv3.Filter {
	return &listenerv3.Filter{Name: name, ConfigType: &listenerv3.Filter_ConfigDiscovery{ConfigDiscovery: &corev3.ExtensionConfigSource{
		ConfigSource: ads(0), TypeUrls: []string{pack.Any(kind).GetTypeUrl()},
	}}}
}

func tlsChain(edge *model.Edge, context *tlsv3.DownstreamTlsContext, filter *listenerv3.Filter) *listenerv3.FilterChain {
	return &listenerv3.FilterChain{
		Filters:                       edgeFilters(edge, filter),
		TransportSocket:               transportSocket("tls", context),
		TransportSocketConnectTimeout: durationpb.New(handshakeTimeout),
	}
}

func passthroughChain(s site, host string) *listenerv3.FilterChain {
	return &listenerv3.FilterChain{Filters: edgeFilters(s.edge, tcpProxyTo("passthrough", passthroughCluster(s, host), s.edge))}
}

// streamChain passes a host's connections on. It ends TLS unless context is nil.
func streamChain(s site, targets []model.Target, context *tlsv3.DownstreamTlsContext) *listenerv3.FilterChain {
	filter := tcpProxyBetween("tls_route", targets, s.edge)
	if context == nil {
		return &listenerv3.FilterChain{Filters: edgeFilters(s.edge, filter)}
	}
	context.CommonTlsContext.AlpnProtocols = nil // Only the backend knows what it speaks.
	return tlsChain(s.edge, context, filter)
}

// serving gives a chain its names. Under a matcher Envoy ignores the match, but a trial needs it.
func serving(chain *listenerv3.FilterChain, names ...string) *listenerv3.FilterChain {
	if chain.Name = names[0]; chain.Name != model.CatchAll {
		chain.FilterChainMatch = &listenerv3.FilterChainMatch{ServerNames: names}
	}
	return chain
}
