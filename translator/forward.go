package translator

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
)

const maxTries = 10

// forwardRoutes take a request that has passed everything else to a backend.
func (b *ruleBuilder) forwardRoutes(route model.Route) []model.Route {
	route.ErrorPages = b.errorPages()
	if b.fallback && b.path.service == nil && b.path != b.ing.fallback {
		return []model.Route{b.withNewPath(b.unmatched(route))}
	}
	port, resolved := b.service(b.ing, b.path)
	primary, canary := b.backend(port, b.ing), b.canary()
	if !speaksHTTP2(b.protocol(port)) {
		route.MaxBody = b.options.Upstream.MaxBody // The limit would cut a gRPC stream.
	}
	route = b.forward(route, primary)

	reachable := resolved && b.reachable(b.ing, b.path.backendField()+".service.name", primary)
	if standIn, ok := b.ownDefaultBackend(); ok && !reachable {
		route = b.standIn(route, standIn)
	} else if !resolved && canary == nil {
		route.Forward, route.Guards, route.MaxBody = nil, model.Guards{}, 0
		return []model.Route{answer(route, http.StatusServiceUnavailable, "the backend is unusable")}
	}
	routes := expand(b.withCanary(b.withNewPath(route), canary), b.withOldBrowsers)
	if reachable || canary != nil {
		routes = expand(routes, func(r model.Route) []model.Route { return b.withProtocols(r, port) })
	}
	if route.Forward.Mirror != nil {
		routes = expand(routes, mirroredOnce)
	}
	return routes
}

// mirroredOnce keeps a mirror that leads back to the proxy from copying its own copies without end.
func mirroredOnce(route model.Route) []model.Route {
	copied := forwarding(when(route, model.HeaderMatch{Name: model.MirroredHeader, Exact: "true"}), func(f *model.Forward) { f.Mirror = nil })
	copied.Why = "a mirror's copy is not mirrored again"
	return []model.Route{copied, route}
}

func expand(routes []model.Route, each func(model.Route) []model.Route) (expanded []model.Route) {
	for _, route := range routes {
		expanded = append(expanded, each(route)...)
	}
	return slices.Clip(expanded)
}

// forwarding changes a copy of the route's Forward.
func forwarding(route model.Route, change func(*model.Forward)) model.Route {
	route.Forward = new(*route.Forward)
	change(route.Forward)
	return route
}

func only(id model.BackendID) []model.Target { return []model.Target{{Backend: id, Weight: 1}} }

func (b *ruleBuilder) forward(route model.Route, primary model.BackendID) model.Route {
	o, upstream := b.options, b.options.Upstream
	f := &model.Forward{
		Targets:     only(primary),
		Host:        b.bound.Bind(upstream.Host),
		Request:     mergeEdits(b.bound, o.Request, b.server.Request, b.edits.Request, b.unvouched(route.Guards.Auth)),
		ReadTimeout: upstream.ReadTimeout, IdleTimeout: max(upstream.ReadTimeout, upstream.SendTimeout),
		Buffer:       upstream.Buffer && route.MaxBody > 0 && route.MaxBody <= options.MaxBuffered,
		KiBPerSecond: uint64(o.Limits.KiBPerSecond),
		Affinity:     b.affinity(b.ing), HashBy: b.bound.Bind(o.Balance.HashBy),
		Mirror: b.mirror(), Rewrites: b.responseRewrites(),
	}
	if auth := route.Guards.Auth; auth != nil && auth.External != nil {
		// The agent has removed the client's copy already, and a removal here would take the true one.
		f.Request.Remove = slices.DeleteFunc(f.Request.Remove, func(name string) bool {
			return slices.ContainsFunc(auth.External.Copy, func(c model.HeaderCopy) bool { return strings.EqualFold(c.To, name) })
		})
	}
	if f.Host == nil {
		f.Host = b.bound.Bind(b.edits.Host)
	}
	if on := upstream.RetryOn; on.Connect || len(on.Statuses) > 0 {
		f.Retry = model.Retry{Retries: min(cmp.Or(upstream.Tries, maxTries), maxTries) - 1, Reset: on.Reset, Statuses: on.Statuses, AnyMethod: on.AnyMethod}
	}
	if b.rewrites() {
		route.Captures, f.Rewrite = b.captures.Regex, rooted(b.bound.Bind(o.Rewriting.Target))
		if prefix := o.Rewriting.ForwardedPrefix; prefix != nil {
			f.Request.Set = append(f.Request.Set, model.Header{Name: "X-Forwarded-Prefix", Value: b.bound.Bind(prefix)})
		}
	}
	route.Forward = f
	return route
}

