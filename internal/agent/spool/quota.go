package spool

import (
	"context"
	"sync"
)

// tenant is the Ingress that a body is for.
type tenant struct{ namespace, ingress string }

// quota shares a number of bytes so that no tenant can take them all. An Ingress may hold as much
// as is still free, which is half of the total at most, and a namespace three quarters.
type quota struct {
	total int64

	mu          sync.Mutex
	held        int64
	byIngress   map[tenant]int64
	byNamespace map[string]int64
	// released is closed, and replaced, whenever bytes are given back.
	released chan struct{}
}

func newQuota(total int64) *quota {
	return &quota{
		total: total, byIngress: map[tenant]int64{}, byNamespace: map[string]int64{}, released: make(chan struct{}),
	}
}

// try takes n bytes if the tenant's share has room. If not, it is worth trying again after retry.
func (q *quota) try(who tenant, n int64) (taken bool, retry <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.byIngress[who]
	if own+n > min(q.total-q.held, q.total/2) || q.byNamespace[who.namespace]+n > q.total/4*3 {
		return false, q.released
	}
	q.add(who, n)
	return true, nil
}

// wait takes n bytes as soon as there is room, unless ctx ends first.
func (q *quota) wait(ctx context.Context, who tenant, n int64) (taken bool) {
	for {
		taken, retry := q.try(who, n)
		if taken {
			return true
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return false
		}
	}
}

func (q *quota) release(who tenant, n int64) {
	if n == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(who, -n)
	close(q.released)
	q.released = make(chan struct{})
}

func (q *quota) add(who tenant, n int64) {
	q.held += n
	if q.byIngress[who] += n; q.byIngress[who] == 0 {
		delete(q.byIngress, who)
	}
	if q.byNamespace[who.namespace] += n; q.byNamespace[who.namespace] == 0 {
		delete(q.byNamespace, who.namespace)
	}
}
