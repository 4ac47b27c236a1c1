package model

import (
	"net/http"

	"github.com/lintel-ingress/lintel/internal/object"
)

// Backends lists every backend that the route can send to, possibly more than once.
func (r *Route) Backends() []BackendID {
	var ids []BackendID
	if f := r.Forward; f != nil {
		for _, t := range f.Targets {
			if !t.Invalid {
				ids = append(ids, t.Backend)
			}
		}
		for _, m := range f.AllMirrors() {
			ids = append(ids, m.Backend)
		}
	}
	for _, page := range r.Pages {
		if page.Fetch != nil {
			ids = append(ids, page.Fetch.Backend)
		}
	}
	if r.ErrorPages != nil {
		ids = append(ids, r.ErrorPages.Backend)
	}
	if a := r.Guards.Auth; a != nil && a.External != nil && a.External.Via != nil {
		ids = append(ids, *a.External.Via)
	}
	if c := r.Guards.Check; c != nil {
		ids = append(ids, c.Backend)
	}
	return ids
}

// AllMirrors are Mirror and Mirrors together.
func (f *Forward) AllMirrors() []Mirror {
	if f.Mirror == nil {
		return f.Mirrors
	}
	return append([]Mirror{*f.Mirror}, f.Mirrors...)
}

// InvalidStatus is the answer for a backend or a filter that leads nowhere. A gRPC client reads 503 as
// Unavailable, which is what a GRPCRoute must give.
func (r *Route) InvalidStatus() int {
	if r.Source.Object.Kind == object.GRPCRoute {
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
