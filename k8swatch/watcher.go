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

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
)

// watcher runs a reflector on a listWatch, and turns what it sees into changes. It is the reflector's store.
// Unlike an informer it keeps no objects, only their versions, to tell what a later list has changed.
type watcher struct {
	listWatch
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

func (w *watcher) run(ctx context.Context) {
	for ctx.Err() == nil {
		untilRestart, restart := context.WithCancel(ctx)
		w.mu.Lock()
		w.restart = restart
		w.started++
		w.mu.Unlock()
		w.listAndWatch(untilRestart)
		restart()
	}
}

// relist makes the watcher start again from a new list, and returns a test of whether it has.
func (w *watcher) relist() (done func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.restart()
	last := w.started
	return func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.listed > last
	}
}

func (w *watcher) listAndWatch(ctx context.Context) {
	endLast := context.CancelFunc(func() {})
	defer func() { endLast() }()
	calls := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			began := time.Now()
			list, err := w.list(ctx)
			w.log.Debug("listed", zap.Stringer("watch", w), zap.Duration("took", time.Since(began)), zap.Error(err))
			if err != nil && ctx.Err() == nil {
				w.health(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			endLast()
			var watchCtx context.Context
			watchCtx, endLast = context.WithCancel(ctx)
			opened, err := w.open(watchCtx, endLast, options)
			if ctx.Err() == nil {
				w.health(err)
			}
			return opened, err
		},
	}
	// The reflector would log each retry; health reports the outage once.
	ctx = klog.NewContext(ctx, logr.Discard())
	cache.NewReflectorWithOptions(pagedOnly{calls}, nil, w, cache.ReflectorOptions{
		Name: w.String(),
		// The default grows to a minute, for which changes would wait after an outage.
		Backoff: &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 8, Cap: 2 * time.Second},
	}).RunWithContext(ctx)
}

// open starts a watch. Left alone, client-go answers a connection that hangs or is dropped with an
// empty watch and no error, so an outage behind a load balancer would never be reported.
func (w *watcher) open(ctx context.Context, cancel context.CancelFunc, options metav1.ListOptions) (watch.Interface, error) {
	limit := time.AfterFunc(requestTimeout, cancel)
	opened, err := w.watch(ctx, options)
	if late := !limit.Stop(); late && err != nil || reflect.TypeOf(opened) == reflect.TypeOf(watch.NewEmptyWatch()) {
		return nil, errors.New("the API server does not answer")
	}
	return opened, err
}

// pagedOnly keeps the reflector from streaming its first list, so that every API server, whatever
// its version and its etcd, is read in the same way.
type pagedOnly struct{ *cache.ListWatch }

func (pagedOnly) IsWatchListSemanticsUnSupported() bool { return true }

func (w *watcher) uid(ref object.Ref) types.UID {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen[ref].uid
}

func (w *watcher) Add(item any) error { return w.Update(item) }

func (w *watcher) Update(item any) error {
	o := item.(kinds.Object)
	w.kind.Trim(o)
	w.mu.Lock()
	w.seen[w.ref(o)] = identify(o)
	w.mu.Unlock()
	w.deliver(object.Change{Ref: w.ref(o), Object: o})
	return nil
}

func (w *watcher) Delete(item any) error {
	ref := w.ref(item.(kinds.Object))
	w.mu.Lock()
	delete(w.seen, ref)
	w.mu.Unlock()
	w.deliver(object.Change{Ref: ref})
	return nil
}

func (w *watcher) Replace(items []any, _ string) error {
	var changes []object.Change
	seen := make(map[object.Ref]identity, len(items))
	w.mu.Lock()
	for _, item := range items {
		o := item.(kinds.Object)
		ref := w.ref(o)
		if seen[ref] = identify(o); seen[ref] != w.seen[ref] {
			changes = append(changes, object.Change{Ref: ref, Object: o})
		}
	}
	for ref := range w.seen {
		if _, exists := seen[ref]; !exists {
			changes = append(changes, object.Change{Ref: ref})
		}
	}
	first := w.seen == nil
	w.seen = seen
	w.mu.Unlock()

	w.deliver(changes...)
	w.mu.Lock()
	w.listed = w.started
	w.mu.Unlock()
	if first {
		close(w.synced)
	}
	return nil
}

func (*watcher) Resync() error { return nil }
