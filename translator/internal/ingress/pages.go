package ingress

import (
	"cmp"
	"net/http"
	"reflect"
	"regexp"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/rewrite"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// pageSet is the error_page directives that hold in one location.
type pageSet struct {
	pages []snippet.ErrorPage
	// intercept is set if they also replace the backend's errors.
	intercept bool
	// ing and annotation are where they are written.
	ing        *Ingress
	annotation string
}

func (s *server) pages() pageSet {
	return pageSet{s.snippet.ErrorPages, s.snippet.Intercept == "on", s.snippetOwner, "server-snippet"}
}

// pages follows nginx, where any error_page of a location displaces all of the server's.
func (l *location) pages() pageSet {
	set, own, custom := l.server.pages(), l.options.Snippet, l.options.Errors
	if len(own.ErrorPages) > 0 || len(custom.Statuses) > 0 {
		set.pages, set.ing, set.annotation = own.ErrorPages, l.ing, l.snippetName()
	}
	if own.Intercept != "" {
		set.intercept = own.Intercept == "on"
	} else if len(custom.Statuses) > 0 && !custom.LocalOnly {
		set.intercept = true
	}
	return set
}

// pageFinder gives routes their error pages.
type pageFinder struct {
	router *router
	// found has the routes of each page's path or name. They have no pages themselves, as in nginx.
	found     map[string][]model.Route
	searching bool
}

// attach gives pages to those of the routes that come from one place, and may end in an error.
func (f *pageFinder) attach(routes []model.Route, from model.Source, set pageSet) []model.Route {
	if f.searching || len(set.pages) == 0 {
		return routes
	}
	for i := range routes {
		route := &routes[i]
		fails := route.Forward != nil ||
			route.Respond != nil && route.Respond.Status >= http.StatusBadRequest && route.Respond.Body == ""
		if route.Source == from && route.Pages == nil && fails {
			f.attachTo(route, set)
		}
	}
	return routes
}

func (f *pageFinder) attachTo(route *model.Route, set pageSet) {
	repeats := f.refusesAnyPath(route)
	var taken []int // The first directive for a status decides, even if it then has no effect.
	for _, directive := range set.pages {
		directive.Statuses = slices.DeleteFunc(slices.Clone(directive.Statuses), func(status int) bool {
			return slices.Contains(taken, status)
		})
		if taken = append(taken, directive.Statuses...); directive.Path != "" && repeats {
			continue
		}
		report := func(fault problem.Problem) {
			f.router.report.Add(set.ing.Ref, fault.AtAnnotation(annotation.Key(set.annotation), directive.Written))
		}
		page, why := f.page(directive, route, set)
		if why != "" {
			fault := resolve.FailClosed(f.router.view.Flags(), set.ing.Ref, problem.Problem{Code: problem.SnippetRefused,
				Message: "in error_page, " + why, Fix: "name a URL, or a location that only returns"})
			if report(fault); fault.Closed {
				*route = model.Route{Source: route.Source, Path: route.Path, PathType: route.PathType,
					Service: route.Service, Match: route.Match}.Closed(fault.Code)
				return
			}
			continue
		}
		if difference := narrowPage(&page); difference != "" {
			report(problem.Problem{Code: problem.AnnotationDiffers, Message: "in error_page, " + difference,
				Fix: "nothing, if that will do; a redirect has no such limit"})
		}
		if len(page.ProxyStatuses)+len(page.BackendStatuses) > 0 {
			route.Pages = append(route.Pages, page)
		}
	}
}

// refusesAnyPath reports whether a route is an answer of the server's script that a GET of any path
// would get too. nginx runs that script again for a page's path, and so gives the same error.
func (f *pageFinder) refusesAnyPath(route *model.Route) bool {
	return route.Match.Regex == "" && route.Source.Field == annotation.Field("server-snippet") &&
		!slices.ContainsFunc(route.Match.Headers, failsGet) &&
		!slices.ContainsFunc(f.router.snippet.Steps, func(step snippet.Step) bool {
			return slices.ContainsFunc(step.When, func(t snippet.Test) bool {
				return t.OfTarget() && slices.Contains(route.Match.Headers, t.HeaderMatch)
			})
		})
}

func failsGet(test model.HeaderMatch) bool {
	if test.Name != ":method" {
		return false
	}
	matches, _ := regexp.MatchString("^(?:"+test.Regex+")$", http.MethodGet) // Every regex in the model compiles.
	return matches == test.Invert
}

// narrowPage takes out what the proxy cannot replace, and says how the page then differs from nginx's.
func narrowPage(page *model.Page) (difference string) {
	if page.Fetch != nil {
		return "a page from a backend replaces only responses to GET"
	}
	// The proxy gives its own status and text to any 5xx that it sends after a pod has failed.
	kept := slices.DeleteFunc(slices.Clone(page.ProxyStatuses), func(status int) bool {
		return (status == http.StatusBadGateway || status == http.StatusGatewayTimeout) &&
			cmp.Or(page.Status, status) >= http.StatusInternalServerError
	})
	if len(kept) < len(page.ProxyStatuses) {
		difference = "a fixed answer of 500 or more does not replace the proxy's own 502 or 504"
	}
	page.ProxyStatuses = kept
	return difference
}

// page is what a directive puts in place of a route's errors, or why it cannot be served.
func (f *pageFinder) page(directive snippet.ErrorPage, route *model.Route, set pageSet) (page model.Page, why string) {
	page = model.Page{Status: directive.Status, ProxyStatuses: directive.Statuses}
	if set.intercept && route.Forward != nil {
		page.BackendStatuses = directive.Statuses
	}
	if directive.URL != nil {
		page.Location = f.router.variables(set.ing).Bind(directive.URL)
		return page, ""
	}
	target, conditional := usualRoute(f.routesOf(directive, set))
	switch {
	case target == nil:
		return page, "no location or rule is sure to serve the page"
	case conditional && target.Source != route.Source:
		return page, "what serves the page depends on the request"
	case conditional || !unguarded(target.Guards) || target.Forward != nil && f.router.testsSubject():
		// The page is served unchecked, so only to requests that have passed the same checks.
		if route.Forward == nil {
			return model.Page{}, ""
		} else if !reflect.DeepEqual(target.Guards, route.Guards) {
			return page, "the page has other guards than the path whose errors it replaces"
		}
		page.ProxyStatuses = slices.DeleteFunc(slices.Clone(page.ProxyStatuses), func(status int) bool {
			return !followsGuards(status, route.Guards)
		})
	}
	return servedBy(target, page, directive.OwnStatus)
}

func unguarded(g model.Guards) bool { return reflect.ValueOf(g).IsZero() }

// testsSubject reports whether the host's routes will get a guard for the client certificate's subject.
func (s *server) testsSubject() bool {
	return s.clientAuth != nil && s.clientAuth.options.Client.Subject != ""
}

// followsGuards reports whether the proxy gives a status only to requests that the guards have admitted.
func followsGuards(status int, g model.Guards) bool {
	g.Addresses = nil // It answers 403, where any other guard may answer 503.
	return status == http.StatusBadGateway || status == http.StatusGatewayTimeout ||
		status == http.StatusServiceUnavailable && unguarded(g)
}

// usualRoute is the first that takes any GET over HTTPS. It is conditional if an earlier one may keep a
// request from it.
func usualRoute(routes []model.Route) (usual *model.Route, conditional bool) {
	for i := range routes {
		route := &routes[i]
		switch {
		case route.Match.Scheme == model.HTTP:
		case len(route.Match.Headers) == 0 && route.Match.Cookie == nil:
			return route, conditional
		case route.Forward == nil && (route.Respond == nil || route.Respond.Status != http.StatusNoContent):
			conditional = true // The 204 is the answer to a CORS preflight.
		}
	}
	return nil, conditional
}

// servedBy completes a page with the answer of a route.
func servedBy(target *model.Route, page model.Page, ownStatus bool) (_ model.Page, why string) {
	page.Headers = slices.Concat(target.Response.Set, target.Response.Add)
	switch {
	case target.Redirect != nil:
		page.Status, page.Location = target.Redirect.Status, target.Redirect.Location
	case target.Respond != nil:
		page.Body = target.Respond.Body
		if ownStatus || page.Body == "" && target.Respond.Status >= http.StatusBadRequest {
			page.Status = target.Respond.Status
		}
	case ownStatus:
		return page, "a backend's own status cannot be passed on, so write =200 or no equals sign"
	default:
		to := target.Forward
		path, constant := to.Rewrite.Constant()
		if !constant || len(to.Query.Text) > 0 || !snippet.PlainPath(path) {
			return page, "the page is rewritten to more than a plain path"
		}
		page.Fetch = &model.Fetch{Backend: to.Targets[0].Backend, Path: cmp.Or(path, "/"), Host: to.Host}
		page.Fetch.Backend.Variant.SideCall = model.ErrorPageCall
	}
	return page, ""
}

// routesOf are the host's answers for a page's path, or those of its named location.
func (f *pageFinder) routesOf(directive snippet.ErrorPage, set pageSet) []model.Route {
	key, r := directive.Named+directive.Path, f.router
	if routes, ok := f.found[key]; ok {
		return routes
	}
	if f.found == nil {
		f.found = map[string][]model.Route{}
	}
	f.searching = true
	defer func() { f.searching = false }()
	if directive.Named != "" {
		f.found[key] = r.serverSteps(r.snippet.Named[directive.Named], rewrite.Requests{})
		return f.found[key]
	}
	// nginx runs the server's script again, where only a test of the path or query can come out otherwise.
	requests := r.follower.Requesting(set.ing.owner(), directive.Path)
	ofPath := slices.DeleteFunc(slices.Clone(r.snippet.Steps), func(step snippet.Step) bool {
		return !slices.ContainsFunc(step.When, snippet.Test.OfTarget)
	})
	source := rewrite.Source{Owner: set.ing.owner(), Annotation: set.annotation}
	f.found[key] = append(r.serverSteps(ofPath, requests), r.follower.Choose(source, requests)...)
	return f.found[key]
}
