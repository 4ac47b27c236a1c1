package xds

import "slices"

// bisector finds the parts at fault in a rejected table or listener, by sending halves of it under the
// name Trial. The proxy goes on taking other changes meanwhile.
type bisector struct {
	subs     *subscriptions
	outbox   *outbox
	reporter *reporter

	// queued has the last rejected version of each resource that is still to be examined.
	queued map[Key]nack
	// unanswered counts the responses of the one search under way.
	unanswered int
}

func (b *bisector) add(n nack) {
	if b.queued == nil {
		b.queued = map[Key]nack{}
	}
	b.queued[n.Key] = n
}

// push starts on the next resource, unless a search is under way.
func (b *bisector) push() {
	for key, n := range b.queued {
		sub := &b.subs.of[key.Type]
		if b.unanswered > 0 || !sub.covers(Trial) {
			continue
		}
		delete(b.queued, key)
		if !sub.waiting.has(key.Name) && !sub.rejected.has(key.Name) {
			continue // A later version has been accepted.
		}
		b.examine(n.Resource, Rejection{Key: key, Digest: n.Digest, Reason: n.reason})
	}
}

// examine blames parts only if the trial fails with them and passes without. Otherwise the fault is
// in the head, or in what a trial leaves out, such as the binding of a port.
func (b *bisector) examine(r *Resource, whole Rejection) {
	b.try(r, nil, func(without verdict) {
		if !without.ok {
			b.reporter.report(whole)
			return
		}
		b.try(r, r.parts, func(with verdict) {
			if with.ok {
				b.reporter.report(whole)
			} else {
				b.narrow(r, r.parts, whole)
			}
		})
	})
}

// narrow searches among parts that are rejected together. found is what is known so far, and is
// reported if neither half is rejected alone.
func (b *bisector) narrow(r *Resource, parts []*Part, found Rejection) {
	for len(parts) == 1 {
		culprit := parts[0]
		if len(found.Part) == 0 {
			found.Digest = culprit.digest
		}
		found.Part, parts = append(slices.Clip(found.Part), culprit.name), nil
		if culprit.split != nil {
			parts = culprit.split()
		}
	}
	if len(parts) == 0 {
		b.reporter.report(found)
		return
	}
	passed := 0
	for _, half := range halves(parts) {
		b.try(r, half, func(v verdict) {
			if !v.ok {
				narrower := found
				narrower.Reason = v.reason
				b.narrow(r, half, narrower)
			} else if passed++; passed == 2 {
				b.reporter.report(found)
			}
		})
	}
}

func (b *bisector) try(r *Resource, parts []*Part, done func(verdict)) {
	key := Key{r.Type, Trial}
	b.unanswered++
	trial := NewResource(Spec{Key: key, Head: r.trialHead, Parts: parts})
	b.outbox.send(r.Type, []*Resource{trial}, nil, func(v verdict) {
		done(v)
		if b.unanswered--; b.unanswered > 0 {
			return
		}
		// The last trial would otherwise stay in the proxy's memory.
		if r.Type == Listener {
			b.outbox.send(Listener, nil, []string{Trial}, nil)
		} else {
			b.outbox.send(r.Type, []*Resource{NewResource(Spec{Key: key})}, nil, nil)
		}
	})
}
