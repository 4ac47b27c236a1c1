package envoy

import (
	"net/http"
	"net/netip"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	upstreamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

// localHeadersKB is above what the edge can let in, so that no request fails on its way to an auth
// server.
const localHeadersKB = 8192

func unixAddress(path string) *corev3.Address {
	return &corev3.Address{Address: &corev3.Address_Pipe{Pipe: &corev3.Pipe{Path: path, Mode: 0o660}}}
}

func socketCluster(name, path string) *clusterv3.Cluster {
	c := baseCluster(name, time.Second)
	c.LoadAssignment = assignment(name, unixAddress(path))
	return c
}

func roomyHeaders(o *upstreamv3.HttpProtocolOptions) *upstreamv3.HttpProtocolOptions {
	o.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{MaxHeadersCount: wrapperspb.UInt32(maxHeaders)}
	return o
}

// localListener keeps working while Envoy is overloaded or draining.
func localListener(m *hcmv3.HttpConnectionManager, address *corev3.Address, routes ...*routev3.Route) *listenerv3.Listener {
	name := m.GetStatPrefix()
	routeInline(m, &routev3.RouteConfiguration{VirtualHosts: []*routev3.VirtualHost{{Name: name, Domains: []string{"*"}, Routes: routes}}})
	return &listenerv3.Listener{
		Name: name, StatPrefix: name, Address: address,
		DrainType: listenerv3.Listener_MODIFY_ONLY, IgnoreGlobalConnLimit: true, BypassOverloadManager: true,
		FilterChains: []*listenerv3.FilterChain{{Filters: []*listenerv3.Filter{managerFilter(m)}}},
	}
}

// egressListener lets the agent reach an auth Service. It passes the request on as it is.
func egressListener(dir rundir.Dir) *listenerv3.Listener {
	m := bareManager("egress")
	m.GenerateRequestId = wrapperspb.Bool(false)
	m.ServerHeaderTransformation = hcmv3.HttpConnectionManager_PASS_THROUGH
	m.MaxRequestHeadersKb = wrapperspb.UInt32(localHeadersKB)
	m.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{MaxHeadersCount: wrapperspb.UInt32(2 * maxHeaders)}
	m.HttpProtocolOptions = &corev3.Http1ProtocolOptions{AllowCustomMethods: true}
	return localListener(m, unixAddress(dir.Egress()), &routev3.Route{
		Match:                  &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"}},
		RequestHeadersToRemove: []string{rundir.EgressHeader},
		Action: &routev3.Route_Route{Route: &routev3.RouteAction{
			ClusterSpecifier: &routev3.RouteAction_ClusterHeader{ClusterHeader: rundir.EgressHeader},
			// The agent has its own deadline.
			Timeout:     durationpb.New(0),
			RetryPolicy: routing.SideCallRetries(true),
		}},
	})
}

// probeListener exposes Envoy's health and metrics, and nothing that changes Envoy.
//
// /ready is for the kubelet, and /healthz for load balancers that poll the pod. They differ only
// during the shutdown delay: a load balancer must hear at once that the pod is leaving, while
// kube-proxy would drop the connections that still arrive if the pod turned unready.
func probeListener(address netip.AddrPort) *listenerv3.Listener {
	stayReady := &routev3.Route{Match: matchGet("/ready"), Action: &routev3.Route_DirectResponse{
		DirectResponse: &routev3.DirectResponseAction{Status: http.StatusOK, Body: pack.Inline("STOPPING\n")},
	}}
	stayReady.Match.RuntimeFraction = &corev3.RuntimeFractionalPercent{
		RuntimeKey: rundir.StayReadyKey, DefaultValue: &typev3.FractionalPercent{},
	}
	m := bareManager("probe")
	m.RequestHeadersTimeout = durationpb.New(10 * time.Second)
	m.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{IdleTimeout: durationpb.New(2 * time.Minute)}
	return localListener(m, bindAddress(address.Addr(), address.Port()),
		stayReady,
		adminRoute("/ready", "/ready"),
		adminRoute("/healthz", "/ready"),
		adminRoute("/stats/prometheus", "/stats/prometheus"))
}

// adminRoute serves one page of the admin interface at a path.
func adminRoute(path, page string) *routev3.Route {
	return &routev3.Route{Match: matchGet(path), Action: &routev3.Route_Route{Route: &routev3.RouteAction{
		ClusterSpecifier: &routev3.RouteAction_Cluster{Cluster: adminCluster},
		PrefixRewrite:    page,
		Timeout:          durationpb.New(time.Minute),
	}}}
}

func matchGet(path string) *routev3.RouteMatch {
	return &routev3.RouteMatch{
		PathSpecifier: &routev3.RouteMatch_Path{Path: path},
		Headers: []*routev3.HeaderMatcher{{
			Name: ":method", HeaderMatchSpecifier: &routev3.HeaderMatcher_StringMatch{StringMatch: pack.Exact(http.MethodGet)},
		}},
	}
}
