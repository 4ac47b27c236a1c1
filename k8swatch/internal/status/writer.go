// Package status writes the status of objects back to a cluster. The Writer does what is the same for
// every kind: the queue, leadership and retries. A Tracker decides what one kind's status should be.
package status

import (
	"context"
	"encoding/json"
	"strings"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/k8swatch/internal/workers"
)

const concurrency = 8

// Tracker follows the objects of one kind. Every replica's does, so that a new leader can take over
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
	// Patch is what MergePatch returns.
	Patch []byte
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
	options Options
	queue   workers.Queue
}

// NewWriter returns a writer that does nothing until Run is called.
func NewWriter(options Options) *Writer { return &Writer{options: options, queue: workers.NewQueue()} }

// Run writes until ctx ends. A write that fails is tried again with a growing delay.
func (w *Writer) Run(ctx context.Context) { workers.Run(ctx, w.queue, concurrency, w.write) }

// Observe queues the writes that follow from a batch. It does not wait for them.
func (w *Writer) Observe(outcome source.Outcome) {
	for _, tracker := range w.options.Trackers {
		w.enqueue(tracker.Observe(outcome)...)
	}
}

// Resync queues every write that is due, for a replica that has just become the leader.
func (w *Writer) Resync() {
	for _, tracker := range w.options.Trackers {
		w.enqueue(tracker.Objects()...)
	}
}

func (w *Writer) enqueue(refs ...object.Ref) {
	if w.options.Leading() {
		for _, ref := range refs {
			w.queue.Add(ref)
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
	err = w.options.Patch(ctx, ref, update.Patch)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || ctx.Err() != nil {
		return nil // The watch brings the newer state.
	}
	w.options.Metrics.CountWrite("status", err)
	switch {
	case err == nil && update.Written():
		w.enqueue(ref)
	case err != nil && w.queue.NumRequeues(ref) == 0:
		name := zap.String(strings.ToLower(string(ref.Kind)), ref.Key())
		w.options.Log.Warn("cannot write the status; retrying", name, zap.Error(err))
	}
	return err
}
