package ingress

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// canaryOf is an alternative backend with pods.
type canary struct {
	*Ingress
	backend model.BackendID
}

// canaryOf finds the rule's own or, as in ingress-nginx, that of another rule to the same backend.
func canaryOf(l *location) *canary {
	if l.path.service == nil || l.challenge || l.divertsBackend() {
		return nil
	}
	links := l.server.view.Canaries(resolve.ServiceRef(l.ing.Ref.Namespace, l.path.service.Name))
	i := slices.IndexFunc(links, func(link *Link) bool { return link.primary == l.path })
	if i < 0 && l.options.Quirks.CanarySpreads {
		i = slices.IndexFunc(links, func(link *Link) bool {
			return link.canary.Ref.Namespace == l.ing.Ref.Namespace && link.primary.service.Port == l.path.service.Port
		})
	}
	if i < 0 {
		return nil
	}
	link := links[i]
	port, unusable := l.server.service(link.canary, link.path)
	id := backendOf(l, port, link.canary)
	if unusable != "" || !l.server.reachable(link.canary, link.path.backendField()+".service.name", id) {
		return nil
	}
	return &canary{Ingress: link.canary, backend: id}
}

// withCanary chooses by session, then header, then cookie, then weight.
func withCanary(l *location, primary model.Route, c *canary) (routes []model.Route) {
	if c == nil {
		return []model.Route{primary}
	}
	primary.Canary = c.Ref
	o, name := c.options.Canary, "the canary "+c.Ref.Key()
	alternative := primary.Forwarding(func(f *model.Forward) {
		f.Targets = []model.Target{{Backend: c.backend, Weight: 1, Canary: true}}
		f.Affinity, f.HashBy = affinityOf(l, c.Ingress), l.variables.Bind(c.options.Balance.HashBy)
	})
	byHeader := func(route model.Route, match model.HeaderMatch, verdict string) {
		match.Name, route.Why = o.Header, "the header "+o.Header+verdict+name
		routes = append(routes, route.When(match))
	}
	byCookie := func(route model.Route, cookie, value, verdict string) {
		route.Match.Cookie, route.Why = &model.CookieMatch{Name: cookie, Value: value}, "the cookie "+cookie+verdict+name
		routes = append(routes, route)
	}
	// However a session began, it stays on that side.
	if session := alternative.Forward.Affinity; session != nil {
		byCookie(alternative, trackCookie(session), "canary", " chooses ")
		alternative = tracked(alternative, "canary")
	}
	if session := primary.Forward.Affinity; session != nil {
		byCookie(primary, trackCookie(session), "primary", " rules out ")
		primary = tracked(primary, "primary")
	}
	switch {
	case o.Header == "":
	case o.Value != "":
		byHeader(alternative, model.HeaderMatch{Exact: o.Value}, " chooses ")
	case o.Pattern != "":
		byHeader(alternative.When(model.HeaderMatch{Name: o.Header, Invert: true}), model.HeaderMatch{Regex: o.Pattern}, " chooses ")
	default:
		byHeader(alternative, model.HeaderMatch{Exact: "always"}, " chooses ")
		byHeader(primary, model.HeaderMatch{Exact: "never"}, " rules out ")
	}
	if o.Cookie != "" {
		byCookie(alternative, o.Cookie, "always", " chooses ")
		byCookie(primary, o.Cookie, "never", " rules out ")
	}
	weight := min(o.Weight, o.Total)
	if weight == 0 {
		return append(routes, primary)
	}
	shared := primary.Forwarding(func(f *model.Forward) {
		f.Targets = slices.Concat(f.Targets, alternative.Forward.Targets)
		f.Targets[0].Weight, f.Targets[1].Weight = o.Total-weight, weight
		if f.HashBy == nil {
			f.HashBy = alternative.Forward.HashBy
		}
		f.Targets = slices.DeleteFunc(f.Targets, func(t model.Target) bool { return t.Weight == 0 })
	})
	shared.Why = name + " has a share by weight"
	return append(routes, shared)
}
