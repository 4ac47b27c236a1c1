package envoy

import (
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	echov3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/echo/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// Listeners without a socket make Envoy subscribe to a resource, and check it. Each still needs an
// address of its own.
const (
	idleAddress = "127.255.255.254"

	gatePort uint16 = iota
	trialsPort
	trustTrialsPort
	trialPort
	proofPort
	firstPrefetchPort
	scopesPort = firstPrefetchPort + prefetchShards
)

// proofAddress has the proofs of all TLS listeners but the main one, each on the port of its listener.
const proofAddress = "127.255.255.253"

// idleListener has one chain, with TLS unless context is nil.
func idleListener(name string, port uint16, context *tlsv3.DownstreamTlsContext, filter *listenerv3.Filter) *listenerv3.Listener {
	chain := &listenerv3.FilterChain{Filters: []*listenerv3.Filter{filter}}
	if context != nil {
		chain.TransportSocket = transportSocket("tls", context)
	}
	return &listenerv3.Listener{
		Name: name, StatPrefix: "idle", Address: socketAddress(idleAddress, port), BindToPort: wrapperspb.Bool(false),
		FilterChains: []*listenerv3.FilterChain{chain},
	}
}

func bareContext() *tlsv3.DownstreamTlsContext {
	return &tlsv3.DownstreamTlsContext{CommonTlsContext: &tlsv3.CommonTlsContext{}}
}

func echoFilter() *listenerv3.Filter { return networkFilter("echo", &echov3.Echo{}) }

// putConstants adds what package xds needs to hold readiness, to run trials and to wait for scopes.
func putConstants(out *output) {
	out.put(listenerSpec(idleListener(xds.Gate, gatePort, nil, discoveredFilter(xds.Gate, &echov3.Echo{}))))
	out.put(xds.Spec{Key: xds.Key{Type: xds.Extension, Name: xds.Gate}, Head: encode(pack.Extension("", &echov3.Echo{}))})

	scopes := listenerSpec(idleListener(scopesListener, scopesPort, nil, managerFilter(routeByScopes(bareManager("idle")))))
	scopes.Scoped = true
	out.put(scopes)

	manager := routeByTable(bareManager("idle"), xds.Trial)
	out.put(listenerSpec(idleListener("lintel/trials", trialsPort, presenting(bareContext(), xds.Trial), managerFilter(manager))))
	out.put(xds.Spec{Key: xds.Key{Type: xds.Route, Name: xds.Trial}})
	out.put(xds.Spec{Key: xds.Key{Type: xds.Secret, Name: xds.Trial}, Head: encodeCertificate(standIn())})

	context := trusting(presentingStandIn(bareContext()), xds.TrustTrial)
	out.put(listenerSpec(idleListener("lintel/trials-ca", trustTrialsPort, context, echoFilter())))
	trust := encodeTrust(validation(&model.Authority{CA: standIn().Chain}))
	out.put(xds.Spec{Key: xds.Key{Type: xds.Secret, Name: xds.TrustTrial}, Head: trust})
}
