package differential

import (
	"maps"
	"slices"
	"sync"
	"testing"
)

// tally is what the trials have shown.
type tally struct {
	mu sync.Mutex
	// seen has an entry for each of listed.
	seen     []bool
	unlisted map[string][]difference
	// relayed counts the trials in which both proxies passed the request to the backend, and its answer back.
	trials, relayed int
}

func newTally() *tally {
	return &tally{seen: make([]bool, len(listed)), unlisted: map[string][]difference{}}
}

func (s *tally) add(lintel *result, found []difference) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trials++
	if len(lintel.arrivals) > 0 && (len(found) == 0 || found[0].aspect != outcome) {
		s.relayed++
	}
	for _, d := range found {
		if i := slices.IndexFunc(listed, func(l listing) bool { return l.covers(d) }); i >= 0 {
			s.seen[i] = true
		} else {
			s.unlisted[d.aspect] = append(s.unlisted[d.aspect], d)
		}
	}
}

func (s *tally) report(t *testing.T) {
	t.Logf("seed %d: %d trials, of which both proxies relayed %d", *seed, s.trials, s.relayed)
	if s.relayed < s.trials/2 {
		t.Errorf("only %d of %d trials got as far as the comparison of headers and bodies", s.relayed, s.trials)
	}
	for _, aspect := range slices.Sorted(maps.Keys(s.unlisted)) {
		all := s.unlisted[aspect]
		t.Errorf("%s differs in %d trials, and %s does not list that", aspect, len(all), page)
		for _, d := range simplest(all) {
			t.Logf("    nginx %.120q, Lintel %.120q: %s", d.nginx, d.lintel, d.trial)
		}
	}
	for i, l := range listed {
		if !s.seen[i] {
			t.Errorf("%s lists %q, but no trial showed what %s describes", page, l.row, l.place)
		}
	}
}

// simplest picks the few differences with the fewest traits, among those with other values.
func simplest(all []difference) (picked []difference) {
	slices.SortStableFunc(all, func(a, b difference) int { return len(a.traits) - len(b.traits) })
	for _, d := range all {
		same := func(other difference) bool { return other.nginx == d.nginx && other.lintel == d.lintel }
		if len(picked) < 10 && !slices.ContainsFunc(picked, same) {
			picked = append(picked, d)
		}
	}
	return picked
}
