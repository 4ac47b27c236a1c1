package envoy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/xds"
)

// Static is StaticLayout for the standard layout.
func Static(whole model.Delta, dir rundir.Dir) ([]byte, error) {
	return StaticLayout(whole, settings.Standard, dir)
}

// StaticLayout is a whole model as a bootstrap that needs no control plane, in JSON. It takes the
// resources that a Renderer makes, and puts each in the place where Envoy would ask for it by xDS.
// Every certificate is a stand-in and no password matches, so it holds no secret.
func StaticLayout(whole model.Delta, layout settings.Layout, dir rundir.Dir) ([]byte, error) {
	// What has a fault answers 503 in the resources, as it does when it is served.
	resources, _ := NewRenderer(layout).Render(whole)
	b := localBootstrap(dir)
	in := &inliner{resources: resources, static: b.StaticResources, secrets: map[string]*tlsv3.Secret{}}
	for _, name := range in.names(xds.Cluster) {
		in.addCluster(name)
	}
	for _, name := range in.names(xds.Listener) {
		in.addListener(name)
	}
	in.fail(visit(b, in.inline))
	for _, name := range slices.Sorted(maps.Keys(in.secrets)) {
		in.fail(visit(in.secrets[name], redact))
		in.static.Secrets = append(in.static.Secrets, in.secrets[name])
	}
	if in.err != nil {
		return nil, in.err
	}
	return indentedJSON(b)
}

// inliner turns xDS resources into static ones.
type inliner struct {
	resources xds.Update
	static    *bootstrapv3.Bootstrap_StaticResources
	// secrets are those that stay, such as the CAs of client certificates.
	secrets map[string]*tlsv3.Secret
	err     error
}

func (in *inliner) fail(err error) { in.err = cmp.Or(in.err, err) }

func (in *inliner) names(t xds.Type) (names []string) {
	for key, r := range in.resources {
		if key.Type == t && r != nil {
			names = append(names, key.Name)
		}
	}
	slices.Sort(names)
	return names
}

// decode fills a message from a resource, and returns it.
func decode[M proto.Message](in *inliner, t xds.Type, name string, m M) M {
	key := xds.Key{Type: t, Name: name}
	if r := in.resources[key]; r == nil {
		in.fail(fmt.Errorf("the configuration refers to the %s, which it lacks", key))
	} else {
		in.fail(proto.Unmarshal(r.Message(), m))
	}
	return m
}

func (in *inliner) addCluster(name string) {
	c := decode(in, xds.Cluster, name, &clusterv3.Cluster{})
	if c.EdsClusterConfig != nil {
		c.ClusterDiscoveryType, c.EdsClusterConfig = nil, nil
		c.LoadAssignment = decode(in, xds.Endpoints, name, &endpointv3.ClusterLoadAssignment{})
	}
	in.static.Clusters = append(in.static.Clusters, c)
}

func (in *inliner) addListener(name string) {
	l := decode(in, xds.Listener, name, &listenerv3.Listener{})
	if l.GetBindToPort() != nil && !l.GetBindToPort().GetValue() {
		return // It exists only to make Envoy subscribe to something.
	}
	in.fail(visit(l, useStandIn))
	in.fail(mergeChains(l))
	in.static.Listeners = append(in.static.Listeners, l)
}

// useStandIn replaces whatever way a TLS context has of getting its certificate from the control plane.
func useStandIn(m proto.Message) {
	if context, ok := m.(*tlsv3.DownstreamTlsContext); ok {
		common := context.GetCommonTlsContext()
		common.TlsCertificateSdsSecretConfigs, common.CustomTlsCertificateSelector = nil, nil
		presentingStandIn(context)
	}
}

// mergeChains joins the chains that differ only in their server names. The hosts that share a connection
// manager would otherwise each have a copy of it, with every host's routes.
func mergeChains(l *listenerv3.Listener) error {
	first, renamed := map[string]*listenerv3.FilterChain{}, map[string]string{}
	l.FilterChains = slices.DeleteFunc(l.FilterChains, func(chain *listenerv3.FilterChain) bool {
		names := chain.GetFilterChainMatch().GetServerNames()
		if len(names) == 0 {
			return false
		}
		rest := proto.CloneOf(chain)
		rest.Name, rest.FilterChainMatch.ServerNames = "", nil
		content := string(pack.Any(rest).GetValue())
		kept, found := first[content]
		if found {
			kept.FilterChainMatch.ServerNames = append(kept.FilterChainMatch.ServerNames, names...)
			renamed[chain.GetName()] = kept.GetName()
		} else {
			first[content] = chain
		}
		return found
	})
	if l.FilterChainMatcher == nil {
		return nil
	}
	return visit(l.FilterChainMatcher, func(m proto.Message) {
		if chain, ok := m.(*wrapperspb.StringValue); ok {
			chain.Value = cmp.Or(renamed[chain.GetValue()], chain.GetValue())
		}
	})
}

