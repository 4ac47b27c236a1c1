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

// routes puts what holds for the whole host ahead of its rules, in nginx's order.
func (b *hostBuilder) routes() []model.Route {
	var routes []model.Route
	if b.name == model.CatchAll {
		for _, r := range b.rules {
			if r.path.text == healthPath {
				b.report.add(r.ing.Ref, problem.Problem{Code: problem.PathConflict, Field: r.path.field + ".path", Value: healthPath,
					Message: "on unclaimed hosts the proxy answers this path itself, for load balancers", Fix: "give the rule a host"})
			}
		}
		probe := model.Route{Match: model.Match{Regex: pattern.Exact(healthPath)}, NoAccessLog: true}
		routes = append(routes, answer(probe, http.StatusOK, "unclaimed hosts answer load balancers' probes"))
	}
	if b.guarded() {
		evasive := model.Route{Match: model.Match{Regex: pattern.Evasive}}
		routes = append(routes, answer(evasive, http.StatusBadRequest, "on a host with a guard, a path must have one meaning"))
	}
	for _, blocked := range b.config.global.BlockedHeaders {
		routes = append(routes, when(answer(model.Route{}, http.StatusForbidden, "the ConfigMap blocks this "+blocked.Name), blocked))
	}
	// Nothing may keep a certificate from being issued, so challenges go before all else.
	rules := b.rules
	for ; len(rules) > 0 && rules[0].challenge; rules = rules[1:] {
		routes = append(routes, b.ruleRoutes(rules[0])...)
	}
	if b.closedBy != nil {
		closed := model.Route{Source: b.closedBy.source(b.closedBy.rulesFor(b.primary).field)}
		return append(routes, answer(closed, http.StatusServiceUnavailable, "a guard for the whole host is unusable"))
	}
	routes = append(routes, b.hostAnswers()...)
	for _, reroute := range b.server.Reroutes {
		routes = append(routes, b.rerouted(reroute)...)
	}

	blocks := b.locationsInOrder()
	for _, r := range rules {
		// A plain prefix yields to a longer rule, unless a regex might hide below it.
		for len(blocks) > 0 && (r.isRegex || r.fallback || blocks[0].Prefix == "" || len(blocks[0].Prefix) >= len(r.order)) {
			routes, blocks = append(routes, b.locationRoute(blocks[0])), blocks[1:]
		}
		routes = append(routes, b.ruleRoutes(r)...)
	}
	for _, block := range blocks {
		routes = append(routes, b.locationRoute(block))
	}
	return slices.Clone(routes) // They are kept for every host, so spare capacity adds up.
}

// guarded reports whether anything on the host keeps some requests out.
func (b *hostBuilder) guarded() bool {
	return len(b.config.global.BlockedRanges) > 0 || slices.ContainsFunc(b.rules, func(r *rule) bool {
		o := r.ing.options
		return r.ing.closed.paths || r.broken || len(o.Access.Allow)+len(o.Access.Deny) > 0 || o.Basic.Enabled ||
			o.External.Enabled() || o.Client.Enabled() || restricts(o.Snippet)
	}) || restricts(b.server) || b.closedBy != nil || b.clientAuth != nil
}

// restricts reports whether a snippet can refuse a request.
func restricts(s *snippet.Snippet) bool {
	refuses := func(a snippet.Answer) bool { return a.Status >= http.StatusBadRequest }
	return len(s.Addresses) > 0 || slices.ContainsFunc(s.Answers, refuses) ||
		slices.ContainsFunc(s.Locations, func(l snippet.Block) bool { return refuses(l.Answer) })
}

// serverSnippetOwner is the oldest Ingress with a server snippet that does more than tune.
func (b *hostBuilder) serverSnippetOwner() (owner *Ingress) {
	for _, ing := range b.ingresses {
		s := ing.options.ServerSnippet
		effects := len(s.Addresses) + len(s.Answers) + len(s.Locations) + len(s.Reroutes) + len(s.OnSuccess) + edits(s.Response) + edits(s.Request)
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
func (b *hostBuilder) hostRoute(ing *Ingress, annotation string) model.Route {
	return model.Route{Source: ing.source(options.Field(annotation)), HSTS: ing.options.HSTS,
		Response: mergeEdits(b.known(ing), ing.options.Response, b.server.Response)}
}

func (b *hostBuilder) hostAnswers() (routes []model.Route) {
	for _, a := range b.server.Answers {
		ing := b.serverOwner
		routes = append(routes, snippetAnswer(b.hostRoute(ing, "server-snippet"), a, b.known(ing), ing.options))
	}
	if ing := b.oldest("app-root", func(ing *Ingress) string { return ing.options.Redirects.AppRoot.String() }); ing != nil {
		root := b.known(ing).Bind(ing.options.Redirects.AppRoot)
		route := b.hostRoute(ing, "app-root")
		route.Match.Regex = pattern.Exact("/")
		// A root of / would redirect to itself for ever.
		if target, _ := root.Constant(); target != "/" {
			routes = append(routes, redirect(route, http.StatusFound, onThisHost(root, ing.options), "app-root"))
		}
	}
	return routes
}

// rerouted answers as the host would answer the target, guards included.
func (b *hostBuilder) rerouted(reroute snippet.Reroute) (routes []model.Route) {
	path, query, hasQuery := strings.Cut(reroute.Target, "?")
	if block, ok := b.locationFor(path); ok {
		route := b.locationRoute(block)
		route.Match = model.Match{Regex: reroute.Regex}
		return []model.Route{route}
	}
	r := *b.ruleFor(path)
	path = b.ruleBuilder(&r).rewritten(path)
	r.match, r.captures = model.Match{Regex: reroute.Regex}, pattern.Pattern{}
	if hasQuery {
		path += "?" + query
	}
	for _, route := range b.ruleRoutes(&r) {
		if route.Match.Regex != reroute.Regex {
			continue // The trailing-slash redirect is for the rule's own path.
		}
		if route.Forward != nil {
			route = forwarding(route, func(f *model.Forward) { f.Rewrite = model.Literal(path) })
			route.Why = "a server snippet rewrites the path"
		}
		routes = append(routes, route)
	}
	return routes
}

// locationsInOrder is nginx's precedence: exact paths, regexes as written, then prefixes by length.
func (b *hostBuilder) locationsInOrder() []snippet.Block {
	rank := func(l snippet.Block) int {
		switch {
		case l.Exact:
			return 0
		case l.Prefix == "":
			return 1
		default:
			return 2 + pattern.MaxLength - len(l.Prefix)
		}
	}
	blocks := slices.Clone(b.server.Locations)
	slices.SortStableFunc(blocks, func(x, y snippet.Block) int { return rank(x) - rank(y) })
	return blocks
}

func (b *hostBuilder) locationRoute(block snippet.Block) model.Route {
	ing := b.serverOwner
	route := b.hostRoute(ing, "server-snippet")
	route.Match.Regex = block.Regex
	if len(block.Addresses) > 0 {
		route.Guards.Addresses = &model.AddressList{Rules: block.Addresses, Otherwise: true}
	}
	return snippetAnswer(route, block.Answer, b.known(ing), ing.options)
}
