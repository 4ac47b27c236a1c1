package engine

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator"
)

// gatewayTables are those of the Gateway API input, each named after the method of the view that reads it.
type gatewayTables struct {
	grants            *graph.Index[string, *gatewayv1.ReferenceGrant]
	policies          *graph.Index[object.Ref, *gatewayv1.BackendTLSPolicy]
	assignments       *graph.Table[one, gatewayapi.Assignments]
	ingressNamespaces *graph.Table[string, []string]

	gateways, listenerSets *graph.Table[object.Ref, derived[*translator.Parent]]
	setsByGateway          *graph.Index[object.Ref, object.Ref]
	listenersByHost        *graph.Index[model.HostID, *translator.Listener]
	listenersBySocket      *graph.Index[string, *translator.Listener]
	firstListener          *graph.Table[string, *translator.Listener]

	routes          *graph.Table[object.Ref, derived[*translator.Route]]
	attachments     *graph.Index[model.HostID, *translator.Attachment]
	routesByService *graph.Index[object.Ref, object.Ref]
	countedOn       *graph.Table[object.Ref, derived[[]translator.ListenerID]]
	routeCounts     map[translator.ListenerID]int
	attachedRoutes  *graph.Table[translator.ListenerID, int]
	oldestKind      *graph.Table[translator.Place, object.Kind]

	sockets  *graph.Table[string, derived[*model.Listener]]
	statuses *graph.Table[object.Ref, derived[*gatewayapi.Status]]
}

func equal[T comparable](a, b T) bool { return a == b }

func sameValue[T comparable](a, b derived[T]) bool { return a.value == b.value }

func (t *gatewayTables) add(e *Engine) {
	g := &e.graph
	t.grants = graph.NewIndex[string](g, func(a, b *gatewayv1.ReferenceGrant) int {
		return strings.Compare(a.Name, b.Name)
	})
	t.policies = graph.NewIndex[object.Ref](g, translator.ComparePolicies)
	t.assignments = graph.NewTable(g, func(n *graph.Node, _ one) gatewayapi.Assignments {
		return gatewayapi.ReadAssignments(cmp.Or(e.view(n).ConfigMap(e.flags.GatewayPorts), &corev1.ConfigMap{}).Data)
	})
	t.ingressNamespaces = graph.NewTable(g, func(n *graph.Node, host string) []string {
		return translator.IngressNamespaces(view{e, n}, host)
	})
	t.ingressNamespaces.Same = slices.Equal

	t.gateways, t.listenerSets = derive(e, parents(e)), derive(e, parents(e))
	t.gateways.Same, t.listenerSets.Same = sameValue, sameValue
	t.setsByGateway = graph.NewIndex[object.Ref](g, object.Ref.Compare)
	t.listenersByHost = graph.NewIndex[model.HostID](g, (*translator.Listener).Compare)
	t.listenersBySocket = graph.NewIndex[string](g, (*translator.Listener).Compare)
	t.firstListener = graph.NewTable(g, func(n *graph.Node, socket string) *translator.Listener {
		if all := t.listenersBySocket.Get(n, socket); len(all) > 0 {
			return all[0]
		}
		return nil
	})
	t.firstListener.Same = equal

	t.routes = derive(e, routes(e))
	t.routes.Same = sameValue
	t.attachments = graph.NewIndex[model.HostID](g, (*translator.Attachment).Compare)
	t.routesByService = graph.NewIndex[object.Ref](g, object.Ref.Compare)
	t.oldestKind = graph.NewTable(g, func(n *graph.Node, at translator.Place) object.Kind {
		return translator.OldestKind(view{e, n}, at)
	})
	t.oldestKind.Same = equal
	t.countedOn = derive(e, countedOn(e))
	t.routeCounts = map[translator.ListenerID]int{}
	t.attachedRoutes = graph.NewTable(g, func(_ *graph.Node, id translator.ListenerID) int { return t.routeCounts[id] })
	t.attachedRoutes.Same = equal

	t.sockets = derive(e, sockets(e))
	t.statuses = derive(e, statuses(e))
}

// noteGatewayObject keeps what is built from an object of Gateway API for as long as it exists.
func (e *Engine) noteGatewayObject(ref object.Ref, old, current object.Object) {
	exists := current != nil
	switch {
	case ref.Kind == object.ReferenceGrant:
		e.grants.RemoveFunc(ref.Namespace, func(held *gatewayv1.ReferenceGrant) bool { return held.Name == ref.Name })
		if exists {
			e.grants.Insert(ref.Namespace, current.(*gatewayv1.ReferenceGrant))
		}
		return
	case ref.Kind == object.BackendTLSPolicy:
		e.indexPolicy(old, current)
	case ref.Kind == object.Gateway || ref.Kind == object.ListenerSet:
		e.parentsOf(ref.Kind).Keep(ref, exists)
	case ref.Kind.IsRoute():
		e.routes.Keep(ref, exists)
		e.countedOn.Keep(ref, exists)
	case ref.Kind != object.GatewayClass:
		return
	}
	e.statuses.Keep(ref, exists)
}

func (e *Engine) indexPolicy(old, current object.Object) {
	if policy, ok := old.(*gatewayv1.BackendTLSPolicy); ok {
		for _, service := range translator.PolicyTargets(policy) {
			e.policies.RemoveFunc(service, func(held *gatewayv1.BackendTLSPolicy) bool {
				return held.Name == policy.Name
			})
		}
	}
	if policy, ok := current.(*gatewayv1.BackendTLSPolicy); ok {
		for _, service := range translator.PolicyTargets(policy) {
			e.policies.Insert(service, policy)
		}
	}
}

func (t *gatewayTables) parentsOf(kind object.Kind) *graph.Table[object.Ref, derived[*translator.Parent]] {
	if kind == object.ListenerSet {
		return t.listenerSets
	}
	return t.gateways
}

// unlessEqual keeps the value that readers already have if the new one says the same. A renewed
// certificate or a relabelled namespace then disturbs none of a Gateway's routes.
func unlessEqual[T comparable](old, current T) T {
	if reflect.DeepEqual(old, current) {
		return old
	}
	return current
}

func statuses(e *Engine) derivation[object.Ref, *gatewayapi.Status] {
	return derivation[object.Ref, *gatewayapi.Status]{
		subject: object.Ref.String,
		build: func(n *graph.Node, ref object.Ref) (*gatewayapi.Status, []problem.Problem) {
			return translator.GatewayStatus(e.view(n), ref)
		},
		closed: func(_ *graph.Node, ref object.Ref, fault problem.Problem) (*gatewayapi.Status, []problem.Problem) {
			return nil, blame(ref, fault)
		},
		changed: func(ref object.Ref, old, current *gatewayapi.Status) {
			if !reflect.DeepEqual(old, current) {
				e.result.Statuses[ref] = current
			}
		},
	}
}
