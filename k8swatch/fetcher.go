package k8swatch

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/k8swatch/internal/workers"
)

const fetchWorkers = 8

// fetcher reads the objects of on-demand kinds (ConfigMaps, and Secrets not of the TLS type) while something
// refers to them. It puts changes into the queue under its lock, so an older state never follows a newer.
type fetcher struct {
	get   func(context.Context, object.Ref) (kinds.Object, error)
	queue *source.Queue
	log   *zap.Logger
	work  workers.Queue
	// named are the ConfigMaps that flags name. They are always read, and keep their last content if deleted.
	named []object.Ref
	// restored, too, keeps its last content. It is the record of Gateways' ports, which the leader writes again.
	restored object.Ref

	mu sync.Mutex
	// inMetadata and inFull say which of a kind's two watches has an object. A Secret that is deleted and
	// made again with another type moves between them, and their events come in any order.
	inMetadata, inFull map[object.Ref]bool
	references         map[object.Ref]*reference
}

// reference is the state of an object that something refers to.
type reference struct {
	object object.Object
	// done is closed once the object has been read, or is known not to need reading.
	done chan struct{}
	// changes counts the causes to read the object, and changesRead those that a read has covered.
	changes, changesRead int
}

func (r *reference) markDone() {
	select {
	case <-r.done:
	default:
		close(r.done)
	}
}

func newFetcher(
	get func(context.Context, object.Ref) (kinds.Object, error), queue *source.Queue, named []object.Ref, log *zap.Logger,
) *fetcher {
	return &fetcher{
		get: get, queue: queue, work: workers.NewQueue(), named: named, log: log,
		inMetadata: map[object.Ref]bool{}, inFull: map[object.Ref]bool{}, references: map[object.Ref]*reference{},
	}
}

func (f *fetcher) run(ctx context.Context) { workers.Run(ctx, f.work, fetchWorkers, f.refresh) }

// onMetadata takes the changes of a watch of metadata.
func (f *fetcher) onMetadata(changes ...object.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, change := range changes {
		markPresence(f.inMetadata, change)
		if f.references[change.Ref] != nil {
			f.schedule(change.Ref)
		}
	}
}

// onFull takes the changes of a watch of full objects, such as TLS Secrets.
func (f *fetcher) onFull(changes ...object.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queue.Put(changes...)
	for _, change := range changes {
		markPresence(f.inFull, change)
		if r := f.references[change.Ref]; r != nil {
			r.object = nil
			if f.inMetadata[change.Ref] {
				f.schedule(change.Ref)
			}
		}
	}
}

// schedule has a wanted object read.
func (f *fetcher) schedule(ref object.Ref) {
	f.references[ref].changes++
	f.work.Add(ref)
}

// upToDate reports whether every wanted object has been read since it last changed.
func (f *fetcher) upToDate() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.references {
		if r.changesRead < r.changes {
			return false
		}
	}
	return true
}

func markPresence(set map[object.Ref]bool, change object.Change) {
	if set[change.Ref] = true; change.Object == nil {
		delete(set, change.Ref)
	}
}

// fetch is Source.Fetch.
func (f *fetcher) fetch(ctx context.Context, wanted, released []object.Ref) []object.Change {
	f.release(released)
	references := f.want(wanted)
	for _, r := range references {
		select {
		case <-r.done:
		case <-ctx.Done():
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var changes []object.Change
	for i, r := range references {
		if r.object != nil {
			changes = append(changes, object.Change{Ref: wanted[i], Object: r.object})
		}
	}
	return changes
}

func (f *fetcher) want(refs []object.Ref) []*reference {
	f.mu.Lock()
	defer f.mu.Unlock()
	references := make([]*reference, len(refs))
	for i, ref := range refs {
		if f.references[ref] == nil {
			f.references[ref] = &reference{done: make(chan struct{})}
			if f.inMetadata[ref] {
				f.schedule(ref)
			} else {
				f.references[ref].markDone()
			}
		}
		references[i] = f.references[ref]
	}
	return references
}

func (f *fetcher) release(refs []object.Ref) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, ref := range refs {
		if r := f.references[ref]; r != nil && !slices.Contains(f.named, ref) {
			delete(f.references, ref)
			f.queue.SetProblems(ref.String())
			if r.object != nil {
				f.queue.Put(object.Change{Ref: ref})
			}
		}
	}
}

// refresh reads one wanted object. The work queue never runs two for the same one.
func (f *fetcher) refresh(ctx context.Context, ref object.Ref) error {
	f.mu.Lock()
	r := f.references[ref]
	if r == nil {
		f.mu.Unlock()
		return nil
	}
	changes := r.changes
	f.mu.Unlock()
	o, err := f.get(ctx, ref)

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.references[ref] != r {
		return nil
	}
	if err != nil {
		if f.work.NumRequeues(ref) == 0 && ctx.Err() == nil {
			f.log.Warn("cannot read a referenced object; retrying", zap.Stringer("object", ref), zap.Error(err))
		}
		f.queue.SetProblems(ref.String(), problem.Problem{
			Code: problem.FetchFailed, Message: fmt.Sprintf("cannot read the %s: %v", ref.Kind, err),
			Fix: checkAPIServer,
		}.On(ref))
		return err
	}
	r.changesRead = changes
	defer r.markDone()
	if o == nil && slices.Contains(f.named, ref) {
		f.queue.SetProblems(ref.String(), problem.Problem{
			Code:    problem.ConfigMapNotFound,
			Message: "the ConfigMap was deleted; its last content stays in service, but no new replica can start",
			Fix:     "create it again, or remove the flag that names it",
		}.On(ref))
		return nil
	}
	f.queue.SetProblems(ref.String())
	if o == nil && ref == f.restored {
		return nil
	}
	if secret, ok := o.(*corev1.Secret); f.inFull[ref] || ok && secret.Type == corev1.SecretTypeTLS {
		return nil
	}
	r.object = o
	f.queue.Put(object.Change{Ref: ref, Object: o})
	return nil
}
