package engine

import (
	"cmp"
	"net/http"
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
	t.grants = graph.NewIndex[string](g, func(a, b *gatewayv1.ReferenceGrant) int { return strings.Compare(a.Name, b.Name) })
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
	t.routeCounts = map[translator.ListenerID]int{}
	t.attachedRoutes = graph.NewTable(g, func(_ *graph.Node, id translator.ListenerID) int { return t.routeCounts[id] })
	t.attachedRoutes.Same = equal
	t.oldestKind = graph.NewTable(g, func(n *graph.Node, at translator.Place) object.Kind {
		return translator.OldestKind(view{e, n}, at)
	})
	t.oldestKind.Same = equal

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
	case ref.Kind != object.GatewayClass:
		return
	}
	e.statuses.Keep(ref, exists)
}

func (e *Engine) indexPolicy(old, current object.Object) {
	if policy, ok := old.(*gatewayv1.BackendTLSPolicy); ok {
		for _, service := range translator.PolicyTargets(policy) {
			e.policies.RemoveFunc(service, func(held *gatewayv1.BackendTLSPolicy) bool { return held.Name == policy.Name })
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

func parents(e *Engine) derivation[object.Ref, *translator.Parent] {
	return derivation[object.Ref, *translator.Parent]{
		subject: object.Ref.String,
		build: func(n *graph.Node, ref object.Ref) (*translator.Parent, []problem.Problem) {
			parent, problems := translator.ParseParent(e.view(n), ref)
			return unlessEqual(e.parentsOf(ref.Kind).Peek(ref).value, parent), problems
		},
		closed: func(_ *graph.Node, ref object.Ref, fault problem.Problem) (*translator.Parent, []problem.Problem) {
			return nil, blame(ref, fault)
		},
		changed: func(ref object.Ref, old, current *translator.Parent) {
			if old == current {
				return
			}
			var before, after []*translator.Listener
			if old != nil {
				if before = old.Listeners; old.Gateway != ref {
					e.setsByGateway.Remove(old.Gateway, ref)
				}
			}
			if current != nil {
				if after = current.Listeners; current.Gateway != ref {
					e.setsByGateway.Insert(current.Gateway, ref)
				}
			}
			indexListeners(e, before, after)
		},
	}
}

// indexListeners leaves alone those that have not changed, and so the hosts under them.
func indexListeners(e *Engine, old, current []*translator.Listener) {
	differing := func(these, others []*translator.Listener) []*translator.Listener {
		return slices.DeleteFunc(slices.Clone(these), func(l *translator.Listener) bool {
			return len(l.Sockets) == 0 ||
				slices.ContainsFunc(others, func(other *translator.Listener) bool { return l.ID == other.ID && reflect.DeepEqual(l, other) })
		})
	}
	gone, added := differing(old, current), differing(current, old)
	for _, l := range gone {
		same := func(held *translator.Listener) bool { return held.ID == l.ID }
		e.listenersByHost.RemoveFunc(l.Host, same)
		for _, socket := range l.Sockets {
			e.listenersBySocket.RemoveFunc(socket, same)
		}
	}
	for _, l := range added {
		e.listenersByHost.Insert(l.Host, l)
		for _, socket := range l.Sockets {
			e.listenersBySocket.Insert(socket, l)
		}
	}
	for _, l := range slices.Concat(gone, added) {
		e.keepHost(l.Host)
		e.sockets.Keep(l.Sockets[0], e.listenersBySocket.Has(l.Sockets[0]))
	}
}

func routes(e *Engine) derivation[object.Ref, *translator.Route] {
	return derivation[object.Ref, *translator.Route]{
		subject: object.Ref.String,
		build: func(n *graph.Node, ref object.Ref) (*translator.Route, []problem.Problem) {
			route, problems := translator.ParseRoute(e.view(n), ref)
			return unlessEqual(e.routes.Peek(ref).value, route), problems
		},
		closed: func(n *graph.Node, ref object.Ref, fault problem.Problem) (*translator.Route, []problem.Problem) {
			fault.Closed = true
			closed, _ := attempt(e, object.Ref.String, ref, func() (*translator.Route, []problem.Problem) {
				return translator.ClosedRoute(e.view(n), ref, fault.On(ref)), nil
			})
			return closed.value, blame(ref, fault)
		},
		changed: func(_ object.Ref, old, current *translator.Route) {
			if old != current {
				indexRoute(e, old, -1)
				indexRoute(e, current, 1)
			}
		},
	}
}

// indexRoute adds a route to the indexes, or takes it out of them if by is negative.
func indexRoute(e *Engine, route *translator.Route, by int) {
	if route == nil {
		return
	}
	attach, use := e.attachments.Insert, e.routesByService.Insert
	if by < 0 {
		attach, use = e.attachments.Remove, e.routesByService.Remove
	}
	for _, a := range route.Attachments {
		attach(a.Host, a)
		e.keepHost(a.Host)
	}
	for _, service := range route.Services {
		use(service, route.Ref)
	}
	for _, id := range route.Listeners {
		if e.routeCounts[id] += by; e.routeCounts[id] == 0 {
			delete(e.routeCounts, id)
		}
		e.attachedRoutes.Invalidate(id)
	}
}

func sockets(e *Engine) derivation[string, *model.Listener] {
	return derivation[string, *model.Listener]{
		subject: func(name string) string { return "the listener " + name },
		build: func(n *graph.Node, name string) (*model.Listener, []problem.Problem) {
			return translator.BuildListener(e.view(n), name)
		},
		closed: func(n *graph.Node, name string, fault problem.Problem) (*model.Listener, []problem.Problem) {
			return nil, blame(cmp.Or(e.firstListener.Get(n, name), &translator.Listener{}).ID.Parent, fault)
		},
		changed: func(_ string, old, current *model.Listener) { e.replaceListeners(unlessNil(old), unlessNil(current)) },
	}
}

func unlessNil(l *model.Listener) []*model.Listener {
	if l == nil {
		return nil
	}
	return []*model.Listener{l}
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

// closedGatewayHost answers 503 for a host whose build has panicked, and tells its routes.
func closedGatewayHost(e *Engine, n *graph.Node, id model.HostID, fault problem.Problem) (*model.Host, []problem.Problem) {
	fault.Closed = true
	var problems []problem.Problem
	for _, a := range e.attachments.Get(n, id) {
		problems = append(problems, fault.On(a.Route()))
	}
	for _, l := range e.listenersByHost.Get(n, id) {
		problems = append(problems, fault.On(l.ID.Parent))
	}
	closed := model.Route{Problem: fault.Code}.Answering(http.StatusServiceUnavailable, fault.Message)
	return &model.Host{Set: id.Set, Name: id.Name, Routes: []model.Route{closed}}, problems
}
