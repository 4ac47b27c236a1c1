package ingress

import (
	"cmp"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// BuildHost is nil for a name that nothing serves.
func BuildHost(view View, name string, guests hosting.Guests) (*model.Host, []problem.Problem) {
	r := &resolve.Report{}
	h := findHost(view, name, r)
	if h == nil && !guests.Present {
		return buildTwin(view, name, guests, r), r.Problems
	} else if h == nil {
		h = &host{view: view, config: view.Config(), report: r, name: name, primary: name}
	}
	h.guests, h.guestReport = guests, r
	built := &model.Host{Name: name, Source: guests.Source, Certificate: ownCertificate(h)}
	if h.name != h.primary {
		h.report = nil // An alias has the problems of its primary, which reports them.
	}
	if len(h.ingresses) > 0 {
		built.Source = h.ingresses[0].source(h.ingresses[0].rulesFor(h.primary).field)
	}
	var borrowed *model.Certificate
	var apart bool
	if built.Certificate == nil {
		borrowed, apart = underWildcards(h)
	}
	router := newRouter(newServer(h, len(h.ingresses) > 0 && (built.Certificate != nil || borrowed != nil)), r)
	if built.Certificate == nil && h.hasSNI() && (borrowed == nil || len(h.ingresses) == 0) {
		built.Certificate = guests.Certificate
	}
	built.TLS, built.Routes = tlsOptions(h), router.hostRoutes()
	requireClientCertificates(router, built)
	apart = apart || built.TLS != nil || built.ClientAuth != nil
	if built.Certificate == nil && (apart || h.mustBeKnown() || h.underGuestWildcard()) {
		built.Certificate = cmp.Or(borrowed, view.DefaultCertificate())
	}
	passThrough(router.server, built)
	if guests.TCP != nil {
		built.TCP, built.Certificate, built.TLS = guests.TCP, guests.Certificate, nil
	}
	keepToOneLabel(h, built, r)
	router.keepProbe(built, r)
	if name == model.CatchAll && h.config.Edge.Tracing != nil {
		view.UseBackend(h.config.Edge.Tracing.Collector) // This host always exists.
	}
	if ref := view.Flags().DefaultCertificate; name == model.CatchAll && h.config.global.OCSP && !ref.IsZero() {
		reportOCSP(h, view.Certificate(ref), ref, "--default-certificate", ref.Key())
	}
	hosting.UseBackends(view, built)
	built.Losers = h.losers
	return built, atOperatorsKey(r.Problems)
}

// buildTwin is the name with or without www that redirects to a rule's host.
func buildTwin(view View, name string, guests hosting.Guests, r *resolve.Report) *model.Host {
	for _, ing := range view.Claims(name) {
		primaries := []string{"www." + name, wwwTwin(name)}
		at := slices.IndexFunc(primaries, func(h string) bool {
			return exactHost(h) && wwwTwin(h) == name && ing.rulesFor(h) != nil
		})
		if at < 0 || !ing.options.Redirects.WWW || ing.Canary() || ing.rulesFor(name) != nil {
			continue
		}
		primary := primaries[at]
		h := &host{view: view, config: view.Config(), report: r, name: name, primary: primary, guests: guests}
		h.ingresses = withRules(view, primary)
		source := ing.source(annotation.Field("from-to-www-redirect"))
		twin := &model.Host{Name: name, Source: source, Certificate: ownCertificate(h)}
		if twin.Certificate == nil {
			if borrowed, apart := underWildcards(h); apart || h.mustBeKnown() || h.underGuestWildcard() {
				twin.Certificate = cmp.Or(borrowed, view.DefaultCertificate())
			}
		}
		location := model.Text{{Variable: model.VarScheme}, {Literal: "://" + primary}, requestURI(ing.options)}
		twin.Routes = []model.Route{model.Route{Source: source}.Redirecting(ing.options.Redirects.Status, location,
			"from-to-www-redirect")}
		return twin
	}
	return nil
}
