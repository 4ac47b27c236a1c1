package k8swatch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/k8swatch/internal/workers"
)

const (
	eventsPerSecond = 100
	eventWorkers    = 4
	// eventGrace lets objects that are applied together arrive before one's absence is announced.
	eventGrace = time.Second
	// eventRenewal is well inside the hour for which the API server keeps an Event.
	eventRenewal = 15 * time.Minute
	// One object gets eventBurst Events at once and then one every eventPause, so that it cannot
	// hold up the others.
	eventBurst = 25
	eventPause = 5 * time.Second
)

// eventWriter keeps a Warning Event on an object for each of its problems.
type eventWriter struct {
	cluster    *Cluster
	client     corev1client.EventsGetter
	leading    func() bool
	work       workers.Queue
	namespaces []string
	renewal    time.Duration

	mu      sync.Mutex
	objects map[object.Ref]*objectEvents
}

type objectEvents struct {
	problems []problem.Problem
	// Only the worker that has the object touches these.
	limit   *rate.Limiter
	written map[string]writtenEvent
}

type writtenEvent struct {
	at    time.Time
	count int32
}

func newEventWriter(c *Cluster, client corev1client.EventsGetter, leading func() bool) *eventWriter {
	return &eventWriter{
		cluster: c, client: client, leading: leading, work: workers.NewQueue(),
		namespaces: c.options.eventNamespaces(), renewal: eventRenewal, objects: map[object.Ref]*objectEvents{},
	}
}

func (w *eventWriter) run(ctx context.Context) { workers.Run(ctx, w.work, eventWorkers, w.sync) }

func (w *eventWriter) observe(outcome source.Outcome) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for ref, problems := range outcome.Problems {
		if namespace := eventNamespace(ref); namespace == "" || w.namespaces[0] != "" && !slices.Contains(w.namespaces, namespace) {
			continue
		}
		problems = slices.DeleteFunc(slices.Clone(problems), func(p problem.Problem) bool { return p.Severity == problem.Info })
		if w.objects[ref] == nil && len(problems) > 0 {
			w.objects[ref] = &objectEvents{limit: rate.NewLimiter(rate.Every(eventPause), eventBurst)}
		}
		if o := w.objects[ref]; o != nil {
			o.problems = problems
			w.work.AddAfter(ref, eventGrace)
		}
	}
	// An object that was made again has the same problems but none of the Events.
	for _, change := range outcome.Changes {
		if w.objects[change.Ref] != nil {
			w.work.AddAfter(change.Ref, eventGrace)
		}
	}
}

// eventNamespace is empty for what gets no Event. Those of a cluster-wide object can only be in default.
func eventNamespace(ref object.Ref) string {
	if ref.Kind == object.GatewayClass {
		return metav1.NamespaceDefault
	}
	return ref.Namespace
}

// resync queues every object, for a replica that has just become the leader.
func (w *eventWriter) resync() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for ref := range w.objects {
		w.work.AddAfter(ref, eventGrace)
	}
}

// sync writes those of an object's Events that are new or due for renewal, and queues the object again
// for when the next is due.
func (w *eventWriter) sync(ctx context.Context, ref object.Ref) error {
	o, problems := w.take(ref)
	if o == nil {
		return nil
	}
	uid, next := w.cluster.uid(ref), w.renewal
	if uid == "" && (ref.Kind == object.Ingress || kinds.Of(ref.Kind).Custom()) {
		problems = nil
	}
	var failed error
	written := make(map[string]writtenEvent, len(problems))
	for _, p := range problems {
		event := w.event(p, uid)
		last := o.written[event.Name]
		switch wait := w.renewal - time.Since(last.at); {
		case wait > 0:
			next = min(next, wait)
		case failed != nil:
		case !w.leading() && p.Code != problem.Rejected: // Only the replica that got a rejection knows of it.
		case !o.limit.Allow():
			next = min(next, eventPause)
		default:
			if failed = w.write(ctx, event, last.count+1); failed == nil {
				last = writtenEvent{at: time.Now(), count: last.count + 1}
			}
		}
		written[event.Name] = last
	}
	o.written = written
	if len(problems) == 0 {
		next = eventBurst * eventPause
	}
	w.work.AddAfter(ref, next)
	if failed != nil && ctx.Err() == nil && w.work.NumRequeues(ref) == 0 {
		w.cluster.log.Warn("cannot write an Event; retrying", zap.Stringer("object", ref), zap.Error(failed))
	}
	return failed
}

// take returns an object's state and problems. It forgets an object that has no problems, but only once
// its rate limit has refilled. Otherwise a problem that comes and goes would get a new limit each time.
func (w *eventWriter) take(ref object.Ref) (*objectEvents, []problem.Problem) {
	gone := w.cluster.uid(ref) == ""
	w.mu.Lock()
	defer w.mu.Unlock()
	o := w.objects[ref]
	if o == nil || len(o.problems) == 0 && (gone || o.limit.Tokens() >= eventBurst) {
		delete(w.objects, ref)
		return nil, nil
	}
	return o, o.problems
}

// event names an Event by its content, so that another replica or a later process renews the same one.
func (w *eventWriter) event(p problem.Problem, uid types.UID) *corev1.Event {
	ref, text, now := p.Object, p.Text(), metav1.Now()
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q", w.cluster.options.Name, ref, uid, p.Code, text))
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: eventNamespace(ref),
			Name:      fmt.Sprintf("%s.%x", strings.TrimRight(fmt.Sprintf("%.200s", ref.Name), ".-"), sum[:8]),
		},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: kinds.Of(ref.Kind).API.String(), Kind: string(ref.Kind),
			Namespace: ref.Namespace, Name: ref.Name, UID: uid,
		},
		Type:                corev1.EventTypeWarning,
		Reason:              string(p.Code),
		Message:             fmt.Sprintf("%.2000s", text),
		Source:              corev1.EventSource{Component: "lintel"},
		ReportingController: object.Controller,
		FirstTimestamp:      now,
		LastTimestamp:       now,
		Count:               1,
	}
}

func (w *eventWriter) write(ctx context.Context, event *corev1.Event, count int32) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	events := w.client.Events(event.Namespace)
	_, err := events.Create(ctx, event, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		renewal := fmt.Appendf(nil, `{"count":%d,"lastTimestamp":%q}`, max(count, 2), event.LastTimestamp.UTC().Format(time.RFC3339))
		_, err = events.Patch(ctx, event.Name, types.MergePatchType, renewal, metav1.PatchOptions{})
	}
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	w.cluster.metrics.CountWrite("event", err)
	return err
}