// inline replaces one message's reference to a resource. visit then goes on into what it has put there.
func (in *inliner) inline(m proto.Message) {
	redact(m)
	switch m := m.(type) {
	case *listenerv3.Filter:
		if m.GetConfigDiscovery() != nil {
			extension := decode(in, xds.Extension, m.GetName(), &corev3.TypedExtensionConfig{})
			m.ConfigType = &listenerv3.Filter_TypedConfig{TypedConfig: extension.GetTypedConfig()}
		}
	case *hcmv3.HttpConnectionManager:
		if rds := m.GetRds(); rds != nil {
			routeInline(m, in.table(rds.GetRouteConfigName()))
		} else if m.GetScopedRoutes() != nil {
			in.inlineScopes(m)
		}
	case *tlsv3.SdsSecretConfig:
		m.SdsConfig, in.secrets[m.GetName()] = nil, decode(in, xds.Secret, m.GetName(), &tlsv3.Secret{})
	case *tlsv3.TlsCertificate:
		m.CertificateChain, m.PrivateKey = pack.Inline(string(standIn().Chain)), pack.Inline(string(standIn().Key))
	case *typev3.Scope:
		// With a shared scope, `envoy --mode validate` crashes on its way out.
		m.SharingName = ""
	case *corev3.AggregatedConfigSource:
		in.fail(errors.New("part of the configuration can come only from a control plane"))
	}
}

func (in *inliner) table(name string) *routev3.RouteConfiguration {
	return decode(in, xds.Route, name, &routev3.RouteConfiguration{})
}

// inlineScopes gives a connection manager the tables of its own listener. Static scopes cannot share a
// table, so it is left with one shard for each.
func (in *inliner) inlineScopes(m *hcmv3.HttpConnectionManager) {
	var listener string
	var tables []string
	in.fail(visit(m, func(inner proto.Message) {
		if header, ok := inner.(*corev3.HeaderValue); ok && header.GetKey() == routing.ShardHeader {
			listener, _, _ = strings.Cut(header.GetValue(), routing.ShardPrefix("")+"%")
			if tables = in.tablesOf(listener); len(tables) > 1 {
				header.Value = shardFormat(listener, shardExpression("request.host", bits.Len(uint(len(tables)))-1))
			}
		}
	}))
	if len(tables) == 1 {
		routeInline(m, in.table(tables[0]))
		return
	}
	list := &hcmv3.ScopedRouteConfigurationsList{}
	for i, table := range tables {
		s := decode(in, xds.Scope, shardScope(listener, i), &routev3.ScopedRouteConfiguration{})
		s.RouteConfiguration, s.RouteConfigurationName = unvalidated(in.table(table)), ""
		list.ScopedRouteConfigurations = append(list.ScopedRouteConfigurations, s)
	}
	m.GetScopedRoutes().RdsConfigSource = nil
	m.GetScopedRoutes().ConfigSpecifier = &hcmv3.ScopedRoutes_ScopedRouteConfigurationsList{
		ScopedRouteConfigurationsList: list,
	}
}

// tablesOf names a listener's tables in order.
func (in *inliner) tablesOf(listener string) (names []string) {
	for {
		prefetch := prefetchScope(listener, len(names))
		if in.resources[xds.Key{Type: xds.Scope, Name: prefetch}] == nil {
			return names
		}
		s := decode(in, xds.Scope, prefetch, &routev3.ScopedRouteConfiguration{})
		names = append(names, s.GetRouteConfigurationName())
	}
}

// unvalidated lets a table name a cluster that does not exist, as one that comes by xDS may.
func unvalidated(table *routev3.RouteConfiguration) *routev3.RouteConfiguration {
	table.ValidateClusters = wrapperspb.Bool(false)
	return table
}

func routeInline(m *hcmv3.HttpConnectionManager, table *routev3.RouteConfiguration) *hcmv3.HttpConnectionManager {
	m.RouteSpecifier = &hcmv3.HttpConnectionManager_RouteConfig{RouteConfig: unvalidated(table)}
	return m
}
