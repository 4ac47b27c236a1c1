package envoy

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	inputsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/common_inputs/network/v3"
	sniv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/cert_mappers/sni/v3"
	ondemandv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/cert_selectors/on_demand_secret/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// In the large layout most hosts share one chain, which picks the secret named by the SNI.
// Listeners without a socket prefetch those secrets, so that Envoy has them during an outage.

// prefetchShards keeps each of those listeners small: Envoy loads all its certificates again when
// it changes.
const prefetchShards = 256

// selectsOnDemand reports whether a host's handshake differs from others' in its certificate alone.
func (r *Renderer) selectsOnDemand(host *model.Host) bool {
	return r.large && host.Certificate != nil && host.TLS == nil && host.ClientAuth == nil && !strings.Contains(host.Name, "*")
}

type prefetchList struct {
	hosts []string
	dirty bool
}

func prefetchShardOf(host string) uint8 { return sha256.Sum256([]byte(host))[0] }

// set puts a host on the list or takes it off, and reports whether that changed anything.
func (l *prefetchList) set(host string, listed bool) bool {
	i, found := slices.BinarySearch(l.hosts, host)
	switch {
	case found == listed:
		return false
	case listed:
		l.hosts = slices.Insert(l.hosts, i, host)
	default:
		l.hosts = slices.Delete(l.hosts, i, i+1)
	}
	l.dirty = true
	return true
}

func (r *Renderer) assemblePrefetch() {
	for i := range r.prefetch {
		list := &r.prefetch[i]
		if !list.dirty {
			continue
		}
		list.dirty = false
		name := fmt.Sprintf("lintel/prefetch/%03d", i)
		if len(list.hosts) == 0 {
			r.update[xds.Key{Type: xds.Listener, Name: name}] = nil
			continue
		}
		context := selectingOnDemand(bareContext(), list.hosts)
		spec := listenerSpec(idleListener(name, firstPrefetchPort+uint16(i), context, echoFilter()))
		spec.Burden = r.burden(len(list.hosts) * bytesPerDrainingPrefetch)
		r.update.Put(xds.NewResource(spec))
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
func (r *Renderer) chainMatcher() *xdsmatcherv3.Matcher {
	onDemand := []string{constantChain}
	for i := range r.prefetch {
		onDemand = append(onDemand, r.prefetch[i].hosts...)
	}
	names := &xdsmatcherv3.ServerNameMatcher{}
	add := func(chain string, domains ...string) {
		names.DomainMatchers = append(names.DomainMatchers, &xdsmatcherv3.ServerNameMatcher_DomainMatcher{
			Domains: domains, OnMatch: action("chain", wrapperspb.String(chain)),
		})
	}
	add(constantChain, onDemand...)
	for _, chain := range r.https.chains {
		add(chain.Name(), chain.Name())
	}
	return &xdsmatcherv3.Matcher{MatcherType: &xdsmatcherv3.Matcher_MatcherTree_{MatcherTree: &xdsmatcherv3.Matcher_MatcherTree{
		Input: &xdscorev3.TypedExtensionConfig{Name: "sni", TypedConfig: pack.Any(&inputsv3.ServerNameInput{})},
		TreeType: &xdsmatcherv3.Matcher_MatcherTree_CustomMatch{
			CustomMatch: &xdscorev3.TypedExtensionConfig{Name: "names", TypedConfig: pack.Any(names)},
		},
	}}}
}
