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
	if l.path.service == nil || l.challenge {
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
	byCookie := func(cookie, yes, no string) {
		chosen, spared := alternative, primary
		chosen.Match.Cookie, chosen.Why = &model.CookieMatch{Name: cookie, Value: yes}, "the cookie "+cookie+" chooses "+name
		spared.Match.Cookie, spared.Why = &model.CookieMatch{Name: cookie, Value: no}, "the cookie "+cookie+" rules out "+name
		routes = append(routes, chosen, spared)
	}
	session := alternative.Forward.Affinity
	weight := min(o.Weight, o.Total)
	if session != nil {
		byCookie(trackCookie(session), "canary", "primary")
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
		byCookie(o.Cookie, "always", "never")
	}
	if weight == 0 {
		return append(routes, primary)
	}
	shared := primary.Forwarding(func(f *model.Forward) {
		f.Targets = []model.Target{{Backend: f.Targets[0].Backend, Weight: o.Total - weight}, {Backend: c.backend, Weight: weight, Canary: true}}
		if session != nil {
			f.Targets[0].Cookie, f.Targets[1].Cookie = setTrackCookie(session, "primary"), setTrackCookie(session, "canary")
		}
		if f.HashBy == nil {
			f.HashBy = alternative.Forward.HashBy
		}
		f.Targets = slices.DeleteFunc(f.Targets, func(t model.Target) bool { return t.Weight == 0 })
	})
	shared.Why = name + " has a share by weight"
	return append(routes, shared)
}
