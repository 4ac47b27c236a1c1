package translator

import (
	"cmp"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
)

// Link is a canary's path, attached to the rule with the same host, path and type.
type Link struct {
	// Primary is that rule's Service.
	Primary object.Ref

	canary        *Ingress
	path, primary *path
}

// Compare puts the link that wins first.
func (l *Link) Compare(other *Link) int {
	return cmp.Or(CompareAge(l.canary, other.canary), cmp.Compare(l.path.field, other.path.field))
}

// counterpart is the Ingress's path that a canary's path is an alternative to.
func (ing *Ingress) counterpart(host string, want *path) *path {
	if want.standalone {
		if ing.fallback != nil && ing.fallback.standalone {
			return ing.fallback
		}
		return nil
	}
	if rules := ing.rulesFor(host); rules != nil {
		if i := slices.IndexFunc(rules.paths, func(p path) bool { return p.text == want.text && p.exact() == want.exact() }); i >= 0 {
			return &rules.paths[i]
		}
	}
	return nil
}

// AttachCanary finds the primary of each of a canary's paths.
func AttachCanary(view View, canary *Ingress) (links []*Link, problems []problem.Problem) {
	r := &report{}
	attach := func(host string, own *path) {
		first := func(isCanary bool) *Ingress {
			claims := view.Claims(host)
			if i := slices.IndexFunc(claims, func(ing *Ingress) bool { return ing.Canary() == isCanary && ing.counterpart(host, own) != nil }); i >= 0 {
				return claims[i]
			}
			return nil
		}
		fault := problem.Problem{Code: problem.CanaryUnattached, Field: own.field, Value: own.text}
		switch primary, oldest := first(false), first(true); {
		case primary == nil || primary.counterpart(host, own).service == nil:
			fault.Message, fault.Fix = "no other Ingress has this path and type on "+host, "give the canary its primary's host, path and pathType"
			fault.Absent = object.Ref{Kind: object.Ingress, Namespace: canary.Ref.Namespace}
		case oldest != canary:
			fault.Message, fault.Fix = oldest.Ref.String()+" is an older canary for this path", "keep one canary for each path"
		default:
			theirs := primary.counterpart(host, own)
			links = append(links, &Link{Primary: serviceRef(primary.Ref.Namespace, theirs.service.Name), canary: canary, path: own, primary: theirs})
			reportIgnoredGuards(r, canary, primary)
			return
		}
		r.add(canary.Ref, fault)
	}
	for _, rules := range canary.hosts {
		for i := range rules.paths {
			attach(rules.name, &rules.paths[i])
		}
		if canary.fallback != nil && canary.fallback.standalone {
			attach(rules.name, canary.fallback)
		}
	}
	if canary.unsafe {
		return nil, r.problems
	}
	return links, r.problems
}

func reportIgnoredGuards(r *report, canary, primary *Ingress) {
	for _, guard := range canary.options.Guards {
		if !slices.Contains(primary.options.Guards, guard) {
			r.add(canary.Ref, problem.Problem{Code: problem.AnnotationInactive, Field: options.Field(guard.Name),
				Message: "a canary's traffic has the guards of its primary, " + primary.Ref.String(), Fix: "put the annotation on that Ingress"})
		}
	}
}

// canary is an alternative backend with pods.
type canary struct {
	*Ingress
	backend model.BackendID
}

// canary finds the rule's own or, as in ingress-nginx, that of another rule to the same backend.
func (b *ruleBuilder) canary() *canary {
	if b.path.service == nil || b.challenge {
		return nil
	}
	links := b.view.Canaries(serviceRef(b.ing.Ref.Namespace, b.path.service.Name))
	i := slices.IndexFunc(links, func(l *Link) bool { return l.primary == b.path })
	if i < 0 && b.options.Quirks.CanarySpreads {
		i = slices.IndexFunc(links, func(l *Link) bool {
			return l.canary.Ref.Namespace == b.ing.Ref.Namespace && l.primary.service.Port == b.path.service.Port
		})
	}
	if i < 0 {
		return nil
	}
	link := links[i]
	port, resolved := b.service(link.canary, link.path)
	id := b.backend(port, link.canary)
	if !resolved || !b.reachable(link.canary, link.path.backendField()+".service.name", id) {
		return nil
	}
	return &canary{Ingress: link.canary, backend: id}
}

// withCanary chooses by session, then header, then cookie, then weight.
func (b *ruleBuilder) withCanary(primary model.Route, c *canary) (routes []model.Route) {
	if c == nil {
		return []model.Route{primary}
	}
	primary.Canary = c.Ref
	o, name := c.options.Canary, "the canary "+c.Ref.Key()
	alternative := forwarding(primary, func(f *model.Forward) {
		f.Targets = []model.Target{{Backend: c.backend, Weight: 1, Canary: true}}
		f.Affinity, f.HashBy = b.affinity(c.Ingress), b.bound.Bind(c.options.Balance.HashBy)
	})
	byHeader := func(route model.Route, match model.HeaderMatch, verdict string) {
		match.Name, route.Why = o.Header, "the header "+o.Header+verdict+name
		routes = append(routes, when(route, match))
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
		byHeader(when(alternative, model.HeaderMatch{Name: o.Header, Invert: true}), model.HeaderMatch{Regex: o.Pattern}, " chooses ")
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
	shared := forwarding(primary, func(f *model.Forward) {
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
