package control

import (
	"slices"
	"sync"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// zonedBackends are those whose pods serve different zones, so that a proxy's zone matters.
type zonedBackends struct {
	mu  sync.Mutex
	ids map[model.BackendID]bool
}

func (z *zonedBackends) update(changed map[model.BackendID]*model.Backend) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.ids == nil {
		z.ids = map[model.BackendID]bool{}
	}
	for id, b := range changed {
		elsewhere := func(e model.Endpoint) bool { return e.Zone != b.Endpoints[0].Zone }
		if b != nil && slices.ContainsFunc(b.Endpoints, elsewhere) {
			z.ids[id] = true
		} else {
			delete(z.ids, id)
		}
	}
}

// first names one of their Services, the same each time, or is empty.
func (z *zonedBackends) first() (service string) {
	z.mu.Lock()
	defer z.mu.Unlock()
	for id := range z.ids {
		if name := id.Namespace + "/" + id.Service; service == "" || name < service {
			service = name
		}
	}
	return service
}

// proxyProblems says what is wrong with the connected proxies.
func (l *Loop) proxyProblems() []problem.Problem {
	problems, service := append(l.server.Problems(), l.proxyMemoryProblems()...), l.zoned.first()
	if service == "" {
		return problems
	}
	for _, proxy := range l.server.Proxies() {
		if proxy.Zone == "" {
			problems = append(problems, problem.Problem{
				Code: problem.ProxyZoneUnknown, Field: "proxy", Value: proxy.ID,
				Message: "it does not know its zone, so the Service " + service + " gets traffic from other zones",
				Fix:     "set the chart's envoy.readNodeZone, or give bootstrap --zone",
			}.On(object.Ref{}))
		}
	}
	return problems
}
