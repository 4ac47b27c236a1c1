package envoy

import (
	"cmp"
	"net/netip"
	"time"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	metricsv3 "github.com/envoyproxy/go-control-plane/envoy/config/metrics/v3"
	overloadv3 "github.com/envoyproxy/go-control-plane/envoy/config/overload/v3"
	connectionsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/resource_monitors/downstream_connections/v3"
	heapv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/resource_monitors/fixed_heap/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lintel-ingress/lintel/envoy/internal/hcm"
	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/xds"
)

// BootstrapOptions say where one Envoy runs.
type BootstrapOptions struct {
	NodeID string
	// XDSHost is an address or a DNS name.
	XDSHost string
	XDSPort uint16
	Dir     rundir.Dir
	// Probe, if valid, is where readiness and metrics are served.
	Probe netip.AddrPort
	// ToHTTPS, if valid, is where every request is redirected to HTTPS.
	ToHTTPS netip.AddrPort
	// TLSDir, unless empty, holds ca.crt, tls.crt and tls.key for xDS, whose server must prove
	// ServerName. The bootstrap then needs the files of CredentialFiles.
	TLSDir, ServerName string
	// MaxHeap in bytes is where Envoy starts to refuse requests; 0 is unlimited.
	MaxHeap        uint64
	MaxConnections uint32
	// Memory in bytes is what Envoy's container has; 0 is unknown. The control plane tells when that is too little.
	Memory uint64
	// DrainTime is Envoy's --drain-time-s, which it does not tell the control plane itself.
	DrainTime time.Duration
	// Zone, unless empty, is where Envoy prefers the pods of a Service that asks for that.
	Zone string
}

const (
	xdsCluster   = "lintel-xds"
	adminCluster = "lintel-admin"
)

// Bootstrap is the configuration that a stock Envoy starts with, in JSON.
func Bootstrap(o BootstrapOptions) ([]byte, error) {
	b := localBootstrap(o.Dir)
	b.Node = &corev3.Node{Id: o.NodeID, Cluster: "lintel", Metadata: &structpb.Struct{Fields: map[string]*structpb.Value{
		xds.DrainSecondsKey: structpb.NewNumberValue(o.DrainTime.Seconds()),
	}}}
	if memory := usableMemory(o); memory > 0 {
		b.Node.Metadata.Fields[xds.MemoryKey] = structpb.NewNumberValue(float64(memory))
	}
	b.DynamicResources = &bootstrapv3.Bootstrap_DynamicResources{LdsConfig: ads(0), CdsConfig: ads(0), AdsConfig: adsConfig()}
	b.OverloadManager = overloadManager(o)
	placeInZone(b, o.Zone, o.Dir)
	resources := b.StaticResources
	resources.Clusters = append(resources.Clusters, controlPlaneCluster(o))
	if o.Probe.IsValid() {
		resources.Clusters = append(resources.Clusters, socketCluster(adminCluster, o.Dir.Admin()))
		resources.Listeners = append(resources.Listeners, probeListener(o.Probe))
	}
	if o.ToHTTPS.IsValid() {
		resources.Listeners = append(resources.Listeners, toHTTPSListener(o.ToHTTPS))
	}
	if err := pack.Validate(b); err != nil {
		return nil, err
	}
	return indentedJSON(b)
}

// usableMemory is the lesser of the container's memory and the heap's limit, and 0 if neither is known.
func usableMemory(o BootstrapOptions) uint64 {
	return min(cmp.Or(o.Memory, o.MaxHeap), cmp.Or(o.MaxHeap, o.Memory))
}

// localBootstrap is the part that does not concern the control plane.
func localBootstrap(dir rundir.Dir) *bootstrapv3.Bootstrap {
	agent := socketCluster(rundir.AgentCluster, dir.Agent())
	speak(agent, roomyHeaders(http2(&corev3.Http2ProtocolOptions{})))
	runtime := &structpb.Struct{Fields: map[string]*structpb.Value{
		// The translator bounds regexes itself, far below this.
		"re2.max_program_size.error_level": structpb.NewNumberValue(1 << 20),
		// nginx serves a URL with a fragment. Envoy then drops the fragment, before any route sees it.
		"envoy.reloadable_features.http_reject_path_with_fragment": structpb.NewBoolValue(false),
	}}
	return &bootstrapv3.Bootstrap{
		Admin: &bootstrapv3.Admin{Address: unixAddress(dir.Admin()), IgnoreGlobalConnLimit: true},
		StaticResources: &bootstrapv3.Bootstrap_StaticResources{
			Clusters: []*clusterv3.Cluster{agent, spoolCluster(dir)}, Listeners: []*listenerv3.Listener{egressListener(dir)},
		},
		LayeredRuntime: &bootstrapv3.LayeredRuntime{Layers: []*bootstrapv3.RuntimeLayer{
			{Name: "lintel", LayerSpecifier: &bootstrapv3.RuntimeLayer_StaticLayer{StaticLayer: runtime}},
			// The agent sets rundir.StayReadyKey here.
			{Name: "admin", LayerSpecifier: &bootstrapv3.RuntimeLayer_AdminLayer_{
				AdminLayer: &bootstrapv3.RuntimeLayer_AdminLayer{},
			}},
		}},
		ClusterManager: &bootstrapv3.ClusterManager{EnableDeferredClusterCreation: true},
		InlineHeaders:  inlineHeaders(),
		StatsConfig:    statsConfig(),
		StatsEviction:  &bootstrapv3.Bootstrap_StatsEvictionInterval{StatsEvictionInterval: durationpb.New(time.Hour)},
	}
}

