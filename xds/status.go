package xds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// Proxy is the state of one connected Envoy.
type Proxy struct {
	ID        string    `json:"id"`
	Address   string    `json:"address"`
	Version   string    `json:"version"`
	Supported bool      `json:"supported"`
	Since     time.Time `json:"since"`
	// Zone is empty if the proxy's bootstrap has none.
	Zone string `json:"zone,omitempty"`
	// MemoryBytes is what the proxy may use, and zero if its bootstrap does not say.
	MemoryBytes int64 `json:"memoryBytes,omitempty"`
	// Ready is set once the proxy has been allowed to take traffic.
	Ready  bool `json:"ready"`
	InSync bool `json:"inSync"`
	// Accepted is the last snapshot that the proxy holds all of, in that version or a later one.
	Accepted uint64 `json:"accepted"`
	// Waiting says, for people, what the proxy lacks.
	Waiting []string `json:"waiting,omitempty"`
	// Held is set while a reconnected proxy is sent nothing, because this replica has yet to catch
	// up with its source. HoldFailure says why the last attempt at that failed, if it did.
	Held        bool   `json:"held,omitempty"`
	HoldFailure string `json:"holdFailure,omitempty"`
	// PacedUntil is set while an update of a listener waits for pacing.
	PacedUntil time.Time `json:"pacedUntil,omitzero"`
	// Overdue names the waits that are past their deadline.
	Overdue []string `json:"overdue,omitempty"`
	// Rejecting is set while the proxy refuses something of the latest snapshot.
	Rejecting     bool       `json:"rejecting"`
	LastRejection *Rejection `json:"lastRejection,omitempty"`
}

// Proxies lists those that are connected, by ID.
func (s *Server) Proxies() []Proxy {
	s.mu.Lock()
	streams, seq := slices.Collect(maps.Keys(s.streams)), s.snapshot.Seq
	s.mu.Unlock()
	proxies := make([]Proxy, 0, len(streams))
	for _, st := range streams {
		proxies = append(proxies, st.status(seq))
	}
	slices.SortFunc(proxies, func(a, b Proxy) int { return cmp.Or(cmp.Compare(a.ID, b.ID), a.Since.Compare(b.Since)) })
	return proxies
}

// status describes the proxy. seq is the number of the server's latest snapshot.
func (s *stream) status(seq uint64) Proxy {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := Proxy{
		ID: s.node.id, Address: s.node.address, Version: s.node.version, Supported: s.node.supported, Since: s.connected,
		Zone: s.node.zone, MemoryBytes: s.node.memory,
		Ready: s.gate.passed(), InSync: seq > 0 && s.accepted >= seq, Accepted: s.accepted,
		Waiting: s.waitingFor(), LastRejection: s.reporter.last,
		Held: s.hold.active(), HoldFailure: s.hold.failure,
	}
	if r := s.listeners.firstPaced(); r != nil {
		p.PacedUntil = s.listeners.pacedUntil(r).UTC()
	}
	for t := range s.subs.of {
		p.Rejecting = p.Rejecting || len(s.subs.of[t].rejected.since) > 0
	}
	if s.ordering.overdue() {
		p.Overdue = append(p.Overdue, clustersWait)
	}
	if s.gate.overdue {
		p.Overdue = append(p.Overdue, readinessWait)
	}
	return p
}

// waitingFor has a line for each type of which the proxy lacks or rejects something.
func (s *stream) waitingFor() []string {
	if s.subs.first == 0 {
		return []string{"the control plane's first sync"}
	}
	if s.hold.active() {
		return []string{s.hold.describe()}
	}
	var lines []string
	if r := s.listeners.firstPaced(); r != nil {
		// The line for all listeners might name another, and hide the cause of the wait.
		until := s.listeners.pacedUntil(r).UTC().Format(time.RFC3339)
		lines = append(lines, fmt.Sprintf("%s: paced until %s", r.Key, until))
	}
	for t := range typeCount {
		sub := &s.subs.of[t]
		if len(sub.rejected.since) > 0 {
			lines = append(lines, summarise(t, sub.rejected.since, func(Key) string { return "rejected" }))
		}
		if len(sub.waiting.since) > 0 {
			lines = append(lines, summarise(t, sub.waiting.since, s.whyWaiting))
		}
	}
	return lines
}

func summarise(t Type, since map[string]uint64, why func(Key) string) string {
	var first string
	for name := range since {
		if first == "" || name < first {
			first = name
		}
	}
	line := fmt.Sprintf("%s: %s", Key{t, first}, why(Key{t, first}))
	if len(since) > 1 {
		line += fmt.Sprintf(" (and %d more)", len(since)-1)
	}
	return line
}

// whyWaiting says why the proxy does not have a resource yet.
func (s *stream) whyWaiting(k Key) string {
	sub, r := &s.subs.of[k.Type], s.subs.wanted(k)
	switch {
	case sub.versions[k.Name].state == inFlight:
		return "sent, not acknowledged"
	case !sub.covers(k.Name):
		return "not asked for yet"
	case k.Type.namesClusters() && s.subs.warmed.Get(k) != s.subs.latest.Get(k):
		return "held until its clusters are acknowledged"
	case k == Key{Extension, Gate}:
		return "held until the proxy has all else"
	case r != nil && r.triedAs != "":
		return "on trial"
	case r != nil && !s.subs.prerequisiteAccepted(r):
		return "held until " + Key{k.Type, r.after}.String() + " is accepted"
	case r != nil && (!s.subs.hasScopes(r) || k.Type == Scope && !s.subs.scopeMayGo(r)):
		return "held until its route tables are accepted"
	case r != nil && s.listeners.leavesDraining(r):
		return "paced"
	}
	return "queued"
}

// Problems says what is wrong with the connected proxies.
func (s *Server) Problems() []problem.Problem {
	var problems []problem.Problem
	for _, p := range s.Proxies() {
		add := func(code problem.Code, message, fix string) {
			found := problem.Problem{Code: code, Field: "proxy", Value: p.ID, Message: message, Fix: fix}
			problems = append(problems, found.On(found.Object))
		}
		if !p.Supported {
			add(problem.ProxyUnsupported, "it runs Envoy "+p.Version, "run Envoy "+oldestEnvoy+" or later")
		}
		if p.Held && p.HoldFailure != "" {
			add(problem.ProxyHeld, "it is sent nothing, as this replica cannot catch up: "+p.HoldFailure,
				"restore this replica's access to the API server; meanwhile the proxy tries other replicas")
		}
		if len(p.Overdue) > 0 {
			add(problem.ProxyStalled, "it is overdue for "+strings.Join(p.Overdue, " and "),
				"see what it waits for in /debug/proxies, and read its log")
		}
		if r := p.LastRejection; p.Rejecting && r != nil {
			add(problem.ProxyRejecting, fmt.Sprintf("it rejects %s: %s", r.Key, r.Reason),
				"undo the setting behind it or free the port, and check that the proxy uses the bootstrap of this release")
		}
	}
	return problems
}