// rooted gives a slash to a target that could not otherwise start with one.
func rooted(target model.Text) model.Text {
	if len(target) == 0 || target[0].Variable == "" && !strings.HasPrefix(target[0].Literal, "/") {
		return slices.Concat(model.Literal("/"), target)
	}
	return target
}

// withNewPath gives the backend the path as snippets have left it.
func (b *ruleBuilder) withNewPath(route model.Route) model.Route {
	c := b.course
	if c.path == nil || route.Forward == nil {
		return route
	}
	route.Captures, route.Why = c.captures.Regex, "a snippet rewrites the path"
	return forwarding(route, func(f *model.Forward) {
		if f.Rewrite = rooted(c.path); c.query != "" {
			f.Rewrite = slices.Concat(f.Rewrite, model.Literal(c.query))
		}
	})
}

// reportOldPath tells of a header that nginx would fill with the rewritten path.
func (b *ruleBuilder) reportOldPath() {
	if b.course.path == nil && !b.rewrites() {
		return
	}
	check := func(ing *Ingress, annotation string, e *snippet.Edits) {
		for _, h := range slices.Concat(e.Request.Set, e.Response.Set, e.Response.Add) {
			if slices.Contains(h.Value, model.Part{Variable: model.VarPath}) {
				b.report.add(ing.Ref, problem.Problem{Code: problem.AnnotationDiffers, Field: options.Field(annotation),
					Message: "$uri in the header " + h.Name + " is the client's path, not the rewritten one",
					Fix:     "use $request_uri for the client's path; the backend has the new one in its request"})
			}
		}
	}
	check(b.ing, "configuration-snippet", b.edits)
	check(b.serverOwner, "server-snippet", &b.server.Edits)
}

func (b *ruleBuilder) responseRewrites() *model.ResponseRewrites {
	o := b.options.Rewriting
	replacement := func(r *options.Replacement, annotation string) *model.Replacement {
		if r == nil || r.From == nil || r.To == nil {
			return nil
		}
		from, fromOK := b.constant(r.From, annotation)
		to, toOK := b.constant(r.To, annotation)
		if !fromOK || !toOK {
			return nil
		}
		return &model.Replacement{From: from, To: to}
	}
	r := &model.ResponseRewrites{
		Location:     replacement(&options.Replacement{From: o.LocationFrom, To: o.LocationTo}, "proxy-redirect-to"),
		CookieDomain: replacement(o.CookieDomain, "proxy-cookie-domain"),
		CookiePath:   replacement(o.CookiePath, "proxy-cookie-path"),
		OnSuccess:    slices.Concat(b.server.OnSuccess, b.edits.OnSuccess),
		CookieFlags:  b.options.Snippet.CookieFlags,
		Charset:      cmp.Or(b.options.Snippet.Charset, b.server.Charset),
	}
	if r.CookieFlags == nil {
		r.CookieFlags = b.server.CookieFlags
	}
	if r.Charset == "off" {
		r.Charset = ""
	}
	if r.CookieDomain != nil {
		r.CookieDomain.From = strings.ToLower(strings.TrimPrefix(r.CookieDomain.From, "."))
	}
	if r.Location == nil && r.CookieDomain == nil && r.CookiePath == nil && r.OnSuccess == nil && len(r.CookieFlags) == 0 && r.Charset == "" {
		return nil
	}
	return r
}

func (b *ruleBuilder) mirror() *model.Mirror {
	o := b.options.Mirror
	if o.Origin == "" || o.NoBody {
		return nil
	}
	server, ok := parseOrigin(o.Origin)
	if !ok || local(server.host) && !b.view.Flags().Loopback {
		b.report.add(b.ing.Ref, problem.Problem{Code: problem.AnnotationInvalid, Field: options.Field("mirror-target"), Value: o.Origin,
			Message: "its host is malformed or the proxy's own machine, so nothing is mirrored", Fix: "name another host"})
		return nil
	}
	id, inCluster := server.service(b.view)
	if !inCluster {
		id = model.BackendID{Host: server.host, Port: server.port, Variant: server.variant()}
	}
	mirror := &model.Mirror{Backend: id, Host: server.host}
	if host, ok := b.constant(o.Host, "mirror-host"); ok && host != "" {
		mirror.Host = host
	}
	return mirror
}
