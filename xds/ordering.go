package xds

import "time"

// ordering keeps tables and listeners back until the proxy has the clusters that they may name. It
// alone moves the warming and warmed snapshots.
type ordering struct {
	clock    *clock
	subs     *subscriptions
	deadline time.Duration

	// waitingSince is when the wait for the warming snapshot began, or zero if there is no wait.
	waitingSince time.Time
	// givenUp is the last snapshot whose clusters missed the deadline.
	givenUp uint64
}

// advance marks as warmed the newest snapshot whose clusters and endpoints the proxy has answered
// for. A rejection is an answer too. It reports whether it gave up waiting for any.
func (o *ordering) advance() (gaveUp bool) {
	subs := o.subs
	if !subs.of[Cluster].open {
		// No cluster has been sent yet, so there is no reason to stay with an older snapshot.
		o.warmLatest()
	}
	for subs.warmed != subs.latest {
		behindSince := o.clustersBehindSince(o.givenUp)
		if behindSince > subs.latest.Seq || subs.warming == subs.warmed {
			o.warmLatest()
		}
		if behindSince <= subs.warming.Seq {
			if !o.pastDeadline() {
				return gaveUp
			}
			// A 503 on the routes of these clusters is better than no change to any other route.
			o.givenUp, gaveUp = subs.warming.Seq, true
		}
		o.finishWarming()
	}
	return gaveUp
}

// clustersBehindSince is the first snapshot after seq of which the proxy lacks a cluster or endpoints.
func (o *ordering) clustersBehindSince(seq uint64) uint64 {
	return min(o.subs.of[Cluster].waiting.oldestAfter(seq), o.subs.of[Endpoints].waiting.oldestAfter(seq))
}

// overdue reports whether the proxy still lacks a cluster that was given up on.
func (o *ordering) overdue() bool { return o.clustersBehindSince(0) <= o.givenUp }

func (o *ordering) pastDeadline() bool {
	if o.waitingSince.IsZero() {
		o.waitingSince = o.clock.now
	}
	return o.clock.due(o.waitingSince.Add(o.deadline))
}

// warmLatest starts on the latest snapshot. Deleted clusters that were wanted only for the sake of the
// last one become unused.
func (o *ordering) warmLatest() {
	subs, old := o.subs, o.subs.warming
	subs.warming = subs.latest
	if old.Seq == 0 {
		return
	}
	for key := range subs.latest.changesSince(old) {
		if key.Type <= Endpoints && subs.latest.Get(key) == nil {
			subs.review(key)
		}
	}
}

// finishWarming releases the tables and listeners of the warming snapshot.
func (o *ordering) finishWarming() {
	subs, old := o.subs, o.subs.warmed
	subs.warmed, o.waitingSince = subs.warming, time.Time{}
	if old.Seq == 0 {
		// Most of a whole snapshot is clusters and secrets, so it is cheaper to go by what is waiting.
		for t := Scope; t < typeCount; t++ {
			for _, name := range subs.of[t].waiting.names() {
				subs.review(Key{t, name})
			}
		}
		return
	}
	for key := range subs.warmed.changesSince(old) {
		if key.Type.namesClusters() {
			subs.review(key)
		}
	}
	subs.reviewSubstituted(subs.latest.Seq)
}

// restart forgets every snapshot but the latest, so that no table or listener is sent from them.
func (o *ordering) restart() {
	o.warmLatest()
	o.subs.warmed = emptySnapshot()
}
