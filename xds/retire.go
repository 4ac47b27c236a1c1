package xds

import "time"

// retirement delays removals until nothing can still use the resource.
type retirement struct {
	// current tells the entries of the queues from those that were cancelled.
	current map[Key]*retiree
	// Each queue is in the order in which its entries become due.
	named   []*retiree
	inGrace [typeCount][]*retiree
}

type retiree struct {
	Key
	// seq is a snapshot in which nothing names the resource.
	seq uint64
	due time.Time
}

func (r *retirement) enlist(k Key, seq uint64) {
	if r.current[k] != nil {
		return
	}
	if r.current == nil {
		r.current = map[Key]*retiree{}
	}
	r.current[k] = &retiree{Key: k, seq: seq}
	r.named = append(r.named, r.current[k])
}

func (r *retirement) cancel(k Key) { delete(r.current, k) }

// secretGrace covers handshakes on the old listener, which workers give up after it is acknowledged.
const secretGrace = 10 * time.Second

// retire removes resources a grace period after the proxy's tables and listeners stop naming them.
// That of a cluster is long, since a request held in a filter has yet to look it up.
func (s *stream) retire() {
	r := &s.retirement
	if len(r.current) == 0 {
		*r = retirement{}
		return
	}
	for inUse := s.oldestInUse(); len(r.named) > 0 && (r.named[0].seq < inUse || r.cancelled(r.named[0])); r.named = r.named[1:] {
		e, grace := r.named[0], s.server.options.RemovalGrace
		if e.Type == Secret {
			grace = min(grace, secretGrace)
		}
		e.due = s.now.Add(grace)
		r.inGrace[e.Type] = append(r.inGrace[e.Type], e)
	}
	for t, waiting := range r.inGrace {
		var names []string
		for ; len(waiting) > 0 && s.due(waiting[0].due); waiting = waiting[1:] {
			if e := waiting[0]; !r.cancelled(e) {
				r.cancel(e.Key)
				names = append(names, e.Name)
			}
		}
		r.inGrace[t] = waiting
		s.withdraw(Type(t), names)
	}
}

func (r *retirement) cancelled(e *retiree) bool { return r.current[e.Key] != e }

// oldestInUse is the first snapshot that the proxy's tables and listeners may not have reached.
func (s *stream) oldestInUse() uint64 {
	// A listener that lacks a secret or its extension is warming, and the one before it serves.
	oldest := min(s.ledgers[Secret].waiting.oldest(), s.ledgers[Extension].waiting.oldest())
	for _, t := range []Type{Route, Listener} {
		l := &s.ledgers[t]
		oldest = min(oldest, l.waiting.oldest())
		for name, since := range l.refused.since {
			if l.held[name].serving {
				oldest = min(oldest, since)
			}
		}
	}
	return oldest
}

// withdraw tells the proxy that resources do not exist.
func (s *stream) withdraw(t Type, names []string) {
	if len(names) == 0 {
		return
	}
	l := &s.ledgers[t]
	for _, name := range names {
		if _, subscribed := l.held[name]; subscribed && !t.wildcard() {
			l.held[name] = holding{state: withdrawn}
		} else {
			delete(l.held, name)
		}
	}
	s.send(t, nil, names, nil)
}
