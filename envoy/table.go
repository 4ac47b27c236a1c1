package envoy

import (
	"slices"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// tableBytes is the size above which a listener's tables are split. Envoy reads that much in a few milliseconds.
const tableBytes = 32 << 10

// routeTables are those that the hosts of one listener share.
type routeTables struct {
	site
	head []byte
	// shards have the hosts with an exact name. wildcards may match a name of any shard, so every table has them.
	shards    []shard
	wildcards shard
	// count is the number of tables that were last put out, a power of two. Table i has every count-th
	// shard from i on.
	count int
}

type shard struct {
	hosts partList
	bytes int
	dirty bool
}

func (s *shard) set(name string, part *xds.Part) {
	if i, found := s.hosts.find(name); found {
		s.bytes -= s.hosts[i].Size()
	}
	if part != nil {
		s.bytes += part.Size()
	}
	s.dirty = s.hosts.set(name, part) || s.dirty
}

func newRouteTables(s site) *routeTables {
	head := routing.Table(s.routing())
	head.RequestHeadersToRemove = append(head.RequestHeadersToRemove, routing.ShardHeader)
	return &routeTables{site: s, head: encode(head), shards: make([]shard, 1<<s.shardBits())}
}

func (t *routeTables) setHost(out *output, name string, host *model.Host) {
	var part *xds.Part
	if host != nil {
		part = sharedHost(t.site, host).part(out)
	}
	if strings.Contains(name, "*") {
		t.wildcards.set(name, part)
	} else {
		t.shards[shardOf(name)%len(t.shards)].set(name, part)
	}
}

// wantedCount splits the tables until they are small, but never so far that what they all repeat takes
// more memory than the rest.
func (t *routeTables) wantedCount() int {
	count, own, repeated := 1, 0, len(t.head)+t.wildcards.bytes
	for i := range t.shards {
		own += t.shards[i].bytes
	}
	for count < len(t.shards) && own/count > max(tableBytes, 2*repeated) {
		count *= 2
	}
	return count
}

func (t *routeTables) assemble(out *output) {
	all := t.wildcards.dirty
	if count := t.wantedCount(); count != t.count {
		t.remove(out)
		t.count, all = count, true
		t.putScopes(out)
	}
	t.wildcards.dirty = false
	for i := range t.count {
		dirty := all
		for j := i; j < len(t.shards); j += t.count {
			dirty, t.shards[j].dirty = dirty || t.shards[j].dirty, false
		}
		if dirty {
			out.put(t.table(i))
		}
	}
}

func (t *routeTables) table(index int) xds.Spec {
	hosts := slices.Clone(t.wildcards.hosts)
	for i := index; i < len(t.shards); i += t.count {
		hosts = append(hosts, t.shards[i].hosts...)
	}
	slices.SortFunc(hosts, func(a, b *xds.Part) int { return strings.Compare(a.Name(), b.Name()) })
	return xds.Spec{
		Key:  xds.Key{Type: xds.Route, Name: tableName(t.Name, index, t.count)},
		Head: t.head, Parts: hosts, Urgent: t.Protocol == model.ListenTLS,
	}
}

func (t *routeTables) putScopes(out *output) {
	for i := range t.count {
		out.put(scope(prefetchScope(t.Name, i), tableName(t.Name, i, t.count)))
	}
	for i := range t.shards {
		spec := scope(shardScope(t.Name, i), tableName(t.Name, i%t.count, t.count))
		spec.After = prefetchScope(t.Name, i%t.count)
		out.put(spec)
	}
}

func (t *routeTables) remove(out *output) {
	for i := range t.count {
		out.remove(xds.Key{Type: xds.Route, Name: tableName(t.Name, i, t.count)})
		out.remove(xds.Key{Type: xds.Scope, Name: prefetchScope(t.Name, i)})
	}
	for i := range t.shards {
		out.remove(xds.Key{Type: xds.Scope, Name: shardScope(t.Name, i)})
	}
}

func sharedHost(s site, host *model.Host) virtualHost {
	return virtualHost{host.Name, host.Routes, s.routing()}
}

const privateTablePrefix = "client-auth/"

func privateTableName(s site, host string) string { return privateTablePrefix + s.qualified(host) }

// privateTable has the routes that only a host's own chain, which asks for a certificate, reaches.
func privateTable(out *output, s site, host *model.Host) *xds.Resource {
	head := makePrivate(routing.Table(s.routing()))
	spec := xds.Spec{Key: xds.Key{Type: xds.Route, Name: privateTableName(s, host.Name)}, Head: encode(head)}
	if part := privateHost(s, host).part(out); part != nil {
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

func privateHost(s site, host *model.Host) virtualHost {
	routes := append(revocationRoutes(host.ClientAuth), host.ClientAuth.Routes...)
	return virtualHost{host.Name, routes, s.routing()}
}
