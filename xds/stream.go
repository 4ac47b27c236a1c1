package xds

import (
	"strconv"
	"sync"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type (
	connection = discoveryv3.AggregatedDiscoveryService_DeltaAggregatedResourcesServer
	request    = discoveryv3.DeltaDiscoveryRequest
)

// stream is the server's side of one proxy. One goroutine changes it, and never blocks while it
// holds mu, which is there for readers of its status.
type stream struct {
	server    *Server
	node      node
	log       *zap.Logger
	connected time.Time

	mu sync.Mutex
	// Clusters, endpoints and secrets are sent from latest. All that can name a cluster is sent from
	// cleared, whose clusters the proxy has acknowledged. candidate is the next to be cleared: were
	// that always the latest, constant change would starve the routes.
	latest, candidate, cleared *Snapshot
	// first is the sequence number of the first snapshot that the stream saw.
	first   uint64
	ledgers [typeCount]ledger

	outbox []encoded
	// pending are the responses that await an answer. Nonces count up, so oldestNonce finds the
	// oldest of them without a search.
	pending                map[uint64]*response
	lastNonce, oldestNonce uint64

	// substituted has the subscriptions that are answered by Options.Substitute.
	substituted map[Key]struct{}

	holding    hold
	gates      gates
	pacer      pacer
	trials     trials
	tracer     tracer
	retirement retirement

	accepted      uint64
	lastRejection *Rejection
	// now is the time of the step under way, and wake the earliest at which another is needed.
	now, wake time.Time
}

type response struct {
	kind Type
	sent time.Time
	done func(verdict)
}

// verdict is a proxy's answer to a response.
type verdict struct {
	ok     bool
	reason string
}

func newStream(server *Server, n node) *stream {
	empty := emptySnapshot()
	s := &stream{
		server: server, node: n, log: server.options.Log.With(zap.String("proxy", n.id)), connected: time.Now(),
		latest: empty, candidate: empty, cleared: empty, pending: map[uint64]*response{},
		pacer: pacer{drainTime: n.drainTime}, trials: newTrials(), substituted: map[Key]struct{}{},
	}
	if server.options.CatchUp == nil {
		s.holding.release()
	}
	return s
}

// transport joins a stream to the goroutines that block on its connection.
type transport struct {
	requests  chan *request
	responses chan encoded
	failed    chan error
	caughtUp  chan error
}

// run serves the proxy until the stream fails. Returning ends the two goroutines that it starts.
func (s *stream) run(conn connection, first *request) error {
	t := transport{make(chan *request, 64), make(chan encoded, 64), make(chan error, 2), make(chan error)}
	go func() { t.failed <- t.receive(conn) }()
	go func() { t.failed <- t.transmit(conn) }()
	// Before the first snapshot, any answer would delete the proxy's configuration.
	if snapshot, published := s.server.current(); snapshot.Seq == 0 {
		select {
		case <-published:
		case err := <-t.failed:
			return err
		}
	}
	catchUp := sync.OnceFunc(func() { go catchUpUntilDone(conn.Context(), s.server.options.CatchUp, t.caughtUp) })
	for requests := []*request{first}; ; {
		snapshot, superseded := s.server.current()
		err := s.step(snapshot, requests)
		if s.holding.active() {
			catchUp()
		}
		if err == nil {
			requests, err = s.idle(t, superseded)
		}
		if err != nil {
			return err
		}
	}
}

func (t transport) receive(conn connection) error {
	for {
		req, err := conn.Recv()
		if err != nil {
			return err
		}
		select {
		case t.requests <- req:
		case <-conn.Context().Done():
			return conn.Context().Err()
		}
	}
}

func (t transport) transmit(conn connection) error {
	for {
		select {
		case message := <-t.responses:
			if err := conn.SendMsg(message); err != nil {
				return err
			}
		case <-conn.Context().Done():
			return conn.Context().Err()
		}
	}
}

// idle empties the outbox until there is cause for another step, and returns the requests for it.
func (s *stream) idle(t transport, superseded <-chan struct{}) ([]*request, error) {
	timer := time.NewTimer(time.Until(s.wake))
	defer timer.Stop()
	for {
		var responses chan encoded
		var next encoded
		if len(s.outbox) > 0 {
			responses, next = t.responses, s.outbox[0]
		}
		select {
		case responses <- next:
			s.outbox[0] = nil
			s.outbox = s.outbox[1:]
		case req := <-t.requests:
			requests := []*request{req}
			for range len(t.requests) {
				requests = append(requests, <-t.requests)
			}
			return requests, nil
		case err := <-t.caughtUp:
			s.caughtUp(err)
			return nil, nil
		case <-superseded:
			return nil, nil
		case <-timer.C:
			return nil, nil
		case err := <-t.failed:
			return nil, err
		}
	}
}

func (s *stream) caughtUp(err error) {
	snapshot, _ := s.server.current()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(snapshot)
	if s.holding.conclude(err, time.Now()) {
		s.restartOrdering()
	}
}

// restartOrdering forgets the snapshots from before a hold, so that no route is sent from them.
func (s *stream) restartOrdering() {
	s.nominate()
	s.cleared = emptySnapshot()
}

// step takes in what has happened and queues all that can be sent. Its cost depends on what is
// outstanding, not on the size of the snapshot.
func (s *stream) step(snapshot *Snapshot, requests []*request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now = time.Now()
	s.wake = s.now.Add(time.Hour)
	s.advance(snapshot)
	for _, req := range requests {
		s.handle(req)
	}
	if s.holding.failing() && s.due(s.holding.failedSince.Add(s.server.options.HoldDeadline)) {
		return errHeld
	}
	if s.holding.active() {
		return nil
	}
	s.pushClusters()
	s.pushEndpoints()
	s.pushSecrets()
	s.clear()
	s.pushScopes()
	s.pushRoutes()
	s.pushExtensions()
	s.pushListeners()
	s.trace()
	s.retire()
	for t := range s.ledgers {
		s.ledgers[t].shrink()
	}
	s.recordProgress()
	return s.checkAnswers()
}

// due reports whether a time has come, and if not, arranges a step for then.
func (s *stream) due(t time.Time) bool {
	if !t.After(s.now) {
		return true
	}
	if t.Before(s.wake) {
		s.wake = t
	}
	return false
}

// send queues a response. done, unless nil, is called with the proxy's answer.
func (s *stream) send(t Type, resources []*Resource, removed []string, done func(verdict)) {
	s.lastNonce++
	message := encodeResponse(t, strconv.FormatUint(s.lastNonce, 10), resources, removed)
	s.outbox = append(s.outbox, message)
	s.pending[s.lastNonce] = &response{kind: t, sent: s.now, done: done}
	s.ledgers[t].responses++
	s.ledgers[t].owed = false
	if hook := s.server.options.Hooks.Pushed; hook != nil {
		hook(t, len(resources)+len(removed))
	}
}

// checkAnswers ends the stream of a proxy that has stopped answering. Until then it is sent no
// second version of anything, which bounds what it can cost.
func (s *stream) checkAnswers() error {
	for s.oldestNonce <= s.lastNonce && s.pending[s.oldestNonce] == nil {
		s.oldestNonce++
	}
	oldest, deadline := s.pending[s.oldestNonce], s.server.options.AnswerDeadline
	if oldest == nil || !s.due(oldest.sent.Add(deadline)) {
		return nil
	}
	s.reportOverdue(answerGate)
	return status.Errorf(codes.DeadlineExceeded, "no answer to a %s response within %s", oldest.kind, deadline)
}

// recordProgress notes the snapshots that the proxy now holds all of.
func (s *stream) recordProgress() {
	accepted := s.latest.Seq
	for t := range s.ledgers {
		l := &s.ledgers[t]
		accepted = min(accepted, l.waiting.oldest()-1, l.refused.oldest()-1)
	}
	if hook := s.server.options.Hooks.Accepted; hook != nil && accepted > max(s.accepted, s.first) {
		for _, rev := range s.latest.revisionsAfter(max(s.accepted, s.first)) {
			if rev.Seq <= accepted {
				hook(s.now.Sub(rev.began))
			}
		}
	}
	if accepted >= s.first {
		s.accepted = max(s.accepted, accepted)
	}
}
