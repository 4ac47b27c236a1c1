package explain

import (
	"cmp"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/model"
)

// page reports whether one of the route's own pages takes the place of the outcome.
func (w *explainer) page(route *model.Route) bool {
	page, replaced := w.x.Page(route, w.Outcome.Status), w.Outcome.Summary
	if page == nil {
		return false
	}
	switch status := cmp.Or(page.Status, w.Outcome.Status); {
	case page.Fetch != nil:
		w.Backends = []Backend{w.backend(page.Fetch.Backend, 100)}
		w.Outcome.Action, w.Outcome.Status, w.Outcome.URI = ErrorPage, status, page.Fetch.Path
		w.Outcome.Summary = describe.Status(status) + " with " + page.Fetch.Path + " from " + w.Backends[0].Name
	case page.Location != nil:
		w.redirect(status, w.x.Expand(page.Location, route))
	default:
		w.respond(status, "")
	}
	w.Outcome.Summary += ", as the error page for " + replaced
	return true
}
