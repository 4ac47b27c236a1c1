package xds

import (
	"maps"
	"slices"
)

// snapshots are those that one stream sends from.
type snapshots struct {
	// latest is the source of clusters, endpoints and secrets.
	latest *Snapshot
	// warmed is the newest whose clusters the proxy has acknowledged. It is the source of all that can
	// name a cluster.
	warmed *Snapshot
	// warming is the next to become warmed. It does not follow latest until then, or constant change
	// would keep routes from ever being sent.
	warming *Snapshot
	// first is the sequence number of the first snapshot that the stream saw.
	first uint64
}

// subscriptions compares what a proxy has with what it should have. It sends nothing itself: it
// marks names as dirty, or as unused.
type subscriptions struct {
	snapshots
	of [typeCount]subscription
	// unused has what the proxy holds, the snapshot lacks, and Envoy keeps until it is told otherwise.
	unused removalQueue

	// findSubstitute is Options.Substitute, and substituted has the names that it answers for.
	findSubstitute func(*Snapshot, Key) *Resource
	substituted    map[Key]struct{}
}

func newSubscriptions(findSubstitute func(*Snapshot, Key) *Resource) *subscriptions {
	empty := emptySnapshot()
	s := &subscriptions{
		snapshots:      snapshots{latest: empty, warmed: empty, warming: empty},
		findSubstitute: findSubstitute, substituted: map[Key]struct{}{},
	}
	for t := range typeCount {
		s.of[t].kind = t
	}
	return s
}

// advance moves on to a newer snapshot.
func (s *subscriptions) advance(snapshot *Snapshot) {
	if snapshot == s.latest {
		return
	}
	old := s.latest
	s.latest = snapshot
	if s.first == 0 {
		s.begin()
		return
	}
	for key, since := range snapshot.changesSince(old) {
		s.reviewSince(key, since)
	}
	s.reviewSubstituted(old.Seq + 1)
}

// begin assumes that the proxy lacks everything. Nothing is dirty until the proxy asks for it.
func (s *subscriptions) begin() {
	s.first = s.latest.Seq
	for t := range typeCount {
		sub, size := &s.of[t], s.latest.trees[t].Len()
		sub.versions = make(map[string]version, size)
		sub.waiting = backlog{since: make(map[string]uint64, size), counts: map[uint64]int{}}
		for r := range s.latest.All(t) {
			sub.waiting.add(r.Name, s.first)
		}
	}
}

// open takes the first request of a type. What a reconnecting proxy reports counts as acknowledged.
func (s *subscriptions) open(t Type, req *request) {
	sub, reported := &s.of[t], req.GetInitialResourceVersions()
	sub.open = true
	if t == Endpoints && !s.of[Cluster].open {
		// Envoy asks for clusters first, unless one of them is warming. Such a cluster waits to be sent
		// its endpoints, although Envoy reports that it has their current version.
		reported = nil
	}
	if t.wildcard() {
		for name, text := range reported {
			s.record(Key{t, name}, text)
		}
		for name := range sub.waiting.since {
			sub.dirty.push(name)
		}
	} else {
		for _, name := range req.GetResourceNamesSubscribe() {
			s.record(Key{t, name}, reported[name])
		}
	}
	for _, name := range sub.resendOnOpen.takeAll() {
		s.resend(Key{t, name})
	}
}

// change takes a later request. A name that is subscribed to again is sent again, because the proxy
// may have dropped it.
func (s *subscriptions) change(t Type, req *request) {
	for _, name := range req.GetResourceNamesUnsubscribe() {
		delete(s.of[t].versions, name)
		s.review(Key{t, name})
	}
	for _, name := range req.GetResourceNamesSubscribe() {
		s.record(Key{t, name}, "")
	}
}

// record notes the version that the proxy says it has, which is empty for none.
func (s *subscriptions) record(k Key, reported string) {
	var v version
	if reported != "" {
		v = version{digest: parseDigest(reported), state: accepted, serving: true}
	}
	if r := s.latest.Get(k); r != nil {
		// With the snapshot's key, all streams share one copy of the name.
		k, v.notOnDemand = r.Key, !r.onDemand
	}
	s.of[k.Type].versions[k.Name] = v
	s.review(k)
}

// resend forgets which version of a resource the proxy has.
func (s *subscriptions) resend(k Key) {
	sub := &s.of[k.Type]
	if !sub.open {
		sub.resendOnOpen.push(k.Name)
	} else if v, ok := sub.versions[k.Name]; ok {
		v.digest = Digest{}
		sub.versions[k.Name] = v
	}
	s.review(k)
}

