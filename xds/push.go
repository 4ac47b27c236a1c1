package xds

import (
	"cmp"
	"slices"
	"time"
)

// sendable reports whether the proxy takes a resource now. Only one version of each is ever in
// flight, so changes that a slow proxy cannot keep up with merge.
func (s *stream) sendable(r *Resource) bool {
	l := &s.ledgers[r.Type]
	h := l.held[r.Name]
	return l.waiting.has(r.Name) && l.subscribed(r.Type, r.Name) && h.state != inFlight && !h.is(accepted, r) && !h.is(rejected, r)
}

// takeDirty returns what can be sent of a type, and the dirty names that do not exist.
func (s *stream) takeDirty(t Type) (resources []*Resource, unknown []string) {
	l, source, find := &s.ledgers[t], s.latest, s.wanted
	if t.namesClusters() {
		source, find = s.cleared, s.routable
	}
	for _, name := range l.dirty.takeAll() {
		switch r := find(Key{t, name}); {
		case r == nil:
			unknown = append(unknown, name)
		case l.waiting.since[name] > source.Seq:
			// The proxy is ahead of this version, whose clusters may be on their way out.
			l.dirty.push(name)
		case s.sendable(r):
			resources = append(resources, r)
		}
	}
	return resources, unknown
}

// offerAll sends one response, which is empty if the proxy waits for its first.
func (s *stream) offerAll(t Type, resources []*Resource, seq uint64) {
	if len(resources) > 0 || s.ledgers[t].owed {
		s.offer(t, resources, seq)
	}
}

// unknown reports whether the proxy waits for something that no longer exists.
func (s *stream) unknown(k Key) bool {
	h, subscribed := s.ledgers[k.Type].held[k.Name]
	return subscribed && h.state == unanswered && s.wanted(k) == nil
}

// offerBlanks answers for endpoints or tables that no longer exist, with empty ones.
func (s *stream) offerBlanks(t Type, names []string) {
	var blanks []*Resource
	for _, name := range names {
		if key := (Key{t, name}); s.unknown(key) {
			blanks = append(blanks, NewResource(Spec{Key: key}))
		}
	}
	s.offerAll(t, blanks, s.latest.Seq)
}

func (s *stream) pushClusters() {
	clusters, _ := s.takeDirty(Cluster)
	s.offerAll(Cluster, clusters, s.latest.Seq)
}

// pushEndpoints never waits: Envoy acknowledges a cluster only once it has its endpoints.
func (s *stream) pushEndpoints() {
	assignments, unknown := s.takeDirty(Endpoints)
	s.offerAll(Endpoints, assignments, s.latest.Seq)
	s.offerBlanks(Endpoints, unknown)
}

func (s *stream) pushScopes() {
	if s.cleared.Seq > 0 {
		scopes, _ := s.takeDirty(Scope)
		s.offerAll(Scope, scopes, s.cleared.Seq)
	}
}

// pushRoutes sends one table to a response, so that a rejection costs no other.
func (s *stream) pushRoutes() {
	tables, unknown := s.takeDirty(Route)
	for _, r := range byUrgency(tables) {
		s.offer(Route, []*Resource{r}, s.cleared.Seq)
	}
	s.offerBlanks(Route, unknown)
}

func (s *stream) pushExtensions() {
	l := &s.ledgers[Extension]
	extensions, _ := s.takeDirty(Extension)
	for _, r := range extensions {
		switch {
		case l.held[r.Name].serving:
			// The proxy holds other bytes under this name, and a change would crash it.
			l.settle(r.Name)
		case r.Name == Gate && !s.mayBecomeReady():
			l.dirty.push(r.Name)
		default:
			s.offer(Extension, []*Resource{r}, s.cleared.Seq)
		}
	}
}

// pushListeners also sends one to a response. The gate goes first, or Envoy would start without it.
func (s *stream) pushListeners() {
	if s.cleared.Seq == 0 {
		return
	}
	l := &s.ledgers[Listener]
	s.retryListeners()
	listeners, gone := s.takeDirty(Listener)
	s.removeListeners(gone)
	// Listeners that change together share a turn.
	paced := slices.ContainsFunc(listeners, s.burdensome) && !s.due(s.pacer.next)
	for _, r := range byUrgency(listeners) {
		if paced && s.burdensome(r) || !s.proven(r) {
			l.dirty.push(r.Name)
			continue
		}
		if s.burdensome(r) {
			s.pacer.spend(r.burden, s.now)
		}
		s.offer(Listener, []*Resource{r}, s.cleared.Seq)
		if r.scoped {
			s.resendScopes()
		}
	}
	s.offerAll(Listener, nil, s.cleared.Seq)
}

// burdensome reports whether sending a listener leaves an old copy of it draining.
func (s *stream) burdensome(r *Resource) bool {
	return r.burden > 0 && s.ledgers[Listener].held[r.Name].serving
}

// proven reports whether the proxy has accepted the listener that must precede this one.
func (s *stream) proven(r *Resource) bool {
	if r.after == "" {
		return true
	}
	proof := s.cleared.Get(Key{Listener, r.after})
	return proof == nil || s.ledgers[Listener].held[r.after].is(accepted, proof)
}

// resendScopes is for a proxy whose listeners had stopped using scopes. It does not ask again.
func (s *stream) resendScopes() {
	for r := range s.cleared.All(Scope) {
		s.resend(r.Key)
	}
	s.wake = s.now
}

func (s *stream) removeListeners(names []string) {
	l := &s.ledgers[Listener]
	for _, name := range names {
		key := Key{Listener, name}
		if h, held := l.held[name]; !held || h.state == inFlight || s.latest.Get(key) != nil {
			continue
		}
		l.held[name] = holding{state: inFlight}
		s.send(Listener, nil, []string{name}, func(verdict) {
			delete(l.held, name)
			s.review(key, s.latest.Seq)
		})
	}
}

// retryListeners offers a rejected listener again now and then, as its port may have come free.
func (s *stream) retryListeners() {
	if s.gates.retry.IsZero() || !s.due(s.gates.retry) {
		return
	}
	s.gates.retry = time.Time{}
	for _, name := range s.ledgers[Listener].refused.names() {
		s.resend(Key{Listener, name})
	}
}

func byUrgency(resources []*Resource) []*Resource {
	rank := func(r *Resource) int {
		switch {
		case r.Name == Gate:
			return 0
		case r.urgent:
			return 1
		}
		return 2
	}
	slices.SortFunc(resources, func(a, b *Resource) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Name, b.Name)) })
	return resources
}
