package envoy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/hcm"
	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Static is a whole model as a bootstrap that needs no control plane, in JSON. Every certificate is
// a stand-in and no password matches, so it holds no secret. Hosts that would differ only in their
// certificate share a chain, or each chain would repeat every host's routes.
func Static(whole model.Delta, dir rundir.Dir) ([]byte, error) {
	edge := whole.Edge
	hosts := slices.DeleteFunc(slices.Collect(maps.Values(whole.Hosts)), func(h *model.Host) bool { return h == nil })
	slices.SortFunc(hosts, func(a, b *model.Host) int { return cmp.Compare(a.Name, b.Name) })

	b := localBootstrap(dir)
	resources := b.StaticResources
	resources.Listeners = append(resources.Listeners, staticHTTPS(edge, hosts), plainListener(edge, func(kind hcm.Kind) *hcmv3.HttpConnectionManager {
		return routeInline(hcm.New(edge, kind), staticTable(edge, hosts, model.HTTP))
	}))
	if whole.Streams != nil {
		for _, s := range whole.Streams.Ports {
			resources.Listeners = append(resources.Listeners, streamListener(s, edge))
		}
	}
	for _, backend := range whole.Backends {
		if backend != nil {
			resources.Clusters = append(resources.Clusters, staticCluster(backend))
		}
	}
	slices.SortFunc(resources.Clusters, func(a, b *clusterv3.Cluster) int { return cmp.Compare(a.GetName(), b.GetName()) })

	if err := visit(b, standAlone); err != nil {
		return nil, err
	}
	return indentedJSON(b)
}

func standAlone(m proto.Message) {
	redact(m)
	switch m := m.(type) {
	case *tlsv3.TlsCertificate:
		m.CertificateChain, m.PrivateKey = pack.Inline(string(standIn().Chain)), pack.Inline(string(standIn().Key))
	case *typev3.Scope:
		// With a shared scope, `envoy --mode validate` crashes on its way out.
		m.SharingName = ""
	}
}

func staticCluster(b *model.Backend) *clusterv3.Cluster {
	c := cluster(b)
	if c.EdsClusterConfig != nil {
		c.ClusterDiscoveryType, c.EdsClusterConfig, c.LoadAssignment = nil, nil, endpoints(b)
	}
	return c
}

func staticTable(edge *model.Edge, hosts []*model.Host, port model.Scheme) *routev3.RouteConfiguration {
	table := routing.Table(string(port), port, edge)
	for _, host := range hosts {
		table.VirtualHosts = append(table.VirtualHosts, virtualHost{host.Name, host.Routes, port, edge}.message())
	}
	return table
}

func routeInline(m *hcmv3.HttpConnectionManager, table *routev3.RouteConfiguration) *hcmv3.HttpConnectionManager {
	table.ValidateClusters = wrapperspb.Bool(false)
	m.RouteSpecifier = &hcmv3.HttpConnectionManager_RouteConfig{RouteConfig: table}
	return m
}

func staticHTTPS(edge *model.Edge, hosts []*model.Host) *listenerv3.Listener {
	shared := managerFilter(routeInline(hcm.New(edge, hcm.Secure), staticTable(edge, hosts, model.HTTPS)))
	serverWith := func(options *model.TLSOptions) *tlsv3.DownstreamTlsContext {
		return presentingStandIn(serverContext(edge, options))
	}
	l := secureListener(edge)
	l.DefaultFilterChain = tlsChain(edge, serverWith(nil), shared)
	// Without a chain, a host with the edge's options would fall to a wildcard that has others.
	shadowed := slices.ContainsFunc(hosts, func(h *model.Host) bool {
		return strings.HasPrefix(h.Name, "*") && (h.TLS != nil || h.ClientAuth != nil)
	})
	alike := map[model.TLSOptions]*listenerv3.FilterChainMatch{}
	for _, host := range hosts {
		var chain *listenerv3.FilterChain
		switch options := *cmp.Or(host.TLS, &edge.TLS); {
		case host.Passthrough != nil:
			chain = serving(passthroughChain(edge, *host.Passthrough), host.Name)
		case asksForCertificate(host):
			context, table := optionally(withoutResumption(serverWith(host.TLS))), privateTableHead(edge)
			context.CommonTlsContext.ValidationContextType = &tlsv3.CommonTlsContext_ValidationContext{ValidationContext: clientValidation(host)}
			table.VirtualHosts = append(table.VirtualHosts, privateHost(host, edge).message())
			chain = serving(tlsChain(edge, context, managerFilter(routeInline(hcm.New(edge, hcm.Secure), table))), host.Name)
		case host.Certificate == nil, options == edge.TLS && !shadowed:
			continue
		case alike[options] != nil:
			alike[options].ServerNames = append(alike[options].ServerNames, host.Name)
			continue
		default:
			chain = serving(tlsChain(edge, serverWith(host.TLS), shared), host.Name)
			alike[options] = chain.FilterChainMatch
		}
		l.FilterChains = append(l.FilterChains, chain)
	}
	return l
}
