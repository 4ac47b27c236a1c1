package routing

import (
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
)

// rewrittenPath is where rewrites.lua leaves the path that it has made.
const rewrittenPath = "%DYNAMIC_METADATA(" + Namespace + ":path)%"

// leaveDecodable keeps a route from the requests whose captures could need decoding, which only a script can
// do. It looks at the query too, as a regex that stopped there would cost each route kilobytes.
func leaveDecodable(route *routev3.Route) *routev3.Route {
	for _, text := range []string{"%", "//"} {
		contains := &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Contains{Contains: text}}
		route.Match.Headers = append(route.Match.Headers, &routev3.HeaderMatcher{
			Name: ":path", InvertMatch: true, HeaderMatchSpecifier: &routev3.HeaderMatcher_StringMatch{StringMatch: contains},
		})
	}
	return route
}
