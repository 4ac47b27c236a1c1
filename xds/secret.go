package xds

import (
	"strings"
	"time"
)

const (
	// secretWindow is how many secrets may await an answer, so that other changes get a turn.
	secretWindow = 256
	// Envoy asks for a certificate as the client spelt the name, and keeps each spelling until it is
	// withdrawn.
	spellingLifetime = 10 * time.Second
	maxSpellings     = 256
)

// trials keeps secrets away from a host's name until the proxy's kind of Envoy has accepted them.
// A rejected one would spoil the host's chain and, if it is selected on demand, abort Envoy at the
// next handshake.
type trials struct {
	// waiting has the names that want each secret on trial.
	waiting map[Digest][]string
	// postponed has the names that wait for the proxy to subscribe to each trial.
	postponed map[string]*queue
	// clean lacks a trial that may still hold a secret rejected on an earlier stream. Envoy would
	// acknowledge the same bytes if they came again.
	clean     map[string]bool
	spellings []spelling
}

func newTrials() trials {
	return trials{waiting: map[Digest][]string{}, postponed: map[string]*queue{Trial: {}, TrustTrial: {}}, clean: map[string]bool{}}
}

type spelling struct {
	name string
	due  time.Time
}

// pushSecrets sends one to a response: a rejection names no secret, and loses those beside it.
func (s *stream) pushSecrets() {
	l := &s.ledgers[Secret]
	for trial, postponed := range s.trials.postponed {
		if l.subscribed(Secret, trial) {
			for _, name := range postponed.takeAll() {
				l.dirty.push(name)
			}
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
	if r := s.wanted(k); r != nil {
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
	if r.triedAs == "" || l.held[r.Name].is(accepted, r) {
		return true
	}
	v, known := s.server.verdicts.get(s.node.build, r.Digest)
	switch {
	case known && !v.ok && name != r.Name:
		s.withdraw(Secret, []string{name})
	case known && !v.ok:
		s.refuse(r, v.reason)
	case !known && s.unreachable(name):
		return true
	case !known && !l.subscribed(Secret, r.triedAs):
		s.trials.postponed[r.triedAs].push(name)
	case !known:
		s.try(r, name)
	}
	return v.ok
}

// unreachable reports whether a name can serve as its own trial, which spares a starting Envoy from
// loading every certificate twice. No client can connect before the gate opens, and that waits until
// the name holds something accepted. It takes a proxy on its first stream: on a later one, it might
// acknowledge bytes that it had rejected.
func (s *stream) unreachable(name string) bool {
	return s.gates.shut && onDemand(name) && s.ledgers[Secret].waiting.since[name] == s.first
}

func (s *stream) try(r *Resource, name string) {
	t := &s.trials
	t.waiting[r.Digest] = append(t.waiting[r.Digest], name)
	if len(t.waiting[r.Digest]) > 1 {
		return
	}
	if !t.clean[r.triedAs] {
		s.sendStandIn(r.triedAs, r.triedAs)
		t.clean[r.triedAs] = true
	}
	s.send(Secret, []*Resource{r.Renamed(r.triedAs)}, nil, func(v verdict) {
		s.server.verdicts.record(s.node.build, r.Digest, v)
		if !v.ok {
			s.sendStandIn(r.triedAs, r.triedAs)
		}
		for _, name := range t.waiting[r.Digest] {
			s.ledgers[Secret].dirty.push(name)
		}
		delete(t.waiting, r.Digest)
	})
}

// refuse reports a secret that failed its trial. A host keeps the one that it has. If it has none,
// its listener must not wait: it gets a stand-in certificate, but never a stand-in authority.
func (s *stream) refuse(r *Resource, reason string) {
	l := &s.ledgers[Secret]
	if h, subscribed := l.held[r.Name]; subscribed {
		switch {
		case h.serving:
		case r.triedAs == Trial:
			s.sendStandIn(Trial, r.Name)
		default:
			s.withdraw(Secret, []string{r.Name})
		}
		l.held[r.Name] = holding{digest: r.Digest, state: rejected, serving: true}
		s.review(r.Key, s.latest.Seq)
	}
	s.report(Rejection{Key: r.Key, Digest: r.Digest, FailedTrial: true, Reason: reason})
}

// sendStandIn sends what the snapshot has for a trial, which every proxy accepts.
func (s *stream) sendStandIn(trial, name string) {
	if standIn := s.latest.Get(Key{Secret, trial}); standIn != nil {
		s.send(Secret, []*Resource{standIn.Renamed(name)}, nil, nil)
	}
}

// lend serves a certificate for a short while under another spelling of its name.
func (s *stream) lend(r *Resource, name string) {
	s.ledgers[Secret].held[name] = holding{digest: r.Digest, state: accepted, serving: true}
	s.send(Secret, []*Resource{r.Renamed(name)}, nil, nil)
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
