package ingress

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
)

const maxTries = 10

// forwardRoutes take a request that has passed everything else to a backend.
func forwardRoutes(l *location, route model.Route) []model.Route {
	route.ErrorPages = errorPagesOf(l)
	if l.fallback && l.path.service == nil && l.path != l.ing.fallback && !l.divertsBackend() {
		return []model.Route{withNewPath(l, unmatched(l, route))}
	}
	port, field, unusable := backendPort(l)
	primary, canary := backendOf(l, port, l.ing), canaryOf(l)
	if !speaksHTTP2(protocolOf(l, port)) {
		route.MaxBody = l.options.MaxBody // The limit would cut a gRPC stream.
	}
	route = forward(l, route, primary)

	reachable := unusable == "" && l.server.reachable(l.ing, field, primary)
	if standIn, ok := ownDefaultBackend(l); ok && !reachable {
		route = withStandIn(l, route, standIn)
	} else if unusable != "" && canary == nil {
		route.Forward, route.Guards, route.MaxBody, route.Problem = nil, model.Guards{}, 0, unusable
		return []model.Route{route.Answering(http.StatusServiceUnavailable, "the backend is unusable")}
	} else if tls := primary.Variant.TLS; tls.VerifyName != "" && tls.Secret.IsZero() && canary == nil {
		route.Problem = problem.SettingConflict // See backendTLS.
	}
	routes := withCanary(l, withNewPath(l, route), canary)
	routes = expand(routes, func(r model.Route) []model.Route { return withOldBrowsers(l, r) })
	if reachable || canary != nil {
		routes = expand(routes, func(r model.Route) []model.Route { return withProtocols(l, r, port) })
	}
	if route.Forward.Mirror != nil {
		routes = expand(routes, mirroredOnce)
	}
	return routes
}

func expand(routes []model.Route, each func(model.Route) []model.Route) (expanded []model.Route) {
	for _, route := range routes {
		expanded = append(expanded, each(route)...)
	}
	return slices.Clip(expanded)
}

func only(id model.BackendID) []model.Target { return []model.Target{{Backend: id, Weight: 1}} }

func forward(l *location, route model.Route, primary model.BackendID) model.Route {
	o, upstream := l.options, l.options.Upstream
	// nginx buffers no request to an HTTP/2 backend.
	http1 := primary.Variant.Protocol != model.HTTP2
	f := &model.Forward{
		Targets:     only(primary),
		Host:        l.variables.Bind(upstream.Host),
		Request:     mergeEdits(l.variables, o.Request, l.server.snippet.Request, l.edits.Request, unvouched(l, route.Guards.Auth)),
		ReadTimeout: upstream.ReadTimeout, IdleTimeout: max(upstream.ReadTimeout, upstream.SendTimeout, upstream.BodyTimeout),
		AddLength: upstream.AddLength && http1, Buffer: upstream.Buffer && http1,
		KiBPerSecond: uint64(o.Limits.KiBPerSecond),
		Affinity:     affinityOf(l, l.ing), HashBy: l.variables.Bind(o.Balance.HashBy),
		Mirror: mirrorOf(l), Rewrites: responseRewrites(l),
		Body: l.edits.SubFilter.Within(l.server.snippet.SubFilter, l.variables),
	}
	if auth := route.Guards.Auth; auth != nil && auth.External != nil {
		// The agent has removed the client's copy already, and a removal here would take the true one.
		f.Request.Remove = slices.DeleteFunc(f.Request.Remove, func(name string) bool {
			return slices.ContainsFunc(auth.External.Copy, func(c model.HeaderCopy) bool { return strings.EqualFold(c.To, name) })
		})
	}
	if f.Host == nil {
		f.Host = l.variables.Bind(l.edits.Host)
	}
	if on := upstream.RetryOn; on.Connect || len(on.Statuses) > 0 {
		f.Retry = model.Retry{Retries: min(cmp.Or(upstream.Tries, maxTries), maxTries) - 1,
			Reset: on.Reset, InvalidHeader: on.InvalidHeader, Statuses: on.Statuses, AnyMethod: on.AnyMethod}
	}
	if l.rewrites() {
		route.Captures, f.Rewrite = l.captures.Regex, rooted(l.variables.Bind(o.Rewriting.Target))
		f.DecodeCaptures = slices.ContainsFunc(f.Rewrite, model.Part.CapturesPath)
		if prefix := o.Rewriting.ForwardedPrefix; prefix != nil {
			f.Request.Set = append(f.Request.Set, model.Header{Name: "X-Forwarded-Prefix", Value: l.variables.Bind(prefix)})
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
func withNewPath(l *location, route model.Route) model.Route {
	r := l.requests
	if r.Path == nil || route.Forward == nil {
		return route
	}
	route.Captures, route.Why = r.Captures.Regex, "a snippet rewrites the path"
	return route.Forwarding(func(f *model.Forward) {
		f.Rewrite, f.Query = rooted(r.Path), r.Query
		f.DecodeCaptures = slices.ContainsFunc(f.Rewrite, model.Part.CapturesPath)
	})
}
