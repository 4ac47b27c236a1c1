package xds

import "strconv"

func (s *stream) handle(req *request) {
	t, ok := typeOfURL(req.GetTypeUrl())
	if !ok {
		return
	}
	if !t.wildcard() {
		s.subscribe(t, req)
	}
	if !s.ledgers[t].open {
		s.open(t, req.GetInitialResourceVersions())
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

// subscribe makes even a name that the proxy was sent before unanswered: it may have dropped it.
func (s *stream) subscribe(t Type, req *request) {
	l := &s.ledgers[t]
	for _, name := range req.GetResourceNamesUnsubscribe() {
		delete(l.held, name)
		s.review(Key{t, name}, s.latest.Seq)
	}
	for _, name := range req.GetResourceNamesSubscribe() {
		key := s.intern(Key{t, name})
		l.held[key.Name] = holding{}
		s.review(key, s.latest.Seq)
	}
}

// open takes in what a reconnecting proxy holds, which counts as acknowledged.
func (s *stream) open(t Type, versions map[string]string) {
	l := &s.ledgers[t]
	l.open, l.owed = true, t.wildcard() && len(versions) == 0
	// Envoy asks for clusters first unless one is warming. That one waits for endpoints, though it
	// reports their version as current.
	warming := t == Endpoints && !s.ledgers[Cluster].open
	for name, version := range versions {
		if key := s.intern(Key{t, name}); !warming && l.subscribed(t, name) {
			l.held[key.Name] = holding{digest: parseDigest(version), state: accepted, serving: true}
			s.review(key, s.latest.Seq)
		}
	}
	for _, name := range l.distrusted.takeAll() {
		s.resend(Key{t, name})
	}
	if t.wildcard() {
		for name := range l.waiting.since {
			l.dirty.push(name)
		}
	}
}

// intern lets every stream share the snapshot's copy of a name.
func (s *stream) intern(k Key) Key {
	if r := s.latest.Get(k); r != nil {
		return r.Key
	}
	return k
}
