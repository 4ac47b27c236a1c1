package translator

import (
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
)

const healthPath = "/healthz"

// probe answers the load balancer, and tells the rules that wanted its path.
func (b *hostBuilder) probe(r *report) model.Route {
	for _, rule := range b.rules {
		if rule.path.text == healthPath {
			r.add(rule.ing.Ref, problem.Problem{Code: problem.PathConflict, Field: rule.path.field + ".path", Value: healthPath,
				Message: "on unclaimed hosts and on addresses the proxy answers this path itself, for load balancers", Fix: "ask for it by a host name"})
		}
	}
	route := model.Route{Match: model.Match{Regex: pattern.Exact(healthPath)}, NoAccessLog: true}
	return answer(route, http.StatusOK, "unclaimed hosts answer load balancers' probes")
}

// keepProbe answers probes on a name, such as 10.*, that takes requests for a bare address.
func (b *hostBuilder) keepProbe(host *model.Host, r *report) {
	if b.name == model.CatchAll || strings.Trim(b.name, "0123456789.*") != "" {
		return
	}
	probe := when(b.probe(r), model.HeaderMatch{Name: ":authority", Regex: `[0-9.]+(?::[0-9]*)?`})
	probe.Why = "load balancers' probes of an address are answered, whoever claims it"
	host.Routes = slices.Insert(host.Routes, 0, probe)
}

// routes puts what holds for the whole host ahead of its rules, in nginx's order.
func (b *hostBuilder) routes() []model.Route {
	var routes []model.Route
	if b.name == model.CatchAll {
		routes = append(routes, b.probe(b.report))
	}
	if b.hasGuards = b.guarded(); b.hasGuards {
		evasive := model.Route{Match: model.Match{Regex: pattern.Evasive}}
		routes = append(routes, answer(evasive, http.StatusBadRequest, "on a host with a guard, a path must have one meaning"))
	}
	for _, blocked := range b.config.global.BlockedHeaders {
		routes = append(routes, when(answer(model.Route{}, http.StatusForbidden, "the ConfigMap blocks this "+blocked.Name), blocked))
	}
	// Nothing may keep a certificate from being issued, so challenges go before all else.
	places := b.places
	for ; len(places) > 0 && places[0].challenge(); places = places[1:] {
		routes = append(routes, b.ruleRoutes(places[0].rule)...)
	}
	if b.closedBy != nil {
		closed := model.Route{Source: b.closedBy.source(b.closedBy.rulesFor(b.primary).field)}
		return append(routes, answer(closed, http.StatusServiceUnavailable, "a guard for the whole host is unusable"))
	}
	steps, _ := b.serverScript().run(b.server.Steps, course{})
	routes = append(append(routes, steps...), b.appRoot()...)

	for _, p := range places {
		if p.block != nil {
			routes = append(routes, b.locationRoutes(p.block)...)
		} else {
			routes = append(routes, b.ruleRoutes(p.rule)...)
		}
	}
	return slices.Clone(routes) // They are kept for every host, so spare capacity adds up.
}

// place is a rule, or else a location of the server snippet.
type place struct {
	rule  *rule
	block *snippet.Block
}

func (p place) challenge() bool { return p.rule != nil && p.rule.challenge }

func (b *hostBuilder) orderedPlaces() []place {
	blocks := b.server.Locations
	places := make([]place, 0, len(b.rules)+len(blocks))
	for _, r := range b.rules {
		// A plain prefix yields to a longer rule, unless a regex might hide below it.
		for len(blocks) > 0 && !r.challenge && (r.isRegex || r.fallback || blocks[0].Prefix == "" || len(blocks[0].Prefix) >= len(r.order)) {
			places, blocks = append(places, place{block: &blocks[0]}), blocks[1:]
		}
		places = append(places, place{rule: r})
	}
	for i := range blocks {
		places = append(places, place{block: &blocks[i]})
	}
	return places
}

// guarded reports whether anything on the host keeps some requests out.
func (b *hostBuilder) guarded() bool {
	return len(b.config.global.BlockedRanges) > 0 || slices.ContainsFunc(b.rules, func(r *rule) bool {
		return r.ing.closed.paths || r.broken || guardsPaths(r.ing.options)
	}) || restricts(b.server) || b.closedBy != nil || b.clientAuth != nil
}

func guardsPaths(o *options.Options) bool {
	return len(o.Access.Allow)+len(o.Access.Deny) > 0 || o.Basic.Enabled || o.External.Enabled() || o.Client.Enabled() || restricts(o.Snippet)
}

// restricts reports whether a snippet can refuse a request.
func restricts(s *snippet.Snippet) bool {
	refuses := func(step snippet.Step) bool { return step.Answer != nil && step.Answer.Status >= http.StatusBadRequest }
	return len(s.Addresses) > 0 || slices.ContainsFunc(s.Steps, refuses) ||
		slices.ContainsFunc(s.Locations, func(l snippet.Block) bool { return slices.ContainsFunc(l.Steps, refuses) })
}

// serverSnippetOwner is the oldest Ingress with a server snippet that does more than tune.
func (b *hostBuilder) serverSnippetOwner() (owner *Ingress) {
	for _, ing := range b.ingresses {
		s := ing.options.ServerSnippet
		effects := len(s.Addresses) + s.Routes() + len(s.Variables) + len(s.CookieFlags) + len(s.Charset) + len(s.OnSuccess) + edits(s.Response) + edits(s.Request)
		switch {
		case effects == 0 || ing.unsafe:
		case owner == nil:
			owner = ing
		case !reflect.DeepEqual(s, owner.options.ServerSnippet):
			b.lose(ing, options.Field("server-snippet"), "", "the server snippet", owner)
			if restricts(s) {
				b.loseGuard(ing, "server-snippet", owner)
			}
		}
	}
	return owner
}

func edits(e model.HeaderEdits) int { return len(e.Remove) + len(e.Set) + len(e.Add) }

// hostRoute is the start of a route that an Ingress's annotation puts on the whole host.
func (b *hostBuilder) hostRoute(ing *Ingress, annotation string, response model.HeaderEdits) model.Route {
	return model.Route{Source: ing.source(options.Field(annotation)), HSTS: ing.options.HSTS,
		Response: mergeEdits(b.known(ing), ing.options.Response, response)}
}

func (b *hostBuilder) appRoot() (routes []model.Route) {
	if ing := b.oldest("app-root", func(ing *Ingress) string { return ing.options.Redirects.AppRoot.String() }); ing != nil {
		root := b.known(ing).Bind(ing.options.Redirects.AppRoot)
		route := b.hostRoute(ing, "app-root", b.server.Response)
		route.Match.Regex = pattern.Exact("/")
		// A root of / would redirect to itself for ever.
		if target, _ := root.Constant(); target != "/" {
			routes = append(routes, redirect(route, http.StatusFound, onThisHost(root, ing.options), "app-root"))
		}
	}
	return routes
}

func (b *hostBuilder) locationRoutes(block *snippet.Block) []model.Route {
	routes, _ := b.serverScript().run(block.Steps, course{match: model.Match{Regex: block.Regex}})
	return routes
}
