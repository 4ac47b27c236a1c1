package k8swatch

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/lintel-ingress/lintel/internal/object"
)

type workQueue = workqueue.TypedRateLimitingInterface[object.Ref]

func newWorkQueue() workQueue {
	return workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[object.Ref](100*time.Millisecond, 15*time.Second))
}

// work handles queued objects until ctx ends, and tries again later where that fails.
func work(ctx context.Context, queue workQueue, workers int, handle func(context.Context, object.Ref) error) {
	context.AfterFunc(ctx, queue.ShutDown)
	var group sync.WaitGroup
	for range workers {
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
