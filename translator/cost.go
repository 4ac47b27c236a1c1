package translator

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
)

// cost is what routes make every proxy hold, and read again with each change to their table.
type cost struct{ routes, bytes, instructions int }

func (c cost) plus(d cost) cost {
	return cost{c.routes + d.routes, c.bytes + d.bytes, c.instructions + d.instructions}
}

func (c cost) times(n int) cost { return cost{c.routes * n, c.bytes * n, c.instructions * n} }

func (c cost) excessive() bool {
	return c.routes > options.MaxRoutes || c.bytes > options.MaxRepeated || c.instructions > options.MaxInstructions
}

// copies is how many route tables hold a name.
func copies(flags *settings.Flags, name string) int {
	if flags.Layout == settings.Large && !exactHost(name) {
		return options.WildcardCopies
	}
	return 1
}

// loads are those of an Ingress's snippets.
type loads struct{ location, server, auth snippet.Load }

// measure gives each host its cost, and returns that of all hosts and aliases.
func (p *ingressParser) measure(l loads) (total cost) {
	o := p.options
	eachRoute := cost{1, p.routeSize, pattern.Size(o.Client.Subject) + pattern.Size(o.CORS.Origins) + pattern.Size(o.Canary.Pattern)}
	branches, routes := 1+l.location.Routes, (1+l.location.Routes)*(1+l.auth.Routes)
	eachPath := eachRoute.times(routes).plus(cost{instructions: l.location.Instructions*(1+l.auth.Routes) + l.auth.Instructions*branches})
	eachHost := cost{l.server.Routes - l.server.Rewrites, l.server.StepBytes, l.server.Instructions}.plus(eachPath.times(l.server.Rewrites))
	size := pattern.PlainSize
	if r := o.Rewriting; r.UseRegex || r.Target != nil || r.Unclear || o.Quirks.RegexSpreads {
		size = pattern.PathSize
	}
	flags := p.view.Flags()
	for i := range p.hosts {
		host := &p.hosts[i]
		host.cost = eachHost.plus(eachPath.times(max(len(host.paths), 1)))
		for _, declared := range host.paths {
			if host.cost.excessive() || total.excessive() {
				break // The rest could only make it worse.
			}
			host.cost.instructions += size(declared.text) * routes
		}
		n := copies(flags, host.name)
		if !exactHost(host.name) && host.name != model.CatchAll {
			p.wildcardCopies += n
		}
		if i == 0 {
			for _, alias := range p.aliases {
				n += copies(flags, alias)
			}
		}
		total = total.plus(host.cost.times(n))
	}
	return total
}

// limitSpread refuses a setting of the whole host that is too large for other Ingresses' routes to repeat.
func (b *hostBuilder) limitSpread() {
	if len(b.ingresses) < 2 {
		return
	}
	if ing := b.clientAuth; ing != nil && b.spreadsTooFar(ing, "auth-tls-match-cn", cost{instructions: pattern.Size(ing.options.Client.Subject)}) {
		b.closedBy = cmp.Or(b.closedBy, ing)
	}
	if ing := b.serverOwner; ing != nil && b.spreadsTooFar(ing, "server-snippet", cost{bytes: ing.serverSize}) {
		if restricts(b.server) {
			b.closedBy = cmp.Or(b.closedBy, ing)
		}
		b.server, b.serverOwner, b.shut = &snippet.Snippet{}, nil, append(b.shut, ing)
	}
}

func (b *hostBuilder) spreadsTooFar(owner *Ingress, annotation string, each cost) bool {
	routes := 0
	for _, ing := range b.ingresses {
		if ing != owner {
			routes += ing.rulesFor(b.primary).cost.routes
		}
	}
	if !each.times(routes * copies(b.view.Flags(), b.name)).excessive() {
		return false
	}
	fault := exceeded(options.Field(annotation), "shorten it",
		fmt.Sprintf("it is too large for the %d paths of other Ingresses on %s to repeat", routes, b.name))
	fault.Closed = true
	b.report.add(owner.Ref, *fault)
	return true
}

// authorityBytes is the size of the CA bundles that the Ingress's hosts and backends each have a copy of.
func (p *ingressParser) authorityBytes() (clients, backends int) {
	if trust := p.clientTrust; trust != nil {
		clients = (len(trust.CA) + len(trust.CRL)) * (len(p.hosts) + len(p.aliases))
	}
	if p.upstreamTrustSize == 0 {
		return clients, 0
	}
	type backend struct{ host, service, port string }
	distinct, byHost := map[backend]bool{}, slices.Contains(p.options.Upstream.TLS.Name, model.Part{Variable: model.VarHostname})
	for _, host := range p.hosts {
		for _, declared := range host.paths {
			if s := declared.service; s != nil && byHost {
				distinct[backend{host.name, s.Name, portText(s.Port)}] = true
			} else if s != nil {
				distinct[backend{"", s.Name, portText(s.Port)}] = true
			}
		}
	}
	if backends = len(distinct); byHost {
		backends *= 1 + len(p.aliases)
	}
	return clients, backends * p.upstreamTrustSize
}
