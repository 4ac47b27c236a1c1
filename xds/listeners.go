package xds

import "time"

// listenerSender sends listeners, each in a response of its own, as pacing, Spec.After and their scopes allow.
type listenerSender struct {
	clock  *clock
	subs   *subscriptions
	sender *sender
	outbox *outbox
	pacer  *pacer

	// A rejected listener is sent again after retryInterval, as its port may have come free.
	retryInterval time.Duration
	retryAt       time.Time
}

func (l *listenerSender) push() {
	seq := l.subs.warmed.Seq
	if seq == 0 {
		return
	}
	l.retryRejected()
	listeners, absent := l.subs.takeDirty(Listener)
	l.remove(absent)
	// All are chosen before any is sent, so that listeners that are paced together share one turn.
	var ready []*Resource
	for _, r := range byUrgency(listeners) {
		if l.clock.due(l.pacedUntil(r)) && l.subs.prerequisiteAccepted(r) && l.subs.hasScopes(r) {
			ready = append(ready, r)
		} else {
			l.subs.of[Listener].dirty.push(r.Name)
		}
	}
	for _, r := range ready {
		if l.leavesDraining(r) {
			l.pacer.spend(r.pacedWith, r.drainMemory, l.clock.now)
		}
		l.sender.send(Listener, []*Resource{r}, seq)
		if r.scoped {
			l.resendScopes()
		}
	}
	l.sender.sendBatch(Listener, nil, seq)
}

// leavesDraining reports whether sending a listener leaves an old copy of it in the proxy's memory.
func (l *listenerSender) leavesDraining(r *Resource) bool {
	return r.drainMemory > 0 && l.subs.of[Listener].versions[r.Name].serving
}

// pacedUntil is the earliest time at which a listener may be sent.
func (l *listenerSender) pacedUntil(r *Resource) time.Time {
	if !l.leavesDraining(r) {
		return time.Time{}
	}
	return l.pacer.next(r.pacedWith)
}

// firstPaced returns a listener whose update waits for pacing, or nil.
func (l *listenerSender) firstPaced() *Resource {
	sub := &l.subs.of[Listener]
	for _, name := range sub.waiting.names() {
		if r := l.subs.warmed.Get(Key{Listener, name}); r != nil && sub.needs(r) && l.pacedUntil(r).After(l.clock.now) {
			return r
		}
	}
	return nil
}

// resendScopes is for a proxy whose listeners had stopped using scopes. It does not ask for them again.
func (l *listenerSender) resendScopes() {
	for r := range l.subs.warmed.All(Scope) {
		l.subs.resend(r.Key)
	}
	l.clock.stepAgain()
}

// remove is never paced, and has no grace period.
func (l *listenerSender) remove(names []string) {
	sub := &l.subs.of[Listener]
	for _, name := range names {
		key := Key{Listener, name}
		if v, sent := sub.versions[name]; !sent || v.state == inFlight || l.subs.latest.Get(key) != nil {
			continue
		}
		sub.versions[name] = version{state: inFlight}
		l.outbox.send(Listener, nil, []string{name}, func(verdict) {
			delete(sub.versions, name)
			l.subs.review(key)
		})
	}
}

func (l *listenerSender) scheduleRetry() {
	if l.retryAt.IsZero() {
		l.retryAt = l.clock.now.Add(l.retryInterval)
	}
}

func (l *listenerSender) retryRejected() {
	if l.retryAt.IsZero() || !l.clock.due(l.retryAt) {
		return
	}
	l.retryAt = time.Time{}
	for _, name := range l.subs.of[Listener].rejected.names() {
		l.subs.resend(Key{Listener, name})
	}
}
