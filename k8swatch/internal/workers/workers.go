// Package workers handles queued objects with a pool of workers, and retries what fails.
package workers

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/lintel-ingress/lintel/internal/object"
)

// Queue holds each object once, and never gives one to two workers at a time.
type Queue = workqueue.TypedRateLimitingInterface[object.Ref]

// NewQueue returns a queue whose delay before a retry grows from 100 milliseconds to 15 seconds.
func NewQueue() Queue {
	return workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[object.Ref](100*time.Millisecond, 15*time.Second))
}

// Run handles queued objects until ctx ends, and tries again later where that fails.
func Run(ctx context.Context, queue Queue, count int, handle func(context.Context, object.Ref) error) {
	context.AfterFunc(ctx, queue.ShutDown)
	var group sync.WaitGroup
	for range count {
		group.Go(func() {
			for {
				ref, stopped := queue.Get()
				if stopped || ctx.Err() != nil {
					return
				}
				if err := handle(ctx, ref); err != nil {
					queue.AddRateLimited(ref)
				} else {
					queue.Forget(ref)
				}
				queue.Done(ref)
			}
		})
	}
	group.Wait()
}
