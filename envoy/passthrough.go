package envoy

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// A passthrough host has no routes, so it gets a copy of its backend's cluster under its own name.
// It can then be closed or moved to another backend at once, without an update of the listener and
// without touching others who use that backend.
const passthroughPrefix = "passthrough/"

func passthroughCluster(s site, host string) string { return passthroughPrefix + s.qualified(host) }

// passthroughHosts are those of one listener.
type passthroughHosts struct {
	site
	// byBackend has the hosts that pass their connections to each backend, by the backend's name.
	byBackend map[string]map[string]struct{}
	// added are the hosts that have no copy yet.
	added []*model.Host
}

func newPassthroughHosts(s site) passthroughHosts {
	return passthroughHosts{site: s, byBackend: map[string]map[string]struct{}{}}
}

func (p *passthroughHosts) add(host *model.Host) {
	backend := host.Passthrough.Name()
	if p.byBackend[backend] == nil {
		p.byBackend[backend] = map[string]struct{}{}
	}
	p.byBackend[backend][host.Name], p.added = struct{}{}, append(p.added, host)
}

func (p *passthroughHosts) remove(out *output, host *model.Host) {
	backend := host.Passthrough.Name()
	if delete(p.byBackend[backend], host.Name); len(p.byBackend[backend]) == 0 {
		delete(p.byBackend, backend)
	}
	p.copyCluster(out, nil, host.Name)
}

// assemble puts out the copies whose host or backend has changed.
func (p *passthroughHosts) assemble(out *output, all backends, changed map[model.BackendID]*model.Backend) {
	if len(p.byBackend) == 0 {
		return
	}
	for _, host := range p.added {
		p.copyCluster(out, all[host.Passthrough.Name()], host.Name)
	}
	p.added = nil
	for id, backend := range changed {
		for host := range p.byBackend[id.Name()] {
			p.copyCluster(out, backend, host)
		}
	}
}

// copyCluster removes the host's copy if the backend is nil.
func (p *passthroughHosts) copyCluster(out *output, backend *model.Backend, host string) {
	name := passthroughCluster(p.site, host)
	out.remove(xds.Key{Type: xds.Cluster, Name: name}, xds.Key{Type: xds.Endpoints, Name: name})
	if backend != nil {
		resources, _ := backendResources(backend) // The original has reported any error.
		for _, resource := range resources {
			out.update.Put(resource.Renamed(name))
		}
	}
}
