package status

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/k8swatch/internal/workers"
)

const (
	// programmedGrace is how long a status waits for Envoy and for an address before it says that they are
	// lacking. Most edits thus take one write, and Programmed does not flicker.
	programmedGrace = time.Second

	// A status in which only counts have changed is written once they have been still for countsSettle,
	// or countsInterval after the last write.
	countsSettle   = 750 * time.Millisecond
	countsInterval = 5 * time.Second

	programmed = string(gatewayv1.GatewayConditionProgrammed)
)

// parentStatus is the status of a Gateway or a ListenerSet. The fields that only a Gateway has are behind a
// further pointer, so that an empty one is written as null: a merge patch removes only what it names.
type parentStatus struct {
	Addresses            *[]gatewayv1.GatewayStatusAddress `json:"addresses,omitempty"`
	Conditions           []metav1.Condition                `json:"conditions"`
	Listeners            []gatewayv1.ListenerStatus        `json:"listeners"`
	AttachedListenerSets **int32                           `json:"attachedListenerSets,omitempty"`
}

func ofGateway(s gatewayv1.GatewayStatus) parentStatus {
	return parentStatus{&s.Addresses, s.Conditions, s.Listeners, &s.AttachedListenerSets}
}

func ofListenerSet(s gatewayv1.ListenerSetStatus) parentStatus {
	status := parentStatus{Conditions: s.Conditions}
	for _, l := range s.Listeners {
		status.Listeners = append(status.Listeners, gatewayv1.ListenerStatus(l))
	}
	return status
}

func (s parentStatus) withoutCounts() parentStatus {
	s.AttachedListenerSets, s.Listeners = nil, slices.Clone(s.Listeners)
	for i := range s.Listeners {
		s.Listeners[i].AttachedRoutes = 0
	}
	return s
}

// awaited is the part of a status whose change Envoy must accept.
type awaited struct {
	status parentStatus
	ports  []gatewayapi.Port
}

func withoutCounts(s *gatewayapi.Status) awaited {
	switch {
	case s != nil && s.Gateway != nil:
		return awaited{ofGateway(s.Gateway.GatewayStatus).withoutCounts(), s.Gateway.Ports}
	case s != nil && s.ListenerSet != nil:
		return awaited{status: ofListenerSet(*s.ListenerSet).withoutCounts()}
	}
	return awaited{}
}

// obstacle is why something is not Programmed.
type obstacle struct {
	reason  gatewayv1.GatewayConditionReason
	message string
}

func pending(message string) *obstacle { return &obstacle{gatewayv1.GatewayReasonPending, message} }

var noEnvoy = pending("no Envoy is connected and ready")

// withhold returns the conditions with Programmed made false, if it is true and there is an obstacle.
func withhold(conditions []metav1.Condition, why *obstacle) (result []metav1.Condition, withheld bool) {
	if why == nil || !meta.IsStatusConditionTrue(conditions, programmed) {
		return conditions, false
	}
	result = slices.Clone(conditions)
	c := meta.FindStatusCondition(result, programmed)
	c.Status, c.Reason, c.Message = metav1.ConditionFalse, string(why.reason), why.message
	return result, true
}

func (t *gatewayTracker) gatewayUpdate(ref object.Ref, in *gatewayv1.Gateway, o *tracked) (*Update, error) {
	want := o.want.Gateway
	status := want.GatewayStatus
	addresses, unreachable := t.addressesOf(ref, in, want)
	status.Addresses = addresses.gatewayStatus()
	var withheld bool
	status.Conditions, withheld = withhold(status.Conditions, unreachable)
	if withheld && time.Since(o.since) < programmedGrace {
		return &Update{Again: workers.PollDelay(o.since)}, nil
	}
	return t.parentUpdate(o, ofGateway(in.Status), ofGateway(status), t.unaccepted(ref, o, want.Ports))
}

func (t *gatewayTracker) listenerSetUpdate(in *gatewayv1.ListenerSet, o *tracked) (*Update, error) {
	ref, why := gatewayOfSet(in), pending("the Gateway is not served")
	if parent := t.objects[ref]; parent != nil && parent.want != nil {
		ports := slices.DeleteFunc(slices.Clone(parent.want.Gateway.Ports), func(port gatewayapi.Port) bool {
			return !slices.ContainsFunc(in.Spec.Listeners, func(l gatewayv1.ListenerEntry) bool { return l.Port == int32(port.Port) })
		})
		o.snapshot = max(o.snapshot, parent.snapshot)
		why = t.unaccepted(ref, o, ports)
	}
	return t.parentUpdate(o, ofListenerSet(in.Status), ofListenerSet(*o.want.ListenerSet), why)
}

// unaccepted is nil once this replica's Envoys have accepted some of a Gateway's ports, and its Service has them.
func (t *gatewayTracker) unaccepted(gateway object.Ref, o *tracked, ports []gatewayapi.Port) *obstacle {
	listeners := make([]string, len(ports))
	for i, port := range ports {
		listeners[i] = port.Listener
	}
	switch accepted, ready := t.options.Proxies.Acceptance(o.snapshot, listeners); {
	case ready == 0:
		return noEnvoy
	case accepted < ready:
		return pending("Envoy has not yet accepted it")
	case t.objects[gateway].want.Gateway.Shared || t.options.ExposureOf == nil:
		return nil
	}
	open := t.options.ExposureOf(gateway).Open
	if slices.ContainsFunc(ports, func(port gatewayapi.Port) bool { return !slices.Contains(open, port) }) {
		return pending("the Gateway's Service does not yet have every port")
	}
	return nil
}

// parentUpdate merges the status of a Gateway or a ListenerSet. Programmed turns true only without an obstacle.
// Once true it stays so for that generation, whichever replica leads and whatever Envoys come and go.
func (t *gatewayTracker) parentUpdate(o *tracked, has, want parentStatus, why *obstacle) (*Update, error) {
	waits := false
	merge := func(has, want []metav1.Condition) []metav1.Condition {
		c := meta.FindStatusCondition(has, programmed)
		if c == nil || c.Status != metav1.ConditionTrue || c.ObservedGeneration != o.object.GetGeneration() {
			var withheld bool
			want, withheld = withhold(want, why)
			waits = waits || withheld
		}
		return mergeConditions(has, want)
	}
	want.Conditions, want.Listeners = merge(has.Conditions, want.Conditions), slices.Clone(want.Listeners)
	for i := range want.Listeners {
		l := &want.Listeners[i]
		var before []metav1.Condition
		if j := slices.IndexFunc(has.Listeners, func(h gatewayv1.ListenerStatus) bool { return h.Name == l.Name }); j >= 0 {
			before = has.Listeners[j].Conditions
		}
		l.Conditions = merge(before, l.Conditions)
	}

	update, err := patchFor(o.object, has, want)
	if update.Patch != nil && equality.Semantic.DeepEqual(has.withoutCounts(), want.withoutCounts()) {
		if wait := min(countsSettle-time.Since(o.counted), countsInterval-time.Since(o.written)); wait > 0 {
			update = &Update{Again: wait}
		}
	}
	if waits {
		poll := workers.PollDelay(o.since)
		if update.Again = min(cmp.Or(update.Again, poll), poll); time.Since(o.since) < programmedGrace {
			update.Patch = nil
		}
		if why == noEnvoy {
			t.options.Yield(o.since)
		}
	}
	return update, err
}
