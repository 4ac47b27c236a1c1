package engine

import (
	"maps"
	"slices"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// built is a result of the translator, and the problems that it found on the way.
type built[T any] struct {
	value    T
	problems []problem.Problem
}

func build[T any](value T, problems []problem.Problem) built[T] {
	for i := range problems {
		relabel(&problems[i])
	}
	return built[T]{value, problems}
}

// ledger counts how many results hold each problem, as several hosts can find the same one.
type ledger struct {
	counts map[object.Ref]map[problem.Problem]int
	// before holds the problems that each touched object had at the last take.
	before map[object.Ref][]problem.Problem
}

func (l *ledger) replace(old, current []problem.Problem) {
	l.count(current, 1)
	l.count(old, -1)
}

func (l *ledger) count(problems []problem.Problem, by int) {
	for _, p := range problems {
		if _, touched := l.before[p.Object]; !touched {
			l.before[p.Object] = l.of(p.Object)
		}
		counts := l.counts[p.Object]
		if counts == nil {
			counts = map[problem.Problem]int{}
			l.counts[p.Object] = counts
		}
		if counts[p] += by; counts[p] == 0 {
			delete(counts, p)
		}
		if len(counts) == 0 {
			delete(l.counts, p.Object)
		}
	}
}

func (l *ledger) of(ref object.Ref) []problem.Problem {
	return slices.SortedFunc(maps.Keys(l.counts[ref]), problem.Compare)
}

// take returns the problems of each object for which they have changed.
func (l *ledger) take() map[object.Ref][]problem.Problem {
	changed := map[object.Ref][]problem.Problem{}
	for ref, before := range l.before {
		if now := l.of(ref); !slices.Equal(before, now) {
			changed[ref] = now
		}
	}
	l.before = map[object.Ref][]problem.Problem{}
	return changed
}

// Problems lists every problem, sorted.
func (e *Engine) Problems() []problem.Problem {
	var all []problem.Problem
	for _, ref := range slices.SortedFunc(maps.Keys(e.ledger.counts), object.Ref.Compare) {
		all = append(all, e.ledger.of(ref)...)
	}
	return all
}
