package envoy

import (
	"crypto/sha256"
	"fmt"
	"slices"

	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	inputsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/common_inputs/network/v3"
	sniv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/cert_mappers/sni/v3"
	ondemandv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/cert_selectors/on_demand_secret/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/xds"
)

// In the large layout most hosts share one chain, which picks the secret named by the SNI.
// Listeners without a socket prefetch those secrets, so that Envoy has them during an outage.

// prefetchShards keeps each of those listeners small: Envoy loads all its certificates again when
// it changes.
const prefetchShards = 256

// prefetchLists has the hosts whose certificates are selected on demand. Its zero value is ready for use.
type prefetchLists struct {
	// lists is nil until there is a host.
	lists []prefetchList
	count int
}

type prefetchList struct {
	// hosts are sorted.
	hosts []string
	dirty bool
}

// set puts a host on its list or takes it off, and reports whether that changed anything.
func (p *prefetchLists) set(host string, listed bool) bool {
	if p.lists == nil {
		p.lists = make([]prefetchList, prefetchShards)
	}
	l := &p.lists[sha256.Sum256([]byte(host))[0]]
	i, found := slices.BinarySearch(l.hosts, host)
	switch {
	case found == listed:
		return false
	case listed:
		l.hosts, p.count = slices.Insert(l.hosts, i, host), p.count+1
	default:
		l.hosts, p.count = slices.Delete(l.hosts, i, i+1), p.count-1
	}
	l.dirty = true
	return true
}

func (p *prefetchLists) hosts() []string {
	all := make([]string, 0, p.count)
	for i := range p.lists {
		all = append(all, p.lists[i].hosts...)
	}
	return all
}

func prefetchKey(list int) xds.Key {
	return xds.Key{Type: xds.Listener, Name: fmt.Sprintf("lintel/prefetch/%03d", list)}
}

// assemble puts out the lists that have changed. They are paced with the listener that they serve.
// share says what part of Envoy's memory so many bytes are.
func (p *prefetchLists) assemble(out *output, listener string, share func(bytes int) float64) {
	for i := range p.lists {
		list := &p.lists[i]
		if !list.dirty {
			continue
		}
		if list.dirty = false; len(list.hosts) == 0 {
			out.remove(prefetchKey(i))
			continue
		}
		context := selectingOnDemand(bareContext(), list.hosts)
		spec := listenerSpec(idleListener(prefetchKey(i).Name, firstPrefetchPort+uint16(i), context, echoFilter()))
		spec.DrainMemory, spec.PacedWith = share(len(list.hosts)*bytesPerDrainingPrefetch), listener
		out.put(spec)
	}
}

func (p *prefetchLists) remove(out *output) {
	for i := range p.lists {
		out.remove(prefetchKey(i))
	}
}

func selectingOnDemand(context *tlsv3.DownstreamTlsContext, prefetch []string) *tlsv3.DownstreamTlsContext {
	context.CommonTlsContext.CustomTlsCertificateSelector = pack.Extension("on_demand", &ondemandv3.Config{
		ConfigSource: ads(0),
		// The default is never used, as the matcher sends this chain no connection without SNI.
		CertificateMapper:   pack.Extension("sni", &sniv3.SNI{DefaultValue: constantChain}),
		PrefetchSecretNames: prefetch,
	})
	return withoutResumption(context)
}

// chainMatcher sends only known names to the on-demand chain, so a made-up SNI asks the control
// plane for nothing. All those names share one action, which keeps the matcher cheap to read.
func chainMatcher(onDemand []string, chains partList) *xdsmatcherv3.Matcher {
	names := &xdsmatcherv3.ServerNameMatcher{}
	add := func(chain string, domains ...string) {
		names.DomainMatchers = append(names.DomainMatchers, &xdsmatcherv3.ServerNameMatcher_DomainMatcher{
			Domains: domains, OnMatch: action("chain", wrapperspb.String(chain)),
		})
	}
	add(constantChain, slices.Concat([]string{constantChain}, onDemand)...)
	for _, chain := range chains {
		add(chain.Name(), chain.Name())
	}
	return &xdsmatcherv3.Matcher{MatcherType: &xdsmatcherv3.Matcher_MatcherTree_{MatcherTree: &xdsmatcherv3.Matcher_MatcherTree{
		Input: &xdscorev3.TypedExtensionConfig{Name: "sni", TypedConfig: pack.Any(&inputsv3.ServerNameInput{})},
		TreeType: &xdsmatcherv3.Matcher_MatcherTree_CustomMatch{
			CustomMatch: &xdscorev3.TypedExtensionConfig{Name: "names", TypedConfig: pack.Any(names)},
		},
	}}}
}
