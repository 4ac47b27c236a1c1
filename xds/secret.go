package xds

import (
	"strings"
	"time"
)

const (
	// secretWindow is how many secrets may await an answer, so that other changes get a turn.
	secretWindow = 256
	// rememberedVerdicts is enough for every certificate of a large installation. One that is
	// forgotten is merely tried again.
	rememberedVerdicts = 1 << 15
	// Envoy asks for a certificate as the client spelt the name, and keeps each spelling until it is
	// withdrawn.
	spellingLifetime = 10 * time.Second
	maxSpellings     = 256
)

type verdictKey struct {
	build  string
	digest Digest
}

// trials keeps certificates away from a host's name until the proxy's kind of Envoy has accepted
// them. A rejected one would cost the host its working certificate and, if it is selected on
// demand, abort Envoy at the next handshake.
type trials struct {
	// waiting has the names that want each certificate on trial.
	waiting map[Digest][]string
	// postponed are names that wait for the proxy to subscribe to the trial.
	postponed queue
	// clean is unset while the trial name may hold a rejected certificate. Envoy would acknowledge
	// the same bytes if they came again.
	clean     bool
	spellings []spelling
}

type spelling struct {
	name string
	due  time.Time
}

// pushSecrets sends one to a response: a rejection names no secret, and loses those beside it.
func (s *stream) pushSecrets() {
	l := &s.ledgers[Secret]
	if l.subscribed(Secret, Trial) {
		for _, name := range s.trials.postponed.takeAll() {
			l.dirty.push(name)
		}
	}
	for l.responses < secretWindow {
		name, ok := l.dirty.pop()
		if !ok {
			break
		}
		s.pushSecret(Key{Secret, name})
	}
	s.expireSpellings()
}

func (s *stream) pushSecret(k Key) {
	l := &s.ledgers[Secret]
	if r := s.latest.Get(k); r != nil {
		// A trial need not wait for the subscription, and is then over before the listener comes.
		if l.waiting.has(k.Name) && l.held[k.Name].state != inFlight && s.passed(r, k.Name) && s.sendable(r) {
			s.offer(Secret, []*Resource{r}, s.latest.Seq)
		}
		return
	}
	if !s.unknown(k) {
		return
	}
	r := s.latest.Get(Key{Secret, strings.ToLower(k.Name)})
	if r == nil || !onDemand(k.Name) {
		s.withdraw(Secret, []string{k.Name})
	} else if s.passed(r, k.Name) {
		s.lend(r, k.Name)
	}
}

// passed reports whether a secret may go under a name. If that is not known yet, it starts a trial
// and the name becomes dirty again with the verdict.
func (s *stream) passed(r *Resource, name string) bool {
	l := &s.ledgers[Secret]
	if !r.certificate || l.held[r.Name].is(accepted, r) {
		return true
	}
	v, known := s.server.verdicts.Get(verdictKey{s.node.build, r.Digest})
	switch {
	case known && !v.ok && name != r.Name:
		s.withdraw(Secret, []string{name})
	case known && !v.ok:
		s.refuse(r, v.reason)
	case !known && !l.subscribed(Secret, Trial):
		s.trials.postponed.push(name)
	case !known:
		s.try(r, name)
	}
	return v.ok
}

func (s *stream) try(r *Resource, name string) {
	t := &s.trials
	if t.waiting == nil {
		t.waiting = map[Digest][]string{}
	}
	t.waiting[r.Digest] = append(t.waiting[r.Digest], name)
	if len(t.waiting[r.Digest]) > 1 {
		return
	}
	if !t.clean {
		s.sendStandIn(Trial)
		t.clean = true
	}
	s.send(Secret, []*Resource{r.renamed(Trial)}, nil, func(v verdict) {
		s.server.verdicts.Add(verdictKey{s.node.build, r.Digest}, v)
		if !v.ok {
			s.sendStandIn(Trial)
		}
		for _, name := range t.waiting[r.Digest] {
			s.ledgers[Secret].dirty.push(name)
		}
		delete(t.waiting, r.Digest)
	})
}

// refuse reports a certificate that failed its trial. A host keeps the one that it has, and one
// that has none gets a stand-in, so that its listener does not wait.
func (s *stream) refuse(r *Resource, reason string) {
	l := &s.ledgers[Secret]
	if h, subscribed := l.held[r.Name]; subscribed {
		if !h.serving {
			s.sendStandIn(r.Name)
		}
		l.held[r.Name] = holding{digest: r.Digest, state: rejected, serving: true}
		s.review(r.Key, s.latest.Seq)
	}
	s.report(Rejection{Key: r.Key, Digest: r.Digest, Reason: reason})
}

func (s *stream) sendStandIn(name string) {
	if standIn := s.latest.Get(Key{Secret, Trial}); standIn != nil {
		s.send(Secret, []*Resource{standIn.renamed(name)}, nil, nil)
	}
}

// lend serves a certificate for a short while under another spelling of its name.
func (s *stream) lend(r *Resource, name string) {
	s.ledgers[Secret].held[name] = holding{digest: r.Digest, state: accepted, serving: true}
	s.send(Secret, []*Resource{r.renamed(name)}, nil, nil)
	s.trials.spellings = append(s.trials.spellings, spelling{name, s.now.Add(spellingLifetime)})
}

// expireSpellings makes room by dropping the oldest, so a flood of spellings refuses nobody.
func (s *stream) expireSpellings() {
	t := &s.trials
	var expired []string
	for ; len(t.spellings) > 0 && (len(t.spellings) > maxSpellings || s.due(t.spellings[0].due)); t.spellings = t.spellings[1:] {
		if name := t.spellings[0].name; s.ledgers[Secret].held[name].state == accepted {
			s.ledgers[Secret].held[name] = holding{state: withdrawn}
			expired = append(expired, name)
		}
	}
	s.withdraw(Secret, expired)
}
