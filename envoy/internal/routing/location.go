package routing

import (
	"slices"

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

// routesOf lists the locations' routes, and gives neighbours with the same answers one regex between them.
func routesOf(locations []location) (routes []*routev3.Route) {
	for len(locations) > 0 {
		first, regexes := locations[0], []string{locations[0].regex}
		for _, next := range locations[1:min(len(locations), maxFlat)] {
			if !joinable(first.regex) || !joinable(next.regex) || !first.sameAnswers(next) {
				break
			}
			regexes = append(regexes, next.regex)
		}
		// The twin of a lone path needs no regex, so joining two would save none.
		if len(regexes) < 3 {
			routes, locations = append(routes, first.routes...), locations[1:]
			continue
		}
		union := anyRule(regexes)
		for _, route := range first.routes {
			joined, regex := proto.CloneOf(route), union
			if route.Match.GetSafeRegex() == nil {
				regex = plainSlashes.Replace(union) // It has been narrowed to the plain spelling.
			}
			joined.Match.PathSpecifier = pathMatch(regex).GetPathSpecifier()
			routes = append(routes, joined)
		}
		locations = locations[len(regexes):]
	}
	return routes
}
