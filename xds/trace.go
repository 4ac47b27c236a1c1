package xds

import "slices"

// tracer finds the parts at fault in rejected tables and listeners, by sending halves of them under
// the trial name. The proxy goes on taking other changes meanwhile.
type tracer struct {
	// suspects has the last rejected version of each resource that is still to be traced.
	suspects map[Key]suspect
	// trials counts the responses of the trace under way.
	trials int
}

type suspect struct {
	*Resource
	reason string
}

// onRejected deals with a resource that was rejected in a response of its own.
func (s *stream) onRejected(r *Resource, reason string) {
	if r.Type == Listener && s.gates.retry.IsZero() {
		s.gates.retry = s.now.Add(s.server.options.GateDeadline)
	}
	if len(r.parts) > 0 {
		if s.tracer.suspects == nil {
			s.tracer.suspects = map[Key]suspect{}
		}
		s.tracer.suspects[r.Key] = suspect{r, reason}
		return
	}
	if r.triedAs == Trial {
		// Envoy keeps what it rejected, and would reject every listener that came to use it. No
		// verdict is recorded: the fault may be in the chain, and others may share the certificate.
		s.sendStandIn(Trial, r.Name)
	}
	s.report(Rejection{Key: r.Key, Digest: r.Digest, Reason: reason})
}

// trace starts on the next suspect.
func (s *stream) trace() {
	for key, sus := range s.tracer.suspects {
		l := &s.ledgers[key.Type]
		if s.tracer.trials > 0 || !l.subscribed(key.Type, Trial) {
			continue
		}
		delete(s.tracer.suspects, key)
		if !l.waiting.has(key.Name) && !l.refused.has(key.Name) {
			continue // A later version has been accepted.
		}
		s.examine(sus.Resource, Rejection{Key: key, Digest: sus.Digest, Reason: sus.reason})
	}
}

// examine blames parts only if the trial fails with them and passes without. Otherwise the fault is
// in the head, or in what a trial leaves out, such as the binding of a port.
func (s *stream) examine(r *Resource, whole Rejection) {
	s.tryParts(r, nil, func(without verdict) {
		if !without.ok {
			s.report(whole)
			return
		}
		s.tryParts(r, r.parts, func(with verdict) {
			if with.ok {
				s.report(whole)
			} else {
				s.narrow(r, r.parts, whole)
			}
		})
	})
}

// narrow takes parts that are rejected together, and the report to make if none is rejected alone.
func (s *stream) narrow(r *Resource, parts []*Part, found Rejection) {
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
		s.report(found)
		return
	}
	passed := 0
	for _, half := range halves(parts) {
		s.tryParts(r, half, func(v verdict) {
			if !v.ok {
				narrower := found
				narrower.Reason = v.reason
				s.narrow(r, half, narrower)
			} else if passed++; passed == 2 {
				s.report(found)
			}
		})
	}
}

func (s *stream) tryParts(r *Resource, parts []*Part, done func(verdict)) {
	key := Key{r.Type, Trial}
	s.tracer.trials++
	s.send(r.Type, []*Resource{NewResource(Spec{Key: key, Head: r.trialHead, Parts: parts})}, nil, func(v verdict) {
		done(v)
		if s.tracer.trials--; s.tracer.trials > 0 {
			return
		}
		// The last trial would otherwise stay in the proxy's memory.
		if r.Type == Listener {
			s.send(Listener, nil, []string{Trial}, nil)
		} else {
			s.send(r.Type, []*Resource{NewResource(Spec{Key: key})}, nil, nil)
		}
	})
}