// statsConfig leaves out the statistics that grow with the number of hosts, and those that every
// request would pay for although the metrics by Ingress say the same.
func statsConfig() *metricsv3.StatsConfig {
	excluded := &matcherv3.ListStringMatcher{}
	manager := "http." + hcm.StatPrefix
	for _, prefix := range []string{
		"cluster.", "sds.", manager + ".rds.", manager + ".scoped_rds.", "listener.idle.", "http.idle.",
		manager + ".downstream_rq_time", "listener.http.http.", "listener.https.http.",
	} {
		excluded.Patterns = append(excluded.Patterns, &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Prefix{Prefix: prefix}})
	}
	return &metricsv3.StatsConfig{StatsMatcher: &metricsv3.StatsMatcher{StatsMatcher: &metricsv3.StatsMatcher_ExclusionList{ExclusionList: excluded}}}
}

func adsConfig() *corev3.ApiConfigSource {
	// Envoy's own back-off reaches 30 seconds, which a new proxy would spend unready.
	backOff := &corev3.BackoffStrategy{BaseInterval: durationpb.New(50 * time.Millisecond), MaxInterval: durationpb.New(time.Second)}
	return &corev3.ApiConfigSource{
		ApiType: corev3.ApiConfigSource_DELTA_GRPC, TransportApiVersion: corev3.ApiVersion_V3, SetNodeOnFirstMessageOnly: true,
		GrpcServices: []*corev3.GrpcService{{TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{EnvoyGrpc: &corev3.GrpcService_EnvoyGrpc{
			ClusterName: xdsCluster, RetryPolicy: &corev3.RetryPolicy{RetryBackOff: backOff},
		}}}},
	}
}

func controlPlaneCluster(o BootstrapOptions) *clusterv3.Cluster {
	c := baseCluster(xdsCluster, 3*time.Second)
	if _, err := netip.ParseAddr(o.XDSHost); err == nil {
		c.LoadAssignment = assignment(xdsCluster, socketAddress(o.XDSHost, o.XDSPort))
	} else {
		resolve(c, o.XDSHost, o.XDSPort)
	}
	// The timeout is long because a large update keeps Envoy from reading the answer.
	speak(c, http2(&corev3.Http2ProtocolOptions{ConnectionKeepalive: &corev3.KeepaliveSettings{
		Interval: durationpb.New(30 * time.Second), Timeout: durationpb.New(30 * time.Second),
	}}))
	if o.TLSDir != "" {
		c.TransportSocket = transportSocket("tls", controlPlaneContext(o))
	}
	return c
}

func overloadManager(o BootstrapOptions) *overloadv3.OverloadManager {
	const heap = "envoy.resource_monitors.fixed_heap"
	m := &overloadv3.OverloadManager{RefreshInterval: durationpb.New(250 * time.Millisecond)}
	monitor := func(name string, config proto.Message) {
		m.ResourceMonitors = append(m.ResourceMonitors, &overloadv3.ResourceMonitor{
			Name: name, ConfigType: &overloadv3.ResourceMonitor_TypedConfig{TypedConfig: pack.Any(config)},
		})
	}
	act := func(name string, share float64) {
		m.Actions = append(m.Actions, &overloadv3.OverloadAction{Name: name, Triggers: []*overloadv3.Trigger{{
			Name: heap, TriggerOneof: &overloadv3.Trigger_Threshold{Threshold: &overloadv3.ThresholdTrigger{Value: share}},
		}}})
	}
	monitor("envoy.resource_monitors.global_downstream_max_connections",
		&connectionsv3.DownstreamConnectionsConfig{MaxActiveDownstreamConnections: int64(o.MaxConnections)})
	if o.MaxHeap > 0 {
		monitor(heap, &heapv3.FixedHeapConfig{MaxHeapSizeBytes: o.MaxHeap})
		act("envoy.overload_actions.shrink_heap", 0.95)
		act("envoy.overload_actions.stop_accepting_requests", 0.98)
	}
	return m
}
