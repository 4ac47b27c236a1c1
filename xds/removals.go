package xds

import "time"

// removalQueue has the resources that are to be removed from a proxy, oldest first.
type removalQueue struct {
	entries []*removal
	// current has the entry of each resource. An entry that is not here has been cancelled.
	current map[Key]*removal
}

type removal struct {
	Key
	// seq is a snapshot in which nothing names the resource.
	seq uint64
	due time.Time
}

func (q *removalQueue) add(k Key, seq uint64) {
	if q.current[k] != nil {
		return
	}
	if q.current == nil {
		q.current = map[Key]*removal{}
	}
	q.current[k] = &removal{Key: k, seq: seq}
	q.entries = append(q.entries, q.current[k])
}

func (q *removalQueue) cancel(k Key) { delete(q.current, k) }

func (q *removalQueue) cancelled(e *removal) bool { return q.current[e.Key] != e }

// secretGrace covers handshakes on the old listener, which workers give up only after the ACK.
const secretGrace = 10 * time.Second

// remover removes a resource once the proxy's tables and listeners have stopped naming it, and a
// grace period has passed. That of a cluster is long, because a request that is held in a filter has
// yet to look its cluster up.
type remover struct {
	clock  *clock
	subs   *subscriptions
	sender *sender
	grace  time.Duration

	// inGrace has a queue for each type, in the order in which its entries become due.
	inGrace [typeCount][]*removal
}

func (r *remover) push() {
	unused := &r.subs.unused
	if len(unused.current) == 0 {
		*unused, r.inGrace = removalQueue{}, [typeCount][]*removal{}
		return
	}
	r.startGrace(unused)
	for t, waiting := range r.inGrace {
		var names []string
		for ; len(waiting) > 0 && r.clock.due(waiting[0].due); waiting = waiting[1:] {
			if e := waiting[0]; !unused.cancelled(e) {
				unused.cancel(e.Key)
				names = append(names, e.Name)
			}
		}
		r.inGrace[t] = waiting
		r.sender.remove(Type(t), names...)
	}
}

func (r *remover) startGrace(unused *removalQueue) {
	for behindSince := r.behindSince(); len(unused.entries) > 0; unused.entries = unused.entries[1:] {
		e, grace := unused.entries[0], r.grace
		if e.seq >= behindSince && !unused.cancelled(e) {
			return
		}
		if e.Type == Secret {
			grace = min(grace, secretGrace)
		}
		e.due = r.clock.now.Add(grace)
		r.inGrace[e.Type] = append(r.inGrace[e.Type], e)
	}
}

// behindSince is the first snapshot that the tables and listeners in use may not have reached.
func (r *remover) behindSince() uint64 {
	// A listener that lacks a secret or its extension is warming, and the one before it still serves.
	since := min(r.subs.of[Secret].waiting.oldest(), r.subs.of[Extension].waiting.oldest())
	for _, t := range []Type{Scope, Route, Listener} {
		sub := &r.subs.of[t]
		since = min(since, sub.waiting.oldest())
		for name, rejectedSince := range sub.rejected.since {
			if sub.versions[name].serving {
				since = min(since, rejectedSince)
			}
		}
	}
	return since
}
