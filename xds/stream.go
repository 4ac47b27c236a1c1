package xds

import (
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The waits that have a deadline, as the log and Proxy.Overdue name them.
const (
	clustersWait  = "clusters"
	readinessWait = "readiness"
	answerWait    = "answer"
)

// stream is the server's side of one proxy. It hands each request to its parts, and has them push in
// the right order. One goroutine changes it, and never blocks while it holds mu, which is there for
// the readers of its status.
type stream struct {
	options   *Options
	node      node
	log       *zap.Logger
	connected time.Time

	mu sync.Mutex
	// Each part calls only those above it, and none calls the stream.
	clock     *clock
	hold      *hold
	outbox    *outbox
	reporter  *reporter
	subs      *subscriptions
	sender    *sender
	ordering  *ordering
	gate      *gate
	trials    *trials
	secrets   *secretSender
	listeners *listenerSender
	bisector  *bisector
	remover   *remover

	// accepted is the last snapshot that the proxy has been seen to hold all of.
	accepted uint64
}

func newStream(server *Server, n node) *stream {
	o := &server.options
	log := o.Log.With(zap.String("proxy", n.id))
	c, subs := &clock{}, newSubscriptions(o.Substitute)
	out := &outbox{clock: c, hooks: o.Hooks, pending: map[uint64]*response{}}
	send := &sender{subs: subs, outbox: out}
	s := &stream{
		options: o, node: n, log: log, connected: time.Now(),
		clock: c, hold: &hold{}, outbox: out, subs: subs, sender: send,
		reporter: &reporter{clock: c, node: n, log: log, inbox: &server.rejections},
		ordering: &ordering{clock: c, subs: subs, deadline: o.GateDeadline},
		gate:     &gate{clock: c, subs: subs, outbox: out, deadline: o.GateDeadline},
		trials:   newTrials(subs, out, &server.verdicts, n.build),
		remover:  &remover{clock: c, subs: subs, sender: send, grace: o.RemovalGrace},
		listeners: &listenerSender{
			clock: c, subs: subs, sender: send, outbox: out, pacer: newPacer(n.drainTime), retryInterval: o.GateDeadline,
		},
	}
	s.bisector = &bisector{subs: subs, outbox: out, reporter: s.reporter}
	s.secrets = &secretSender{
		clock: c, subs: subs, sender: send, outbox: out, trials: s.trials, gate: s.gate, reporter: s.reporter,
	}
	if o.CatchUp == nil {
		s.hold.release()
	}
	return s
}

// step takes in what has happened and queues all that can be sent. Its cost depends on what is
// outstanding, not on the size of the snapshot.
func (s *stream) step(snapshot *Snapshot, requests []*request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clock.startStep()
	s.subs.advance(snapshot)
	for _, req := range requests {
		s.handle(req)
	}
	if s.hold.failing() && s.clock.due(s.hold.failedSince.Add(s.options.HoldDeadline)) {
		return errHeld
	}
	if s.hold.active() {
		return nil
	}
	s.push()
	for t := range s.subs.of {
		s.subs.of[t].shrink()
	}
	s.recordProgress()
	return s.checkAnswers()
}

func (s *stream) handle(req *request) {
	t, ok := typeOfURL(req.GetTypeUrl())
	if !ok {
		return
	}
	if !s.subs.of[t].open {
		s.open(t, req)
	} else if !t.wildcard() {
		s.subs.change(t, req)
	}
	s.outbox.answer(t, req)
	for _, n := range s.sender.nacks {
		s.handleNACK(n)
	}
	s.sender.nacks = nil
}

// open takes the first request of a type.
func (s *stream) open(t Type, req *request) {
	if s.hold.observe(t, req) {
		s.ordering.restart()
	}
	empty := len(req.GetInitialResourceVersions()) == 0
	s.outbox.awaited[t] = t.wildcard() && empty
	if t == Listener && empty {
		s.gate.shutOnNewProxy()
	}
	s.subs.open(t, req)
}

func (s *stream) handleNACK(n nack) {
	if n.Type == Listener {
		s.listeners.scheduleRetry()
	}
	if len(n.parts) > 0 {
		s.bisector.add(n)
		return
	}
	if n.triedAs == Trial {
		// Envoy keeps a certificate that it has rejected, and would reject every listener that came to
		// use it. This is no verdict on the certificate, which others may share: the fault may be in
		// the filter chain.
		s.trials.sendStandIn(Trial, n.Name)
	}
	s.reporter.report(Rejection{Key: n.Key, Digest: n.Digest, Reason: n.reason})
}

// caughtUp takes the result of Options.CatchUp, and a snapshot that was current after it returned.
func (s *stream) caughtUp(snapshot *Snapshot, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subs.advance(snapshot)
	if s.hold.conclude(err, time.Now()) {
		s.ordering.restart()
	}
}

func (s *stream) push() {
	s.sender.pushClusters()
	s.sender.pushEndpoints()
	s.secrets.push()
	if s.ordering.advance() {
		s.logOverdue(clustersWait)
	}
	s.sender.pushRoutes()
	s.sender.pushScopes()
	wasOverdue := s.gate.overdue
	s.sender.pushExtensions(s.gate.opens)
	if s.gate.overdue && !wasOverdue {
		s.logOverdue(readinessWait)
	}
	s.listeners.push()
	s.bisector.push()
	s.remover.push()
}

// recordProgress notes the snapshots that the proxy has come to hold all of.
func (s *stream) recordProgress() {
	complete, reported := s.subs.complete(), max(s.accepted, s.subs.first)
	if hook := s.options.Hooks.Accepted; hook != nil && complete > reported {
		for _, rev := range s.subs.latest.revisionsAfter(reported) {
			if rev.Seq <= complete {
				hook(s.clock.now.Sub(rev.began))
			}
		}
	}
	if complete >= s.subs.first {
		s.accepted = max(s.accepted, complete)
	}
}

// checkAnswers ends the stream of a proxy that has stopped answering. Until then the proxy is sent no
// second version of anything, which bounds what it can cost.
func (s *stream) checkAnswers() error {
	oldest, deadline := s.outbox.oldest(), s.options.AnswerDeadline
	if oldest == nil || !s.clock.due(oldest.sent.Add(deadline)) {
		return nil
	}
	s.logOverdue(answerWait)
	return status.Errorf(codes.DeadlineExceeded, "no answer to a %s response within %s", oldest.kind, deadline)
}

func (s *stream) logOverdue(wait string) {
	s.log.Warn("proxy is overdue", zap.String("gate", wait), zap.Strings("waiting", s.waitingFor()))
}
