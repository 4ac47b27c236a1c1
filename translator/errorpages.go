package translator

import (
	"net/http"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
)

// firstPort is the first port of a Service, if it has pods.
func firstPort(view View, service object.Ref) (model.BackendID, *problem.Problem) {
	port, fault := resolveService(view, service.Namespace, &networkingv1.IngressServiceBackend{Name: service.Name}, false)
	if fault == nil && !view.UseBackend(port.BackendID) {
		fault = noEndpoints(port.BackendID)
	}
	return port.BackendID, fault
}

func (b *ruleBuilder) ownDefaultBackend() (model.BackendID, bool) {
	name := b.options.Errors.Service
	if name == "" {
		return model.BackendID{}, false
	}
	id, fault := firstPort(b.view, serviceRef(b.ing.Ref.Namespace, name))
	if fault != nil {
		b.report.add(b.ing.Ref, at(fault, options.Field("default-backend"), name))
	}
	return id, fault == nil
}

func (b *hostBuilder) globalDefaultBackend() (model.BackendID, bool) {
	ref := b.view.Flags().DefaultBackendService
	if ref.IsZero() {
		return model.BackendID{}, false
	}
	id, fault := firstPort(b.view, ref)
	if fault != nil && b.name == model.CatchAll {
		b.report.add(ref, at(fault, "--default-backend-service", ref.Key()))
	}
	return id, fault == nil
}

// unmatched answers a request that no rule wants.
func (b *ruleBuilder) unmatched(route model.Route) model.Route {
	id, ok := b.globalDefaultBackend()
	if !ok {
		return answer(route, http.StatusNotFound, "no rule matches")
	}
	o := b.config.global.Defaults(false).Upstream
	route.Forward = &model.Forward{Targets: only(id), ReadTimeout: o.ReadTimeout, IdleTimeout: o.ReadTimeout, Retry: model.Retry{Retries: 2}}
	route.Why = "no rule matches, so --default-backend-service answers"
	return route
}

// describe tells a default backend whose request it has.
func (b *ruleBuilder) describe() []model.Header {
	return []model.Header{
		{Name: "X-Format", Value: model.Text{{Variable: model.VarHeader, Name: "accept"}}},
		{Name: "X-Namespace", Value: model.Literal(b.bound.Namespace)},
		{Name: "X-Ingress-Name", Value: model.Literal(b.bound.Ingress)},
		{Name: "X-Service-Name", Value: model.Literal(b.bound.Service)},
		{Name: "X-Service-Port", Value: model.Literal(b.bound.ServicePort)},
	}
}

func (b *ruleBuilder) standIn(route model.Route, id model.BackendID) model.Route {
	route.Why = "the backend has no pods, so default-backend stands in"
	return forwarding(route, func(f *model.Forward) {
		f.Targets, f.Affinity, f.HashBy = only(id), nil, nil
		f.Request.Set = slices.Concat(f.Request.Set, b.describe(), []model.Header{{Name: "X-Code", Value: model.Literal("503")}})
	})
}

func (b *ruleBuilder) errorPages() *model.ErrorPages {
	o := b.options.Errors
	if len(o.Statuses) == 0 {
		return nil
	}
	id, ok := b.ownDefaultBackend()
	if !ok {
		id, ok = b.globalDefaultBackend()
	}
	if !ok {
		if o.Service == "" && !b.ing.Ref.IsZero() {
			b.report.add(b.ing.Ref, problem.Problem{Code: problem.AnnotationInactive, Field: options.Field("custom-http-errors"),
				Message: "no default backend has pods to serve the pages", Fix: "add " + options.Prefix + "default-backend"})
		}
		return nil
	}
	pages := &model.ErrorPages{Backend: id, LocalOnly: o.LocalOnly, Headers: b.describe()}
	for _, status := range slices.Compact(slices.Sorted(slices.Values(o.Statuses))) {
		pages.Statuses = append(pages.Statuses, int(status))
	}
	return pages
}
