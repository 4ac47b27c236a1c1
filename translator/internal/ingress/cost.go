package ingress

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// loads are those of an Ingress's snippets.
type loads struct{ location, server, auth snippet.Load }

// measure gives each host its cost, and returns that of all hosts and aliases. lists is on every host.
func measure(ing *Ingress, l loads, lists limits.Cost) (total limits.Cost) {
	o := ing.options
	eachRoute := limits.Cost{Routes: 1, Bytes: ing.routeSize,
		Instructions: pattern.Size(o.Client.Subject) + pattern.Size(o.CORS.Origins) + pattern.Size(o.Canary.Pattern)}
	branches, routes := 1+l.location.Routes, (1+l.location.Routes)*(1+l.auth.Routes)
	eachPath := eachRoute.Times(routes).Plus(limits.Cost{Instructions: l.location.Instructions*(1+l.auth.Routes) + l.auth.Instructions*branches})
	if hasCORS(&o.CORS) {
		// The preflight is a route of its own, and both have the headers.
		const headers = 6
		eachPath = eachPath.Plus(eachRoute).Plus(limits.Cost{Bytes: 2 * headers * limits.EntryBytes})
		routes++
	}
	eachHost := limits.Cost{Routes: l.server.Routes - l.server.Rewrites, Bytes: l.server.StepBytes, Instructions: l.server.Instructions}.
		Plus(eachPath.Times(l.server.Rewrites)).Plus(lists)
	size := pattern.PlainSize
	if r := o.Rewriting; r.UseRegex || r.Target != nil || r.Unclear || o.Quirks.RegexSpreads {
		size = pattern.PathSize
	}
	for i := range ing.hosts {
		host := &ing.hosts[i]
		host.cost = eachHost.Plus(eachPath.Times(max(len(host.paths), 1)))
		for _, declared := range host.paths {
			if host.cost.Excessive() || total.Excessive() {
				break // The rest could only make it worse.
			}
			host.cost.Instructions += size(declared.text) * routes
		}
		n := limits.Copies(host.name)
		if !exactHost(host.name) && host.name != model.CatchAll {
			ing.wildcardCopies += n
		}
		if i == 0 {
			for _, alias := range ing.aliases {
				n += limits.Copies(alias)
			}
		}
		total = total.Plus(host.cost.Times(n))
	}
	return total
}

// authorityBytes is the size of the CA bundles that the Ingress's hosts and backends each have a copy of.
func authorityBytes(ing *Ingress) (clients, backends int) {
	if trust := ing.clientTrust; trust != nil {
		clients = (len(trust.CA) + len(trust.CRL)) * (len(ing.hosts) + len(ing.aliases))
	}
	if ing.upstreamTrustSize == 0 {
		return clients, 0
	}
	type backend struct{ host, service, port string }
	distinct, byHost := map[backend]bool{}, slices.Contains(ing.options.Upstream.TLS.Name, model.Part{Variable: model.VarHostname})
	for _, host := range ing.hosts {
		for _, declared := range host.paths {
			if s := declared.service; s != nil && byHost {
				distinct[backend{host.name, s.Name, declared.port().String()}] = true
			} else if s != nil {
				distinct[backend{"", s.Name, declared.port().String()}] = true
			}
		}
	}
	if backends = len(distinct); byHost {
		backends *= 1 + len(ing.aliases)
	}
	return clients, backends * ing.upstreamTrustSize
}
