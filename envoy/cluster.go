package envoy

import (
	"cmp"
	"math"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	dnscommonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/clusters/common/dns/v3"
	dnsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/clusters/dns/v3"
	sendproxyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/proxy_protocol/v3"
	rawv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/raw_buffer/v3"
	upstreamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/hcm"
	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// endpointsTimeout is finite so that Envoy falls back on its cache if endpoints never come.
const endpointsTimeout = 15 * time.Second

// backends are by the name of their cluster.
type backends map[string]*model.Backend

func (all backends) set(out *output, name string, b *model.Backend) {
	out.update[xds.Key{Type: xds.Cluster, Name: name}] = nil
	out.update[xds.Key{Type: xds.Endpoints, Name: name}] = nil
	if b == nil {
		delete(all, name)
		return
	}
	all[name] = b
	resources, err := backendResources(b)
	if err != nil {
		out.fault(clusterSource(b), err)
	}
	for _, resource := range resources {
		out.update.Put(resource)
	}
}

// backendResources returns a cluster and any assignment. With an error, the cluster has no hosts.
func backendResources(b *model.Backend) ([]*xds.Resource, error) {
	c := cluster(b)
	name := c.GetName()
	data, err := encodeChecked(c)
	resources := []*xds.Resource{xds.NewResource(xds.Spec{Key: xds.Key{Type: xds.Cluster, Name: name}, Head: data})}
	if err == nil && c.GetEdsClusterConfig() != nil {
		key := xds.Key{Type: xds.Endpoints, Name: name}
		resources = append(resources, xds.NewResource(xds.Spec{Key: key, Head: encode(endpoints(b))}))
	}
	return resources, err
}

func cluster(b *model.Backend) *clusterv3.Cluster {
	variant := b.ID.Variant
	c := baseCluster(b.ID.Name(), cmp.Or(variant.ConnectTimeout, model.DefaultConnectTimeout))
	routing.LabelCluster(c, b.ID)
	if variant.LargeBodies {
		routing.ShowBacklog(c)
	}
	if variant.TLS.VerifyName != "" && !variant.TLS.SystemRoots && (b.Trust == nil || len(b.Trust.CA) == 0) {
		// It must not use EDS: endpoints that came with the CA would reach this version too.
		return c
	}
	if b.DNS != nil {
		resolve(c, b.DNS.Name, b.DNS.Port)
		routing.LabelEndpoints(c.GetLoadAssignment(), b.ID)
		// A name that is slow to resolve would hold up every other cluster.
		c.WaitForWarmOnInit = wrapperspb.Bool(false)
	} else {
		c.ClusterDiscoveryType = &clusterv3.Cluster_Type{Type: clusterv3.Cluster_EDS}
		c.EdsClusterConfig = &clusterv3.Cluster_EdsClusterConfig{EdsConfig: ads(endpointsTimeout)}
	}
	if b.Zoned {
		preferOwnZone(c, variant.Balancer)
	} else {
		c.LbPolicy = balancers[variant.Balancer]
	}
	c.OutlierDetection = outlierDetection(b)
	c.PerConnectionBufferLimitBytes = wrapperspb.UInt32(bufferLimit)
	c.TransportSocket = backendSocket(b)
	if variant.Protocol != model.Opaque && !b.ID.UDP {
		options := httpOptions(variant)
		if !b.EjectOn5xx {
			options.OutlierDetection = answersAreHealthy()
		}
		boundSideCalls(c, options, variant)
		speak(c, options)
	}
	return c
}

var balancers = map[model.Balancer]clusterv3.Cluster_LbPolicy{
	model.LeastRequest: clusterv3.Cluster_LEAST_REQUEST,
	model.RingHash:     clusterv3.Cluster_RING_HASH,
}

// baseCluster is static and has no hosts. Its circuit breakers never trip: Envoy's own answer a
// burst with 503, and the limit on clients' connections bounds the load.
func baseCluster(name string, connectTimeout time.Duration) *clusterv3.Cluster {
	unlimited := wrapperspb.UInt32(math.MaxInt32)
	return &clusterv3.Cluster{
		Name:           name,
		ConnectTimeout: durationpb.New(connectTimeout),
		CircuitBreakers: &clusterv3.CircuitBreakers{Thresholds: []*clusterv3.CircuitBreakers_Thresholds{{
			MaxConnections: unlimited, MaxPendingRequests: unlimited, MaxRequests: unlimited, MaxRetries: unlimited,
		}}},
	}
}

// resolve makes a cluster follow a DNS name.
func resolve(c *clusterv3.Cluster, name string, port uint16) {
	c.LoadAssignment = assignment(c.GetName(), socketAddress(name, port))
	c.ClusterDiscoveryType = &clusterv3.Cluster_ClusterType{ClusterType: &clusterv3.Cluster_CustomClusterType{
		Name: "envoy.cluster.dns",
		TypedConfig: pack.Any(&dnsv3.DnsCluster{
			DnsLookupFamily:       dnscommonv3.DnsLookupFamily_V4_PREFERRED,
			DnsFailureRefreshRate: &dnsv3.DnsCluster_RefreshRate{BaseInterval: durationpb.New(500 * time.Millisecond), MaxInterval: durationpb.New(5 * time.Second)},
		}),
	}}
}

func backendSocket(b *model.Backend) *corev3.TransportSocket {
	var socket *corev3.TransportSocket
	if b.ID.Variant.TLS.Enabled {
		socket = transportSocket("tls", clientContext(b))
	}
	if !b.ID.Variant.SendProxyProtocol {
		return socket
	}
	return sendingProxyProtocol(socket)
}

// sendingProxyProtocol wraps a socket, or plain TCP if that is nil.
func sendingProxyProtocol(socket *corev3.TransportSocket) *corev3.TransportSocket {
	return transportSocket("proxy_protocol", &sendproxyv3.ProxyProtocolUpstreamTransport{
		Config:          &corev3.ProxyProtocolConfig{Version: corev3.ProxyProtocolConfig_V1},
		TransportSocket: cmp.Or(socket, transportSocket("raw", &rawv3.RawBuffer{})),
	})
}

func httpOptions(v model.Variant) *upstreamv3.HttpProtocolOptions {
	options := http1(&corev3.Http1ProtocolOptions{HeaderKeyFormat: hcm.KeepCase()})
	if v.Protocol == model.HTTP2 {
		options = http2(&corev3.Http2ProtocolOptions{
			InitialStreamWindowSize:     wrapperspb.UInt32(256 << 10),
			InitialConnectionWindowSize: wrapperspb.UInt32(4 << 20),
		})
	}
	common := &corev3.HttpProtocolOptions{
		IdleTimeout:     durationpb.New(cmp.Or(v.IdleTimeout, model.DefaultPoolIdleTimeout)),
		MaxHeadersCount: wrapperspb.UInt32(maxHeaders),
	}
	if v.MaxAge > 0 {
		common.MaxConnectionDuration = durationpb.New(v.MaxAge)
	}
	if v.MaxRequests > 0 {
		common.MaxRequestsPerConnection = wrapperspb.UInt32(v.MaxRequests)
	}
	if v.MaxHeadersKB > 0 {
		common.MaxResponseHeadersKb = wrapperspb.UInt32(v.MaxHeadersKB)
	}
	options.CommonHttpProtocolOptions = common
	return options
}

// maxHeaders replaces Envoy's limit of 100, which nginx does not have.
const maxHeaders = 1000

func http1(o *corev3.Http1ProtocolOptions) *upstreamv3.HttpProtocolOptions {
	return explicitly(&upstreamv3.HttpProtocolOptions_ExplicitHttpConfig{
		ProtocolConfig: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig_HttpProtocolOptions{HttpProtocolOptions: o},
	})
}

func http2(o *corev3.Http2ProtocolOptions) *upstreamv3.HttpProtocolOptions {
	return explicitly(&upstreamv3.HttpProtocolOptions_ExplicitHttpConfig{
		ProtocolConfig: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig_Http2ProtocolOptions{Http2ProtocolOptions: o},
	})
}

func explicitly(config *upstreamv3.HttpProtocolOptions_ExplicitHttpConfig) *upstreamv3.HttpProtocolOptions {
	return &upstreamv3.HttpProtocolOptions{UpstreamProtocolOptions: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig_{ExplicitHttpConfig: config}}
}

func speak(c *clusterv3.Cluster, options *upstreamv3.HttpProtocolOptions) {
	c.TypedExtensionProtocolOptions = map[string]*anypb.Any{string(proto.MessageName(options)): pack.Any(options)}
}

func endpoints(b *model.Backend) *endpointv3.ClusterLoadAssignment {
	a := &endpointv3.ClusterLoadAssignment{ClusterName: b.ID.Name(), Endpoints: localities(b.Endpoints)}
	routing.LabelEndpoints(a, b.ID)
	return a
}

func assignment(cluster string, addresses ...*corev3.Address) *endpointv3.ClusterLoadAssignment {
	return &endpointv3.ClusterLoadAssignment{
		ClusterName: cluster, Endpoints: []*endpointv3.LocalityLbEndpoints{lbEndpoints(addresses)},
	}
}

func lbEndpoints(addresses []*corev3.Address) *endpointv3.LocalityLbEndpoints {
	locality := &endpointv3.LocalityLbEndpoints{}
	for _, address := range addresses {
		locality.LbEndpoints = append(locality.LbEndpoints, &endpointv3.LbEndpoint{
			HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: &endpointv3.Endpoint{Address: address}},
		})
	}
	return locality
}
