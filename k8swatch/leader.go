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
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock: e.lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: leaseRetry,
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) { e.lead(term, elected) },
				OnStoppedLeading: func() {},
			},
		})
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
