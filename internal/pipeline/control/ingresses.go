package control

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/source"
)

// publishedIngresses says which snapshot first reflects the present version of each Ingress, so that
// wait can tell whether a proxy has it.
type publishedIngresses struct {
	mu    sync.Mutex
	byRef map[object.Ref]publishedIngress
	// ours counts those of Lintel's classes.
	ours int
}

type publishedIngress struct {
	version  string
	snapshot uint64
	ours     bool
}

func newPublishedIngresses() *publishedIngresses {
	return &publishedIngresses{byRef: map[object.Ref]publishedIngress{}}
}

// record notes that a snapshot reflects a batch.
func (p *publishedIngresses) record(outcome source.Outcome, snapshot uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ref, ownership := range outcome.Ownership {
		p.set(ref, publishedIngress{version: p.byRef[ref].version, snapshot: snapshot, ours: ownership != source.NotOurs})
	}
	for _, change := range outcome.Changes {
		if change.Ref.Kind != object.Ingress {
			continue
		}
		if o, exists := change.Object.(metav1.Object); exists {
			ours := p.byRef[change.Ref].ours
			p.set(change.Ref, publishedIngress{version: o.GetResourceVersion(), snapshot: snapshot, ours: ours})
		} else {
			p.set(change.Ref, publishedIngress{})
			delete(p.byRef, change.Ref)
		}
	}
}

func (p *publishedIngresses) set(ref object.Ref, ingress publishedIngress) {
	if p.byRef[ref].ours {
		p.ours--
	}
	if p.byRef[ref] = ingress; ingress.ours {
		p.ours++
	}
}

func (p *publishedIngresses) served() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ours
}

func (p *publishedIngresses) get(ref object.Ref) (ingress publishedIngress, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ingress, known = p.byRef[ref]
	return ingress, known
}
