package ingress

import (
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/rewrite"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// router makes a host's routes. It is the rewrite.Host through which rewrites are followed.
type router struct {
	*server
	follower rewrite.Follower
	finder   pageFinder
}

// newRouter takes a report for spent budgets, which is needed even where the host reports nothing else.
func newRouter(s *server, overruns *resolve.Report) *router {
	r := &router{server: s}
	r.finder.router = r
	r.follower = rewrite.Follower{Host: r, Flags: s.view.Flags(), Guarded: s.guarded, Report: s.report, Overruns: overruns}
	return r
}

// hostRoutes puts what holds for the whole host ahead of its rules, in nginx's order.
func (r *router) hostRoutes() []model.Route {
	var routes []model.Route
	if r.name == model.CatchAll {
		routes = append(routes, r.probe(r.report))
	}
	routes = append(routes, hosting.Preamble(r.guarded, r.config.global.BlockedHeaders)...)
	// Nothing may keep a certificate from being issued, so challenges go before all else.
	next := 0
	for ; next < len(r.places) && r.places[next].challenge(); next++ {
		routes = append(routes, r.Routes(next, rewrite.Requests{Match: r.places[next].match()})...)
	}
	if r.closedBy != nil {
		closed := model.Route{Source: r.closedBy.source(r.closedBy.rulesFor(r.primary).field), Problem: r.closedFor}
		return append(routes, closed.Answering(http.StatusServiceUnavailable, "a guard for the whole host is unusable"))
	}
	routes = append(routes, r.serverSteps(r.snippet.Steps, rewrite.Requests{})...)
	afterScript := len(routes)
	routes = append(routes, r.appRoot()...)
	guests := guestRoutes(r.server)
	for ; next < len(r.places); next++ {
		routes = append(routes, guests[next]...)
		routes = append(routes, r.Routes(next, rewrite.Requests{Match: r.places[next].match()})...)
	}
	routes = append(routes, guests[next]...)
	snippet.Admit(routes[afterScript:], r.snippet.Admitted)
	return slices.Clone(routes) // They are kept for every host, so spare capacity adds up.
}

// Locations implements rewrite.Host.
func (r *router) Locations() []rewrite.Location {
	locations := make([]rewrite.Location, len(r.places))
	for i, p := range r.places {
		if p.rule != nil {
			locations[i] = p.rule.location()
		} else {
			locations[i] = rewrite.Location{Owner: r.snippetOwner.owner(), Match: p.match()}
		}
	}
	return locations
}

// Routes implements rewrite.Host.
func (r *router) Routes(location int, requests rewrite.Requests) []model.Route {
	switch p := r.places[location]; {
	case p.rule != nil:
		return r.ruleRoutes(p.rule, requests)
	case p.block.Internal && requests.Path == nil:
		return r.serverSteps([]snippet.Step{{Answer: &snippet.Answer{Status: http.StatusNotFound}}}, requests)
	case p.block.Own != nil:
		return r.ruleRoutes(ruleOfBlock(r.server, p.block), requests)
	default:
		return r.serverSteps(p.block.Steps, requests)
	}
}

func (r *router) ruleRoutes(rule *rule, requests rewrite.Requests) []model.Route {
	l := newLocation(r.server, rule)
	l.requests = requests
	if cause := l.closedBy(); cause != "" {
		return []model.Route{l.base().Closed(cause)}
	}
	return r.finder.attach(ruleBlock{l, &r.follower}.routes(), l.base().Source, l.pages())
}

func (r *router) serverSteps(steps []snippet.Step, requests rewrite.Requests) []model.Route {
	if len(steps) == 0 {
		return nil
	}
	source := rewrite.Source{Owner: r.snippetOwner.owner(), Annotation: "server-snippet", Block: serverBlock{r.server}}
	routes, _ := r.follower.Run(source, steps, requests)
	return r.finder.attach(routes, r.snippetOwner.source(annotation.Field(source.Annotation)), r.pages())
}

// serverBlock is the rewrite.Block of a server snippet and of its locations.
type serverBlock struct{ server *server }

func (b serverBlock) Variables() syntax.Route { return b.server.variables(b.server.snippetOwner) }

func (b serverBlock) Respond(r rewrite.Requests, edits *snippet.Edits, reply func(model.Route) model.Route) []model.Route {
	route := b.server.hostRoute(b.server.snippetOwner, "server-snippet", edits.Response)
	route.Match, route.NoAccessLog = r.Match, edits.Quiet
	return []model.Route{reply(route)}
}

const healthPath = "/healthz"

// probe answers the load balancer, and tells the rules that wanted its path.
func (r *router) probe(report *resolve.Report) model.Route {
	for _, rule := range r.rules {
		if rule.path.text == healthPath {
			report.Add(rule.ing.Ref, problem.Problem{Code: problem.PathConflict, Field: rule.path.field + ".path", Value: healthPath,
				Message: "on unclaimed hosts and on addresses the proxy answers this path itself, for load balancers", Fix: "ask for it by a host name"})
		}
	}
	route := model.Route{Match: model.Match{Regex: pattern.Exact(healthPath)}, NoAccessLog: true}
	route.Response.Remove = unclaimedOptions(r.host).Response.Remove
	return route.Answering(http.StatusOK, "unclaimed hosts answer load balancers' probes")
}

// keepProbe answers probes on a name, such as 10.*, that takes requests for a bare address.
func (r *router) keepProbe(host *model.Host, report *resolve.Report) {
	if r.name == model.CatchAll || strings.Trim(r.name, "0123456789.*") != "" {
		return
	}
	probe := r.probe(report).When(model.HeaderMatch{Name: ":authority", Regex: `[0-9.]+(?::[0-9]*)?`})
	probe.Why = "load balancers' probes of an address are answered, whoever claims it"
	host.Routes = slices.Insert(host.Routes, 0, probe)
}

func (r *router) appRoot() (routes []model.Route) {
	if ing := r.oldest("app-root", func(ing *Ingress) string { return ing.options.Redirects.AppRoot.String() }); ing != nil {
		root := r.variables(ing).Bind(ing.options.Redirects.AppRoot)
		route := r.hostRoute(ing, "app-root", r.snippet.Response)
		route.Match.Regex = pattern.Exact("/")
		// A root of / would redirect to itself for ever.
		if target, _ := root.Constant(); target != "/" {
			routes = append(routes, route.Redirecting(http.StatusFound, onThisHost(root, ing.options), "app-root"))
		}
	}
	return routes
}
