// Package control is the loop that joins a source of objects to the proxies: it translates each batch
// of changes, publishes the result, and quarantines what Envoy rejects.
package control

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/lib/sizing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/xds"
)

const (
	// fetchWait is how long other changes wait for a Secret. A late one comes as a change of its own.
	fetchWait = time.Second
	// clockTick is how often certificates are checked against the time.
	clockTick = time.Minute
)

// Input is where objects come from.
type Input struct {
	Source source.Source
	// FromFiles is set for manifests, whose objects have no versions.
	FromFiles bool
	// Report, unless nil, is told what came of each batch. It must not block.
	Report func(source.Outcome)
	// Locate, unless nil, adds the file and line to a problem.
	Locate func(problem.Problem) problem.Problem
	// DefaultChain and DefaultKey are the generated default certificate.
	DefaultChain, DefaultKey []byte
	// TicketKeys, unless nil, holds the first keys of session tickets, and then gives each change.
	TicketKeys <-chan model.TicketKeys
	// Memory is what this replica has, or zero if that is not known.
	Memory sizing.Bytes
}

// Loop is the control loop. All its methods but Run are for other goroutines to look at it.
type Loop struct {
	flags     settings.Flags
	input     Input
	server    *xds.Server
	log       *zap.Logger
	metrics   *metrics.Metrics
	renderer  *envoy.Renderer
	problems  *problemStore
	ingresses *publishedIngresses
	ready     atomic.Bool
	catchUps  *catchUps
	zoned     zonedBackends
	// load is that of the newest snapshot, and nil before the first.
	load atomic.Pointer[sizing.Load]
	// ticketKeys are the last that the input gave.
	ticketKeys model.TicketKeys
	// flushes asks the loop to process its queue now. It closes the channel when it has.
	flushes chan chan<- struct{}
	// lateFetches counts the batches that were published without an object that they refer to.
	lateFetches atomic.Int64

	mu     sync.RWMutex
	engine *engine.Engine
}

// New returns a loop that publishes to the server.
func New(flags settings.Flags, input Input, server *xds.Server, log *zap.Logger, m *metrics.Metrics) (*Loop, error) {
	flags.SharedTicketKeys = input.TicketKeys != nil
	l := &Loop{
		flags: flags, input: input, server: server, log: log, metrics: m,
		renderer: envoy.NewRenderer(flags.Layout), problems: newProblemStore(), ingresses: newPublishedIngresses(),
		engine:   engine.New(flags, time.Now()),
		catchUps: newCatchUps(), flushes: make(chan chan<- struct{}),
	}
	if flags.SharedTicketKeys {
		l.ticketKeys = <-input.TicketKeys
	}
	if err := l.engine.SetDefaultCertificate(input.DefaultChain, input.DefaultKey); err != nil {
		return nil, fmt.Errorf("the generated default certificate is unusable: %w", err)
	}
	return l, m.Registry.Register(collector{l})
}

// Run runs the source and the loop until ctx ends, or until the source cannot start.
func (l *Loop) Run(ctx context.Context) error {
	queue := source.NewQueue()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return l.input.Source.Run(ctx, queue) })
	group.Go(func() error { l.follow(ctx, queue); return nil })
	group.Go(func() error { l.catchUps.run(ctx, l.catchUp); return nil })
	return group.Wait()
}

func (l *Loop) follow(ctx context.Context, queue *source.Queue) {
	started := time.Now()
	select {
	case <-queue.Ready():
		l.process(ctx, queue.Take(), nil)
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return
	}
	l.ready.Store(true)
	l.log.Info("ready", zap.String("snapshot", l.server.Snapshot().Version), zap.Int("ingresses", l.ingresses.served()),
		zap.Duration("took", time.Since(started)))

	clock := time.NewTicker(clockTick)
	defer clock.Stop()
	for {
		select {
		case <-queue.Ready():
			l.process(ctx, queue.Take(), nil)
		case done := <-l.flushes:
			l.process(ctx, queue.Take(), nil)
			close(done)
		case <-l.server.Rejected():
			l.process(ctx, source.Batch{}, l.blame())
		case l.ticketKeys = <-l.input.TicketKeys:
			l.server.Publish(l.renderer.TicketKeys(l.ticketKeys), time.Now())
		case now := <-clock.C:
			l.mu.Lock()
			l.engine.SetTime(now)
			l.mu.Unlock()
			l.process(ctx, source.Batch{}, nil)
		case <-ctx.Done():
			return
		}
	}
}

func (l *Loop) blame() []envoy.Fault {
	var faults []envoy.Fault
	for _, rejection := range l.server.TakeRejections() {
		faults = append(faults, l.renderer.Blame(rejection)...)
	}
	return faults
}

