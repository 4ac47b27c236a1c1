package control

import (
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/source"
)

// publishedIngresses says which snapshot first reflects the present version of each Ingress, Gateway and
// route, so that wait can tell whether a proxy has it.
type publishedIngresses struct {
	mu    sync.Mutex
	byRef map[object.Ref]publishedIngress
	// ours counts the Ingresses of Lintel's classes.
	ours int
}

type publishedIngress struct {
	version  string
	snapshot uint64
	ours     bool
	// status is that of an object of Gateway API.
	status *gatewayapi.Status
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
	for ref, status := range outcome.Statuses {
		if slices.Contains(gatewayapi.Served, ref.Kind) {
			p.set(ref, publishedIngress{version: p.byRef[ref].version, snapshot: snapshot, ours: status != nil, status: status})
		}
	}
	for _, change := range outcome.Changes {
		if change.Ref.Kind != object.Ingress && !slices.Contains(gatewayapi.Served, change.Ref.Kind) {
			continue
		}
		if o, exists := change.Object.(metav1.Object); exists {
			published := p.byRef[change.Ref]
			published.version, published.snapshot = o.GetResourceVersion(), snapshot
			p.set(change.Ref, published)
		} else {
			p.set(change.Ref, publishedIngress{})
			delete(p.byRef, change.Ref)
		}
	}
}

func (p *publishedIngresses) set(ref object.Ref, ingress publishedIngress) {
	if p.byRef[ref].ours && ref.Kind == object.Ingress {
		p.ours--
	}
	if p.byRef[ref] = ingress; ingress.ours && ref.Kind == object.Ingress {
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

// unmet says what keeps an object of Gateway API from taking traffic. It also returns the snapshot that
// proxies need for it, which is later than its own if a Gateway has got its ports since.
func (p *publishedIngresses) unmet(ref object.Ref, own publishedIngress) (reasons []string, snapshot uint64) {
	if own.status == nil {
		return nil, own.snapshot
	}
	if accepted, faults := own.status.Faults(); !accepted {
		return faults, own.snapshot
	}
	gateways := []object.Ref{ref}
	for _, parent := range own.status.Parents {
		gateways = append(gateways, gatewayapi.Parent(ref.Namespace, parent.ParentRef))
	}
	snapshot = own.snapshot
	for _, name := range gateways {
		gateway, _ := p.get(name)
		if gateway.status == nil || gateway.status.Gateway == nil || gateway.status.Gateway.Shared {
			continue
		}
		snapshot = max(snapshot, gateway.snapshot)
		for _, port := range gateway.status.Gateway.Ports {
			if port.Target == 0 {
				reasons = append(reasons, fmt.Sprintf("port %d of %s has no port on Envoy yet", port.Port, name))
			}
		}
	}
	return reasons, snapshot
}
