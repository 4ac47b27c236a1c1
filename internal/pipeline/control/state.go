package control

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/pipeline/progress"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/xds"
)

// Ready reports whether the first full sync has been published. Once true, it stays true.
func (l *Loop) Ready() bool { return l.ready.Load() }

// Flags are those that the loop translates with.
func (l *Loop) Flags() settings.Flags { return l.flags }

// Read calls read with the engine at rest. Changes wait meanwhile.
func (l *Loop) Read(read func(*engine.Engine)) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	read(l.engine)
}

// Snapshot is the newest, and nil before the first.
func (l *Loop) Snapshot() *xds.Snapshot { return l.server.Snapshot() }

// History lists recent snapshots, the newest first.
func (l *Loop) History() []xds.Revision { return l.server.History() }

// Proxies are those connected to this replica.
func (l *Loop) Proxies() []xds.Proxy { return l.server.Proxies() }

// Departures are the proxies that have lately left this replica.
func (l *Loop) Departures() []xds.Departure { return l.server.Departures() }

// Problems are all that this replica knows of, sorted.
func (l *Loop) Problems() []problem.Problem {
	return l.presentable(append(l.problems.all(), l.proxyProblems()...))
}

func (l *Loop) presentable(problems []problem.Problem) []problem.Problem {
	for i, p := range problems {
		problems[i] = l.Locate(p)
	}
	slices.SortFunc(problems, problem.Compare)
	return problems
}

// Ingress says how far an Ingress, a Gateway, a ListenerSet or a route has come.
func (l *Loop) Ingress(ref object.Ref) progress.IngressState {
	// Proxies are read first: by the time one has accepted a quarantine, the problem is on record.
	proxies := l.server.Proxies()
	// The loop records problems before the version, so these are at least as new as the version.
	published, known := l.ingresses.get(ref)
	problems := l.problems.of(ref)
	state := progress.IngressState{
		Ingress: ref.Key(), Kind: ref.Kind, Known: known, Served: published.ours, ResourceVersion: published.version,
		FromFiles: l.input.FromFiles, Accepted: published.ours && len(proxies) > 0,
		Problems: l.presentable(append([]problem.Problem{}, problems...)), Proxies: []progress.ProxyState{},
	}
	if watched := l.flags.WatchNamespaces; len(watched) > 0 && !slices.Contains(watched, ref.Namespace) {
		state.Reason = "its namespace is not in --watch-namespace"
	} else if known && !published.ours {
		l.Read(func(e *engine.Engine) { state.Reason = e.Ownership(ref).Reason })
	}
	state.Unmet, published.snapshot = l.ingresses.unmet(ref, published)
	rejected := slices.ContainsFunc(problems, func(p problem.Problem) bool { return p.Code == problem.Rejected })
	for _, proxy := range proxies {
		holds := published.ours && !rejected && proxy.Accepted >= published.snapshot
		state.Proxies = append(state.Proxies, progress.ProxyState{Proxy: proxy, HasIngress: holds})
		state.Accepted = state.Accepted && holds
	}
	return state
}
