package engine

import (
	"net/http"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator"
)

// ingressTables are those of the Ingress input.
type ingressTables struct {
	ingresses *graph.Table[object.Ref, derived[*translator.Ingress]]
	// ingressesByHost lists each Ingress under all of its names.
	ingressesByHost *graph.Index[string, *translator.Ingress]
	// links are by their canary, and canaries lists the same by their primary's Service.
	links    *graph.Table[object.Ref, derived[[]*translator.Link]]
	canaries *graph.Index[object.Ref, *translator.Link]
	// ingressListeners are the HTTP and HTTPS ports, and the TCP and UDP ports of the ConfigMaps.
	ingressListeners *graph.Table[one, derived[[]*model.Listener]]
}

func (t *ingressTables) add(e *Engine) {
	t.ingresses = derive(e, ingresses(e))
	t.ingressesByHost = graph.NewIndex[string](&e.graph, translator.CompareAge)
	t.links = derive(e, links(e))
	t.canaries = graph.NewIndex[object.Ref](&e.graph, (*translator.Link).Compare)
	t.ingressListeners = derive(e, ingressListeners(e))
	t.ingressListeners.Keep(one{}, true)
}

func ingresses(e *Engine) derivation[object.Ref, *translator.Ingress] {
	return derivation[object.Ref, *translator.Ingress]{
		subject: object.Ref.String,
		build: func(n *graph.Node, ref object.Ref) (*translator.Ingress, []problem.Problem) {
			return translator.ParseIngress(e.view(n), ref)
		},
		closed: func(n *graph.Node, ref object.Ref, fault problem.Problem) (*translator.Ingress, []problem.Problem) {
			closed := translator.ClosedIngress(e.view(n), ref)
			fault.Closed = closed != nil && !closed.Canary()
			return closed, blame(ref, fault)
		},
		changed: func(ref object.Ref, old, current *translator.Ingress) {
			e.result.Ingresses[ref] = served(current)
			indexByHost(e, old, current)
			e.links.Keep(ref, current != nil && current.Canary())
		},
	}
}

func indexByHost(e *Engine, old, current *translator.Ingress) {
	if old != nil {
		for _, name := range old.Names {
			e.ingressesByHost.Remove(name, old)
			e.keepHost(model.HostID{Name: name})
		}
	}
	if current != nil {
		for _, name := range current.Names {
			e.ingressesByHost.Insert(name, current)
			e.keepHost(model.HostID{Name: name})
		}
	}
}

func links(e *Engine) derivation[object.Ref, []*translator.Link] {
	return derivation[object.Ref, []*translator.Link]{
		subject: object.Ref.String,
		build: func(n *graph.Node, ref object.Ref) ([]*translator.Link, []problem.Problem) {
			if ing := e.ingresses.Get(n, ref).value; ing != nil && ing.Canary() {
				return translator.AttachCanary(e.view(n), ing)
			}
			return nil, nil
		},
		closed: func(_ *graph.Node, ref object.Ref, fault problem.Problem) ([]*translator.Link, []problem.Problem) {
			return nil, blame(ref, fault)
		},
		changed: func(_ object.Ref, old, current []*translator.Link) {
			for _, link := range old {
				e.canaries.Remove(link.Primary, link)
			}
			for _, link := range current {
				e.canaries.Insert(link.Primary, link)
			}
		},
	}
}

func ingressListeners(e *Engine) derivation[one, []*model.Listener] {
	return derivation[one, []*model.Listener]{
		subject: named("the TCP and UDP ports"),
		build: func(n *graph.Node, _ one) ([]*model.Listener, []problem.Problem) {
			streams, problems := translator.BuildStreams(e.view(n))
			return translator.IngressListeners(&e.flags, streams), problems
		},
		closed: func(_ *graph.Node, _ one, fault problem.Problem) ([]*model.Listener, []problem.Problem) {
			return translator.IngressListeners(&e.flags, &model.Streams{}), blame(object.Ref{}, fault)
		},
		changed: func(_ one, old, current []*model.Listener) { e.replaceListeners(old, current) },
	}
}

// closedIngressHost has the translator close a host if it can. That keeps the certificate that other
// hosts may borrow, and the catch-all's answer to load balancers.
func closedIngressHost(e *Engine, n *graph.Node, id model.HostID, fault problem.Problem) (*model.Host, []problem.Problem) {
	retry := func(only string) (derived[*model.Host], *problem.Problem) {
		return attempt(e, hostSubject, id, func() (*model.Host, []problem.Problem) {
			return translator.BuildHost(closing{e.view(n), only}, id.Name)
		})
	}
	// A wildcard host repeats the rules without a host. Those may be another tenant's, so they are suspected first.
	var host derived[*model.Host]
	blamed, again := model.CatchAll, &fault
	if strings.HasPrefix(id.Name, "*.") {
		host, again = retry(model.CatchAll)
	}
	if again != nil {
		blamed = id.Name
		host, again = retry("")
	}
	if again != nil {
		closed := model.Route{Problem: fault.Code}.Answering(http.StatusServiceUnavailable, fault.Message)
		host.value = &model.Host{Name: id.Name, Routes: []model.Route{closed}}
	}
	fault.Closed = true
	owners := e.ingressesByHost.Get(n, blamed)
	for _, ing := range owners {
		host.problems = append(host.problems, fault.On(ing.Ref))
	}
	if len(owners) == 0 {
		host.problems = append(host.problems, fault.On(object.Ref{}))
	}
	return host.value, host.problems
}

// closing is a view in which the Ingresses of one host are closed, or of every host if only is empty.
type closing struct {
	translator.View
	only string
}

func (v closing) Claims(name string) (ingresses []*translator.Ingress) {
	for _, ing := range v.View.Claims(name) {
		if v.only == "" || v.only == name {
			ing = translator.ClosedIngress(v.View, ing.Ref)
		}
		ingresses = append(ingresses, ing)
	}
	return ingresses
}
