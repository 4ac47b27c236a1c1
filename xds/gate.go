package xds

import "time"

// gate keeps a new proxy unready until it has its whole configuration. Envoy does not turn ready
// while the listener named Gate waits for its extension.
type gate struct {
	clock    *clock
	subs     *subscriptions
	outbox   *outbox
	deadline time.Duration

	// shut is set while a proxy that came without any listener has not been let through.
	shut bool
	// waitingSince is when the proxy was first refused the extension.
	waitingSince time.Time
	// overdue is set past the deadline. That is reported, and never opens the gate.
	overdue bool
}

// shutOnNewProxy is for a proxy that reports no listener, and so cannot be taking connections.
func (g *gate) shutOnNewProxy() { g.shut = g.subs.latest.Get(Key{Extension, Gate}) != nil }

// opens reports whether the proxy may be sent the extension now.
func (g *gate) opens() bool {
	// A secret that has been deleted since it was sent may still be rejected, and need overwriting.
	if g.hasFirstSnapshot() && g.outbox.unanswered[Secret] == 0 {
		g.overdue, g.shut = false, false
		return true
	}
	if g.waitingSince.IsZero() {
		g.waitingSince = g.clock.now
	}
	g.overdue = g.clock.due(g.waitingSince.Add(g.deadline))
	return false
}

// passed reports whether the proxy has accepted the extension, on this stream or an earlier one.
func (g *gate) passed() bool { return g.subs.of[Extension].versions[Gate].serving }

// hasFirstSnapshot reports whether the proxy has all that still exists of the first snapshot, in that
// version or a later one. Later snapshots do not count, or constant change would keep it unready.
func (g *gate) hasFirstSnapshot() bool {
	first := g.subs.first
	// Envoy itself waits for clusters, and one that it rejects costs only its own routes.
	for t := Secret; t < typeCount; t++ {
		sub := &g.subs.of[t]
		lacking := sub.waiting.counts[first] + sub.rejected.counts[first]
		if t == Extension && sub.waiting.since[Gate] == first {
			lacking--
		}
		if lacking > 0 {
			return false
		}
	}
	return true
}

// waitsFor reports whether no client can connect before the proxy has accepted this resource.
func (g *gate) waitsFor(k Key) bool {
	return g.shut && g.subs.of[k.Type].waiting.since[k.Name] == g.subs.first
}
