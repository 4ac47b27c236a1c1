package k8swatch

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// pingTimeout is short, because an Envoy waits that long before it is told to try another replica.
	pingTimeout  = 5 * time.Second
	pingInterval = time.Second
	catchUpPoll  = 10 * time.Millisecond
	// catchUpTimeout is for an API server that answers pings, but not lists or reads.
	catchUpTimeout = 2 * time.Minute
)

// CatchUp implements source.Source by listing everything again. Nothing less would do: a watch that
// lags or hangs looks like a quiet one, and resource versions go backwards when etcd is restored.
func (c *Cluster) CatchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if err := c.watchers[0].ping(ctx); err != nil {
		return err
	}
	if err := c.rediscover(ctx); err != nil {
		return err
	}
	group, listing := errgroup.WithContext(ctx)
	for _, w := range c.watchers {
		group.Go(func() error {
			// A watch that still works is not given up for a list that cannot.
			if err := w.ping(listing); err != nil {
				return err
			}
			return w.await(listing, w.relist())
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := c.watchers[0].await(ctx, c.fetcher.upToDate); err != nil {
		return fmt.Errorf("cannot read a referenced Secret or ConfigMap: %w", err)
	}
	return nil
}

// await polls a condition, and gives up as soon as the API server stops answering.
func (w *watcher) await(ctx context.Context, done func() bool) error {
	pinged := time.Now()
	return wait.PollUntilContextCancel(ctx, catchUpPoll, true, func(ctx context.Context) (bool, error) {
		if done() {
			return true, nil
		}
		if time.Since(pinged) < pingInterval {
			return false, nil
		}
		pinged = time.Now()
		return false, w.ping(ctx)
	})
}

func (w *watcher) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if _, err := w.page(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return fmt.Errorf("cannot list %s: %w", w, err)
	}
	return nil
}
