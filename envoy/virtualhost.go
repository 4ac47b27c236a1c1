package envoy

import (
	"net/http"
	"slices"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/xds"
)

// virtualHost is one host's routes on one port.
type virtualHost struct {
	name   string
	routes []model.Route
	site   routing.Site
}

func (v virtualHost) message() *routev3.VirtualHost {
	return routing.VirtualHost(v.name, v.routes, v.site)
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

// part closes the routes of each object that breaks Envoy's schema, and failing that the whole
// host. It returns nil only if Envoy cannot take the host's name.
func (v virtualHost) part(out *output) *xds.Part {
	data, err := v.encode()
	if err != nil {
		for _, source := range v.sources() {
			if _, invalid := v.only(source).encode(); invalid != nil {
				out.fault(source, invalid)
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
