package engine

import (
	"maps"
	"slices"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// problemCounts counts how many results hold each problem, as several hosts can find the same one.
type problemCounts struct {
	counts map[object.Ref]map[problem.Problem]int
	// before holds the problems that each touched object had at the last take.
	before map[object.Ref][]problem.Problem
}

func newProblemCounts() problemCounts {
	return problemCounts{counts: map[object.Ref]map[problem.Problem]int{}, before: map[object.Ref][]problem.Problem{}}
}

func (c *problemCounts) replace(old, current []problem.Problem) {
	c.count(current, 1)
	c.count(old, -1)
}

func (c *problemCounts) count(problems []problem.Problem, by int) {
	for _, p := range problems {
		if _, touched := c.before[p.Object]; !touched {
			c.before[p.Object] = c.of(p.Object)
		}
		counts := c.counts[p.Object]
		if counts == nil {
			counts = map[problem.Problem]int{}
			c.counts[p.Object] = counts
		}
		if counts[p] += by; counts[p] == 0 {
			delete(counts, p)
		}
		if len(counts) == 0 {
			delete(c.counts, p.Object)
		}
	}
}

func (c *problemCounts) of(ref object.Ref) []problem.Problem {
	return slices.SortedFunc(maps.Keys(c.counts[ref]), problem.Compare)
}

// take returns the problems of each object for which they have changed.
func (c *problemCounts) take() map[object.Ref][]problem.Problem {
	changed := map[object.Ref][]problem.Problem{}
	for ref, before := range c.before {
		if now := c.of(ref); !slices.Equal(before, now) {
			changed[ref] = now
		}
	}
	c.before = map[object.Ref][]problem.Problem{}
	return changed
}

// Problems lists every problem, sorted.
func (e *Engine) Problems() []problem.Problem {
	var all []problem.Problem
	for _, ref := range slices.SortedFunc(maps.Keys(e.problems.counts), object.Ref.Compare) {
		all = append(all, e.problems.of(ref)...)
	}
	return all
}
