package routing

import (
	"slices"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/proto"
)

// location is a run of routes that match the same paths.
type location struct {
	// regex is as in model.Match.
	regex  string
	routes []*routev3.Route
}

// appendRoutes adds routes to the last location, or starts another.
func appendRoutes(locations []location, regex string, routes []*routev3.Route) []location {
	if last := len(locations) - 1; last >= 0 && locations[last].regex == regex {
		locations[last].routes = append(locations[last].routes, routes...)
		return locations
	}
	return append(locations, location{regex, routes})
}

// sameAnswers reports whether two locations differ in their paths alone.
func (l location) sameAnswers(other location) bool {
	return slices.EqualFunc(l.routes, other.routes, func(a, b *routev3.Route) bool {
		own := b.Match.PathSpecifier
		b.Match.PathSpecifier = a.Match.PathSpecifier
		defer func() { b.Match.PathSpecifier = own }()
		// Each route has a bandwidth limit of its own.
		return a.TypedPerFilterConfig[BandwidthFilter] == nil && proto.Equal(a, b)
	})
}

// withoutCovered drops a location that is followed by one for every path with the same answers. On the
// HTTP port, that leaves most TLS hosts with a single redirect.
func withoutCovered(locations []location) []location {
	var kept []location
	for _, l := range locations {
		for l.regex == "" && len(kept) > 0 && kept[len(kept)-1].sameAnswers(l) {
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, l)
	}
	return kept
}

// joinable is true for a rule's plain path. Joining users' regexes could multiply their automata's states.
func (l location) joinable() bool {
	return strings.HasPrefix(l.regex, slashes) && textMatch(plainSlashes.Replace(l.regex)) != nil
}

// routesOf lists the locations' routes, and gives neighbours with the same answers one regex between them.
func routesOf(locations []location) (routes []*routev3.Route) {
	for len(locations) > 0 {
		first, regexes := locations[0], []string{locations[0].regex}
		for _, next := range locations[1:min(len(locations), maxFlat)] {
			if !first.joinable() || !next.joinable() || !first.sameAnswers(next) {
				break
			}
			regexes = append(regexes, next.regex)
		}
		// The twin of a lone path needs no regex, so joining two would save none.
		if len(regexes) < 3 {
			routes, locations = append(routes, first.routes...), locations[1:]
			continue
		}
		for _, route := range first.routes {
			joined := proto.CloneOf(route)
			joined.Match.PathSpecifier = pathMatch(strings.Join(regexes, "|")).GetPathSpecifier()
			routes = append(routes, joined)
		}
		locations = locations[len(regexes):]
	}
	return routes
}
