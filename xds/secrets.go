package xds

import (
	"strings"
	"time"
)

// TicketKeys names the secret with the keys of session tickets, which many filter chains share.
const TicketKeys = "lintel/ticket-keys"

const (
	// secretWindow is how many secrets may await an answer, so that other changes get a turn.
	secretWindow = 256
	// Envoy asks for an on-demand secret by the SNI as the client spelt it, and keeps a copy for each
	// mix of upper and lower case until it is told that the name does not exist.
	caseVariantLifetime = 10 * time.Second
	maxCaseVariants     = 256
)

// secretSender sends secrets that have passed their trial. Each has a response of its own, because
// a NACK does not name the secret at fault, and Envoy drops the others in the response.
type secretSender struct {
	clock    *clock
	subs     *subscriptions
	sender   *sender
	outbox   *outbox
	trials   *trials
	gate     *gate
	reporter *reporter

	// variants has the names in mixed case that the proxy holds, oldest first.
	variants []caseVariant
}

type caseVariant struct {
	name    string
	expires time.Time
}

func (s *secretSender) push() {
	s.trials.resumePostponed()
	// Envoy checks a chain when its last secret arrives, and blames that one. If it were the shared
	// secret, one chain's fault would keep it from the others.
	if shared := (Key{Secret, TicketKeys}); s.subs.wanted(shared) != nil {
		s.pushOne(shared)
	}
	for s.outbox.unanswered[Secret] < secretWindow {
		name, ok := s.subs.of[Secret].dirty.pop()
		if !ok {
			break
		}
		s.pushOne(Key{Secret, name})
	}
	s.expireVariants()
}

func (s *secretSender) pushOne(k Key) {
	sub := &s.subs.of[Secret]
	if r := s.subs.wanted(k); r != nil {
		// The trial does not wait for a subscription, so it is usually over before a listener asks.
		if sub.waiting.has(k.Name) && sub.versions[k.Name].state != inFlight && s.mayServe(r, k.Name) && sub.needs(r) {
			s.sender.send(Secret, []*Resource{r}, s.subs.latest.Seq)
		}
		return
	}
	if !s.subs.missing(k) {
		return
	}
	r := s.subs.latest.Get(Key{Secret, strings.ToLower(k.Name)})
	if r == nil || !r.onDemand {
		s.sender.remove(Secret, k.Name)
	} else if s.mayServe(r, k.Name) {
		s.sendVariant(r, k.Name)
	}
}

// mayServe reports whether a secret may be sent under a name now. If it may not, this starts its
// trial or deals with its failure.
func (s *secretSender) mayServe(r *Resource, name string) bool {
	if r.triedAs == "" || s.subs.of[Secret].versions[r.Name].is(accepted, r) {
		return true
	}
	v, known := s.trials.verdictOn(r)
	switch {
	case known && v.ok:
		return true
	case known && name != r.Name:
		s.sender.remove(Secret, name)
	case known:
		s.failed(r, v.reason)
	case r.onDemand && s.gate.waitsFor(Key{Secret, name}):
		// No client reaches any name of a starting Envoy, so it need not load each certificate twice.
		// The gate is shut only on a proxy's first stream, so the proxy has rejected nothing before.
		return true
	default:
		s.trials.start(r, name)
	}
	return false
}

// failed reports a secret that failed its trial. A host keeps the secret that it has. If it has none,
// its listener must not be left waiting, so it gets the stand-in certificate. It never gets the
// stand-in CA, whose key is no secret.
func (s *secretSender) failed(r *Resource, reason string) {
	sub := &s.subs.of[Secret]
	if v, subscribed := sub.versions[r.Name]; subscribed {
		switch {
		case v.serving:
		case r.triedAs == Trial:
			s.trials.sendStandIn(Trial, r.Name)
		default:
			s.sender.remove(Secret, r.Name)
		}
		sub.versions[r.Name] = version{digest: r.Digest, state: rejected, serving: true, notOnDemand: !r.onDemand}
		s.subs.review(r.Key)
	}
	s.reporter.report(Rejection{Key: r.Key, Digest: r.Digest, FailedTrial: true, Reason: reason})
}

// sendVariant serves a certificate for a short while under its name in mixed case.
func (s *secretSender) sendVariant(r *Resource, name string) {
	s.subs.of[Secret].versions[name] = version{digest: r.Digest, state: accepted, serving: true}
	s.outbox.send(Secret, []*Resource{r.Renamed(name)}, nil, nil)
	s.variants = append(s.variants, caseVariant{name, s.clock.now.Add(caseVariantLifetime)})
}

// expireVariants also drops the oldest when there are too many, so that a flood of them refuses nobody.
func (s *secretSender) expireVariants() {
	versions := s.subs.of[Secret].versions
	var expired []string
	for len(s.variants) > maxCaseVariants || len(s.variants) > 0 && s.clock.due(s.variants[0].expires) {
		if name := s.variants[0].name; versions[name].state == accepted {
			versions[name] = version{state: removed}
			expired = append(expired, name)
		}
		s.variants = s.variants[1:]
	}
	s.sender.remove(Secret, expired...)
}
