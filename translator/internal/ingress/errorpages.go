package ingress

import (
	"net/http"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

func ownDefaultBackend(l *location) (model.BackendID, bool) {
	name := l.options.Errors.Service
	if name == "" {
		return model.BackendID{}, false
	}
	id, fault := resolve.FirstPort(l.server.view, resolve.ServiceRef(l.ing.Ref.Namespace, name))
	if fault != nil {
		l.server.report.Add(l.ing.Ref, fault.AtAnnotation(annotation.Key("default-backend"), name).
			Applying("the Ingress is served as if it had no default backend"))
	}
	return id, fault == nil
}

func globalDefaultBackend(l *location) (model.BackendID, bool) {
	ref := l.server.view.Flags().DefaultBackendService
	if ref.IsZero() {
		return model.BackendID{}, false
	}
	id, fault := resolve.FirstPort(l.server.view, ref)
	if fault != nil && l.server.name == model.CatchAll {
		l.server.report.Add(ref, fault.At("--default-backend-service", ref.Key()).Applying("the proxy answers 404 itself"))
	}
	return id, fault == nil
}

// unmatched answers a request that no rule wants.
func unmatched(l *location, route model.Route) model.Route {
	route.Unmatched = true
	id, ok := globalDefaultBackend(l)
	if !ok {
		return route.Answering(http.StatusNotFound, "no rule matches")
	}
	o := l.server.config.global.Defaults(false).Upstream
	route.Forward = &model.Forward{Targets: only(id), ReadTimeout: o.ReadTimeout, IdleTimeout: o.ReadTimeout, Retry: model.Retry{Retries: 2}}
	route.Why = "no rule matches, so --default-backend-service answers"
	return route
}

// defaultBackendHeaders tells a default backend whose request it has.
func defaultBackendHeaders(l *location) []model.Header {
	return []model.Header{
		{Name: "X-Format", Value: model.Text{{Variable: model.VarHeader, Name: "accept"}}},
		{Name: "X-Namespace", Value: model.Literal(l.variables.Namespace)},
		{Name: "X-Ingress-Name", Value: model.Literal(l.variables.Ingress)},
		{Name: "X-Service-Name", Value: model.Literal(l.variables.Service)},
		{Name: "X-Service-Port", Value: model.Literal(l.variables.ServicePort)},
	}
}

func withStandIn(l *location, route model.Route, id model.BackendID) model.Route {
	route.Why = "the backend has no pods, so default-backend stands in"
	return route.Forwarding(func(f *model.Forward) {
		f.Targets, f.Affinity, f.HashBy = only(id), nil, nil
		f.Request.Set = slices.Concat(f.Request.Set, defaultBackendHeaders(l), []model.Header{{Name: "X-Code", Value: model.Literal("503")}})
	})
}

func errorPagesOf(l *location) *model.ErrorPages {
	o := l.options.Errors
	if len(o.Statuses) == 0 {
		return nil
	}
	id, ok := ownDefaultBackend(l)
	if !ok {
		id, ok = globalDefaultBackend(l)
	}
	if !ok {
		if o.Service == "" && !l.ing.Ref.IsZero() {
			l.server.report.Add(l.ing.Ref, problem.Problem{Code: problem.AnnotationInactive, Annotation: annotation.Key("custom-http-errors"),
				Message: "no default backend has pods to serve the pages", Fix: "add " + annotation.Key("default-backend"),
				Absent: object.Ref{Kind: object.Service}}) // Files do not show what --default-backend-service will be.
		}
		return nil
	}
	id.Variant.SideCall = model.ErrorPageCall
	pages := &model.ErrorPages{Backend: id, LocalOnly: o.LocalOnly, Headers: defaultBackendHeaders(l)}
	for _, status := range slices.Compact(slices.Sorted(slices.Values(o.Statuses))) {
		pages.Statuses = append(pages.Statuses, int(status))
	}
	return pages
}
