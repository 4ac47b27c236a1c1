package k8swatch

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
)

const fetchWorkers = 8

// demand holds back ConfigMaps, and Secrets that are not of the TLS type, until something refers to
// them. Whatever it learns goes into the queue under its lock, so an older state never follows a newer.
type demand struct {
	get   func(context.Context, object.Ref) (kubeObject, error)
	queue *source.Queue
	log   *zap.Logger
	work  workQueue
	// named are the ConfigMaps that flags name. They are always wanted, and outlive their deletion.
	named []object.Ref

	mu sync.Mutex
	// bare and whole say which of the two feeds has an object. A Secret that is deleted and made
	// again with another type moves between them, and their events come in any order.
	bare, whole map[object.Ref]bool
	wishes      map[object.Ref]*wish
}

// wish is an object that something refers to.
type wish struct {
	object object.Object
	// answered is closed once the object has been read, or is known not to need reading.
	answered chan struct{}
	// changes counts the causes to read the object, and changesRead those that a read has covered.
	changes, changesRead int
}

func (w *wish) answer() {
	select {
	case <-w.answered:
	default:
		close(w.answered)
	}
}

func newDemand(get func(context.Context, object.Ref) (kubeObject, error), queue *source.Queue, named []object.Ref, log *zap.Logger) *demand {
	return &demand{
		get: get, queue: queue, work: newWorkQueue(), named: named, log: log,
		bare: map[object.Ref]bool{}, whole: map[object.Ref]bool{}, wishes: map[object.Ref]*wish{},
	}
}

func (d *demand) run(ctx context.Context) { work(ctx, d.work, fetchWorkers, d.refresh) }

// sawBare takes the changes of a feed of metadata.
func (d *demand) sawBare(changes ...object.Change) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, change := range changes {
		markPresence(d.bare, change)
		if d.wishes[change.Ref] != nil {
			d.schedule(change.Ref)
		}
	}
}

// sawWhole takes the changes of a feed of TLS Secrets.
func (d *demand) sawWhole(changes ...object.Change) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue.Put(changes...)
	for _, change := range changes {
		markPresence(d.whole, change)
		if w := d.wishes[change.Ref]; w != nil {
			w.object = nil
			if d.bare[change.Ref] {
				d.schedule(change.Ref)
			}
		}
	}
}

// schedule has a wanted object read.
func (d *demand) schedule(ref object.Ref) {
	d.wishes[ref].changes++
	d.work.Add(ref)
}

// upToDate reports whether every wanted object has been read since it last changed.
func (d *demand) upToDate() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.wishes {
		if w.changesRead < w.changes {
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
func (d *demand) fetch(ctx context.Context, wanted, released []object.Ref) []object.Change {
	d.release(released)
	wishes := d.want(wanted)
	for _, w := range wishes {
		select {
		case <-w.answered:
		case <-ctx.Done():
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var changes []object.Change
	for i, w := range wishes {
		if w.object != nil {
			changes = append(changes, object.Change{Ref: wanted[i], Object: w.object})
		}
	}
	return changes
}

func (d *demand) want(refs []object.Ref) []*wish {
	d.mu.Lock()
	defer d.mu.Unlock()
	wishes := make([]*wish, len(refs))
	for i, ref := range refs {
		if d.wishes[ref] == nil {
			d.wishes[ref] = &wish{answered: make(chan struct{})}
			if d.bare[ref] {
				d.schedule(ref)
			} else {
				d.wishes[ref].answer()
			}
		}
		wishes[i] = d.wishes[ref]
	}
	return wishes
}

func (d *demand) release(refs []object.Ref) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, ref := range refs {
		if w := d.wishes[ref]; w != nil && !slices.Contains(d.named, ref) {
			delete(d.wishes, ref)
			d.queue.SetProblems(ref.String())
			if w.object != nil {
				d.queue.Put(object.Change{Ref: ref})
			}
		}
	}
}

// refresh reads one wanted object. The work queue never runs two for the same one.
func (d *demand) refresh(ctx context.Context, ref object.Ref) error {
	d.mu.Lock()
	w := d.wishes[ref]
	if w == nil {
		d.mu.Unlock()
		return nil
	}
	changes := w.changes
	d.mu.Unlock()
	o, err := d.get(ctx, ref)

	d.mu.Lock()
	defer d.mu.Unlock()
	if d.wishes[ref] != w {
		return nil
	}
	if err != nil {
		if d.work.NumRequeues(ref) == 0 && ctx.Err() == nil {
			d.log.Warn("cannot read a referenced object; retrying", zap.Stringer("object", ref), zap.Error(err))
		}
		d.queue.SetProblems(ref.String(), problem.Problem{
			Code: problem.FetchFailed, Message: fmt.Sprintf("cannot read the %s: %v", ref.Kind, err), Fix: checkAPIServer,
		}.On(ref))
		return err
	}
	w.changesRead = changes
	defer w.answer()
	if o == nil && slices.Contains(d.named, ref) {
		d.queue.SetProblems(ref.String(), problem.Problem{
			Code: problem.ConfigMapNotFound, Message: "the ConfigMap was deleted; its last content stays in service, but no new replica can start",
			Fix: "create it again, or remove the flag that names it",
		}.On(ref))
		return nil
	}
	d.queue.SetProblems(ref.String())
	if secret, ok := o.(*corev1.Secret); d.whole[ref] || ok && secret.Type == corev1.SecretTypeTLS {
		return nil
	}
	w.object = o
	d.queue.Put(object.Change{Ref: ref, Object: o})
	return nil
}
