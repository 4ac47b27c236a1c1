package xds

import (
	"maps"
	"slices"
)

// Acceptance counts the proxies that take traffic, and those of them that have accepted some listeners as a
// snapshot or a later one has them. Other listeners do not count, as one may be paced or have its port in use.
func (s *Server) Acceptance(seq uint64, listeners []string) (accepted, ready int) {
	s.mu.Lock()
	streams := slices.Collect(maps.Keys(s.streams))
	s.mu.Unlock()
	for _, st := range streams {
		st.mu.Lock()
		if st.gate.passed() {
			ready++
			if st.subs.holds(seq, listeners) {
				accepted++
			}
		}
		st.mu.Unlock()
	}
	return accepted, ready
}

// holds reports whether the proxy has the listeners of a snapshot, and all else of it that it has asked for.
func (s *subscriptions) holds(seq uint64, listeners []string) bool {
	if s.first == 0 || s.latest.Seq < seq {
		return false
	}
	for t := range typeCount {
		sub := &s.of[t]
		for _, lacking := range []*backlog{&sub.waiting, &sub.rejected} {
			for name, since := range lacking.since {
				if since <= max(seq, s.first) && sub.covers(name) && (t != Listener || slices.Contains(listeners, name)) {
					return false
				}
			}
		}
	}
	return true
}
