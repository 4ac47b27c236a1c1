package envoy

import (
	"slices"
	"time"

	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/hcm"
	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// tlsListener is the state of a TLS listener. Envoy updates one in place, and drains only the chains
// that have changed, for as long as nothing changes but its chains and its matcher.
type tlsListener struct {
	site
	// manager is the name of the extension that holds the connection manager of most chains, and
	// proof that of the listener on which Envoy checks it first.
	manager, proof string
	managerBytes   int
	// trust names the secret with which every client is checked, or is empty.
	trust       string
	chains      partList
	prefetch    prefetchLists
	passthrough passthroughHosts
	dirty       bool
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

// newTLSListener also returns the resources that do not depend on hosts.
func newTLSListener(s site) (*tlsListener, []xds.Spec) {
	manager := sharedManager(s, hcm.Secure)
	// The extension is named by its content, because Envoy crashes if one ever changes.
	extension := xds.Spec{Key: xds.Key{Type: xds.Extension}, Head: encode(pack.Extension("", manager))}
	extension.Name = s.Name + "/" + xds.NewResource(extension).Digest.String()

	idle := idleListener(proofListener, proofPort, presentingStandIn(serverContext(s.edge, nil)), managerFilter(manager))
	if s.Name != mainTLSListener {
		idle.Name, idle.Address = proofListener+"/"+s.Name, socketAddress(proofAddress, s.Port)
	}
	proof := listenerSpec(idle)
	proof.After = scopesListener
	t := &tlsListener{site: s, manager: extension.Name, proof: proof.Name, passthrough: newPassthroughHosts(s), dirty: true}
	t.managerBytes = len(extension.Head)
	if s.ClientValidation != nil {
		trust := listenerTrust(s)
		t.trust = trust.Name
		return t, []xds.Spec{extension, proof, trust}
	}
	return t, []xds.Spec{extension, proof}
}

// setHost replaces one host with another. Either may be nil.
func (t *tlsListener) setHost(out *output, name string, old, host *model.Host) {
	if old != nil {
		t.removeOwn(out, old)
	}
	var part *xds.Part
	if host != nil {
		t.putOwn(out, host)
		part = t.chainPart(out, host)
	}
	t.dirty = t.chains.set(name, part) || t.dirty
	if t.onDemand() {
		t.dirty = t.prefetch.set(name, host != nil && t.selectsOnDemand(host)) || t.dirty
	}
}

// putOwn puts out the resources that belong to one host alone.
func (t *tlsListener) putOwn(out *output, host *model.Host) {
	if host.Passthrough != nil {
		t.passthrough.add(host)
	}
	if host.Certificate != nil {
		spec := certificateSpec(secretName(t.site, host), host.Certificate)
		spec.OnDemand = t.selectsOnDemand(host)
		out.put(spec)
	}
	if asksForCertificate(host) {
		out.update.Put(trustSecret(t.site, host))
		out.update.Put(privateTable(out, t.site, host))
	}
}

func (t *tlsListener) removeOwn(out *output, host *model.Host) {
	if host.Passthrough != nil {
		t.passthrough.remove(out, host)
	}
	if host.Certificate != nil {
		out.remove(xds.Key{Type: xds.Secret, Name: secretName(t.site, host)})
	}
	if asksForCertificate(host) {
		out.remove(trustSecret(t.site, host).Key, xds.Key{Type: xds.Route, Name: privateTableName(t.site, host.Name)})
	}
}

func (t *tlsListener) remove(out *output, hosts map[string]*model.Host) {
	out.remove(xds.Key{Type: xds.Listener, Name: t.Name})
	t.prefetch.remove(out)
	for _, host := range hosts {
		t.removeOwn(out, host)
	}
}

func (t *tlsListener) chainPart(out *output, host *model.Host) *xds.Part {
	chain := t.hostChain(host)
	if chain == nil {
		return nil
	}
	data, err := encodeChecked(&listenerv3.Listener{FilterChains: []*listenerv3.FilterChain{serving(chain, host.Name)}})
	if err != nil {
		out.fault(chainSource(host), err)
		return nil
	}
	return xds.NewPart(host.Name, data, nil)
}

func (t *tlsListener) sharedChain(context *tlsv3.DownstreamTlsContext) *listenerv3.FilterChain {
	return tlsChain(t.edge, context, discoveredFilter(t.manager, &hcmv3.HttpConnectionManager{}))
}

// hostChain returns nil for a host that needs no chain of its own.
func (t *tlsListener) hostChain(host *model.Host) *listenerv3.FilterChain {
	if host.Passthrough != nil {
		return passthroughChain(t.site, host.Name)
	}
	if host.Certificate == nil && len(host.TCP) > 0 {
		return streamChain(t.site, host.TCP, nil)
	}
	if host.Certificate == nil || t.selectsOnDemand(host) {
		return nil
	}
	context := presenting(serverContext(t.edge, host.TLS), secretName(t.site, host))
	switch {
	case len(host.TCP) > 0:
		return streamChain(t.site, host.TCP, context)
	case t.trust != "":
		context = withoutResumption(trusting(context, t.trust))
		context.RequireClientCertificate = wrapperspb.Bool(!t.ClientValidation.Optional)
		return t.sharedChain(context)
	case !asksForCertificate(host):
		return t.sharedChain(context)
	}
	manager := routeByTable(hcm.New(t.edge, t.Listener, hcm.Secure), privateTableName(t.site, host.Name))
	newClientTrust(&host.ClientAuth.Trust).describeHandshake(manager)
	return tlsChain(t.edge, withoutResumption(trusting(context, trustSecret(t.site, host).Name)), managerFilter(manager))
}

func (t *tlsListener) assemble(out *output) {
	if !t.dirty {
		return
	}
	t.dirty = false
	t.prefetch.assemble(out, t.Name, t.memoryShare)
	l := secureListener(t.site)
	fallback := presenting(serverContext(t.edge, nil), defaultSecret)
	// Envoy closes a connection for which it has no chain.
	if !t.Dedicated && (!t.edge.RejectUnknownSNI || t.Name != mainTLSListener) {
		l.DefaultFilterChain = t.sharedChain(fallback)
	}
	constant := fallback
	if t.onDemand() {
		constant = selectingOnDemand(serverContext(t.edge, nil), nil)
	}
	l.FilterChains = []*listenerv3.FilterChain{serving(t.sharedChain(constant), constantChain)}
	if t.onDemand() && !t.Dedicated && l.DefaultFilterChain == nil {
		// A new Envoy stays unready until it has asked for the default certificate.
		l.FilterChains = append(l.FilterChains, serving(t.sharedChain(fallback), "default."+constantChain))
	}

	trial := idleListener(xds.Trial, trialPort, nil, nil)
	trial.ListenerFilters, trial.FilterChains, trial.DefaultFilterChain = l.ListenerFilters, l.FilterChains, l.DefaultFilterChain

	held := len(t.chains) * bytesPerDrainingChain
	if t.onDemand() {
		l.FilterChainMatcher = chainMatcher(t.prefetch.hosts(), t.chains)
		held += proto.Size(l.FilterChainMatcher) * bytesPerDrainingMatcherByte
	}
	spec := listenerSpec(l)
	spec.Parts, spec.TrialHead = slices.Clone(t.chains), encode(trial)
	spec.Urgent, spec.After, spec.DrainMemory = true, t.proof, t.memoryShare(held)
	spec.ScopePrefix = routing.ShardPrefix(t.Name)
	out.put(spec)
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

// memoryShare is the share of Envoy's memory that so many bytes are.
func (t *tlsListener) memoryShare(held int) float64 {
	hosts := len(t.chains) + t.prefetch.count
	return float64(held) / float64(bytesAtRest+hosts*bytesPerTLSHost)
}
