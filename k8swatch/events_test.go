package k8swatch

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
)

// These tests run hours on a false clock. What the API server makes of an Event is tested in e2e.

type eventLog struct {
	corev1client.EventInterface
	writer *eventWriter

	mu     sync.Mutex
	writes map[string][]time.Time
}

func (l *eventLog) Events(string) corev1client.EventInterface { return l }

func (l *eventLog) Create(_ context.Context, event *corev1.Event, _ metav1.CreateOptions) (*corev1.Event, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes[event.InvolvedObject.Name] = append(l.writes[event.InvolvedObject.Name], time.Now())
	return event, nil
}

func shopIngress(name string) object.Ref {
	return object.Ref{Kind: object.Ingress, Namespace: "shop", Name: name}
}

func newEventLog(t *testing.T, leading bool) *eventLog {
	cluster := &Cluster{log: zap.NewNop(), metrics: metrics.New("test"), watchers: []*watcher{{
		listWatch: listWatch{kind: kinds.Of(object.Ingress)}, seen: map[object.Ref]identity{shopIngress("a"): {uid: "1"}, shopIngress("b"): {uid: "2"}},
	}}}
	l := &eventLog{writes: map[string][]time.Time{}}
	l.writer = newEventWriter(cluster, l, func() bool { return leading })
	go l.writer.run(t.Context())
	return l
}

func (l *eventLog) set(name string, code problem.Code, count int) {
	problems := make([]problem.Problem, count)
	for i := range problems {
		problems[i] = problem.Problem{Code: code, Message: fmt.Sprint(i)}.On(shopIngress(name))
	}
	l.writer.observe(source.Outcome{Problems: map[object.Ref][]problem.Problem{shopIngress(name): problems}})
}

func (l *eventLog) after(d time.Duration, name string) []time.Time {
	time.Sleep(d)
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writes[name]
}

func TestAnEventIsRenewedWhileItsProblemLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newEventLog(t, true)
		l.set("a", problem.ServiceNotFound, 1)
		if got := len(l.after(2*time.Hour, "a")); got != 8 {
			t.Errorf("%d writes in two hours, want 8", got)
		}
		l.set("a", problem.ServiceNotFound, 0)
		time.Sleep(time.Minute)
		before := len(l.after(0, "a"))
		if got := len(l.after(2*time.Hour, "a")); got != before || len(l.writer.objects) > 0 {
			t.Errorf("after the problem had gone there were %d more writes, and %d objects are remembered", got-before, len(l.writer.objects))
		}
	})
}

func TestAProblemThatPassesAtOnceRaisesNoEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newEventLog(t, true)
		l.set("a", problem.ServiceNotFound, 1)
		time.Sleep(200 * time.Millisecond)
		l.set("a", problem.ServiceNotFound, 0)
		if got := l.after(time.Hour, "a"); len(got) > 0 {
			t.Errorf("Events were written at %v", got)
		}
	})
}

func TestOneNoisyIngressIsLimitedAndDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newEventLog(t, true)
		l.set("a", problem.PathConflict, 100)
		l.set("b", problem.ServiceNotFound, 1)
		if a, b := len(l.after(2*time.Second, "a")), len(l.after(0, "b")); a != 25 || b != 1 {
			t.Errorf("after two seconds there are %d and %d Events, want 25 and 1", a, b)
		}
		if got := len(l.after(10*time.Minute, "a")); got != 100 {
			t.Errorf("after ten minutes there are %d Events, want all 100", got)
		}
	})
}

func TestAFollowerWritesOnlyTheRejectionsThatItGot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newEventLog(t, false)
		l.set("a", problem.ServiceNotFound, 1)
		l.set("b", problem.Rejected, 1)
		if a, b := len(l.after(time.Minute, "a")), len(l.after(0, "b")); a != 0 || b != 1 {
			t.Errorf("there are %d and %d Events, want 0 and 1", a, b)
		}
	})
}
