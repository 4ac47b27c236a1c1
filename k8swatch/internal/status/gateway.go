package status

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/k8swatch/internal/provision"
)

// watchLag is how long a second write waits for the watch to bring the version that the first has made.
const watchLag = time.Second

// GatewayOptions are what the status of Gateway API's objects depends on, beside translation.
type GatewayOptions struct {
	Flags settings.Flags
	// Addresses, or else those of Service, are the addresses of the shared class. It may have neither.
	Service   object.Ref
	Addresses []string
	Proxies   source.Proxies
	// ExposureOf is nil if no Gateway is dedicated.
	ExposureOf func(gateway object.Ref) provision.Exposure
	// Yield is told since when a Gateway has waited for Envoy, while this replica has none.
	Yield func(since time.Time)
}

// gatewayTracker is the Tracker of all of Gateway API's kinds.
type gatewayTracker struct {
	options  GatewayOptions
	problems *source.Queue

	mu        sync.Mutex
	objects   map[object.Ref]*tracked
	published addresses
}

// tracked is one object, ours or not.
type tracked struct {
	object metav1.Object
	// want is nil for an object that is not ours.
	want *gatewayapi.Status
	// snapshot is the one that Envoy must accept before the object is Programmed, and since is when it was published.
	snapshot uint64
	since    time.Time
	// counted is when translation last changed the status.
	counted time.Time
	// patch is the last that was written, until the watch brings a newer version.
	patch   []byte
	written time.Time
}

// NewGatewayTracker returns the Tracker of every kind of Gateway API. It reports its problems to the queue.
func NewGatewayTracker(options GatewayOptions, problems *source.Queue) Tracker {
	return &gatewayTracker{
		options: options, problems: problems, objects: map[object.Ref]*tracked{}, published: joinAddresses(options.Addresses),
	}
}

func (t *gatewayTracker) Observe(outcome source.Outcome) (due []object.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, change := range outcome.Changes {
		if change.Ref == t.options.Service {
			due = append(due, t.observeService(change)...)
		} else if k := kinds.Of(change.Ref.Kind); k.Custom() && k.WritesStatus {
			t.track(change)
			due = append(due, change.Ref)
		}
	}
	for ref, want := range outcome.Statuses {
		if o := t.objects[ref]; o != nil {
			if !reflect.DeepEqual(withoutCounts(o.want), withoutCounts(want)) {
				t.await(o)
			}
			o.want, o.counted = want, time.Now()
			due = append(due, ref)
		}
	}
	for _, ref := range due {
		t.reportProblem(ref)
	}
	return due
}

func (t *gatewayTracker) observeService(change object.Change) (due []object.Ref) {
	var published addresses
	if service, exists := change.Object.(*corev1.Service); exists {
		published = joinAddresses(ServiceAddresses(service))
	}
	if published == t.published {
		return nil
	}
	t.published = published
	for ref := range t.objects {
		if ref.Kind == object.Gateway {
			due = append(due, ref)
		}
	}
	return due
}

func (t *gatewayTracker) track(change object.Change) {
	in, exists := change.Object.(metav1.Object)
	switch o := t.objects[change.Ref]; {
	case !exists:
		delete(t.objects, change.Ref)
	case o == nil:
		t.objects[change.Ref] = &tracked{object: in}
	default:
		if in.GetUID() != o.object.GetUID() {
			t.await(o)
		}
		o.object, o.patch = in, nil
	}
}

func (t *gatewayTracker) await(o *tracked) {
	o.snapshot, o.since = t.options.Proxies.Published(), time.Now()
}

func (t *gatewayTracker) Objects() []object.Ref {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.objects))
}

func (t *gatewayTracker) Pending(ref object.Ref) (*Update, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := t.objects[ref]
	if o == nil {
		return nil, nil
	}
	update, err := t.update(ref, o)
	if update == nil || update.Patch == nil || err != nil {
		return update, err
	}
	// An older CRD drops the fields that it lacks, so a status may stay different however often it is written.
	if bytes.Equal(update.Patch, o.patch) {
		return &Update{Again: update.Again}, nil
	}
	if wait := watchLag - time.Since(o.written); o.patch != nil && wait > 0 {
		return &Update{Again: wait}, nil
	}
	patched := o.object
	update.Written = func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		if o.written = time.Now(); o.object == patched {
			o.patch = update.Patch
		}
		return false
	}
	return update, nil
}

// update leaves the status of a class, a Gateway or a ListenerSet that is not ours to its new controller.
func (t *gatewayTracker) update(ref object.Ref, o *tracked) (*Update, error) {
	if ref.Kind.IsRoute() {
		return t.routeUpdate(o)
	}
	if policy, ok := o.object.(*gatewayv1.BackendTLSPolicy); ok {
		return t.policyUpdate(policy, o.want)
	}
	if o.want == nil {
		return nil, nil
	}
	switch in := o.object.(type) {
	case *gatewayv1.Gateway:
		return t.gatewayUpdate(ref, in, o)
	case *gatewayv1.ListenerSet:
		return t.listenerSetUpdate(in, o)
	case *gatewayv1.GatewayClass:
		return classUpdate(in, o.want.Class)
	}
	return nil, nil
}

// lookup is nil for an object that does not exist.
func lookup[T metav1.Object](t *gatewayTracker, ref object.Ref) (typed T) {
	if o := t.objects[ref]; o != nil {
		typed, _ = o.object.(T)
	}
	return typed
}
