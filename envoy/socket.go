package envoy

import (
	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	rbacv3 "github.com/envoyproxy/go-control-plane/envoy/config/rbac/v3"
	routerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	proxyprotov3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/proxy_protocol/v3"
	inspectorv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/tls_inspector/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	netrbacv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/rbac/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"
	inputsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/common_inputs/network/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/hcm"
	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// bufferLimit is what one connection can make Envoy hold.
const bufferLimit = 32 << 10

// publicListener is what every listener for tenants' traffic has.
func publicListener(s site) *listenerv3.Listener {
	return &listenerv3.Listener{
		Name:                          s.Name,
		StatPrefix:                    s.Name,
		Address:                       bindAddress(s.edge.Address, s.Port),
		TrafficDirection:              corev3.TrafficDirection_INBOUND,
		PerConnectionBufferLimitBytes: wrapperspb.UInt32(bufferLimit),
	}
}

func addListenerFilter(l *listenerv3.Listener, name string, config proto.Message) {
	l.ListenerFilters = append(l.ListenerFilters, &listenerv3.ListenerFilter{
		Name: name, ConfigType: &listenerv3.ListenerFilter_TypedConfig{TypedConfig: pack.Any(config)},
	})
}

func expectProxyProtocol(l *listenerv3.Listener, edge *model.Edge) {
	addListenerFilter(l, "proxy_protocol", &proxyprotov3.ProxyProtocol{})
	if edge.ProxyProtocolTimeout > 0 {
		l.ListenerFiltersTimeout = durationpb.New(edge.ProxyProtocolTimeout)
	}
}

// identifyPeer adds the listener filters that learn whom a connection is from.
func identifyPeer(l *listenerv3.Listener, s site) {
	if s.edge.ProxyProtocol {
		expectProxyProtocol(l, s.edge)
	}
	if state := hcm.PeerState(s.edge, s.Listener); state != nil {
		addListenerFilter(l, "peer", state)
	}
}

// edgeFilters puts the check on who may send a PROXY header in front of a filter.
func edgeFilters(edge *model.Edge, last *listenerv3.Filter) []*listenerv3.Filter {
	if !edge.ProxyProtocol || len(edge.ProxyProtocolFrom) == 0 {
		return []*listenerv3.Filter{last}
	}
	policy := &rbacv3.Policy{Permissions: []*rbacv3.Permission{{Rule: &rbacv3.Permission_Any{Any: true}}}}
	for _, peers := range edge.ProxyProtocolFrom {
		policy.Principals = append(policy.Principals, &rbacv3.Principal{Identifier: &rbacv3.Principal_DirectRemoteIp{DirectRemoteIp: pack.CIDR(peers)}})
	}
	rules := &rbacv3.RBAC{Action: rbacv3.RBAC_ALLOW, Policies: map[string]*rbacv3.Policy{"peers": policy}}
	return []*listenerv3.Filter{networkFilter("peers", &netrbacv3.RBAC{StatPrefix: "proxy_protocol", Rules: rules}), last}
}

// plainListener is an HTTP listener.
func plainListener(s site) *listenerv3.Listener {
	l, edge := publicListener(s), s.edge
	identifyPeer(l, s)
	plain := &listenerv3.FilterChain{Name: "plain", Filters: edgeFilters(edge, managerFilter(sharedManager(s, hcm.Plain)))}
	if edge.Forwarded == nil {
		l.FilterChains = []*listenerv3.FilterChain{plain}
		return l
	}
	// Source ranges would not do. They judge what a PROXY header claims, and between 0.0.0.0/0 and a
	// chain without a match each Envoy chooses anew when it starts.
	forwarded := edgeFilters(edge, managerFilter(sharedManager(s, hcm.Forwarded)))
	l.FilterChains, l.DefaultFilterChain = []*listenerv3.FilterChain{{Name: "forwarded", Filters: forwarded}}, plain
	l.FilterChainMatcher = whenStateIsTrue(hcm.ProxyState, "forwarded")
	return l
}

// whenStateIsTrue chooses a chain by the connection's filter state.
func whenStateIsTrue(key, chain string) *xdsmatcherv3.Matcher {
	chains := map[string]*xdsmatcherv3.Matcher_OnMatch{"true": action("chain", wrapperspb.String(chain))}
	tree := &xdsmatcherv3.Matcher_MatcherTree{
		Input: &xdscorev3.TypedExtensionConfig{Name: "state", TypedConfig: pack.Any(&inputsv3.FilterStateInput{Key: key})},
		TreeType: &xdsmatcherv3.Matcher_MatcherTree_ExactMatchMap{
			ExactMatchMap: &xdsmatcherv3.Matcher_MatcherTree_MatchMap{Map: chains},
		},
	}
	return &xdsmatcherv3.Matcher{MatcherType: &xdsmatcherv3.Matcher_MatcherTree_{MatcherTree: tree}}
}

// secureListener is a TLS listener without its chains.
func secureListener(s site) *listenerv3.Listener {
	l := publicListener(s)
	identifyPeer(l, s)
	addListenerFilter(l, "tls_inspector", &inspectorv3.TlsInspector{})
	noteShardOfSNI(l, s)
	return l
}

func managerFilter(m *hcmv3.HttpConnectionManager) *listenerv3.Filter {
	return networkFilter("http", m)
}

func routeByTable(m *hcmv3.HttpConnectionManager, table string) *hcmv3.HttpConnectionManager {
	m.RouteSpecifier = &hcmv3.HttpConnectionManager_Rds{Rds: &hcmv3.Rds{RouteConfigName: table, ConfigSource: ads(0)}}
	return m
}

// sharedManager routes by the tables that a listener's hosts share.
func sharedManager(s site, kind hcm.Kind) *hcmv3.HttpConnectionManager {
	m := hcm.New(s.edge, s.Listener, kind)
	if s.Dedicated && kind == hcm.Secure {
		set := []*corev3.HeaderValueOption{pack.SetHeader(routing.ChainHeader, "%FILTER_CHAIN_NAME%")}
		m.EarlyHeaderMutationExtensions = append(m.EarlyHeaderMutationExtensions,
			pack.Extension("chain", &earlyv3.HeaderMutation{Mutations: routing.Mutations(nil, set)}))
	}
	return routeByShard(m, s)
}

// bareManager is for listeners that serve no tenant.
func bareManager(statPrefix string) *hcmv3.HttpConnectionManager {
	router := pack.Any(&routerv3.Router{SuppressEnvoyHeaders: true})
	return &hcmv3.HttpConnectionManager{
		StatPrefix:  statPrefix,
		HttpFilters: []*hcmv3.HttpFilter{{Name: "router", ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: router}}},
	}
}

func listenerSpec(l *listenerv3.Listener) xds.Spec {
	key := xds.Key{Type: xds.Listener, Name: l.GetName()}
	return xds.Spec{Key: key, Head: encode(l)}
}
