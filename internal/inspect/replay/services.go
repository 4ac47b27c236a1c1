package replay

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/lib/nginxlog"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
)

// errorBackend begins ingress-nginx's name for the Service of a default-backend annotation.
const errorBackend = "custom-default-backend-"

// loggedService is the name by which an entry says where its request went, and empty if it does not.
func loggedService(e *nginxlog.Entry) string {
	switch {
	case e.Canary != "":
		return e.Canary
	case e.Upstream != "" || e.Service == "":
		return e.Upstream
	default:
		return e.Namespace + "/" + e.Service
	}
}

// services finds routes and hosts by the names that a log has for their Services. A name is never taken
// apart, because namespaces, Services and ports can all have dashes.
type services struct {
	names map[*model.Route][]string
	// hosts has, of the hosts that route alike, only the first.
	hosts map[string][]*model.Host
	// owners has the first object that routes to each Service.
	owners      map[string]object.Ref
	byNamespace map[string][]*model.Host
}

func indexServices(m Model) *services {
	s := &services{
		names: map[*model.Route][]string{}, hosts: map[string][]*model.Host{},
		owners: map[string]object.Ref{}, byNamespace: map[string][]*model.Host{},
	}
	seen := map[[sha256.Size]byte]bool{}
	for _, host := range slices.SortedFunc(m.Hosts(), func(a, b *model.Host) int { return a.ID().Compare(b.ID()) }) {
		digest := sha256.New()
		for _, r := range routesOf(host) {
			s.names[r] = serviceNames(m, r)
			_, _ = fmt.Fprintln(digest, r.Match.Regex, r.Match.Query, describe.Conditions(r.Match),
				s.names[r], ownStatus(r), describe.Guards(r))
			addHost(s.byNamespace, r.Source.Object.Namespace, host)
		}
		if sum := [sha256.Size]byte(digest.Sum(nil)); !seen[sum] {
			seen[sum] = true
			s.add(host)
		}
	}
	return s
}

func (s *services) add(host *model.Host) {
	for _, r := range routesOf(host) {
		for _, name := range s.names[r] {
			if !r.Borrowed {
				addHost(s.hosts, name, host)
			}
			if s.owners[name].IsZero() {
				s.owners[name] = r.Source.Object
			}
		}
	}
}

// addHost relies on being called for one host after another.
func addHost(index map[string][]*model.Host, key string, host *model.Host) {
	if hosts := index[key]; len(hosts) == 0 || hosts[len(hosts)-1] != host {
		index[key] = append(hosts, host)
	}
}

func routesOf(host *model.Host) (routes []*model.Route) {
	for i := range host.Routes {
		routes = append(routes, &host.Routes[i])
	}
	if auth := host.ClientAuth; auth != nil {
		for i := range auth.Routes {
			routes = append(routes, &auth.Routes[i])
		}
	}
	return routes
}

// serviceNames are all that a log may call a route's Services. An Ingress may give a port's name where
// the route that replaces it gives the number.
func serviceNames(m Model, r *model.Route) []string {
	names := []string{r.Upstream()}
	if r.Service != "" {
		names = append(names, r.Source.Object.Namespace+"/"+r.Service, "/"+r.Service)
	}
	if r.Forward != nil {
		for _, target := range r.Forward.Targets {
			if id := target.Backend; id.Service != "" {
				names = append(names, id.Upstream(), id.Namespace+"/"+id.Service, "/"+id.Service,
					id.Namespace+"-"+id.Service+"-"+portName(m, id), errorBackend+id.Namespace+"-"+id.Service)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func portName(m Model, id model.BackendID) string {
	ref := object.Ref{Kind: object.Service, Namespace: id.Namespace, Name: id.Service}
	if service, ok := m.Object(ref).(*corev1.Service); ok {
		for _, port := range service.Spec.Ports {
			if port.Port == int32(id.Port) {
				return port.Name
			}
		}
	}
	return ""
}

// leadsTo reports whether a route, which may be nil, belongs to a rule for the Service.
func (s *services) leadsTo(r *model.Route, name string) bool {
	return slices.Contains(s.names[r], name)
}

// neighbours are the hosts of the longest namespace that a Service's name begins with.
func (s *services) neighbours(name string) []*model.Host {
	for end := len(name); end > 0; {
		if end = strings.LastIndexAny(name[:end], "-/"); end > 0 && s.byNamespace[name[:end]] != nil {
			return s.byNamespace[name[:end]]
		}
	}
	return nil
}
