package k8swatch

import (
	"context"
	"crypto/rand"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	leaseRetry    = 2 * time.Second
	// yieldAfter is how long a Gateway waits for an Envoy to connect to the leader.
	yieldAfter = 3 * time.Second
	// A replica that yields stays away for long enough that every other has tried for the Lease.
	yieldPause    = 5 * time.Second
	yieldInterval = 30 * time.Second
)

// election picks the one replica that writes status and Events. Two that overlap do no harm: they
// write the same status, and Events under the same names.
type election struct {
	lock    *resourcelock.LeaseLock
	log     *zap.Logger
	gauge   prometheus.Gauge
	leading atomic.Bool
	// term is locked while this replica leads, so the end of one term cannot clear the next one's flag.
	term sync.Mutex
	// yielded is when this replica last gave up the Lease of its own accord, and resign ends its campaign.
	yielded atomic.Pointer[time.Time]
	resign  atomic.Pointer[context.CancelFunc]
}

// mayWrite stays true while a replica that has yielded waits for a successor, as there may be none.
func (e *election) mayWrite() bool { return e.leading.Load() || e.sinceYield() < yieldPause+leaseRetry }

func (e *election) sinceYield() time.Duration {
	if at := e.yielded.Load(); at != nil {
		return time.Since(*at)
	}
	return yieldInterval
}

// yield offers the Lease to another replica. Only one that has an Envoy can tell that a Gateway is Programmed.
func (e *election) yield(waitingSince time.Time) {
	if e.leading.Load() && time.Since(waitingSince) > yieldAfter && e.sinceYield() >= yieldInterval {
		e.log.Info("offering the Lease: a Gateway waits for Envoy, and this replica has none")
		e.yielded.Store(new(time.Now()))
		(*e.resign.Load())()
	}
}

func newElection(c *Cluster) (*election, error) {
	// A request that hangs must not use up the whole deadline.
	config := *c.config
	config.Timeout = renewDeadline / 2
	client, err := newClient(&config, -1)
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	return &election{log: c.log, gauge: c.metrics.Leader, lock: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: c.options.Namespace, Name: c.options.leaseName()},
		Client:     client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()[:8]},
	}}, nil
}

// run campaigns until ctx ends, again after every loss, and calls elected after every win.
func (e *election) run(ctx context.Context, elected func()) {
	for ctx.Err() == nil {
		campaign, resign := context.WithCancel(ctx)
		e.resign.Store(&resign)
		leaderelection.RunOrDie(campaign, leaderelection.LeaderElectionConfig{
			Lock: e.lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: leaseRetry,
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) { e.lead(term, elected) },
				OnStoppedLeading: func() {},
			},
		})
		resign()
		select {
		case <-ctx.Done():
		case <-time.After(yieldPause - e.sinceYield()):
		}
	}
}

func (e *election) lead(term context.Context, elected func()) {
	e.term.Lock()
	defer e.term.Unlock()
	e.leading.Store(true)
	e.gauge.Set(1)
	e.log.Info("leading: this replica writes status and Events", zap.String("lease", e.lock.Describe()))
	elected()

	<-term.Done()
	e.leading.Store(false)
	e.gauge.Set(0)
	e.log.Info("no longer leading")
}
