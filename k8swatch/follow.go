package k8swatch

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/lintel-ingress/lintel/internal/object"
)

// follower turns a feed into changes. It is a reflector's store, and unlike an informer it keeps no
// objects: only their versions, to tell what a second list has changed.
type follower struct {
	feed
	deliver func(...object.Change)
	// health is told the result of every attempt to watch, and of every failed list.
	health func(error)
	synced chan struct{}
	log    *zap.Logger

	mu   sync.Mutex
	seen map[object.Ref]identity
	// restart ends the present reflector. started counts reflectors, and listed is the number of the
	// last whose list has been delivered.
	restart         context.CancelFunc
	started, listed int
}

type identity struct {
	uid     types.UID
	version string
}

func identify(o metav1.Object) identity { return identity{o.GetUID(), o.GetResourceVersion()} }

func (f *follower) run(ctx context.Context) {
	for ctx.Err() == nil {
		untilRestart, restart := context.WithCancel(ctx)
		f.mu.Lock()
		f.restart = restart
		f.started++
		f.mu.Unlock()
		f.listAndWatch(untilRestart)
		restart()
	}
}

// relist makes the follower start again from a new list, and returns a test of whether it has.
func (f *follower) relist() (done func() bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.restart()
	last := f.started
	return func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.listed > last
	}
}

func (f *follower) listAndWatch(ctx context.Context) {
	endLast := context.CancelFunc(func() {})
	defer func() { endLast() }()
	calls := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			began := time.Now()
			list, err := f.list(ctx)
			f.log.Debug("listed", zap.Stringer("watch", f), zap.Duration("took", time.Since(began)), zap.Error(err))
			if err != nil && ctx.Err() == nil {
				f.health(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			endLast()
			var watchCtx context.Context
			watchCtx, endLast = context.WithCancel(ctx)
			w, err := f.open(watchCtx, endLast, options)
			if ctx.Err() == nil {
				f.health(err)
			}
			return w, err
		},
	}
	// The reflector would log each retry; health reports the outage once.
	ctx = klog.NewContext(ctx, logr.Discard())
	cache.NewReflectorWithOptions(pagedOnly{calls}, nil, f, cache.ReflectorOptions{
		Name: f.String(),
		// The default grows to a minute, for which changes would wait after an outage.
		Backoff: &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 8, Cap: 2 * time.Second},
	}).RunWithContext(ctx)
}

// open starts a watch. Left alone, client-go answers a connection that hangs or is dropped with an
// empty watch and no error, so an outage behind a load balancer would never be reported.
func (f *follower) open(ctx context.Context, cancel context.CancelFunc, options metav1.ListOptions) (watch.Interface, error) {
	limit := time.AfterFunc(requestTimeout, cancel)
	w, err := f.watch(ctx, options)
	if late := !limit.Stop(); late && err != nil || reflect.TypeOf(w) == reflect.TypeOf(watch.NewEmptyWatch()) {
		return nil, errors.New("the API server does not answer")
	}
	return w, err
}

// pagedOnly keeps the reflector from streaming its first list, so that every API server, whatever
// its version and its etcd, is read in the same way.
type pagedOnly struct{ *cache.ListWatch }

func (pagedOnly) IsWatchListSemanticsUnSupported() bool { return true }

func (f *follower) uid(ref object.Ref) types.UID {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.seen[ref].uid
}

func (f *follower) Add(item any) error { return f.Update(item) }

func (f *follower) Update(item any) error {
	o := item.(kubeObject)
	trim(o)
	f.mu.Lock()
	f.seen[f.ref(o)] = identify(o)
	f.mu.Unlock()
	f.deliver(object.Change{Ref: f.ref(o), Object: o})
	return nil
}

func (f *follower) Delete(item any) error {
	ref := f.ref(item.(kubeObject))
	f.mu.Lock()
	delete(f.seen, ref)
	f.mu.Unlock()
	f.deliver(object.Change{Ref: ref})
	return nil
}

func (f *follower) Replace(items []any, _ string) error {
	var changes []object.Change
	seen := make(map[object.Ref]identity, len(items))
	f.mu.Lock()
	for _, item := range items {
		o := item.(kubeObject)
		ref := f.ref(o)
		if seen[ref] = identify(o); seen[ref] != f.seen[ref] {
			changes = append(changes, object.Change{Ref: ref, Object: o})
		}
	}
	for ref := range f.seen {
		if _, exists := seen[ref]; !exists {
			changes = append(changes, object.Change{Ref: ref})
		}
	}
	first := f.seen == nil
	f.seen = seen
	f.mu.Unlock()

	f.deliver(changes...)
	f.mu.Lock()
	f.listed = f.started
	f.mu.Unlock()
	if first {
		close(f.synced)
	}
	return nil
}

func (*follower) Resync() error { return nil }
