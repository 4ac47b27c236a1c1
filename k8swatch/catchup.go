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
	group, listing := errgroup.WithContext(ctx)
	for _, f := range c.followers {
		group.Go(func() error {
			// A watch that still works is not given up for a list that cannot.
			if err := f.ping(listing); err != nil {
				return err
			}
			return f.await(listing, f.relist())
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := c.followers[0].await(ctx, c.demand.upToDate); err != nil {
		return fmt.Errorf("cannot read a referenced Secret or ConfigMap: %w", err)
	}
	return nil
}

// await polls a condition, and gives up as soon as the API server stops answering.
func (f *follower) await(ctx context.Context, done func() bool) error {
	pinged := time.Now()
	return wait.PollUntilContextCancel(ctx, catchUpPoll, true, func(ctx context.Context) (bool, error) {
		if done() {
			return true, nil
		}
		if time.Since(pinged) < pingInterval {
			return false, nil
		}
		pinged = time.Now()
		return false, f.ping(ctx)
	})
}

func (f *follower) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if _, err := f.page(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return fmt.Errorf("cannot list %s: %w", f, err)
	}
	return nil
}
