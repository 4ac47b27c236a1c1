package engine

import (
	"net/http"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator"
)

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
}

// countedOn keeps attachedRoutes. It is apart from routes, because whether one is accepted depends on the others.
func countedOn(e *Engine) derivation[object.Ref, []translator.ListenerID] {
	return derivation[object.Ref, []translator.ListenerID]{
		subject: object.Ref.String,
		build: func(n *graph.Node, ref object.Ref) ([]translator.ListenerID, []problem.Problem) {
			if route := e.view(n).Route(ref); route != nil {
				return route.CountedOn(e.view(n)), nil
			}
			return nil, nil
		},
		closed: func(_ *graph.Node, ref object.Ref, fault problem.Problem) ([]translator.ListenerID, []problem.Problem) {
			return nil, blame(ref, fault)
		},
		changed: func(_ object.Ref, old, current []translator.ListenerID) {
			if !slices.Equal(old, current) {
				countRoute(e, old, -1)
				countRoute(e, current, 1)
			}
		},
	}
}

func countRoute(e *Engine, listeners []translator.ListenerID, by int) {
	for _, id := range listeners {
		if e.routeCounts[id] += by; e.routeCounts[id] == 0 {
			delete(e.routeCounts, id)
		}
		e.attachedRoutes.Invalidate(id)
	}
}

// closedGatewayHost answers 503 for a host whose build has panicked, and tells its routes.
func closedGatewayHost(
	e *Engine, n *graph.Node, id model.HostID, fault problem.Problem,
) (*model.Host, []problem.Problem) {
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
