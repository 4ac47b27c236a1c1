package xds

import "time"

// retirement delays removals until nothing can still use the resource.
type retirement struct {
	// current tells the entries of the queues from those that were cancelled.
	current map[Key]*retiree
	// Each queue is in the order in which its entries become due.
	named, inGrace []*retiree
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

// retire removes an on-demand secret once the proxy's listeners no longer name it. A cluster or a
// scope stays for the grace period beyond that: a request held in a filter has yet to look it up.
func (s *stream) retire() {
	r := &s.retirement
	if len(r.current) == 0 {
		*r = retirement{}
		return
	}
	var removed [typeCount][]string
	remove := func(e *retiree) {
		if r.current[e.Key] == e {
			r.cancel(e.Key)
			removed[e.Type] = append(removed[e.Type], e.Name)
		}
	}
	for inUse := s.oldestInUse(); len(r.named) > 0 && (r.named[0].seq < inUse || r.current[r.named[0].Key] != r.named[0]); r.named = r.named[1:] {
		if e := r.named[0]; e.Type == Secret {
			remove(e)
		} else {
			e.due = s.now.Add(s.server.options.RemovalGrace)
			r.inGrace = append(r.inGrace, e)
		}
	}
	for ; len(r.inGrace) > 0 && s.due(r.inGrace[0].due); r.inGrace = r.inGrace[1:] {
		remove(r.inGrace[0])
	}
	for t, names := range removed {
		s.withdraw(Type(t), names)
	}
}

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
