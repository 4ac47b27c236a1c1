package engine

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator"
)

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
				slices.ContainsFunc(others, func(other *translator.Listener) bool {
					return l.ID == other.ID && reflect.DeepEqual(l, other)
				})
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

func sockets(e *Engine) derivation[string, *model.Listener] {
	return derivation[string, *model.Listener]{
		subject: func(name string) string { return "the listener " + name },
		build: func(n *graph.Node, name string) (*model.Listener, []problem.Problem) {
			return translator.BuildListener(e.view(n), name)
		},
		closed: func(n *graph.Node, name string, fault problem.Problem) (*model.Listener, []problem.Problem) {
			return nil, blame(cmp.Or(e.firstListener.Get(n, name), &translator.Listener{}).ID.Parent, fault)
		},
		changed: func(_ string, old, current *model.Listener) {
			e.replaceListeners(unlessNil(old), unlessNil(current))
		},
	}
}

func unlessNil(l *model.Listener) []*model.Listener {
	if l == nil {
		return nil
	}
	return []*model.Listener{l}
}
