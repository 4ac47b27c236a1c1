package engine

import (
	"reflect"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator"
)

func (e *Engine) inputTables() {
	e.objects = newTable(&e.graph, func(_ *node, ref object.Ref) input {
		return input{object: e.store[ref], rejection: e.quarantine[ref], read: true}
	})
	e.objects.changed = func(ref object.Ref, old, current input) {
		if old.read != current.read && (ref.Kind == object.Secret || ref.Kind == object.ConfigMap) {
			e.referenced[ref] = current.read
		}
	}
	e.deadlines = newTable(&e.graph, func(_ *node, deadline int64) bool { return deadline <= e.now.Unix() })
	e.slices = newIndex[object.Ref](&e.graph, func(a, b *discoveryv1.EndpointSlice) int { return strings.Compare(a.Name, b.Name) })
}

func (e *Engine) sharedTables() {
	e.config = newTable(&e.graph, e.parseConfig)
	e.config.changed = func(_ one, old, current built[*translator.Config]) {
		e.ledger.replace(old.problems, current.problems)
		if old.value == nil || !reflect.DeepEqual(old.value.Edge, current.value.Edge) {
			e.result.Delta.Edge = current.value.Edge
		}
	}
	e.certificates = newTable(&e.graph, e.parseCertificate)
	e.fallback = newTable(&e.graph, e.chooseDefault)
	e.fallback.changed = func(_ one, old, current built[*model.Certificate]) {
		e.ledger.replace(old.problems, current.problems)
		e.result.Delta.DefaultCertificate = current.value
	}
}

func (e *Engine) ingressTables() {
	e.ingresses = newTable(&e.graph, e.parseIngress)
	e.ingresses.changed = func(ref object.Ref, old, current built[*translator.Ingress]) {
		e.ledger.replace(old.problems, current.problems)
		e.result.Ingresses[ref] = served(current.value)
		e.claim(old.value, current.value)
		e.links.keep(ref, current.value != nil && current.value.Canary())
	}
	e.claims = newIndex[string](&e.graph, translator.CompareAge)
	e.links = newTable(&e.graph, e.attachCanary)
	e.links.changed = func(_ object.Ref, old, current built[[]*translator.Link]) {
		e.ledger.replace(old.problems, current.problems)
		for _, link := range old.value {
			e.canaries.remove(link.Primary, func(held *translator.Link) bool { return held == link })
		}
		for _, link := range current.value {
			e.canaries.insert(link.Primary, link)
		}
	}
	e.canaries = newIndex[object.Ref](&e.graph, (*translator.Link).Compare)
}

// claim keeps a host for as long as an Ingress has its name.
func (e *Engine) claim(old, current *translator.Ingress) {
	if old != nil {
		for _, name := range old.Names {
			e.claims.remove(name, func(held *translator.Ingress) bool { return held == old })
			e.hosts.keep(name, name == model.CatchAll || len(e.claims.lists[name]) > 0)
		}
	}
	if current != nil {
		for _, name := range current.Names {
			e.claims.insert(name, current)
			e.hosts.keep(name, true)
		}
	}
}

func (e *Engine) outputTables() {
	e.backends = newTable(&e.graph, e.buildBackend)
	// Hosts only ask whether there are pods, so moving them rebuilds no host.
	e.backends.same = func(a, b built[*model.Backend]) bool {
		return a.value != nil && a.value.Reachable() == b.value.Reachable()
	}
	e.backends.changed = func(id model.BackendID, old, current built[*model.Backend]) {
		e.ledger.replace(old.problems, current.problems)
		e.result.Delta.Backends[id] = current.value
	}

	e.streams = newTable(&e.graph, e.buildStreams)
	e.streams.changed = func(_ one, old, current built[*model.Streams]) {
		e.ledger.replace(old.problems, current.problems)
		e.result.Delta.Streams = current.value
	}
	e.hosts = newTable(&e.graph, e.buildHost)
	e.hosts.changed = func(name string, old, current built[*model.Host]) {
		e.ledger.replace(old.problems, current.problems)
		if old.value != nil || current.value != nil {
			e.result.Delta.Hosts[name] = current.value
		}
	}
}
