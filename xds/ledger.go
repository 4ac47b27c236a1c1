package xds

import (
	"maps"
	"math"
	"slices"
)

// state is where a resource stands with one proxy.
type state uint8

const (
	// unanswered is subscribed to, with nothing said about it yet.
	unanswered state = iota
	inFlight
	accepted
	rejected
	// withdrawn is subscribed to, and reported as not existing.
	withdrawn
)

// holding is the last version that a proxy was given, and what became of it.
type holding struct {
	digest Digest
	// nonce is the low half of that of the response in flight.
	nonce uint32
	state state
	// serving is set once the proxy has accepted any version.
	serving bool
}

func (h holding) is(s state, r *Resource) bool { return h.state == s && h.digest == r.Digest }

// ledger is a stream's account of one type. Only held grows with the snapshot.
type ledger struct {
	// open is set by the proxy's first request; owed, while that has to be answered even if there
	// is nothing to send.
	open, owed bool
	// held has an entry for each subscription or, for a wildcard type, each resource sent.
	held map[string]holding
	// mostHeld is the size for which held has room.
	mostHeld int
	// dirty names may need a response.
	dirty queue
	// distrusted names are to be sent whatever version the first request reports.
	distrusted queue
	// A resource of which the proxy lacks the latest version is in one of these.
	waiting, refused backlog
	responses        int
}

func (l *ledger) subscribed(t Type, name string) bool {
	_, named := l.held[name]
	return named || l.open && t.wildcard()
}

// shrink gives back the room of names that have gone, which a map never does itself. Clusters
// outlive their routes, so churn fills held with far more than any snapshot has.
func (l *ledger) shrink() {
	if l.mostHeld = max(l.mostHeld, len(l.held)); len(l.held) < l.mostHeld/4 {
		l.held, l.mostHeld = maps.Collect(maps.All(l.held)), len(l.held)
	}
}

// settle takes a name out of both backlogs and returns the snapshot since which it was in one.
func (l *ledger) settle(name string) (since uint64) {
	return min(l.waiting.remove(name), l.refused.remove(name))
}

// never is later than every snapshot.
const never = math.MaxUint64

// backlog maps names to the first snapshot that the proxy does not match in them. Its maps are
// dropped when they empty, since ranging over a map costs as much as it ever held.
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
