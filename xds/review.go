package xds

import (
	"maps"
	"slices"
)

// advance moves the stream to a newer snapshot.
func (s *stream) advance(snapshot *Snapshot) {
	if snapshot == s.latest {
		return
	}
	old := s.latest
	s.latest = snapshot
	if s.first == 0 {
		s.begin()
		return
	}
	for key, since := range snapshot.changesSince(old) {
		s.review(key, since)
	}
	s.reviewSubstituted(old.Seq + 1)
}

// reviewSubstituted is for a new snapshot, any part of which may change a substitute.
func (s *stream) reviewSubstituted(since uint64) {
	for _, key := range slices.Collect(maps.Keys(s.substituted)) {
		s.review(key, since)
	}
}

// begin takes the proxy to lack everything. Nothing is dirty until it asks.
func (s *stream) begin() {
	s.first = s.latest.Seq
	for t := range typeCount {
		l, size := &s.ledgers[t], s.latest.trees[t].Len()
		l.held = make(map[string]holding, size)
		l.waiting = backlog{since: make(map[string]uint64, size), counts: map[uint64]int{}}
		for r := range s.latest.All(t) {
			l.waiting.add(r.Name, s.first)
		}
	}
}

// wanted is the version that the proxy should end up with. A cluster that has just been deleted
// stays wanted while routes that name it may yet be sent.
func (s *stream) wanted(k Key) *Resource {
	r := s.latest.Get(k)
	if r == nil && (k.Type == Cluster || k.Type == Endpoints) {
		r = s.candidate.Get(k)
	}
	if r == nil {
		return s.substitute(s.latest, k)
	}
	return r
}

// routable is the version of a table, a listener or the like that can be sent now.
func (s *stream) routable(k Key) *Resource {
	if r := s.cleared.Get(k); r != nil {
		return r
	}
	return s.substitute(s.cleared, k)
}

// substitute is for a name that the snapshot lacks.
func (s *stream) substitute(in *Snapshot, k Key) *Resource {
	_, subscribed := s.ledgers[k.Type].held[k.Name]
	find := s.server.options.Substitute
	if !subscribed || find == nil || in.Seq == 0 || k.Type.wildcard() || k.Type == Extension {
		return nil
	}
	r := find(in, k)
	if r != nil {
		s.substituted[k] = struct{}{}
	}
	return r
}

// review files a resource by how the proxy's version compares with the wanted one. It is called
// whenever either changes. since is when they parted, unless they had before.
func (s *stream) review(k Key, since uint64) {
	delete(s.substituted, k)
	l, r := &s.ledgers[k.Type], s.wanted(k)
	since = min(since, l.settle(k.Name))
	h, known := l.held[k.Name]
	switch {
	case r == nil:
		if known {
			s.reviewUnwanted(k, h, since)
		}
		return
	case h.is(accepted, r), (k.Name == Trial || k.Name == TrustTrial) && h.state == accepted:
	case h.is(rejected, r), k.Type == Endpoints && !known && s.ledgers[Cluster].refused.has(k.Name):
		l.refused.add(k.Name, since)
	default:
		l.waiting.add(k.Name, since)
		l.dirty.push(k.Name)
	}
	s.retirement.cancel(k)
}

// reviewUnwanted deals with a name that the proxy holds or asks for, and the snapshot lacks.
func (s *stream) reviewUnwanted(k Key, h holding, since uint64) {
	l := &s.ledgers[k.Type]
	switch {
	case k.Type == Extension:
		// Envoy crashes if an extension that it has used changes, so only silence is safe.
	case k.Type == Listener:
		l.waiting.add(k.Name, since)
		l.dirty.push(k.Name)
	case h.state == unanswered:
		// Whatever asked for it is warming, and holds up others until it gets an answer.
		l.dirty.push(k.Name)
	case h.state == inFlight, h.state == withdrawn:
	case k.Type == Cluster, k.Type == Scope, k.Type == Secret && onDemand(k.Name):
		s.retirement.enlist(k, s.latest.Seq)
	}
}

// resend forgets which version of a resource the proxy has.
func (s *stream) resend(k Key) {
	l := &s.ledgers[k.Type]
	if !l.open {
		l.distrusted.push(k.Name)
	} else if h, ok := l.held[k.Name]; ok {
		h.digest = Digest{}
		l.held[k.Name] = h
	}
	s.review(k, s.latest.Seq)
}
