package control

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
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

// ledger is what the loop has found and published. It has a lock of its own, so that it can be read
// while translation waits for a fetch.
type ledger struct {
	mu        sync.Mutex
	problems  [origins]problemsByObject
	fresh     []problem.Problem
	ingresses map[object.Ref]publication
	ours      int
}

// publication is the last version of an Ingress, and the first snapshot that reflects it.
type publication struct {
	version  string
	snapshot uint64
	ours     bool
}

func newLedger() *ledger {
	l := &ledger{ingresses: map[object.Ref]publication{}}
	for from := range origins {
		l.problems[from] = problemsByObject{}
	}
	return l
}

// update sets the problems of some objects. It adds to changed the whole list, from every origin, of
// those for which that makes a difference.
func (l *ledger) update(from origin, lists, changed problemsByObject) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ref, list := range lists {
		old := l.problems[from][ref]
		if slices.Equal(old, list) {
			continue
		}
		l.fresh = append(l.fresh, problem.Without(list, old)...)
		if l.problems[from][ref] = list; len(list) == 0 {
			delete(l.problems[from], ref)
		}
		changed[ref] = l.of(ref)
	}
}

// replace is update for an origin that gives all its problems at once.
func (l *ledger) replace(from origin, all []problem.Problem, changed problemsByObject) {
	lists := problemsByObject{}
	for ref := range l.problems[from] { // Only this goroutine writes.
		lists[ref] = nil
	}
	for _, p := range all {
		lists[p.Object] = append(lists[p.Object], p)
	}
	l.update(from, lists, changed)
}

func (l *ledger) of(ref object.Ref) []problem.Problem {
	var all []problem.Problem
	for _, lists := range l.problems {
		all = append(all, lists[ref]...)
	}
	return all
}

// takeFresh returns the problems that have appeared since the last call.
func (l *ledger) takeFresh() []problem.Problem {
	l.mu.Lock()
	defer l.mu.Unlock()
	fresh := l.fresh
	l.fresh = nil
	return fresh
}

func (l *ledger) allProblems() []problem.Problem {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := []problem.Problem{}
	for _, lists := range l.problems {
		for _, list := range lists {
			all = append(all, list...)
		}
	}
	return all
}

// published records that a snapshot reflects a batch.
func (l *ledger) published(outcome source.Outcome, snapshot uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ref, claim := range outcome.Claims {
		p := l.ingresses[ref]
		p.snapshot, p.ours = snapshot, claim != source.NotOurs
		l.set(ref, p)
	}
	for _, change := range outcome.Changes {
		if change.Ref.Kind != object.Ingress {
			continue
		}
		if o, exists := change.Object.(metav1.Object); exists {
			l.set(change.Ref, publication{version: o.GetResourceVersion(), snapshot: snapshot, ours: l.ingresses[change.Ref].ours})
		} else {
			l.set(change.Ref, publication{})
			delete(l.ingresses, change.Ref)
		}
	}
}

func (l *ledger) set(ref object.Ref, p publication) {
	if l.ingresses[ref].ours {
		l.ours--
	}
	if l.ingresses[ref] = p; p.ours {
		l.ours++
	}
}

func (l *ledger) served() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ours
}

func (l *ledger) ingress(ref object.Ref) (p publication, problems []problem.Problem, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, known = l.ingresses[ref]
	return p, l.of(ref), known
}
