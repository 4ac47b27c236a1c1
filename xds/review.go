package xds

// advance moves the stream to a newer snapshot.
func (s *stream) advance(snapshot *Snapshot) {
	if snapshot == s.latest {
		return
	}
	old := s.latest
	s.latest = snapshot
	if s.first == 0 {
		s.first = snapshot.Seq
	}
	for key, since := range snapshot.changesSince(old) {
		s.review(key, max(since, s.first))
	}
}

// wanted is the version that the proxy should end up with. A cluster that has just been deleted
// stays wanted while routes that name it may yet be sent.
func (s *stream) wanted(k Key) *Resource {
	r := s.latest.Get(k)
	if r == nil && (k.Type == Cluster || k.Type == Endpoints) {
		return s.candidate.Get(k)
	}
	return r
}

// review files a resource by how the proxy's version compares with the wanted one. It is called
// whenever either changes. since is when they parted, unless they had before.
func (s *stream) review(k Key, since uint64) {
	l := &s.ledgers[k.Type]
	since = min(since, l.settle(k.Name))
	h, known := l.held[k.Name]
	switch r := s.wanted(k); {
	case r == nil:
		if known {
			s.reviewUnwanted(k, h, since)
		}
		return
	case h.is(accepted, r), k.Name == Trial && h.state == accepted:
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

// offer sends resources under their own names, taken from the snapshot numbered seq.
func (s *stream) offer(t Type, resources []*Resource, seq uint64) {
	l := &s.ledgers[t]
	for _, r := range resources {
		l.held[r.Name] = holding{digest: r.Digest, state: inFlight, serving: l.held[r.Name].serving}
	}
	s.send(t, resources, nil, func(v verdict) {
		if !v.ok && len(resources) > 1 {
			s.offerHalves(t, resources, seq)
			return
		}
		for _, r := range resources {
			s.conclude(r, v, seq)
		}
	})
	if t == Cluster {
		// A changed cluster warms until it gets endpoints, and Envoy does not ask for them again.
		for _, r := range resources {
			s.resend(Key{Endpoints, r.Name})
		}
	}
}

// offerHalves follows the rejection of a batch, of which any subset may have been applied.
func (s *stream) offerHalves(t Type, resources []*Resource, seq uint64) {
	for _, half := range halves(resources) {
		var current []*Resource
		for _, r := range half {
			if s.ledgers[t].held[r.Name].is(inFlight, r) {
				current = append(current, r)
			} else {
				s.conclude(r, verdict{}, seq)
			}
		}
		if len(current) > 0 {
			s.offer(t, current, seq)
		}
	}
}

func halves[T *Part | *Resource](items []T) [2][]T {
	return [2][]T{items[:len(items)/2], items[len(items)/2:]}
}

// conclude records a proxy's verdict on one resource.
func (s *stream) conclude(r *Resource, v verdict, seq uint64) {
	l := &s.ledgers[r.Type]
	h := l.held[r.Name]
	switch {
	case h.state != inFlight:
		return // The proxy has unsubscribed since.
	case h.digest != r.Digest:
		h = holding{state: accepted, serving: h.serving} // It has to be sent again, whatever the verdict.
	case v.ok:
		h.state, h.serving = accepted, true
		if l.settle(r.Name) != never {
			l.waiting.add(r.Name, min(seq+1, s.latest.Seq))
		}
	default:
		h.state = rejected
		s.onRejected(r, v.reason)
	}
	l.held[r.Name] = h
	s.review(r.Key, s.latest.Seq)
	if r.Type == Cluster && !h.serving {
		s.review(Key{Endpoints, r.Name}, s.latest.Seq)
	}
}

// resend forgets which version of a resource the proxy has.
func (s *stream) resend(k Key) {
	l := &s.ledgers[k.Type]
	if h, ok := l.held[k.Name]; ok {
		h.digest = Digest{}
		l.held[k.Name] = h
	}
	s.review(k, s.latest.Seq)
}
