// Package envoy turns the model into Envoy's resources, and writes its bootstrap. It decides
// nothing about traffic.
package envoy

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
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
	streams            []model.Stream
	streamKeys         []xds.Key
	hosts              map[string]*model.Host
	backends           map[string]*model.Backend
	passthrough        passthroughHosts

	// shared has the tables that hosts share, for the HTTP port and for the HTTPS port.
	shared map[model.Scheme][]*table
	https  httpsListener
	// prefetch has the sorted hosts whose certificates are selected on demand.
	prefetch [prefetchShards]prefetchList

	// update and faults gather the result of one Render.
	update xds.Update
	faults []Fault
}

// NewRenderer returns a renderer whose first Delta must hold the whole model.
func NewRenderer(layout settings.Layout) *Renderer {
	r := &Renderer{
		large: layout == settings.Large, hosts: map[string]*model.Host{}, backends: map[string]*model.Backend{},
		passthrough: passthroughHosts{},
	}
	r.shared = map[model.Scheme][]*table{model.HTTP: r.newTables(model.HTTP), model.HTTPS: r.newTables(model.HTTPS)}
	return r
}

// Render returns the resources that a Delta changes. The update is safe to publish even if there
// are faults: what would break Envoy's schema answers 503 in it.
func (r *Renderer) Render(d model.Delta) (xds.Update, []Fault) {
	r.update, r.faults = xds.Update{}, nil
	hosts := d.Hosts
	if d.Edge != nil && !reflect.DeepEqual(d.Edge, r.edge) {
		r.setEdge(d.Edge)
		hosts = maps.Clone(r.hosts)
		maps.Copy(hosts, d.Hosts)
	}
	if d.DefaultCertificate != nil {
		r.defaultCertificate = d.DefaultCertificate
		r.update.Put(certificateSecret(defaultSecret, d.DefaultCertificate))
	}
	if d.Streams != nil {
		r.setStreams(d.Streams.Ports)
	}
	// Backends and hosts share no state, and a first Delta has thousands of each.
	beside := &Renderer{backends: r.backends, update: xds.Update{}}
	var backends sync.WaitGroup
	backends.Go(func() {
		for id, backend := range d.Backends {
			beside.setBackend(id.Name(), backend)
		}
	})
	// In order, so that a first Delta only ever appends to the sorted lists.
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		r.setHost(name, hosts[name])
	}
	r.assembleTables()
	r.assembleHTTPS()
	r.assemblePrefetch()
	backends.Wait()
	maps.Copy(r.update, beside.update)
	r.copyPassthroughClusters(hosts, d.Backends)
	update, faults := r.update, quarantinable(append(r.faults, beside.faults...))
	r.update, r.faults = nil, nil
	return update, faults
}

func (r *Renderer) setEdge(edge *model.Edge) {
	if r.edge == nil {
		r.putConstants()
	}
	r.edge = edge
	for port, tables := range r.shared {
		head := r.tableHead(port)
		for _, t := range tables {
			t.head, t.dirty = head, true
		}
	}
	r.update.Put(r.httpListener())
	r.setManager()
	r.setStreams(r.streams)
}

func (r *Renderer) setHost(name string, host *model.Host) {
	if old := r.hosts[name]; old != nil {
		for _, key := range r.ownKeys(old) {
			r.update[key] = nil
		}
		if old.Passthrough != nil {
			r.passthrough.remove(old)
		}
	}
	if host == nil {
		delete(r.hosts, name)
	} else {
		r.hosts[name] = host
		r.putOwn(host)
	}
	r.setRoutes(name, host)
	r.setChain(name, host)
}

// ownKeys names the resources that belong to one host alone.
func (r *Renderer) ownKeys(host *model.Host) []xds.Key {
	var keys []xds.Key
	if host.Passthrough != nil {
		keys = passthroughKeys(host.Name)
	}
	if host.Certificate != nil {
		keys = append(keys, xds.Key{Type: xds.Secret, Name: r.secretName(host)})
	}
	if asksForCertificate(host) {
		keys = append(keys, xds.Key{Type: xds.Secret, Name: trustSecret(host).Name}, xds.Key{Type: xds.Route, Name: privateTableName(host.Name)})
	}
	return keys
}

func (r *Renderer) putOwn(host *model.Host) {
	if host.Passthrough != nil {
		r.passthrough.add(host)
	}
	if host.Certificate != nil {
		r.update.Put(certificateSecret(r.secretName(host), host.Certificate))
	}
	if asksForCertificate(host) {
		r.update.Put(trustSecret(host))
		r.update.Put(r.privateTable(host))
	}
}

// The standard layout is outgrown where Envoy needs half a second for a new TLS host, or a tenth
// for a change of route.
const (
	outgrownChains = 3000
	outgrownHosts  = 5000
)

// Problems recommends the large layout once the standard one has become slow.
func (r *Renderer) Problems() []problem.Problem {
	if r.large || len(r.https.chains) < outgrownChains && len(r.hosts) < outgrownHosts {
		return nil
	}
	return []problem.Problem{problem.Problem{
		Code: problem.LayoutOutgrown, Field: "--layout", Value: string(settings.Standard),
		Message: fmt.Sprintf("there are %d or more TLS hosts or %d or more hosts, and Envoy reads them all again for each change", outgrownChains, outgrownHosts),
		Fix:     "use --layout large",
	}.On(object.Ref{})}
}
