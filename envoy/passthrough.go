package envoy

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// A passthrough host has no routes, so it gets a copy of its backend's cluster under its own name.
// It can then be closed or moved to another backend at once, without an update of the listener and
// without touching others who use that backend.
const passthroughPrefix = "passthrough/"

func passthroughCluster(host string) string { return passthroughPrefix + host }

// passthroughHosts has the hosts that pass their connections to each backend, by the backend's name.
type passthroughHosts map[string]map[string]struct{}

func (p passthroughHosts) add(host *model.Host) {
	backend := host.Passthrough.Name()
	if p[backend] == nil {
		p[backend] = map[string]struct{}{}
	}
	p[backend][host.Name] = struct{}{}
}

func (p passthroughHosts) remove(host *model.Host) {
	backend := host.Passthrough.Name()
	if delete(p[backend], host.Name); len(p[backend]) == 0 {
		delete(p, backend)
	}
}

// copyPassthroughClusters renders the copies whose host or backend has changed.
func (r *Renderer) copyPassthroughClusters(hosts map[string]*model.Host, backends map[model.BackendID]*model.Backend) {
	if len(r.passthrough) == 0 {
		return
	}
	for _, host := range hosts {
		if host != nil && host.Passthrough != nil {
			r.copyCluster(host.Passthrough.Name(), host.Name)
		}
	}
	for id := range backends {
		for host := range r.passthrough[id.Name()] {
			r.copyCluster(id.Name(), host)
		}
	}
}

func (r *Renderer) copyCluster(backend, host string) {
	for _, key := range passthroughKeys(host) {
		r.update[key] = nil
	}
	if b := r.backends[backend]; b != nil {
		resources, _ := backendResources(b) // The original has reported any error.
		for _, resource := range resources {
			r.update.Put(resource.Renamed(passthroughCluster(host)))
		}
	}
}

func passthroughKeys(host string) []xds.Key {
	name := passthroughCluster(host)
	return []xds.Key{{Type: xds.Cluster, Name: name}, {Type: xds.Endpoints, Name: name}}
}
