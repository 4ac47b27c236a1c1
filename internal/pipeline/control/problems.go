package control

import (
	"slices"
	"sync"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// origin is who found a problem. Each replaces only its own.
type origin int

const (
	fromSource origin = iota
	fromTranslation
	fromRenderer
	origins
)

type problemsByObject = map[object.Ref][]problem.Problem

// problemStore has the present problems of every object. It has a lock of its own, so that it can be
// read while translation waits for a fetch.
type problemStore struct {
	mu       sync.Mutex
	problems [origins]problemsByObject
	// fresh has those that have not been logged yet.
	fresh []problem.Problem
}

func newProblemStore() *problemStore {
	s := &problemStore{}
	for from := range origins {
		s.problems[from] = problemsByObject{}
	}
	return s
}

// update sets the problems that one origin has with some objects. For each object whose list that
// changes, it puts the object's problems from all origins into changed.
func (s *problemStore) update(from origin, lists, changed problemsByObject) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ref, list := range lists {
		old := s.problems[from][ref]
		if slices.Equal(old, list) {
			continue
		}
		s.fresh = append(s.fresh, problem.Without(list, old)...)
		if s.problems[from][ref] = list; len(list) == 0 {
			delete(s.problems[from], ref)
		}
		changed[ref] = s.joined(ref)
	}
}

// replace is update for an origin that gives all its problems at once.
func (s *problemStore) replace(from origin, all []problem.Problem, changed problemsByObject) {
	lists := problemsByObject{}
	for ref := range s.problems[from] { // Only this goroutine writes.
		lists[ref] = nil
	}
	for _, p := range all {
		lists[p.Object] = append(lists[p.Object], p)
	}
	s.update(from, lists, changed)
}

func (s *problemStore) of(ref object.Ref) []problem.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.joined(ref)
}

// joined is of for a caller that holds the lock.
func (s *problemStore) joined(ref object.Ref) []problem.Problem {
	var all []problem.Problem
	for _, lists := range s.problems {
		all = append(all, lists[ref]...)
	}
	return all
}

// takeFresh returns the problems that have appeared since the last call.
func (s *problemStore) takeFresh() []problem.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	fresh := s.fresh
	s.fresh = nil
	return fresh
}

func (s *problemStore) all() []problem.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := []problem.Problem{}
	for _, lists := range s.problems {
		for _, list := range lists {
			all = append(all, list...)
		}
	}
	return all
}
