package status

import (
	"context"
	"fmt"
	"testing"

	"go.uber.org/zap"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/source"
)

func TestStatusIsNotFoughtOver(t *testing.T) {
	const ours, theirs, none = "192.0.2.1", "198.51.100.1", ""
	for name, tc := range map[string]struct {
		ownership source.Ownership
		// seen are the statuses that arrive, with a chance to write after each.
		seen []addresses
		// early delivers the second before the first write has returned.
		early bool
		want  int
	}{
		"already right":                       {ownership: source.OwnClass, seen: []addresses{ours, ours}, want: 0},
		"not ours":                            {ownership: source.NotOurs, seen: []addresses{none, theirs}, want: 0},
		"an accident is repaired":             {ownership: source.OwnClass, seen: []addresses{none, ours, theirs}, want: 2},
		"a second one is a rival":             {ownership: source.OwnClass, seen: []addresses{ours, theirs, ours, theirs, theirs}, want: 1},
		"a rival that only clears":            {ownership: source.NginxClass, seen: []addresses{ours, none, ours, none, none}, want: 1},
		"ingress-nginx reverts":               {ownership: source.NginxClass, seen: []addresses{theirs, ours, theirs, theirs}, want: 1},
		"our write was folded into a revert":  {ownership: source.NginxClass, seen: []addresses{theirs, theirs, theirs}, want: 1},
		"the revert overtakes our own answer": {ownership: source.NginxClass, seen: []addresses{theirs, theirs, theirs}, early: true, want: 1},
		"the rival has left":                  {ownership: source.NginxClass, seen: []addresses{ours, theirs, none}, want: 1},
	} {
		t.Run(name, func(t *testing.T) {
			// A counter stands for the API server, as the test must choose which versions the writer sees.
			ref, patches := object.Ref{Kind: object.Ingress, Namespace: "shop", Name: "a"}, 0
			var during func()
			tracker := NewIngressTracker(IngressOptions{Addresses: []string{ours}, TakeOver: true}, source.NewQueue())
			w := NewWriter(Options{
				Trackers: map[object.Kind]Tracker{object.Ingress: tracker}, Leading: func() bool { return true },
				Log: zap.NewNop(), Metrics: metrics.New("test"),
				Patch: func(context.Context, object.Ref, []byte) error {
					if patches++; during != nil {
						during()
					}
					return nil
				},
			})
			defer w.queues[object.Ingress].ShutDown()
			next := 0
			deliver := func() {
				ingress := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{UID: "1", ResourceVersion: fmt.Sprint(next)}, Status: tc.seen[next].status()}
				next++
				w.Observe(source.Outcome{Changes: []object.Change{{Ref: ref, Object: ingress}}, Ownership: map[object.Ref]source.Ownership{ref: tc.ownership}})
			}
			if tc.early {
				during = func() { during = nil; deliver() }
			}
			for next < len(tc.seen) {
				deliver()
				if err := w.write(t.Context(), ref); err != nil {
					t.Fatal(err)
				}
			}
			if patches != tc.want {
				t.Errorf("%d writes, want %d", patches, tc.want)
			}
		})
	}
}
