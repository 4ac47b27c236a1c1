package envoy

import (
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/lintel-ingress/lintel/internal/lib/sizing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/xds"
)

// Load measures all that has been rendered. Its work does not grow with the hosts.
func (r *Renderer) Load() sizing.Load {
	load := r.counted.Load
	for _, l := range r.listeners {
		if l.tables != nil {
			load = load.Plus(l.tables.load())
		}
		load = load.Plus(l.chainLoad)
	}
	return load
}

// Measure renders a whole model for its load and its faults. Each host and backend is rendered alone, so
// they are dealt out to all processors.
func Measure(layout settings.Layout, whole model.Delta) (sizing.Load, []Fault) {
	shares := make([]model.Delta, runtime.GOMAXPROCS(0))
	for i := range shares {
		shares[i] = whole
		shares[i].Hosts, shares[i].Backends = map[model.HostID]*model.Host{}, nil
	}
	shares[0].Backends = whole.Backends
	for i, id := range slices.Collect(maps.Keys(whole.Hosts)) {
		shares[i%len(shares)].Hosts[id] = whole.Hosts[id]
	}
	renderers, faults := make([]*Renderer, len(shares)), make([][]Fault, len(shares))
	var group sync.WaitGroup
	for i, share := range shares {
		renderers[i] = NewRenderer(layout)
		group.Go(func() { _, faults[i] = renderers[i].Render(share) })
	}
	group.Wait()
	for _, other := range renderers[1:] {
		renderers[0].addLoadOf(other)
	}
	return renderers[0].Load(), slices.Concat(faults...)
}

// addLoadOf takes a renderer with the same listeners and other hosts. Only Load may be called afterwards.
func (r *Renderer) addLoadOf(other *Renderer) {
	r.counted.Load = r.counted.Plus(other.counted.Load)
	for name, l := range r.listeners {
		twin := other.listeners[name]
		l.chainLoad = l.chainLoad.Plus(twin.chainLoad)
		if t := l.tables; t != nil {
			t.wildcards.bytes += twin.tables.wildcards.bytes
			for i := range t.shards {
				t.shards[i].bytes += twin.tables.shards[i].bytes
			}
			t.count = t.wantedCount()
		}
	}
}

// Problems tells of a layout in which changes have become slow.
func (r *Renderer) Problems() []problem.Problem {
	if r.large {
		return r.Load().LayoutProblems(settings.Large)
	}
	return r.Load().LayoutProblems(settings.Standard)
}

// runningLoad is the part of the load that is counted as hosts and backends come and go. Its methods
// take a sign: 1 for what comes, and -1 for what goes.
type runningLoad struct{ sizing.Load }

func (c *runningLoad) countHost(host *model.Host, sign int) {
	if host == nil {
		return
	}
	c.Hosts += sign
	c.countRoutes(host.Routes, sign)
	if certificate := host.Certificate; certificate != nil {
		c.Certificates += sign
		c.CertificateBytes += sign * (len(certificate.Chain) + len(certificate.Key))
	}
	if auth := host.ClientAuth; auth != nil {
		// Its routes are in a table of their own, which routeTables does not measure.
		const bytesPerRoute = 1 << 10
		c.countRoutes(auth.Routes, sign)
		c.TableBytes += sign * len(auth.Routes) * bytesPerRoute
		c.CertificateBytes += sign * (len(auth.Trust.CA) + len(auth.Trust.CRL))
	}
}

// countRoutes counts a regex once for neighbouring routes, which share it in Envoy.
func (c *runningLoad) countRoutes(routes []model.Route, sign int) {
	c.Routes += sign * len(routes)
	for i := range routes {
		if regex := routes[i].Match.Regex; i == 0 || regex != routes[i-1].Match.Regex {
			c.RegexBytes += sign * len(regex)
		}
	}
}

func (c *runningLoad) countBackend(b *model.Backend, sign int) {
	if b != nil {
		c.Backends += sign
		c.Endpoints += sign * len(b.Endpoints)
	}
}

func (t *routeTables) load() sizing.Load {
	bytes := t.count * (len(t.head) + t.wildcards.bytes)
	for i := range t.shards {
		bytes += t.shards[i].bytes
	}
	return sizing.Load{TableBytes: bytes, ChangeBytes: bytes / max(t.count, 1)}
}

func chainLoad(chains []*xds.Part, managerBytes int) sizing.Load {
	load := sizing.Load{Chains: len(chains), ManagerBytes: len(chains) * managerBytes}
	for _, chain := range chains {
		load.ChainBytes += chain.Size()
	}
	return load
}
