package xds

import (
	"time"

	"go.uber.org/zap"
)

// The waits that have a deadline, as the log and Proxy.Overdue name them.
const (
	clusterGate   = "clusters"
	readinessGate = "readiness"
	answerGate    = "answer"
)

// gates is what a stream knows of its waits. A zero time means that it is not waiting.
type gates struct {
	clustersSince, readinessSince time.Time
	// excused is the last snapshot whose clusters were given up on.
	excused          uint64
	readinessOverdue bool
	// shut is set while a proxy that came without any listener has not been let through the gate.
	shut bool
	// retry is when rejected listeners are next offered.
	retry time.Time
}

// clear lets routes and listeners advance to the newest snapshot whose clusters and endpoints the
// proxy has acknowledged. Those that it rejected hold nobody up.
func (s *stream) clear() {
	if !s.ledgers[Cluster].open {
		// Nothing has been sent, and what the proxy holds is not known yet.
		s.nominate()
	}
	for s.cleared != s.latest {
		missing := min(s.ledgers[Cluster].waiting.oldestAfter(s.gates.excused), s.ledgers[Endpoints].waiting.oldestAfter(s.gates.excused))
		if missing > s.latest.Seq || s.candidate == s.cleared {
			s.nominate()
		}
		if missing <= s.candidate.Seq && !s.clustersOverdue() {
			return
		}
		old := s.cleared
		s.cleared, s.gates.clustersSince = s.candidate, time.Time{}
		if old.Seq == 0 {
			// Most of a first snapshot is clusters and secrets, which are not worth a walk.
			s.reviewWaitingRoutes()
			continue
		}
		for key := range s.cleared.changesSince(old) {
			if key.Type.namesClusters() {
				s.review(key, s.latest.Seq)
			}
		}
		s.reviewSubstituted(s.latest.Seq)
	}
}

func (s *stream) reviewWaitingRoutes() {
	for t := Scope; t < typeCount; t++ {
		for _, name := range s.ledgers[t].waiting.names() {
			s.review(Key{t, name}, s.latest.Seq)
		}
	}
}

// nominate makes the latest snapshot the candidate, and lets go of clusters kept for the last one.
func (s *stream) nominate() {
	old := s.candidate
	s.candidate = s.latest
	if old.Seq == 0 {
		return
	}
	for key := range s.latest.changesSince(old) {
		if key.Type <= Endpoints && s.latest.Get(key) == nil {
			s.review(key, s.latest.Seq)
		}
	}
}

// clustersOverdue gives up on the candidate's clusters at the deadline: a 503 on their routes is
// better than no change on any other.
func (s *stream) clustersOverdue() bool {
	if s.gates.clustersSince.IsZero() {
		s.gates.clustersSince = s.now
	}
	if !s.due(s.gates.clustersSince.Add(s.server.options.GateDeadline)) {
		return false
	}
	s.gates.excused = s.candidate.Seq
	s.reportOverdue(clusterGate)
	return true
}

// mayBecomeReady reports whether the proxy holds, in that version or a later one, all that still
// exists of the first snapshot. The deadline is reported and opens nothing.
func (s *stream) mayBecomeReady() bool {
	// A secret that has been deleted since it was sent may still be rejected, and need overwriting.
	if s.holdsFirstSnapshot() && s.ledgers[Secret].responses == 0 {
		s.gates.readinessOverdue, s.gates.shut = false, false
		return true
	}
	if s.gates.readinessSince.IsZero() {
		s.gates.readinessSince = s.now
	}
	if !s.gates.readinessOverdue && s.due(s.gates.readinessSince.Add(s.server.options.GateDeadline)) {
		s.gates.readinessOverdue = true
		s.reportOverdue(readinessGate)
	}
	return false
}

func (s *stream) holdsFirstSnapshot() bool {
	// Envoy itself waits for clusters, and one that it rejects costs only its own routes.
	for t := Secret; t < typeCount; t++ {
		l := &s.ledgers[t]
		missing := l.waiting.counts[s.first] + l.refused.counts[s.first]
		if t == Extension && l.waiting.since[Gate] == s.first {
			missing--
		}
		if missing > 0 {
			return false
		}
	}
	return true
}

func (s *stream) reportOverdue(gate string) {
	s.log.Warn("proxy is overdue", zap.String("gate", gate), zap.Strings("waiting", s.waitingFor()))
}
