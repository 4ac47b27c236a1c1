package xds

// offer sends resources under their own names, taken from the snapshot numbered seq.
func (s *stream) offer(t Type, resources []*Resource, seq uint64) {
	l := &s.ledgers[t]
	nonce := uint32(s.lastNonce + 1)
	for _, r := range resources {
		l.held[r.Name] = holding{digest: r.Digest, nonce: nonce, state: inFlight, serving: l.held[r.Name].serving}
	}
	s.send(t, resources, nil, func(v verdict) {
		batch := len(resources) > 1
		var suspects []*Resource
		for _, r := range resources {
			switch h := l.held[r.Name]; {
			case h.state != inFlight || h.nonce != nonce:
				// The proxy has unsubscribed since, and may have subscribed again.
			case h.digest != r.Digest:
				// It is to be sent again, whatever the verdict.
				l.held[r.Name] = holding{state: accepted, serving: h.serving || v.ok}
				s.review(r.Key, s.latest.Seq)
			case !v.ok && batch:
				suspects = append(suspects, r)
			default:
				s.conclude(r, v, seq)
			}
		}
		// Any subset of a rejected batch may have been applied, and the rejection need not name one.
		for _, half := range halves(suspects) {
			if len(half) > 0 {
				s.offer(t, half, seq)
			}
		}
	})
	if t == Cluster {
		// A changed cluster warms until it gets endpoints, and Envoy does not ask for them again.
		for _, r := range resources {
			s.resend(Key{Endpoints, r.Name})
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
	if v.ok {
		h.state, h.serving = accepted, true
		if l.settle(r.Name) != never {
			l.waiting.add(r.Name, min(seq+1, s.latest.Seq))
		}
	} else {
		h.state = rejected
		s.onRejected(r, v.reason)
	}
	l.held[r.Name] = h
	s.review(r.Key, s.latest.Seq)
	if r.Type == Cluster && !h.serving {
		s.review(Key{Endpoints, r.Name}, s.latest.Seq)
	}
}
