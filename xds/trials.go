package xds

// trials finds out whether a proxy accepts a secret, by sending it under a name that no client reaches.
// Under a host's name, a rejected secret would break that host's filter chain. If it is selected on
// demand, it would also abort Envoy at the host's next handshake.
type trials struct {
	subs   *subscriptions
	outbox *outbox
	// verdicts is shared by all streams, and build says which of its entries hold for this proxy.
	verdicts *verdicts
	build    string

	// running has, for each content on trial, the names that wait for its verdict.
	running map[Digest][]string
	// postponed has, for each trial name, the names that wait for the proxy to subscribe to it.
	postponed map[string]*queue
	// overwritten has the trial names that this stream has reset. Any other may still hold a secret
	// that was rejected on an earlier stream, and Envoy would acknowledge the same bytes if they came again.
	overwritten map[string]bool
}

func newTrials(subs *subscriptions, out *outbox, known *verdicts, build string) *trials {
	return &trials{
		subs: subs, outbox: out, verdicts: known, build: build,
		running: map[Digest][]string{}, postponed: map[string]*queue{Trial: {}, TrustTrial: {}},
		overwritten: map[string]bool{},
	}
}

// verdictOn returns the outcome of a secret's trial, if there has been one.
func (t *trials) verdictOn(r *Resource) (v verdict, known bool) {
	return t.verdicts.get(t.build, r.Digest)
}

// start tries a secret that is wanted under a name. The name becomes dirty again with the verdict.
func (t *trials) start(r *Resource, name string) {
	secrets := &t.subs.of[Secret]
	if !secrets.covers(r.triedAs) {
		t.postponed[r.triedAs].push(name)
		return
	}
	t.running[r.Digest] = append(t.running[r.Digest], name)
	if len(t.running[r.Digest]) > 1 {
		return
	}
	if !t.overwritten[r.triedAs] {
		t.sendStandIn(r.triedAs, r.triedAs)
		t.overwritten[r.triedAs] = true
	}
	t.outbox.send(Secret, []*Resource{r.Renamed(r.triedAs)}, nil, func(v verdict) {
		t.verdicts.record(t.build, r.Digest, v)
		if !v.ok {
			t.sendStandIn(r.triedAs, r.triedAs)
		}
		for _, name := range t.running[r.Digest] {
			secrets.dirty.push(name)
		}
		delete(t.running, r.Digest)
	})
}

// resumePostponed makes names dirty again once the proxy has subscribed to their trial name.
func (t *trials) resumePostponed() {
	secrets := &t.subs.of[Secret]
	for trial, names := range t.postponed {
		if secrets.covers(trial) {
			for _, name := range names.takeAll() {
				secrets.dirty.push(name)
			}
		}
	}
}

// sendStandIn overwrites a name with what the snapshot has for a trial name, which every proxy accepts.
func (t *trials) sendStandIn(trial, name string) {
	if standIn := t.subs.latest.Get(Key{Secret, trial}); standIn != nil {
		t.outbox.send(Secret, []*Resource{standIn.Renamed(name)}, nil, nil)
	}
}
