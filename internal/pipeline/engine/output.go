package engine

import (
	"cmp"
	"reflect"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator"
)

// outputTables are where the inputs meet.
type outputTables struct {
	hosts *graph.Table[model.HostID, derived[*model.Host]]
	// listeners are those of every input, by name.
	listeners map[string]*model.Listener
}

func (t *outputTables) add(e *Engine) {
	t.listeners = map[string]*model.Listener{}
	t.hosts = derive(e, derivation[model.HostID, *model.Host]{
		subject: hostSubject,
		build: func(n *graph.Node, id model.HostID) (*model.Host, []problem.Problem) {
			return translator.BuildJointHost(e.view(n), id)
		},
		closed: func(n *graph.Node, id model.HostID, fault problem.Problem) (*model.Host, []problem.Problem) {
			if id.Set != "" || e.attachments.Has(id) {
				return closedJointHost(e, n, id, fault)
			}
			return closedIngressHost(e, n, id, fault)
		},
		changed: func(id model.HostID, old, current *model.Host) {
			if old != nil || current != nil {
				e.result.Delta.Hosts[id] = current
			}
		},
	})
	t.hosts.Keep(model.HostID{Name: model.CatchAll}, true)
}

// keepHost has a host built for as long as an Ingress, a listener or a route has its name.
func (e *Engine) keepHost(id model.HostID) {
	ofIngress := id.Set == "" && (id.Name == model.CatchAll || e.ingressesByHost.Has(id.Name))
	e.hosts.Keep(id, ofIngress || e.listenersByHost.Has(id) || e.attachments.Has(id))
}

// closedJointHost also tells the Ingresses that the host's routes have joined.
func closedJointHost(e *Engine, n *graph.Node, id model.HostID, fault problem.Problem) (*model.Host, []problem.Problem) {
	host, problems := closedGatewayHost(e, n, id, fault)
	if id.Set == "" {
		closed, more := closedIngressHost(e, n, id, fault)
		return cmp.Or(closed, host), append(problems, more...)
	}
	return host, problems
}

func hostSubject(id model.HostID) string { return "the host " + id.String() }

// replaceListeners takes one input's listeners, and puts those that differ in the Delta.
func (e *Engine) replaceListeners(old, current []*model.Listener) {
	gone := map[string]bool{}
	for _, l := range old {
		gone[l.Name] = true
	}
	for _, l := range current {
		if delete(gone, l.Name); !reflect.DeepEqual(e.listeners[l.Name], l) {
			e.listeners[l.Name], e.result.Delta.Listeners[l.Name] = l, l
		}
	}
	for name := range gone {
		delete(e.listeners, name)
		e.result.Delta.Listeners[name] = nil
	}
}
