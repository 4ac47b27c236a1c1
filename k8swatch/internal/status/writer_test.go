package status

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/source"
)

// widgets is the tracker of a kind that the writer knows nothing of. Each object needs one write.
type widgets struct {
	mu  sync.Mutex
	due map[object.Ref]bool
}

func (w *widgets) Observe(outcome source.Outcome) []object.Ref {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due[outcome.Changes[0].Ref] = true
	return []object.Ref{outcome.Changes[0].Ref}
}

func (w *widgets) Objects() []object.Ref {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.due))
}

func (w *widgets) Pending(ref object.Ref) (*Update, error) {
	patch, err := MergePatch("7", "fine")
	return &Update{Patch: patch, Written: func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.due, ref)
		return false
	}}, err
}

func TestOnlyTheLeaderWritesAndItRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var leading atomic.Bool
		var attempts atomic.Int32
		tracker := &widgets{due: map[object.Ref]bool{}}
		w := NewWriter(Options{
			Trackers: map[object.Kind]Tracker{"Widget": tracker}, Leading: leading.Load,
			Log: zap.NewNop(), Metrics: metrics.New("test"),
			Patch: func(_ context.Context, _ object.Ref, patch []byte) error {
				if want := `{"metadata":{"resourceVersion":"7"},"status":"fine"}`; string(patch) != want {
					t.Errorf("the patch is %s, want %s", patch, want)
				}
				if attempts.Add(1) < 3 {
					return errors.New("etcd is away")
				}
				return nil
			},
		})
		go w.Run(t.Context())

		w.Observe(source.Outcome{Changes: []object.Change{{Ref: object.Ref{Kind: "Widget", Name: "a"}}}})
		if time.Sleep(time.Minute); attempts.Load() > 0 {
			t.Error("a replica wrote without leading")
		}
		leading.Store(true)
		w.Resync()
		if time.Sleep(time.Minute); attempts.Load() != 3 || len(tracker.Objects()) > 0 {
			t.Errorf("after %d attempts, %v are still due", attempts.Load(), tracker.Objects())
		}
	})
}