// wanted is the version that the proxy should end up with, or nil. A cluster that has just been
// deleted stays wanted while routes that name it may still be sent.
func (s *subscriptions) wanted(k Key) *Resource {
	if k.Type <= Endpoints && s.latest.Get(k) == nil {
		if r := s.warming.Get(k); r != nil {
			return r
		}
	}
	return s.lookUp(s.latest, k)
}

// lookUp finds a resource in a snapshot or, for a name that the proxy subscribes to, its substitute.
func (s *subscriptions) lookUp(in *Snapshot, k Key) *Resource {
	if r := in.Get(k); r != nil || s.findSubstitute == nil || in.Seq == 0 || k.Type.wildcard() || k.Type == Extension {
		return r
	}
	if !s.of[k.Type].covers(k.Name) {
		return nil
	}
	r := s.findSubstitute(in, k)
	if r != nil {
		s.substituted[k] = struct{}{}
	}
	return r
}

// missing reports whether the proxy waits for something that does not exist.
func (s *subscriptions) missing(k Key) bool {
	v, subscribed := s.of[k.Type].versions[k.Name]
	return subscribed && v.state == requested && s.wanted(k) == nil
}

// takeDirty returns what can be sent of a type, and the dirty names that do not exist.
func (s *subscriptions) takeDirty(t Type) (resources []*Resource, absent []string) {
	sub, source, find := &s.of[t], s.latest, s.wanted
	if t.namesClusters() {
		source, find = s.warmed, func(k Key) *Resource { return s.lookUp(s.warmed, k) }
	}
	for _, name := range sub.dirty.takeAll() {
		switch r := find(Key{t, name}); {
		case r == nil:
			absent = append(absent, name)
		case sub.waiting.since[name] > source.Seq:
			// The proxy has this version or a later one. An earlier one may name clusters that have gone.
			sub.dirty.push(name)
		case sub.needs(r):
			resources = append(resources, r)
		}
	}
	return resources, absent
}

// review compares the proxy's version of a resource with the wanted one, and files the name
// accordingly. It must be called whenever either of them changes.
func (s *subscriptions) review(k Key) { s.reviewSince(k, s.latest.Seq) }

// reviewSince is review for a change that came with an earlier snapshot than the latest.
func (s *subscriptions) reviewSince(k Key, since uint64) {
	delete(s.substituted, k)
	sub, r := &s.of[k.Type], s.wanted(k)
	since = min(since, sub.settle(k.Name))
	v, known := sub.versions[k.Name]
	switch {
	case r == nil:
		if known {
			s.reviewUnwanted(k, v, since)
		}
		return
	case v.is(accepted, r), (k.Name == Trial || k.Name == TrustTrial) && v.state == accepted:
	case v.is(rejected, r), k.Type == Endpoints && !known && s.of[Cluster].rejected.has(k.Name):
		sub.rejected.add(k.Name, since)
	default:
		sub.waiting.add(k.Name, since)
		sub.dirty.push(k.Name)
	}
	s.unused.cancel(k)
}

// reviewUnwanted deals with a name that the proxy holds or asks for, and the snapshot lacks.
func (s *subscriptions) reviewUnwanted(k Key, v version, since uint64) {
	sub := &s.of[k.Type]
	switch {
	case k.Type == Extension:
		// Envoy crashes if an extension that it has used changes, so only silence is safe.
	case k.Type == Listener:
		sub.waiting.add(k.Name, since)
		sub.dirty.push(k.Name)
	case v.state == requested:
		// Whatever asked for it is warming, and holds up others until it gets an answer.
		sub.dirty.push(k.Name)
	case v.state == inFlight, v.state == removed:
	case k.Type == Cluster, k.Type == Scope, k.Type == Secret && !v.notOnDemand:
		s.unused.add(k, s.latest.Seq)
	}
}

// reviewSubstituted is for a change of snapshot, as any part of one may go into a substitute.
func (s *subscriptions) reviewSubstituted(since uint64) {
	for _, key := range slices.Collect(maps.Keys(s.substituted)) {
		s.reviewSince(key, since)
	}
}

// complete is the last snapshot of which the proxy has everything, in that version or a later one.
func (s *subscriptions) complete() uint64 {
	seq := s.latest.Seq
	for t := range s.of {
		seq = min(seq, s.of[t].waiting.oldest()-1, s.of[t].rejected.oldest()-1)
	}
	return seq
}