// process publishes a batch, and reports what came of it. faults are those that proxies have found.
func (l *Loop) process(ctx context.Context, batch source.Batch, faults []envoy.Fault) {
	began := time.Now()
	if batch.Since.IsZero() {
		batch.Since = began
	}
	outcome := source.Outcome{
		Changes: batch.Changes, Ownership: map[object.Ref]source.Ownership{}, Problems: problemsByObject{},
		Statuses: map[object.Ref]*gatewayapi.Status{},
	}
	if batch.ProblemsChanged {
		l.problems.replace(fromSource, batch.Problems, outcome.Problems)
	}
	before := l.server.Snapshot()
	if l.publish(ctx, batch, faults, outcome); ctx.Err() != nil {
		return
	}
	snapshot := l.server.Snapshot()
	if snapshot != before {
		l.metrics.Snapshots.Inc()
		l.metrics.Translation.Observe(time.Since(began).Seconds())
		l.log.Debug("published", zap.String("snapshot", snapshot.Version), zap.Int("changes", len(batch.Changes)),
			zap.Duration("took", time.Since(began)))
	}
	l.problems.replace(fromRenderer, l.sizeProblems(), outcome.Problems)
	l.ingresses.record(outcome, snapshot.Seq)
	l.logProblems()
	if l.input.Report != nil {
		l.input.Report(outcome)
	}
}

// publish translates, renders and publishes, and does so again for as long as the renderer finds further
// objects to quarantine. It fills in the maps of the outcome.
func (l *Loop) publish(ctx context.Context, batch source.Batch, faults []envoy.Fault, outcome source.Outcome) {
	quarantined := map[object.Ref]bool{}
	for changes := batch.Changes; ; changes = nil {
		for _, fault := range faults {
			quarantined[fault.Object] = true
		}
		result := l.translate(ctx, changes, faults)
		for _, p := range result.Panics {
			p.Log(l.log, "translation hit a bug", zap.String("subject", p.Subject))
		}
		if ctx.Err() != nil {
			return // A fetch may have been cut short, so a guard's Secret may wrongly seem to be missing.
		}
		for ref, served := range result.Ingresses {
			outcome.Ownership[ref] = ownershipOf(served)
		}
		maps.Copy(outcome.Statuses, result.Statuses)
		// Problems are stored first, so that whoever sees the snapshot accepted also sees its quarantines.
		l.problems.update(fromTranslation, result.Problems, outcome.Problems)
		if result.Delta.Empty() {
			return
		}
		var update xds.Update
		update, faults = l.renderer.Render(result.Delta)
		maps.Copy(update, l.renderer.TicketKeys(l.ticketKeys))
		l.zoned.update(result.Delta.Backends)
		l.server.Publish(update, batch.Since)
		// A fault may survive its object's quarantine. The renderer has closed what it affects, and
		// another round would only find it again.
		faults = slices.DeleteFunc(faults, func(f envoy.Fault) bool { return quarantined[f.Object] })
		if len(faults) == 0 {
			return
		}
	}
}

func (l *Loop) translate(ctx context.Context, changes []object.Change, faults []envoy.Fault) engine.Result {
	// The first snapshot waits for every fetch. Without a Secret it would close a host that proxies
	// are already serving.
	if l.ready.Load() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, fetchWait)
		defer cancel()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.engine.Apply(changes...)
	for _, fault := range faults {
		l.engine.Quarantine(fault.Object, fault.Reason)
	}
	return l.engine.Settle(func(wanted, released []object.Ref) []object.Change {
		fetched := l.input.Source.Fetch(ctx, wanted, released)
		if len(wanted) > 0 && ctx.Err() != nil {
			l.lateFetches.Add(1)
		}
		return fetched
	})
}

func ownershipOf(served *engine.Served) source.Ownership {
	switch {
	case served == nil:
		return source.NotOurs
	case served.Nginx:
		return source.NginxClass
	default:
		return source.OwnClass
	}
}

func (l *Loop) logProblems() {
	for _, p := range l.problems.takeFresh() {
		level := zap.WarnLevel
		if p.Severity == problem.Info {
			level = zap.DebugLevel
		}
		entry := l.log.Check(level, "problem")
		if entry == nil {
			continue
		}
		fields := []zap.Field{zap.String("code", string(p.Code)), zap.String("text", p.Text())}
		if !p.Object.IsZero() {
			fields = append(fields, zap.Stringer("object", p.Object))
		}
		if p = l.Locate(p); p.File != "" {
			fields = append(fields, zap.String("at", fmt.Sprintf("%s:%d", p.File, p.Line)))
		}
		entry.Write(fields...)
	}
}

// Locate adds the file and line to a problem, if the objects come from files.
func (l *Loop) Locate(p problem.Problem) problem.Problem {
	if l.input.Locate == nil {
		return p
	}
	return l.input.Locate(p)
}
