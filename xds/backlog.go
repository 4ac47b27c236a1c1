package xds

import (
	"maps"
	"math"
	"slices"
)

// never is later than every snapshot.
const never = math.MaxUint64

// backlog has the names in which a proxy differs from the latest snapshot, each with the number of the
// first snapshot from which it differs. Its maps are dropped when they empty, because ranging over a
// map costs as much as the most that it ever held.
type backlog struct {
	since  map[string]uint64
	counts map[uint64]int
}

// add takes a name that is not in the backlog.
func (b *backlog) add(name string, since uint64) {
	if b.since == nil {
		b.since, b.counts = map[string]uint64{}, map[uint64]int{}
	}
	b.since[name] = since
	b.counts[since]++
}

func (b *backlog) has(name string) bool {
	_, ok := b.since[name]
	return ok
}

func (b *backlog) remove(name string) (since uint64) {
	since, ok := b.since[name]
	if !ok {
		return never
	}
	delete(b.since, name)
	if b.counts[since]--; b.counts[since] == 0 {
		delete(b.counts, since)
	}
	if len(b.since) == 0 {
		*b = backlog{}
	}
	return since
}

// oldestAfter is the first snapshot after seq that something is missing from, or never.
func (b *backlog) oldestAfter(seq uint64) uint64 {
	oldest := uint64(never)
	for since := range b.counts {
		if since > seq {
			oldest = min(oldest, since)
		}
	}
	return oldest
}

func (b *backlog) oldest() uint64 { return b.oldestAfter(0) }

func (b *backlog) names() []string { return slices.Sorted(maps.Keys(b.since)) }

// queue is a set that remembers the order of insertion.
type queue struct {
	names  []string
	queued map[string]struct{}
}

func (q *queue) push(name string) {
	if _, ok := q.queued[name]; ok {
		return
	}
	if q.queued == nil {
		q.queued = map[string]struct{}{}
	}
	q.queued[name] = struct{}{}
	q.names = append(q.names, name)
}

func (q *queue) pop() (name string, ok bool) {
	if len(q.names) == 0 {
		return "", false
	}
	name, q.names = q.names[0], q.names[1:]
	delete(q.queued, name)
	if len(q.names) == 0 {
		*q = queue{}
	}
	return name, true
}

func (q *queue) takeAll() []string {
	names := q.names
	*q = queue{}
	return names
}
