package xds

import (
	"cmp"
	"slices"
)

// sender sends resources under their own names, and keeps the subscriptions in step with the answers.
type sender struct {
	subs   *subscriptions
	outbox *outbox
	// nacks has the resources that were rejected in a response of their own. The stream takes them.
	nacks []nack
}

type nack struct {
	*Resource
	reason string
}

// send puts resources into one response. seq is the number of the snapshot that they come from.
func (s *sender) send(t Type, resources []*Resource, seq uint64) {
	sub, nonce := &s.subs.of[t], uint32(s.outbox.lastNonce+1)
	for _, r := range resources {
		sub.versions[r.Name] = version{
			digest: r.Digest, nonce: nonce, state: inFlight, serving: sub.versions[r.Name].serving, notOnDemand: !r.onDemand,
		}
	}
	s.outbox.send(t, resources, nil, func(answer verdict) {
		// Envoy may have applied any part of a batch that it rejects, and need not say which resource is
		// at fault. Sending the batch again in halves finds out both.
		for _, half := range halves(s.answered(resources, nonce, answer, seq)) {
			if len(half) > 0 {
				s.send(t, half, seq)
			}
		}
	})
	if t == Cluster {
		// A changed cluster warms until it gets endpoints, and Envoy does not ask for them again.
		for _, r := range resources {
			s.subs.resend(Key{Endpoints, r.Name})
		}
	}
}

func halves[T *Part | *Resource](items []T) [2][]T {
	return [2][]T{items[:len(items)/2], items[len(items)/2:]}
}

// answered records the answer to a response, and returns the resources that it leaves undecided.
func (s *sender) answered(resources []*Resource, nonce uint32, answer verdict, seq uint64) (undecided []*Resource) {
	for _, r := range resources {
		sub := &s.subs.of[r.Type]
		switch v := sub.versions[r.Name]; {
		case v.state != inFlight || v.nonce != nonce:
			// The proxy has unsubscribed since, and may have subscribed again.
		case v.digest != r.Digest:
			// resend was called meanwhile, so it goes again whatever the answer.
			sub.versions[r.Name] = version{state: accepted, serving: v.serving || answer.ok, notOnDemand: v.notOnDemand}
			s.subs.review(r.Key)
		case !answer.ok && len(resources) > 1:
			undecided = append(undecided, r)
		default:
			s.conclude(r, answer, seq)
		}
	}
	return undecided
}

// conclude records the proxy's verdict on one resource.
func (s *sender) conclude(r *Resource, answer verdict, seq uint64) {
	sub := &s.subs.of[r.Type]
	v := sub.versions[r.Name]
	if answer.ok {
		v.state, v.serving = accepted, true
		// If the resource has changed again, the proxy is behind only from the next snapshot on.
		if sub.settle(r.Name) != never {
			sub.waiting.add(r.Name, min(seq+1, s.subs.latest.Seq))
		}
	} else {
		v.state = rejected
		s.nacks = append(s.nacks, nack{r, answer.reason})
	}
	sub.versions[r.Name] = v
	s.subs.review(r.Key)
	if r.Type == Cluster && !v.serving {
		// Envoy will never ask for the endpoints of a cluster that it has rejected.
		s.subs.review(Key{Endpoints, r.Name})
	}
}

// sendBatch sends one response if there are resources, or if the proxy waits for its first.
func (s *sender) sendBatch(t Type, resources []*Resource, seq uint64) {
	if len(resources) > 0 || s.outbox.awaited[t] {
		s.send(t, resources, seq)
	}
}

// sendEmpty answers subscriptions to endpoints or tables that do not exist, with empty ones.
func (s *sender) sendEmpty(t Type, names []string) {
	var empty []*Resource
	for _, name := range names {
		if key := (Key{t, name}); s.subs.missing(key) {
			empty = append(empty, NewResource(Spec{Key: key}))
		}
	}
	s.sendBatch(t, empty, s.subs.latest.Seq)
}

// remove tells the proxy that resources do not exist.
func (s *sender) remove(t Type, names ...string) {
	if len(names) == 0 {
		return
	}
	sub := &s.subs.of[t]
	for _, name := range names {
		if _, subscribed := sub.versions[name]; subscribed && !t.wildcard() {
			sub.versions[name] = version{state: removed}
		} else {
			delete(sub.versions, name)
		}
	}
	s.outbox.send(t, nil, names, nil)
}

func (s *sender) pushClusters() {
	clusters, _ := s.subs.takeDirty(Cluster)
	s.sendBatch(Cluster, clusters, s.subs.latest.Seq)
}

// pushEndpoints never waits, because Envoy acknowledges a cluster only once it has its endpoints.
func (s *sender) pushEndpoints() {
	assignments, absent := s.subs.takeDirty(Endpoints)
	s.sendBatch(Endpoints, assignments, s.subs.latest.Seq)
	s.sendEmpty(Endpoints, absent)
}

// pushRoutes gives each table a response of its own, so that one that is rejected loses no other.
func (s *sender) pushRoutes() {
	tables, absent := s.subs.takeDirty(Route)
	for _, r := range byUrgency(tables) {
		s.send(Route, []*Resource{r}, s.subs.warmed.Seq)
	}
	s.sendEmpty(Route, absent)
}

// pushExtensions withholds the extension of the gate until gateOpens says otherwise.
func (s *sender) pushExtensions(gateOpens func() bool) {
	sub := &s.subs.of[Extension]
	extensions, _ := s.subs.takeDirty(Extension)
	for _, r := range extensions {
		switch {
		case sub.versions[r.Name].serving:
			// The proxy has other bytes under this name, and a change would crash it.
			sub.settle(r.Name)
		case r.Name == Gate && !gateOpens():
			sub.dirty.push(r.Name)
		default:
			s.send(Extension, []*Resource{r}, s.subs.warmed.Seq)
		}
	}
}

// byUrgency sorts the gate first, or Envoy could start without it.
func byUrgency(resources []*Resource) []*Resource {
	rank := func(r *Resource) int {
		switch {
		case r.Name == Gate:
			return 0
		case r.urgent:
			return 1
		}
		return 2
	}
	slices.SortFunc(resources, func(a, b *Resource) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Name, b.Name)) })
	return resources
}
