package status

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
)

const (
	// A status that is overwritten again within repairInterval of a repair has a second controller
	// writing it. A single overwrite may be an accident.
	repairInterval = 10 * time.Minute
	// formerKept is how many of our earlier addresses are still recognised as our own writes, since
	// the watch may deliver one after the address has changed.
	formerKept = 4
)

// IngressOptions say which address Ingresses get. One of Service and Addresses is set.
type IngressOptions struct {
	Service   object.Ref
	Addresses []string
	// TakeOver writes to Ingresses of an nginx class too.
	TakeOver bool
}

// ingressTracker keeps the published address in the status of our Ingresses.
type ingressTracker struct {
	options  IngressOptions
	problems *source.Queue

	mu sync.Mutex
	// want is empty while there is nothing to publish. That never clears a status.
	want      addresses
	former    []addresses
	started   bool
	ingresses map[object.Ref]*ingressStatus
}

type ingressStatus struct {
	uid       types.UID
	version   string
	ownership source.Ownership
	has       addresses
	// published is set while the status holds our address, so whatever replaces it is another writer's doing.
	published bool
	// contested is set while another controller writes the status. Lintel then leaves it alone.
	contested bool
	repaired  time.Time
}

// NewIngressTracker returns the Tracker of Ingresses. It reports its problems to the queue.
func NewIngressTracker(options IngressOptions, problems *source.Queue) Tracker {
	return &ingressTracker{
		options: options, problems: problems,
		want: joinAddresses(options.Addresses), ingresses: map[object.Ref]*ingressStatus{},
	}
}

// Observe takes an Ingress's version and its class from the same batch. A patch names that version,
// so no status is written to an Ingress that has just gone to another class.
func (t *ingressTracker) Observe(outcome source.Outcome) (due []object.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	review := func(ref object.Ref) {
		if t.review(ref) {
			due = append(due, ref)
		}
	}
	if t.observeService(outcome.Changes) {
		for ref, s := range t.ingresses {
			s.published = false
			review(ref)
		}
	}
	for _, change := range outcome.Changes {
		if change.Ref.Kind == object.Ingress {
			t.track(change)
			review(change.Ref)
		}
	}
	for ref, ownership := range outcome.Ownership {
		if s := t.ingresses[ref]; s != nil && s.ownership != ownership {
			*s = ingressStatus{uid: s.uid, version: s.version, ownership: ownership, has: s.has}
			review(ref)
		}
	}
	return due
}

// observeService follows the published Service, and reports whether its address has changed.
func (t *ingressTracker) observeService(changes []object.Change) bool {
	ref, first := t.options.Service, !t.started
	t.started = true
	i := slices.IndexFunc(changes, func(c object.Change) bool { return c.Ref == ref })
	if ref.IsZero() || i < 0 && !first {
		return false
	}
	none := problem.Problem{Code: problem.PublishedAddressNone,
		Message: "the Service named by --publish-service does not exist", Fix: "create it or correct the flag"}
	var want addresses
	if i >= 0 && changes[i].Object != nil {
		want = joinAddresses(ServiceAddresses(changes[i].Object.(*corev1.Service)))
		none.Message = "the Service named by --publish-service has no address yet"
		none.Fix = "see why with kubectl describe service, or give --publish-address instead"
	}
	if want == "" {
		t.problems.SetProblems("publish", none.On(ref))
	} else {
		t.problems.SetProblems("publish")
	}
	if want == t.want {
		return false
	}
	if t.want != "" {
		t.former = append(t.former[max(0, len(t.former)+1-formerKept):], t.want)
	}
	t.want = want
	return true
}

func (t *ingressTracker) track(change object.Change) {
	ingress, exists := change.Object.(*networkingv1.Ingress)
	if !exists {
		delete(t.ingresses, change.Ref)
		return
	}
	s := t.ingresses[change.Ref]
	if s == nil {
		s = &ingressStatus{}
		t.ingresses[change.Ref] = s
	} else if s.uid != ingress.UID {
		*s = ingressStatus{ownership: s.ownership}
	}
	s.uid, s.version = ingress.UID, ingress.ResourceVersion
	t.setAddress(s, ingressAddresses(ingress))
}

// setAddress records the address in a status, and decides whether another controller wrote it. On an
// nginx class, any other address means that ingress-nginx is still running. Other overwrites, such as
// the clearing by its last pod, are repaired once.
func (t *ingressTracker) setAddress(s *ingressStatus, has addresses) {
	changed := has != s.has
	s.has = has
	if !changed || has == t.want || slices.Contains(t.former, has) {
		return
	}
	switch {
	case s.published && (s.ownership == source.NginxClass && has != "" || time.Since(s.repaired) < repairInterval):
		s.contested = true
	case s.published, s.contested && has == "":
		s.contested, s.repaired = false, time.Now()
	}
	s.published = false
}

func (t *ingressTracker) ours(s *ingressStatus) bool {
	return s.ownership == source.OwnClass || s.ownership == source.NginxClass && t.options.TakeOver
}

func (t *ingressTracker) due(s *ingressStatus) bool {
	return s != nil && t.ours(s) && t.want != "" && s.has != t.want && !s.contested
}

// review brings an Ingress's problem up to date, and reports whether it needs a write.
func (t *ingressTracker) review(ref object.Ref) bool {
	s := t.ingresses[ref]
	if s != nil && t.ours(s) && t.want != "" && s.has == t.want {
		s.published, s.contested = true, false
	}
	var problems []problem.Problem
	if s != nil && s.contested {
		problems = append(problems, problem.Problem{
			Code: problem.StatusContested, Field: "status.loadBalancer.ingress", Value: string(s.has),
			Message: fmt.Sprintf("another writer replaced Lintel's address %s, so Lintel has stopped writing this status",
				t.want),
			Fix: "stop the other controller from writing it (ingress-nginx: --update-status=false), " +
				"then restart Lintel's control plane",
		}.On(ref))
	}
	t.problems.SetProblems("status "+ref.Key(), problems...)
	return t.due(s)
}

func (t *ingressTracker) Objects() []object.Ref {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.ingresses))
}

func (t *ingressTracker) Pending(ref object.Ref) (*Update, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.ingresses[ref]
	if !t.due(s) {
		return nil, nil
	}
	uid, version, want := s.uid, s.version, t.want
	patch, err := MergePatch(version, want.status())
	// If another writer reverts our write at once, the two may reach us as one change, in which our
	// address never shows. So the write is recorded here, and not when the watch delivers it.
	return &Update{Patch: patch, Written: func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.ingresses[ref] != s || s.uid != uid || t.want != want || !t.ours(s) || s.contested {
			return false
		}
		latest := s.has
		s.has, s.published = want, true
		if s.version == version {
			return false
		}
		t.setAddress(s, latest)
		return t.review(ref)
	}}, err
}
