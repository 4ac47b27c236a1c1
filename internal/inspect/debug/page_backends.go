package debug

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
)

// podsShown applies to a backend that is drawn in a route, or that was not searched for.
const podsShown = 4

type backendView struct {
	Name    string     `json:"name"`
	Service object.Ref `json:"service,omitzero"`
	Percent float64    `json:"percent"`
	Canary  bool       `json:"canary,omitempty"`
	// Invalid is set for the share of a reference that leads nowhere.
	Invalid bool             `json:"invalid,omitempty"`
	DNS     string           `json:"dns,omitempty"`
	Pods    []model.Endpoint `json:"pods"`
	Ready   int              `json:"ready"`
}

// serviceOf is zero for a backend outside the cluster.
func serviceOf(id model.BackendID) object.Ref {
	if id.Service == "" {
		return object.Ref{}
	}
	return object.Ref{Kind: object.Service, Namespace: id.Namespace, Name: id.Service}
}

func viewOfBackend(b *model.Backend, pods int) backendView {
	view := backendView{
		Name: describe.Backend(b.ID), Service: serviceOf(b.ID), Percent: 100, Ready: len(b.Endpoints),
		Pods: append([]model.Endpoint{}, b.Endpoints[:min(len(b.Endpoints), pods)]...),
	}
	if b.DNS != nil {
		view.DNS = b.DNS.Name
	}
	return view
}

func (s *served) viewTargets(targets []model.Target) (views []backendView) {
	for _, t := range targets {
		view := viewOfBackend(cmp.Or(s.whole.Backends[t.Backend], &model.Backend{ID: t.Backend}), podsShown)
		view.Percent, view.Canary, view.Invalid = describe.Percent(t, targets), t.Canary, t.Invalid
		if t.Invalid {
			view.Name = "an invalid reference"
		}
		views = append(views, view)
	}
	return views
}

// distinctBackends has one for each name, though a port has a backend for each way of speaking to it.
// Those without pods come first.
func (s *served) distinctBackends() []*model.Backend {
	byName := map[string]*model.Backend{}
	for id, b := range s.whole.Backends {
		if name := describe.Backend(id); b != nil && (byName[name] == nil || id.Name() < byName[name].ID.Name()) {
			byName[name] = b
		}
	}
	var down, up []*model.Backend
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if b := byName[name]; b.Reachable() {
			up = append(up, b)
		} else {
			down = append(down, b)
		}
	}
	return append(down, up...)
}

func backendTexts(b *model.Backend) []string {
	texts := []string{describe.Backend(b.ID)}
	if b.DNS != nil {
		texts = append(texts, "DNS "+b.DNS.Name)
	}
	if !b.Reachable() {
		texts = append(texts, "no ready pod")
	}
	for _, pod := range b.Endpoints {
		texts = append(texts, pod.Pod, pod.Address.String())
	}
	return texts
}

type listenerView struct {
	Name string `json:"name"`
	// Port is what clients dial, with its protocol. Bound is what Envoy binds, and zero until one is assigned.
	Port  string `json:"port"`
	Bound uint16 `json:"bound"`
	// Route has the listener's object, and the backends of a TCP or UDP listener.
	Route routeView `json:"route"`

	hosts *model.HostSet
}

func (s *served) viewListener(l *model.Listener) listenerView {
	view := listenerView{Name: l.Name, Port: fmt.Sprint(l.Protocol, " ", l.PublicPort), Bound: l.Port}
	targets := l.Targets
	if l.Scheme() != "" {
		view.hosts = &l.Hosts
	} else if len(targets) == 0 && l.Backend != (model.BackendID{}) {
		targets = []model.Target{{Backend: l.Backend}}
	}
	view.Route = s.connections(view.Port, l.Source, targets)
	return view
}
