// Package source is what the control loop asks of a cluster or a set of files, and the queue
// between them.
package source

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Source supplies objects.
type Source interface {
	// Run puts every object in the queue, marks it synced, and then follows changes until ctx ends,
	// when it returns nil. An error means that Lintel cannot start.
	Run(ctx context.Context, queue *Queue) error
	// Fetch is told which Secrets and ConfigMaps are newly referenced, and which no longer are. It
	// returns what Run has held back of the former. What is not there when ctx ends, and every later
	// change, comes through the queue.
	Fetch(ctx context.Context, wanted, released []object.Ref) []object.Change
	// CatchUp returns nil once the queue has been given every change that was made before the call.
	// It is called only after the queue is synced, and never twice at once.
	CatchUp(ctx context.Context) error
}

// Batch is all that happened since the last one.
type Batch struct {
	// Changes has the latest state of each object that changed.
	Changes []object.Change
	// Problems, if ProblemsChanged, are all that the source itself has now.
	Problems        []problem.Problem
	ProblemsChanged bool
	// Since is when the oldest of the changes arrived.
	Since time.Time
}

// Queue gathers changes while the loop is busy. It holds one for each object, and never blocks.
type Queue struct {
	ready chan struct{}

	mu              sync.Mutex
	synced          bool
	changes         map[object.Ref]object.Object
	since           time.Time
	problems        map[string][]problem.Problem
	problemsChanged bool
}

// NewQueue returns an empty queue that is not synced.
func NewQueue() *Queue {
	return &Queue{
		ready:    make(chan struct{}, 1),
		changes:  map[object.Ref]object.Object{},
		problems: map[string][]problem.Problem{},
	}
}

// Put adds changes. Those of one call end up in one batch.
func (q *Queue) Put(changes ...object.Change) {
	if len(changes) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.changes) == 0 {
		q.since = time.Now()
	}
	for _, change := range changes {
		q.changes[change.Ref] = change.Object
	}
	q.signal()
}

// SetProblems replaces the problems filed under a topic, such as a file or a watch.
func (q *Queue) SetProblems(topic string, problems ...problem.Problem) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.Equal(q.problems[topic], problems) {
		return
	}
	if q.problems[topic] = problems; len(problems) == 0 {
		delete(q.problems, topic)
	}
	q.problemsChanged = true
	q.signal()
}

// MarkSynced says that every object has been put.
func (q *Queue) MarkSynced() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.synced = true
	q.signal()
}

// Ready yields when there is a batch to take, and never before the queue is synced.
func (q *Queue) Ready() <-chan struct{} { return q.ready }

// Take empties the queue.
func (q *Queue) Take() Batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := Batch{Changes: make([]object.Change, 0, len(q.changes)), Since: q.since, ProblemsChanged: q.problemsChanged}
	for ref, o := range q.changes {
		batch.Changes = append(batch.Changes, object.Change{Ref: ref, Object: o})
	}
	if q.problemsChanged {
		batch.Problems = slices.Concat(slices.Collect(maps.Values(q.problems))...)
		slices.SortFunc(batch.Problems, problem.Compare)
	}
	// A new map, because one that once held the whole cluster would cost that much to walk.
	q.changes, q.since, q.problemsChanged = map[object.Ref]object.Object{}, time.Time{}, false
	return batch
}

func (q *Queue) signal() {
	if !q.synced {
		return
	}
	select {
	case q.ready <- struct{}{}:
	default:
	}
}
