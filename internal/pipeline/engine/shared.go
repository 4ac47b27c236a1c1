package engine

import (
	"reflect"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator"
)

// sharedTables are those that every input reads.
type sharedTables struct {
	objects *graph.Table[object.Ref, observed]
	// deadlines says whether a time has come, by its seconds since 1970.
	deadlines *graph.Table[int64, bool]
	// endpointSlices are by their Service.
	endpointSlices     *graph.Index[object.Ref, *discoveryv1.EndpointSlice]
	config             *graph.Table[one, derived[*translator.Config]]
	certificates       *graph.Table[object.Ref, derived[translator.Certificate]]
	defaultCertificate *graph.Table[one, derived[*model.Certificate]]
	backends           *graph.Table[model.BackendID, derived[*model.Backend]]
}

func (t *sharedTables) add(e *Engine) {
	t.objects = graph.NewTable(&e.graph, func(_ *graph.Node, ref object.Ref) observed {
		return observed{object: e.store[ref], rejection: e.quarantine[ref], read: true}
	})
	t.objects.Changed = func(ref object.Ref, old, current observed) {
		if old.read != current.read && kinds.Of(ref.Kind).OnDemand != nil {
			e.referenced[ref] = current.read
		}
	}
	t.deadlines = graph.NewTable(&e.graph, func(_ *graph.Node, deadline int64) bool { return deadline <= e.now.Unix() })
	t.endpointSlices = graph.NewIndex[object.Ref](&e.graph, func(a, b *discoveryv1.EndpointSlice) int {
		return strings.Compare(a.Name, b.Name)
	})
	t.config = derive(e, configs(e))
	t.certificates = derive(e, certificates(e))
	t.defaultCertificate = derive(e, defaultCertificates(e))
	t.backends = derive(e, backends(e))
	// Hosts only ask whether there are pods, so moving them rebuilds no host.
	t.backends.Same = func(old, current derived[*model.Backend]) bool {
		return old.value != nil && old.value.Reachable() == current.value.Reachable()
	}
	t.config.Keep(one{}, true)
	t.defaultCertificate.Keep(one{}, true)
}

func configs(e *Engine) derivation[one, *translator.Config] {
	build := func(n *graph.Node, _ one) (*translator.Config, []problem.Problem) {
		return translator.ParseConfig(e.view(n))
	}
	return derivation[one, *translator.Config]{
		subject: named("the settings"),
		build:   build,
		// The last settings stay, because the defaults would lift the operator's guards.
		closed: func(n *graph.Node, _ one, fault problem.Problem) (*translator.Config, []problem.Problem) {
			if last := e.config.Peek(one{}).value; last != nil {
				return last, blame(e.flags.ConfigMap, fault)
			}
			return build(n, one{}) // There is nothing safe to start with, so this panic stops the process.
		},
		changed: func(_ one, old, current *translator.Config) {
			if old == nil || !reflect.DeepEqual(old.Edge, current.Edge) {
				e.result.Delta.Edge = current.Edge
			}
		},
	}
}

func certificates(e *Engine) derivation[object.Ref, translator.Certificate] {
	return derivation[object.Ref, translator.Certificate]{
		subject: object.Ref.String,
		build: func(n *graph.Node, ref object.Ref) (translator.Certificate, []problem.Problem) {
			return translator.ParseCertificate(e.view(n), ref), nil
		},
		// Whoever uses the certificate reports the fault.
		closed: func(_ *graph.Node, _ object.Ref, fault problem.Problem) (translator.Certificate, []problem.Problem) {
			return translator.UnusableCertificate(fault), nil
		},
	}
}

func defaultCertificates(e *Engine) derivation[one, *model.Certificate] {
	return derivation[one, *model.Certificate]{
		subject: named("the default certificate"),
		build: func(n *graph.Node, _ one) (*model.Certificate, []problem.Problem) {
			return translator.ChooseDefaultCertificate(e.view(n))
		},
		closed: func(_ *graph.Node, _ one, fault problem.Problem) (*model.Certificate, []problem.Problem) {
			generated := *e.generated
			generated.Default = true
			return &generated, blame(e.flags.DefaultCertificate, fault)
		},
		changed: func(_ one, _, current *model.Certificate) { e.result.Delta.DefaultCertificate = current },
	}
}

func backends(e *Engine) derivation[model.BackendID, *model.Backend] {
	return derivation[model.BackendID, *model.Backend]{
		subject: func(id model.BackendID) string { return "the backend " + id.Name() },
		build: func(n *graph.Node, id model.BackendID) (*model.Backend, []problem.Problem) {
			return translator.BuildBackend(e.view(n), id), nil
		},
		closed: func(_ *graph.Node, id model.BackendID, fault problem.Problem) (*model.Backend, []problem.Problem) {
			var service object.Ref
			if id.Service != "" {
				service = object.Ref{Kind: object.Service, Namespace: id.Namespace, Name: id.Service}
			}
			return &model.Backend{ID: id, Source: model.Source{Object: service}}, blame(service, fault)
		},
		changed: func(id model.BackendID, _, current *model.Backend) { e.result.Delta.Backends[id] = current },
	}
}
