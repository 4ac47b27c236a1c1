package envoy

import (
	"net/http"
	"slices"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/xds"
)

// table is a route table that hosts share.
type table struct {
	name  string
	head  []byte
	hosts partList
	dirty bool
}

func (r *Renderer) newTables(port model.Scheme) []*table {
	if !r.large {
		return []*table{{name: string(port)}}
	}
	tables := make([]*table, shards)
	for i := range tables {
		tables[i] = &table{name: shardName(port, i)}
	}
	return tables
}

func (r *Renderer) tableHead(port model.Scheme) []byte {
	head := routing.Table("", port, r.edge)
	if r.large {
		head.RequestHeadersToRemove = append(head.RequestHeadersToRemove, routing.ShardHeader)
	}
	return encode(head)
}

// tablesOf returns those that a request for the host can be looked up in.
func (r *Renderer) tablesOf(host string, port model.Scheme) []*table {
	tables := r.shared[port]
	if !r.large || strings.Contains(host, "*") {
		return tables
	}
	return tables[shardOf(host):][:1]
}

func (r *Renderer) setRoutes(name string, host *model.Host) {
	for port := range r.shared {
		var part *xds.Part
		if host != nil {
			part = r.hostPart(virtualHost{name, host.Routes, port, r.edge})
		}
		for _, t := range r.tablesOf(name, port) {
			t.dirty = t.hosts.set(name, part) || t.dirty
		}
	}
}

func (r *Renderer) assembleTables() {
	for port, tables := range r.shared {
		for _, t := range tables {
			if t.dirty {
				t.dirty = false
				r.update.Put(xds.NewResource(xds.Spec{
					Key: xds.Key{Type: xds.Route, Name: t.name}, Head: t.head, Parts: slices.Clone(t.hosts), Urgent: port == model.HTTPS,
				}))
			}
		}
	}
}

const privateTablePrefix = "client-auth/"

func privateTableName(host string) string { return privateTablePrefix + host }

// privateTable has the routes that only a host's own chain, which asks for a certificate, reaches.
func (r *Renderer) privateTable(host *model.Host) *xds.Resource {
	head := makePrivate(routing.Table("", model.HTTPS, r.edge))
	spec := xds.Spec{Key: xds.Key{Type: xds.Route, Name: privateTableName(host.Name)}, Head: encode(head)}
	if part := r.hostPart(privateHost(host, r.edge)); part != nil {
		spec.Parts = []*xds.Part{part}
	}
	return xds.NewResource(spec)
}

// makePrivate adds what a host's own table has and a shared one lacks.
func makePrivate(head *routev3.RouteConfiguration) *routev3.RouteConfiguration {
	head.RequestHeadersToRemove = append(head.RequestHeadersToRemove, peerHeader, chainTrustHeader)
	head.VirtualHosts = append(head.VirtualHosts, routing.Misdirected())
	return head
}

func privateHost(host *model.Host, edge *model.Edge) virtualHost {
	routes := append(revocationRoutes(host.ClientAuth), host.ClientAuth.Routes...)
	return virtualHost{host.Name, routes, model.HTTPS, edge}
}

// virtualHost is one host's routes on one port.
type virtualHost struct {
	name   string
	routes []model.Route
	port   model.Scheme
	edge   *model.Edge
}

func (v virtualHost) message() *routev3.VirtualHost {
	return routing.VirtualHost(v.name, v.routes, v.port, v.edge)
}

func (v virtualHost) encode() ([]byte, error) {
	return encodeChecked(&routev3.RouteConfiguration{VirtualHosts: []*routev3.VirtualHost{v.message()}})
}

// sources lists the objects that the routes come from.
func (v virtualHost) sources() []object.Ref {
	refs := make([]object.Ref, len(v.routes))
	for i := range v.routes {
		refs[i] = v.routes[i].Source.Object
	}
	slices.SortFunc(refs, object.Ref.Compare)
	return slices.Compact(refs)
}

func (v virtualHost) only(source object.Ref) virtualHost {
	v.routes = slices.DeleteFunc(slices.Clone(v.routes), func(r model.Route) bool { return r.Source.Object != source })
	return v
}

// closing answers 503 where the routes of one object match.
func (v virtualHost) closing(source object.Ref) virtualHost {
	v.routes = slices.Clone(v.routes)
	for i, r := range v.routes {
		if r.Source.Object == source {
			v.routes[i] = rejectedRoute(r.Match)
		}
	}
	return v
}

func rejectedRoute(match model.Match) model.Route {
	unavailable := &model.Respond{Status: http.StatusServiceUnavailable}
	return model.Route{Match: match, Respond: unavailable, Problem: problem.Rejected}
}

// split has a part for each object, so that a rejection is pinned on one of those sharing a host.
func (v virtualHost) split() []*xds.Part {
	var parts []*xds.Part
	for _, source := range v.sources() {
		if data, err := v.only(source).encode(); err == nil {
			parts = append(parts, xds.NewPart(source.String(), data, nil))
		}
	}
	return parts
}

// hostPart closes the routes of each object that breaks Envoy's schema, and failing that the whole
// host. It returns nil only if Envoy cannot take the host's name.
func (r *Renderer) hostPart(v virtualHost) *xds.Part {
	data, err := v.encode()
	if err != nil {
		for _, source := range v.sources() {
			if _, invalid := v.only(source).encode(); invalid != nil {
				r.fault(source, invalid)
				v = v.closing(source)
			}
		}
		data, err = v.encode()
	}
	if err != nil {
		v.routes = []model.Route{rejectedRoute(model.Match{})}
		data, err = v.encode()
	}
	if err != nil {
		return nil
	}
	return xds.NewPart(v.name, data, v.split)
}
