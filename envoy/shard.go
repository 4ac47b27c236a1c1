package envoy

import (
	"fmt"
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	statev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/common/set_filter_state/v3"
	listenerstatev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/set_filter_state/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// A listener's hosts are spread over tables, so that Envoy reads a small one again for a change. Each
// host name falls into a shard, and each shard has a scope that names its table. The number of shards
// is fixed, because it is part of the connection manager. The number of tables follows the hosts.
//
// Envoy has no hash to choose a shard by before routing, but it has regexes: each bit of a host's shard
// says whether it has an odd number of characters from one class.
const (
	// hostCharacters are those of the Host header before its port.
	hostCharacters = "-.0123456789_abcdefghijklmnopqrstuvwxyz"
	// shardState is the filter state that has the shard of a connection's SNI.
	shardState = "lintel.shard"
	// scopesListener keeps Envoy subscribed to scopes, so that other listeners can wait for theirs.
	scopesListener = "lintel/scopes"
)

// shardClasses give each digit and letter its own set of bits, spread numbered names evenly, and
// have few enough ranges for the regex size that CEL allows. None has the dot, so a final one
// changes nothing. Changing them would misroute requests during an upgrade.
var shardClasses = [...]string{
	"14abcdeflxyz",
	"01567bcdmopquvwxyz",
	"345abdefgijklmnowxy",
	"078cdefgklmnqrs",
	"1234afghijkstuwxyz",
	"3456789abcdefghiuvwyz",
}

// shardBits is how many of the classes a listener uses. Each costs a regex in every filter chain and on
// every request without a matching SNI, and doubles the scopes. A cluster may have hundreds of Gateways.
func (s site) shardBits() int {
	switch {
	case s.Dedicated:
		return 4
	case s.large:
		return len(shardClasses)
	}
	return 5
}

// shardOf uses every class. A listener with fewer shards or tables takes the low bits.
func shardOf(host string) int {
	shard := 0
	for _, c := range host {
		for bit, class := range shardClasses {
			if strings.ContainsRune(class, c) {
				shard ^= 1 << bit
			}
		}
	}
	return shard
}

// shardExpression is shardOf in CEL, whatever the case or port of the name.
func shardExpression(name string, bits int) string {
	terms := make([]string, bits)
	for bit, class := range shardClasses[:bits] {
		others := strings.Map(func(c rune) rune {
			if strings.ContainsRune(class, c) {
				return -1
			}
			return c
		}, hostCharacters)
		in, out := "["+class+strings.ToUpper(class)+"]", "["+others+strings.ToUpper(others[1:])+"]"
		terms[bit] = fmt.Sprintf("(%s.matches('^(?:%s|%s%s*%s)*(?::|$)') ? 0 : %d)", name, out, in, out, in, 1<<bit)
	}
	return strings.Join(terms, " + ")
}

const serverName = "connection.requested_server_name"

// noteShardOfSNI computes the shard once for a connection. It goes after the TLS inspector.
func noteShardOfSNI(l *listenerv3.Listener, s site) {
	shard := pack.FilterState(shardState, "%CEL("+shardExpression(serverName, s.shardBits())+")%")
	addListenerFilter(l, "shard", &listenerstatev3.Config{OnAccept: []*statev3.FilterStateValue{shard}})
}

// shardFormat is the value of routing.ShardHeader.
func shardFormat(listener, expression string) string {
	return routing.ShardPrefix(listener) + "%CEL(" + expression + ")%"
}

// routeByShard makes a connection manager look a request up in its host's shard.
func routeByShard(m *hcmv3.HttpConnectionManager, s site) *hcmv3.HttpConnectionManager {
	shard := shardExpression("request.host", s.shardBits())
	if s.Protocol == model.ListenTLS {
		shard = fmt.Sprintf("request.host == %s ? filter_state['%s'] : %s", serverName, shardState, shard)
	}
	set := []*corev3.HeaderValueOption{pack.SetHeader(routing.ShardHeader, shardFormat(s.Name, shard))}
	m.EarlyHeaderMutationExtensions = append(m.EarlyHeaderMutationExtensions,
		pack.Extension("shard", &earlyv3.HeaderMutation{Mutations: routing.Mutations(nil, set)}))
	return routeByScopes(m)
}

// routeByScopes is the same for all listeners, so that they share one subscription.
func routeByScopes(m *hcmv3.HttpConnectionManager) *hcmv3.HttpConnectionManager {
	type fragment = hcmv3.ScopedRoutes_ScopeKeyBuilder_FragmentBuilder
	header := &hcmv3.ScopedRoutes_ScopeKeyBuilder_FragmentBuilder_HeaderValueExtractor{
		Name:        routing.ShardHeader,
		ExtractType: &hcmv3.ScopedRoutes_ScopeKeyBuilder_FragmentBuilder_HeaderValueExtractor_Index{},
	}
	// The first release's source lacks the version. After a rollback its listeners therefore subscribe
	// afresh, which is the only way that they wait for their tables.
	source := ads(0)
	source.ResourceApiVersion = corev3.ApiVersion_V3
	m.RouteSpecifier = &hcmv3.HttpConnectionManager_ScopedRoutes{ScopedRoutes: &hcmv3.ScopedRoutes{
		Name: "shards",
		ScopeKeyBuilder: &hcmv3.ScopedRoutes_ScopeKeyBuilder{Fragments: []*fragment{{
			Type: &hcmv3.ScopedRoutes_ScopeKeyBuilder_FragmentBuilder_HeaderValueExtractor_{HeaderValueExtractor: header},
		}}},
		RdsConfigSource: ads(0),
		ConfigSpecifier: &hcmv3.ScopedRoutes_ScopedRds{ScopedRds: &hcmv3.ScopedRds{ScopedRdsConfigSource: source}},
	}}
	return m
}

// tableName differs with the number of tables, so that hosts move only as their scopes do.
func tableName(listener string, index, count int) string {
	if count == 1 {
		return listener
	}
	return fmt.Sprintf("%s%d-of-%d", routing.ShardPrefix(listener), index, count)
}

// shardScope is the name of a shard's scope, and its key.
func shardScope(listener string, shard int) string {
	return routing.ShardPrefix(listener) + strconv.Itoa(shard)
}

// prefetchScope names a scope that no request reaches. It makes Envoy load a table before any shard moves to it.
func prefetchScope(listener string, index int) string {
	return routing.ShardPrefix(listener) + "prefetch-" + strconv.Itoa(index)
}

func scope(name, table string) xds.Spec {
	key := &routev3.ScopedRouteConfiguration_Key{Fragments: []*routev3.ScopedRouteConfiguration_Key_Fragment{{
		Type: &routev3.ScopedRouteConfiguration_Key_Fragment_StringKey{StringKey: name},
	}}}
	return xds.Spec{
		Key: xds.Key{Type: xds.Scope, Name: name}, Table: table,
		Head: encode(&routev3.ScopedRouteConfiguration{RouteConfigurationName: table, Key: key}),
	}
}
