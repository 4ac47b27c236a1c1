package envoy

import (
	"fmt"
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/xds"
)

// The large layout spreads hosts over tables, so that Envoy reads a small one again for a change.
// Envoy has no hash to choose one by before routing, but it has regexes: each bit of a host's shard
// says whether it has an odd number of characters from one class.
const (
	shards = 1 << len(shardClasses)
	// hostCharacters are those of the Host header before its port.
	hostCharacters = "-.0123456789_abcdefghijklmnopqrstuvwxyz"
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

// shardName is the name of a table, of its scope, and that scope's key.
func shardName(listener string, shard int) string { return listener + "-" + strconv.Itoa(shard) }

// shardFormat is shardOf and shardName for Envoy, whatever the case or port of the Host header.
func shardFormat(listener string) string {
	terms := make([]string, len(shardClasses))
	for bit, class := range shardClasses {
		others := strings.Map(func(c rune) rune {
			if strings.ContainsRune(class, c) {
				return -1
			}
			return c
		}, hostCharacters)
		in, out := "["+class+strings.ToUpper(class)+"]", "["+others+strings.ToUpper(others[1:])+"]"
		terms[bit] = fmt.Sprintf("(request.host.matches('^(?:%s|%s%s*%s)*(?::|$)') ? 0 : %d)", out, in, out, in, 1<<bit)
	}
	return listener + "-%CEL(" + strings.Join(terms, " + ") + ")%"
}

// routeByShard makes a connection manager look a request up in its host's shard.
func routeByShard(m *hcmv3.HttpConnectionManager, listener string) {
	m.EarlyHeaderMutationExtensions = append(m.EarlyHeaderMutationExtensions, pack.Extension("shard", &earlyv3.HeaderMutation{
		Mutations: routing.Mutations(nil, []*corev3.HeaderValueOption{pack.SetHeader(routing.ShardHeader, shardFormat(listener))}),
	}))
	// All listeners use the same scopes, and so share one subscription.
	m.RouteSpecifier = &hcmv3.HttpConnectionManager_ScopedRoutes{ScopedRoutes: &hcmv3.ScopedRoutes{
		Name: "shards",
		ScopeKeyBuilder: &hcmv3.ScopedRoutes_ScopeKeyBuilder{Fragments: []*hcmv3.ScopedRoutes_ScopeKeyBuilder_FragmentBuilder{{
			Type: &hcmv3.ScopedRoutes_ScopeKeyBuilder_FragmentBuilder_HeaderValueExtractor_{
				HeaderValueExtractor: &hcmv3.ScopedRoutes_ScopeKeyBuilder_FragmentBuilder_HeaderValueExtractor{
					Name:        routing.ShardHeader,
					ExtractType: &hcmv3.ScopedRoutes_ScopeKeyBuilder_FragmentBuilder_HeaderValueExtractor_Index{},
				},
			},
		}}},
		RdsConfigSource: ads(0),
		ConfigSpecifier: &hcmv3.ScopedRoutes_ScopedRds{ScopedRds: &hcmv3.ScopedRds{ScopedRdsConfigSource: ads(0)}},
	}}
}

func scope(table string) xds.Spec {
	return xds.Spec{Key: xds.Key{Type: xds.Scope, Name: table}, Head: encode(&routev3.ScopedRouteConfiguration{
		RouteConfigurationName: table,
		Key: &routev3.ScopedRouteConfiguration_Key{Fragments: []*routev3.ScopedRouteConfiguration_Key_Fragment{{
			Type: &routev3.ScopedRouteConfiguration_Key_Fragment_StringKey{StringKey: table},
		}}},
	})}
}
