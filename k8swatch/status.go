package k8swatch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	networkingv1client "k8s.io/client-go/kubernetes/typed/networking/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
)

const (
	statusPerSecond = 250
	statusWorkers   = 8
	// repairInterval is how soon a second overwrite marks a standing rival rather than an accident.
	repairInterval = 10 * time.Minute
	// formerKept is how many of our earlier addresses are recognised as ours when they turn up late.
	formerKept = 4
)

// statusWriter keeps the address of our Ingresses. Every replica follows what happens to them, so that
// a new leader knows which are contested; only the leader writes.
type statusWriter struct {
	cluster *Cluster
	client  networkingv1client.IngressesGetter
	queue   *source.Queue
	leading func() bool
	work    workQueue

	mu sync.Mutex
	// want is empty while there is nothing to publish. That never clears a status.
	want      addresses
	former    []addresses
	started   bool
	ingresses map[object.Ref]*ingressStatus
}

type ingressStatus struct {
	identity
	claim source.Claim
	has   addresses
	// held means that the status has been ours, so whatever replaces it is someone else's doing.
	held, contested bool
	repaired        time.Time
}

func newStatusWriter(c *Cluster, client networkingv1client.IngressesGetter, queue *source.Queue, leading func() bool) *statusWriter {
	return &statusWriter{
		cluster: c, client: client, queue: queue, leading: leading, work: newWorkQueue(),
		want: joinAddresses(c.options.PublishAddresses), ingresses: map[object.Ref]*ingressStatus{},
	}
}

func (w *statusWriter) run(ctx context.Context) { work(ctx, w.work, statusWorkers, w.write) }

// observe takes an Ingress's version and the claim on it from the same batch, and write names that
// version, so no status lands on an Ingress that has just gone to another class.
func (w *statusWriter) observe(outcome source.Outcome) {
	options := w.cluster.options
	if !options.publishes() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.IndexFunc(outcome.Changes, func(c object.Change) bool { return c.Ref == options.PublishService }); i >= 0 {
		w.publish(outcome.Changes[i].Object)
	} else if !w.started && !options.PublishService.IsZero() {
		w.publish(nil)
	}
	w.started = true

	for _, change := range outcome.Changes {
		if change.Ref.Kind == object.Ingress {
			w.track(change)
		}
	}
	for ref, claim := range outcome.Claims {
		if s := w.ingresses[ref]; s != nil && s.claim != claim {
			*s = ingressStatus{identity: s.identity, claim: claim, has: s.has}
			w.review(ref, s)
		}
	}
}

func (w *statusWriter) publish(o object.Object) {
	ref := w.cluster.options.PublishService
	none := problem.Problem{Code: problem.PublishedAddressNone, Message: "the Service named by --publish-service does not exist",
		Fix: "create it or correct the flag"}
	var want addresses
	if service, exists := o.(*corev1.Service); exists {
		want = joinAddresses(ServiceAddresses(service))
		none.Message = "the Service named by --publish-service has no address yet"
		none.Fix = "see why with kubectl describe service, or give --publish-address instead"
	}
	if want == "" {
		w.queue.SetProblems("publish", none.On(ref))
	} else {
		w.queue.SetProblems("publish")
	}
	if want == w.want {
		return
	}
	if w.want != "" {
		w.former = append(w.former[max(0, len(w.former)+1-formerKept):], w.want)
	}
	w.want = want
	for ref, s := range w.ingresses {
		s.held = false
		w.review(ref, s)
	}
}

func (w *statusWriter) track(change object.Change) {
	ingress, exists := change.Object.(*networkingv1.Ingress)
	if !exists {
		delete(w.ingresses, change.Ref)
		w.queue.SetProblems(statusTopic(change.Ref))
		return
	}
	s := w.ingresses[change.Ref]
	if s == nil {
		s = &ingressStatus{}
		w.ingresses[change.Ref] = s
	} else if s.uid != ingress.UID {
		*s = ingressStatus{claim: s.claim}
	}
	s.identity = identify(ingress)
	w.see(s, ingressAddresses(ingress))
	w.review(change.Ref, s)
}

// see decides what a new status means. On an nginx class another address is ingress-nginx, still
// running. Anything else, such as the clearing by its last pod, is repaired once.
func (w *statusWriter) see(s *ingressStatus, has addresses) {
	changed := has != s.has
	s.has = has
	if !changed || has == w.want || slices.Contains(w.former, has) {
		return
	}
	switch {
	case s.held && (s.claim == source.NginxClass && has != "" || time.Since(s.repaired) < repairInterval):
		s.contested = true
	case s.held, s.contested && has == "":
		s.contested, s.repaired = false, time.Now()
	}
	s.held = false
}

func (w *statusWriter) ours(s *ingressStatus) bool {
	return s.claim == source.OwnClass || s.claim == source.NginxClass && w.cluster.options.TakeOverStatus
}

func (w *statusWriter) due(s *ingressStatus) bool {
	return w.ours(s) && w.want != "" && s.has != w.want && !s.contested && w.leading()
}

// review reports on an Ingress, and queues it if it needs a write.
func (w *statusWriter) review(ref object.Ref, s *ingressStatus) {
	if w.ours(s) && w.want != "" && s.has == w.want {
		s.held, s.contested = true, false
	}
	if !s.contested {
		w.queue.SetProblems(statusTopic(ref))
	} else {
		w.queue.SetProblems(statusTopic(ref), problem.Problem{
			Code: problem.StatusContested, Field: "status.loadBalancer.ingress", Value: string(s.has),
			Message: fmt.Sprintf("another writer replaced Lintel's address %s, so Lintel has stopped writing this status", w.want),
			Fix:     "stop the other controller from writing it (ingress-nginx: --update-status=false), then restart Lintel's control plane",
		}.On(ref))
	}
	if w.due(s) {
		w.work.Add(ref)
	}
}

func statusTopic(ref object.Ref) string { return "status " + ref.Key() }

func (w *statusWriter) reviewAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for ref, s := range w.ingresses {
		w.review(ref, s)
	}
}

func (w *statusWriter) write(ctx context.Context, ref object.Ref) error {
	w.mu.Lock()
	s := w.ingresses[ref]
	if s == nil || !w.due(s) {
		w.mu.Unlock()
		return nil
	}
	sent, want := s.identity, w.want
	w.mu.Unlock()

	err := w.patch(ctx, ref, sent.version, want)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || ctx.Err() != nil {
		return nil // The watch brings the newer state.
	}
	if w.cluster.metrics.CountWrite("status", err); err != nil {
		if w.work.NumRequeues(ref) == 0 {
			w.cluster.log.Warn("cannot write the status; retrying", zap.String("ingress", ref.Key()), zap.Error(err))
		}
		return err
	}

	// The queue may fold our write and its reversal into one change, so the write is recorded here.
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ingresses[ref] == s && s.uid == sent.uid && w.want == want && w.ours(s) && !s.contested {
		later := s.has
		s.has, s.held = want, true
		if s.version != sent.version {
			w.see(s, later)
			w.review(ref, s)
		}
	}
	return nil
}

func (w *statusWriter) patch(ctx context.Context, ref object.Ref, version string, want addresses) error {
	body, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta          `json:"metadata"`
		Status   networkingv1.IngressStatus `json:"status"`
	}{metav1.ObjectMeta{ResourceVersion: version}, want.status()})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = w.client.Ingresses(ref.Namespace).Patch(ctx, ref.Name, types.MergePatchType, body, metav1.PatchOptions{}, "status")
	return err
}
