// Package status writes the status of objects back to a cluster. The Writer does what is the same for
// every kind: the queue, leadership and retries. A Tracker decides what the status should be.
package status

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/k8swatch/internal/workers"
)

const concurrency = 8

// Tracker follows the objects of one kind or of several. Every replica's does, so that a new leader can take over
// without reading anything. It must be safe for concurrent use.
type Tracker interface {
	// Observe takes what came of a batch, and returns the objects whose status may need a write.
	Observe(source.Outcome) []object.Ref
	// Objects lists all that may need one.
	Objects() []object.Ref
	// Pending returns the write that an object needs, or nil.
	Pending(object.Ref) (*Update, error)
}

// Update is one write of a status.
type Update struct {
	// Patch is what MergePatch returns, or nil if there is nothing to write now.
	Patch []byte
	// IfInvalid, unless nil, is sent if the API server finds Patch invalid.
	IfInvalid []byte
	// Again, unless zero, is when to ask the tracker again.
	Again time.Duration
	// Written is called once the API server has taken the patch. It reports whether the object needs another.
	Written func() (again bool)
}

// MergePatch sets the status of one version of an object. The API server refuses it if there is a newer
// version, so a status is never written to an object that it was not worked out for.
func MergePatch[S any](resourceVersion string, status S) ([]byte, error) {
	return json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   S                 `json:"status"`
	}{metav1.ObjectMeta{ResourceVersion: resourceVersion}, status})
}

// Options are what a Writer works with.
type Options struct {
	Trackers map[object.Kind]Tracker
	// Patch sends a patch to an object's status subresource.
	Patch func(ctx context.Context, ref object.Ref, patch []byte) error
	// Leading reports whether this replica may write.
	Leading func() bool
	Log     *zap.Logger
	Metrics *metrics.Metrics
}

// Writer writes the statuses that its trackers ask for, while this replica leads.
type Writer struct {
	options  Options
	trackers []Tracker
	// queues has one for each kind, so that a Gateway's status never waits behind those of its routes.
	queues map[object.Kind]workers.Queue
}

// NewWriter returns a writer that does nothing until Run is called.
func NewWriter(options Options) *Writer {
	w := &Writer{options: options, queues: map[object.Kind]workers.Queue{}}
	for kind, tracker := range options.Trackers {
		w.queues[kind] = workers.NewQueue()
		if !slices.Contains(w.trackers, tracker) {
			w.trackers = append(w.trackers, tracker)
		}
	}
	return w
}

// Run writes until ctx ends. A write that fails is tried again with a growing delay.
func (w *Writer) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, queue := range w.queues {
		group.Go(func() { workers.Run(ctx, queue, concurrency, w.write) })
	}
	group.Wait()
}

// Observe queues the writes that follow from a batch. It does not wait for them.
func (w *Writer) Observe(outcome source.Outcome) {
	for _, tracker := range w.trackers {
		w.Enqueue(tracker.Observe(outcome)...)
	}
}

// Resync queues every write that is due, for a replica that has just become the leader.
func (w *Writer) Resync() {
	for _, tracker := range w.trackers {
		w.Enqueue(tracker.Objects()...)
	}
}

// Enqueue has the status of objects looked at.
func (w *Writer) Enqueue(refs ...object.Ref) {
	if w.options.Leading() {
		for _, ref := range refs {
			w.queues[ref.Kind].Add(ref)
		}
	}
}

func (w *Writer) write(ctx context.Context, ref object.Ref) error {
	if !w.options.Leading() {
		return nil
	}
	update, err := w.options.Trackers[ref.Kind].Pending(ref)
	if update == nil || err != nil {
		return err
	}
	if update.Again > 0 {
		w.queues[ref.Kind].AddAfter(ref, update.Again)
	}
	if update.Patch == nil {
		return nil
	}
	if err = w.options.Patch(ctx, ref, update.Patch); apierrors.IsInvalid(err) && update.IfInvalid != nil {
		err = w.options.Patch(ctx, ref, update.IfInvalid)
	}
	if apierrors.IsConflict(err) || ctx.Err() != nil {
		return nil // The watch brings the newer state.
	} else if apierrors.IsNotFound(err) {
		return err // It may be the kind's version that is gone, and then no watch brings the object again.
	}
	w.options.Metrics.CountWrite("status", err)
	switch {
	case err == nil && update.Written():
		w.Enqueue(ref)
	case err != nil && w.queues[ref.Kind].NumRequeues(ref) == 0:
		name := zap.String(strings.ToLower(string(ref.Kind)), ref.Key())
		w.options.Log.Warn("cannot write the status; retrying", name, zap.Error(err))
	}
	return err
}
