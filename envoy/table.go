package envoy

import (
	"slices"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// routeTables are those that the hosts of one listener share: one, or one for each shard.
type routeTables struct {
	site
	head   []byte
	tables []table
}

type table struct {
	name  string
	hosts partList
	dirty bool
}

func newRouteTables(s site) *routeTables {
	head := routing.Table("", s.Scheme(), s.edge)
	t := &routeTables{site: s, tables: []table{{name: s.Name, dirty: true}}}
	if s.large {
		head.RequestHeadersToRemove = append(head.RequestHeadersToRemove, routing.ShardHeader)
		t.tables = make([]table, shards)
		for i := range t.tables {
			t.tables[i] = table{name: shardName(s.Name, i), dirty: true}
		}
	}
	t.head = encode(head)
	return t
}

// scopes tell Envoy which table each shard is.
func (t *routeTables) scopes() (specs []xds.Spec) {
	if t.large {
		for i := range t.tables {
			specs = append(specs, scope(t.tables[i].name))
		}
	}
	return specs
}

// of returns the tables in which a request for the host can be looked up.
func (t *routeTables) of(host string) []table {
	if !t.large || strings.Contains(host, "*") {
		return t.tables
	}
	return t.tables[shardOf(host):][:1]
}

func (t *routeTables) setHost(out *output, name string, host *model.Host) {
	var part *xds.Part
	if host != nil {
		part = sharedHost(t.site, host).part(out)
	}
	tables := t.of(name)
	for i := range tables {
		tables[i].dirty = tables[i].hosts.set(name, part) || tables[i].dirty
	}
}

func (t *routeTables) assemble(out *output) {
	for i := range t.tables {
		if table := &t.tables[i]; table.dirty {
			table.dirty = false
			out.put(xds.Spec{
				Key:  xds.Key{Type: xds.Route, Name: table.name},
				Head: t.head, Parts: slices.Clone(table.hosts), Urgent: t.Protocol == model.ListenTLS,
			})
		}
	}
}

func (t *routeTables) remove(out *output) {
	for i := range t.tables {
		out.remove(xds.Key{Type: xds.Route, Name: t.tables[i].name})
	}
}

func sharedHost(s site, host *model.Host) virtualHost {
	return virtualHost{host.Name, host.Routes, s.Scheme(), s.edge}
}

const privateTablePrefix = "client-auth/"

func privateTableName(s site, host string) string { return privateTablePrefix + s.qualified(host) }

// privateTable has the routes that only a host's own chain, which asks for a certificate, reaches.
func privateTable(out *output, s site, host *model.Host) *xds.Resource {
	head := makePrivate(routing.Table("", model.HTTPS, s.edge))
	spec := xds.Spec{Key: xds.Key{Type: xds.Route, Name: privateTableName(s, host.Name)}, Head: encode(head)}
	if part := privateHost(host, s.edge).part(out); part != nil {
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
