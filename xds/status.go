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
	// Overdue names the gates that are past their deadline.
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

func (s *stream) status(seq uint64) Proxy {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := Proxy{
		ID: s.node.id, Address: s.node.address, Version: s.node.version, Supported: s.node.supported, Since: s.connected,
		Ready:  s.ledgers[Extension].held[Gate].serving,
		InSync: seq > 0 && s.accepted >= seq, Accepted: s.accepted,
		Waiting: s.waitingFor(), LastRejection: s.lastRejection,
		Held: s.holding.active(), HoldFailure: s.holding.failure,
	}
	if s.firstPaced() != "" {
		p.PacedUntil = s.pacer.next.UTC()
	}
	for t := range s.ledgers {
		p.Rejecting = p.Rejecting || len(s.ledgers[t].refused.since) > 0
	}
	if min(s.ledgers[Cluster].waiting.oldest(), s.ledgers[Endpoints].waiting.oldest()) <= s.gates.excused {
		p.Overdue = append(p.Overdue, clusterGate)
	}
	if s.gates.readinessOverdue {
		p.Overdue = append(p.Overdue, readinessGate)
	}
	return p
}

// waitingFor has a line for each type that the proxy lacks or refuses something of.
func (s *stream) waitingFor() []string {
	if s.first == 0 {
		return []string{"the control plane's first sync"}
	}
	if s.holding.active() {
		return []string{s.holding.describe()}
	}
	var lines []string
	if name := s.firstPaced(); name != "" {
		// The line for all listeners might name another, and hide the cause of the wait.
		lines = append(lines, fmt.Sprintf("%s: paced until %s", Key{Listener, name}, s.pacer.next.UTC().Format(time.RFC3339)))
	}
	for t := range typeCount {
		l := &s.ledgers[t]
		if len(l.refused.since) > 0 {
			lines = append(lines, summarise(t, l.refused.since, func(string) string { return "rejected" }))
		}
		if len(l.waiting.since) > 0 {
			lines = append(lines, summarise(t, l.waiting.since, func(name string) string { return s.obstacle(Key{t, name}) }))
		}
	}
	return lines
}

// firstPaced names a listener whose update waits for pacing, if any does.
func (s *stream) firstPaced() string {
	if !s.pacer.next.After(s.now) || s.holding.active() {
		return ""
	}
	for _, name := range s.ledgers[Listener].waiting.names() {
		if r := s.cleared.Get(Key{Listener, name}); r != nil && s.burdensome(r) && s.sendable(r) {
			return name
		}
	}
	return ""
}

func summarise(t Type, since map[string]uint64, why func(name string) string) string {
	var first string
	for name := range since {
		if first == "" || name < first {
			first = name
		}
	}
	line := fmt.Sprintf("%s: %s", Key{t, first}, why(first))
	if len(since) > 1 {
		line += fmt.Sprintf(" (and %d more)", len(since)-1)
	}
	return line
}

// obstacle says why the proxy does not have a resource yet.
func (s *stream) obstacle(k Key) string {
	l, r := &s.ledgers[k.Type], s.wanted(k)
	switch {
	case l.held[k.Name].state == inFlight:
		return "sent, not acknowledged"
	case !l.subscribed(k.Type, k.Name):
		return "not asked for yet"
	case k.Type.namesClusters() && s.cleared.Get(k) != s.latest.Get(k):
		return "held until its clusters are acknowledged"
	case k == Key{Extension, Gate}:
		return "held until the proxy has all else"
	case r != nil && r.triedAs != "":
		return "on trial"
	case r != nil && !s.proven(r):
		return "held until listener " + r.after + " is accepted"
	case r != nil && s.burdensome(r):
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
