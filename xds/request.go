package xds

import "strconv"

func (s *stream) handle(req *request) {
	t, ok := typeOfURL(req.GetTypeUrl())
	if !ok {
		return
	}
	if !s.ledgers[t].open {
		s.open(t, req)
	} else if !t.wildcard() {
		s.subscribe(t, req)
	}
	nonce, err := strconv.ParseUint(req.GetResponseNonce(), 10, 64)
	r := s.pending[nonce]
	if err != nil || r == nil || r.kind != t {
		return
	}
	delete(s.pending, nonce)
	s.ledgers[t].responses--
	v := verdict{ok: req.GetErrorDetail() == nil}
	if !v.ok {
		v.reason = filterReason(req.GetErrorDetail().GetMessage())
		if hook := s.server.options.Hooks.Nacked; hook != nil {
			hook(t)
		}
	}
	if r.done != nil {
		r.done(v)
	}
}

// subscribe answers even for a name that the proxy was sent before, as it may have dropped it.
func (s *stream) subscribe(t Type, req *request) {
	for _, name := range req.GetResourceNamesUnsubscribe() {
		delete(s.ledgers[t].held, name)
		s.review(Key{t, name}, s.latest.Seq)
	}
	for _, name := range req.GetResourceNamesSubscribe() {
		s.hold(Key{t, name}, "")
	}
}

// open takes the first request of a type. What a reconnecting proxy holds counts as acknowledged.
func (s *stream) open(t Type, req *request) {
	l, versions := &s.ledgers[t], req.GetInitialResourceVersions()
	if s.holding.observe(t, req) {
		s.restartOrdering()
	}
	l.open, l.owed = true, t.wildcard() && len(versions) == 0
	if t == Listener && len(versions) == 0 {
		s.gates.shut = s.latest.Get(Key{Extension, Gate}) != nil
	}
	if t == Endpoints && !s.ledgers[Cluster].open {
		// Envoy asks for clusters first unless one is warming. That one waits for endpoints, though it
		// reports their version as current.
		versions = nil
	}
	if t.wildcard() {
		for name, version := range versions {
			s.hold(Key{t, name}, version)
		}
		for name := range l.waiting.since {
			l.dirty.push(name)
		}
	} else {
		for _, name := range req.GetResourceNamesSubscribe() {
			s.hold(Key{t, name}, versions[name])
		}
	}
	for _, name := range l.distrusted.takeAll() {
		s.resend(Key{t, name})
	}
}

// hold records the version that the proxy says it has, which is empty for none.
func (s *stream) hold(k Key, version string) {
	if r := s.latest.Get(k); r != nil {
		k = r.Key // Every stream then shares the snapshot's copy of the name.
	}
	var h holding
	if version != "" {
		h = holding{digest: parseDigest(version), state: accepted, serving: true}
	}
	s.ledgers[k.Type].held[k.Name] = h
	s.review(k, s.latest.Seq)
}
