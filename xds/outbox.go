package xds

import (
	"strconv"
	"time"
)

// verdict is a proxy's answer to a response: an ACK, or a NACK with its reason.
type verdict struct {
	ok     bool
	reason string
}

// outbox queues responses for the connection, and matches the proxy's answers to them by nonce.
type outbox struct {
	clock *clock
	hooks Hooks

	queue []encoded
	// pending has the responses that await an answer, and unanswered counts them by type.
	pending    map[uint64]*response
	unanswered [typeCount]int
	// Nonces count up, so oldestNonce finds the oldest pending response without a search.
	lastNonce, oldestNonce uint64
	// awaited is set for a type while the proxy waits for its first response, even an empty one.
	awaited [typeCount]bool
}

// send queues a response. done, unless nil, is called with the proxy's answer.
func (o *outbox) send(t Type, resources []*Resource, removed []string, done func(verdict)) {
	o.lastNonce++
	o.queue = append(o.queue, encodeResponse(t, strconv.FormatUint(o.lastNonce, 10), resources, removed))
	o.pending[o.lastNonce] = &response{kind: t, sent: o.clock.now, done: done}
	o.unanswered[t]++
	o.awaited[t] = false
	if o.hooks.Pushed != nil {
		o.hooks.Pushed(t, len(resources)+len(removed))
	}
}

// answer takes the ACK or NACK in a request, if it has one.
func (o *outbox) answer(t Type, req *request) {
	nonce, err := strconv.ParseUint(req.GetResponseNonce(), 10, 64)
	r := o.pending[nonce]
	if err != nil || r == nil || r.kind != t {
		return
	}
	delete(o.pending, nonce)
	o.unanswered[t]--
	v := verdict{ok: req.GetErrorDetail() == nil}
	if !v.ok {
		v.reason = filterReason(req.GetErrorDetail().GetMessage())
		if o.hooks.Nacked != nil {
			o.hooks.Nacked(t)
		}
	}
	if r.done != nil {
		r.done(v)
	}
}

// oldest is the response that has waited longest for an answer, or nil.
func (o *outbox) oldest() *response {
	for o.oldestNonce <= o.lastNonce && o.pending[o.oldestNonce] == nil {
		o.oldestNonce++
	}
	return o.pending[o.oldestNonce]
}

// pop drops the first of the queue, which the connection has taken.
func (o *outbox) pop() {
	o.queue[0] = nil
	o.queue = o.queue[1:]
}

type response struct {
	kind Type
	sent time.Time
	done func(verdict)
}
