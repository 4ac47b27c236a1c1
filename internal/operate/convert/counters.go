package convert

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
)

// counters has, for each Ingress with a rate or connection limit, the routes that have been seen to take its
// requests. Limits are counted for each object, so with several routes a client gets a multiple of them.
type counters map[object.Ref][]object.Ref

// split is a difference for the first request of each further route.
func (c counters) split(before, after *model.Route) (Difference, bool) {
	if before == nil || after == nil || before.Guards.RateLimit == nil && before.Guards.Concurrency == nil {
		return Difference{}, false
	}
	ingress, route := before.Source.Object, after.Source.Object
	if slices.Contains(c[ingress], route) {
		return Difference{}, false
	}
	c[ingress] = append(c[ingress], route)
	return Difference{
		Subject: "limits", Before: "counted once for the Ingress",
		After: "counted for " + route.String() + " apart from " + c[ingress][0].String(),
	}, len(c[ingress]) > 1
}
