// Package envoy turns the model into Envoy's resources, and writes its bootstrap. It decides
// nothing about traffic.
package envoy

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/xds"
)

// Renderer turns changes of the model into changes of resources. It encodes only what changed, and
// assembles a table or a listener from the cached bytes of its hosts. Its output depends on the
// model alone, not on the changes that led to it. It is not safe for concurrent use.
type Renderer struct {
	large bool

	edge               *model.Edge
	defaultCertificate *model.Certificate
	listeners          map[string]*listener
	sets               map[model.HostSet]*hostSet
	backends           backends
	counted            runningLoad
}

// hostSet is the hosts that some listeners share.
type hostSet struct {
	hosts     map[string]*model.Host
	listeners []*listener
}

// output gathers the result of one Render.
type output struct {
	update xds.Update
	faults []Fault
}

func (o *output) put(spec xds.Spec) { o.update.Put(xds.NewResource(spec)) }

func (o *output) remove(keys ...xds.Key) {
	for _, key := range keys {
		o.update[key] = nil
	}
}

func (o *output) fault(source object.Ref, err error) {
	o.faults = append(o.faults, Fault{source, err.Error()})
}

// NewRenderer returns a renderer whose first Delta must hold the whole model.
func NewRenderer(layout settings.Layout) *Renderer {
	return &Renderer{
		large:     layout == settings.Large,
		listeners: map[string]*listener{}, sets: map[model.HostSet]*hostSet{}, backends: backends{},
	}
}

// Render returns the resources that a Delta changes. The update is safe to publish even if there
// are faults: what would break Envoy's schema answers 503 in it.
func (r *Renderer) Render(d model.Delta) (xds.Update, []Fault) {
	// Backends share no state with hosts, and a first Delta has thousands of each.
	out, beside := &output{update: xds.Update{}}, &output{update: xds.Update{}}
	var rendering sync.WaitGroup
	var backendLoad runningLoad
	rendering.Go(func() {
		for id, backend := range d.Backends {
			backendLoad.countBackend(r.backends[id.Name()], -1)
			backendLoad.countBackend(backend, 1)
			r.backends.set(beside, id.Name(), backend)
		}
	})
	if d.DefaultCertificate != nil {
		r.defaultCertificate = d.DefaultCertificate
		out.update.Put(certificateSecret(defaultSecret, d.DefaultCertificate))
	}
	// A listener that has changed is removed before the hosts change, and added afresh after them.
	replaced := r.setEdge(out, d)
	for name := range replaced {
		r.removeListener(out, name)
	}
	// In order, so that a first Delta only ever appends to the sorted lists.
	for _, id := range slices.SortedFunc(maps.Keys(d.Hosts), model.HostID.Compare) {
		r.setHost(out, id, d.Hosts[id])
	}
	for _, l := range replaced {
		if l != nil && l.Port != 0 {
			r.addListener(out, l)
		}
	}
	rendering.Wait()
	r.counted.Load = r.counted.Plus(backendLoad.Load)
	maps.Copy(out.update, beside.update)
	for _, l := range r.listeners {
		l.assemble(out, r.backends, d.Backends)
	}
	return out.update, quarantinable(append(out.faults, beside.faults...))
}

// setEdge returns the listeners that must be rendered again, with nil for those that are gone.
// The Edge is part of every listener.
func (r *Renderer) setEdge(out *output, d model.Delta) map[string]*model.Listener {
	replaced := map[string]*model.Listener{}
	if d.Edge != nil && !reflect.DeepEqual(d.Edge, r.edge) {
		if r.edge == nil {
			putConstants(out)
		}
		r.edge = d.Edge
		for name, l := range r.listeners {
			replaced[name] = l.Listener
		}
	}
	maps.Copy(replaced, d.Listeners)
	return replaced
}

func (r *Renderer) addListener(out *output, spec *model.Listener) {
	l := newListener(out, site{Listener: spec, edge: r.edge, large: r.large})
	r.listeners[spec.Name] = l
	if spec.Scheme() == "" {
		return
	}
	set := r.set(spec.Hosts)
	l.hosts, set.listeners = set.hosts, append(set.listeners, l)
	for _, name := range slices.Sorted(maps.Keys(set.hosts)) {
		l.setHost(out, name, nil, set.hosts[name])
	}
}

func (r *Renderer) removeListener(out *output, name string) {
	l := r.listeners[name]
	if l == nil {
		return
	}
	l.remove(out)
	delete(r.listeners, name)
	if set := r.sets[l.Hosts]; set != nil {
		set.listeners = slices.DeleteFunc(set.listeners, func(other *listener) bool { return other == l })
		r.dropIfEmpty(l.Hosts)
	}
}

func (r *Renderer) setHost(out *output, id model.HostID, host *model.Host) {
	set := r.set(id.Set)
	r.counted.countHost(set.hosts[id.Name], -1)
	r.counted.countHost(host, 1)
	for _, l := range set.listeners {
		l.setHost(out, id.Name, set.hosts[id.Name], host)
	}
	if host != nil {
		set.hosts[id.Name] = host
		return
	}
	delete(set.hosts, id.Name)
	r.dropIfEmpty(id.Set)
}

func (r *Renderer) set(name model.HostSet) *hostSet {
	if r.sets[name] == nil {
		r.sets[name] = &hostSet{hosts: map[string]*model.Host{}}
	}
	return r.sets[name]
}

func (r *Renderer) dropIfEmpty(name model.HostSet) {
	if set := r.sets[name]; len(set.hosts) == 0 && len(set.listeners) == 0 {
		delete(r.sets, name)
	}
}
