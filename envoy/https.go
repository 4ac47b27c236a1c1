package envoy

import (
	"slices"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lintel-ingress/lintel/envoy/internal/hcm"
	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// httpsListener is the state of the HTTPS port. Envoy updates it in place, and drains only the
// chains that changed, for as long as nothing but its chains and its matcher does.
type httpsListener struct {
	// manager is the name of the extension that holds the connection manager of most chains.
	manager string
	chains  partList
	dirty   bool
}

const (
	// proofListener has the HTTPS connection manager and TLS options inline. If Envoy rejects it, no
	// harm is done; if it rejected the extension or a chain's secret, the port would go down.
	proofListener = "lintel/proof"
	// constantChain is always there: Envoy drains a listener whose list of chains becomes empty.
	// In the large layout it is the one that selects certificates on demand. No host has an underscore.
	constantChain = "constant._lintel"
	// handshakeTimeout also ends a handshake that waits for a certificate during an outage.
	handshakeTimeout = 15 * time.Second
)

// setManager names the extension by its content, because Envoy crashes if one ever changes.
func (r *Renderer) setManager() {
	manager := r.sharedManager(hcm.Secure)
	spec := xds.Spec{Key: xds.Key{Type: xds.Extension}, Head: encode(pack.Extension("", manager))}
	spec.Name = "https/" + xds.NewResource(spec).Digest.String()
	if r.https.manager != "" {
		r.update[xds.Key{Type: xds.Extension, Name: r.https.manager}] = nil
	}
	r.update.Put(xds.NewResource(spec))
	r.https.manager, r.https.dirty = spec.Name, true

	proof := listenerSpec(idleListener(proofListener, proofPort, presentingStandIn(serverContext(r.edge, nil)), managerFilter(manager)))
	proof.Scoped = r.large
	r.update.Put(xds.NewResource(proof))
}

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

func passthroughChain(edge *model.Edge, host string) *listenerv3.FilterChain {
	return &listenerv3.FilterChain{Filters: edgeFilters(edge, tcpProxyTo("passthrough", passthroughCluster(host), edge))}
}

// serving gives a chain its names. Under a matcher Envoy ignores the match, but a trial needs it.
func serving(chain *listenerv3.FilterChain, names ...string) *listenerv3.FilterChain {
	chain.Name, chain.FilterChainMatch = names[0], &listenerv3.FilterChainMatch{ServerNames: names}
	return chain
}

func (r *Renderer) sharedChain(context *tlsv3.DownstreamTlsContext) *listenerv3.FilterChain {
	return tlsChain(r.edge, context, discoveredFilter(r.https.manager, &hcmv3.HttpConnectionManager{}))
}

// hostChain returns nil for a host that needs no chain of its own.
func (r *Renderer) hostChain(host *model.Host) *listenerv3.FilterChain {
	if host.Passthrough != nil {
		return passthroughChain(r.edge, host.Name)
	}
	if host.Certificate == nil || r.selectsOnDemand(host) {
		return nil
	}
	context := presenting(serverContext(r.edge, host.TLS), r.secretName(host))
	if !asksForCertificate(host) {
		return r.sharedChain(context)
	}
	manager := routeByTable(hcm.New(r.edge, hcm.Secure), privateTableName(host.Name))
	newClientTrust(&host.ClientAuth.Trust).describeHandshake(manager)
	return tlsChain(r.edge, withoutResumption(trusting(context, trustSecret(host).Name)), managerFilter(manager))
}

func (r *Renderer) setChain(name string, host *model.Host) {
	var part *xds.Part
	if host != nil {
		if chain := r.hostChain(host); chain != nil {
			data, err := encodeChecked(&listenerv3.Listener{FilterChains: []*listenerv3.FilterChain{serving(chain, name)}})
			if err == nil {
				part = xds.NewPart(name, data, nil)
			} else {
				r.fault(chainSource(host), err)
			}
		}
	}
	if r.https.chains.set(name, part) {
		r.https.dirty = true
	}
	if r.large && r.prefetch[prefetchShardOf(name)].set(name, host != nil && r.selectsOnDemand(host)) {
		r.https.dirty = true
	}
}

func (r *Renderer) assembleHTTPS() {
	if !r.https.dirty {
		return
	}
	r.https.dirty = false
	l := secureListener(r.edge)
	fallback := presenting(serverContext(r.edge, nil), defaultSecret)
	l.DefaultFilterChain = r.sharedChain(fallback)
	constant := fallback
	if r.large {
		constant = selectingOnDemand(serverContext(r.edge, nil), nil)
	}
	l.FilterChains = []*listenerv3.FilterChain{serving(r.sharedChain(constant), constantChain)}

	trial := idleListener(xds.Trial, trialPort, nil, nil)
	trial.ListenerFilters, trial.FilterChains, trial.DefaultFilterChain = l.ListenerFilters, l.FilterChains, l.DefaultFilterChain

	held := len(r.https.chains) * bytesPerDrainingChain
	if r.large {
		l.FilterChainMatcher = r.chainMatcher()
		held += proto.Size(l.FilterChainMatcher) * bytesPerDrainingMatcherByte
	}
	spec := listenerSpec(l)
	spec.Parts, spec.TrialHead = slices.Clone(r.https.chains), encode(trial)
	spec.Urgent, spec.After, spec.Burden = true, proofListener, r.burden(held)
	r.update.Put(xds.NewResource(spec))
}

// Estimates of Envoy's memory, by which listener updates are paced. They leave out the pages of
// its program file, which the kernel can drop and which would flatter a small proxy.
const (
	bytesAtRest                 = 18 << 20
	bytesPerTLSHost             = 104 << 10
	bytesPerDrainingChain       = 4 << 10
	bytesPerDrainingMatcherByte = 16
	bytesPerDrainingPrefetch    = 40 << 10
)

// burden is the share of Envoy's memory that so many bytes are.
func (r *Renderer) burden(held int) float64 {
	hosts := len(r.https.chains)
	for i := range r.prefetch {
		hosts += len(r.prefetch[i].hosts)
	}
	return float64(held) / float64(bytesAtRest+hosts*bytesPerTLSHost)
}
