package gateway

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// entry is one match of a rule, on one host.
type entry struct {
	*Attachment
	rule  *rule
	match *match
}

// compareEntries follows Gateway API's precedence. Entries that it leaves equal keep the order of their rules.
func compareEntries(a, b entry) int {
	return cmp.Or(
		cmp.Compare(specificity(b.declared), specificity(a.declared)),
		slices.Compare(b.match.rank[:], a.match.rank[:]),
		a.route.age.compare(b.route.age))
}

func (e *entry) guarded() bool { return e.route.guards.any() || e.rule.filters.auth != nil }

// anySpelling reports whether the entry's path must match however it is written.
func (e *entry) anySpelling() bool { return e.guarded() || e.route.guards.settings.Counts() }

func (e *entry) source() model.Source { return model.Source{Object: e.route.Ref, Field: e.rule.field} }

// routes are the model's routes for one entry.
func (b *hostBuilder) routes(e *entry) []model.Route {
	base := model.Route{
		Source: e.source(), Path: e.match.declared, PathType: string(pathTypes[e.match.kind]),
		Match: e.match.model(e.anySpelling()),
	}
	if e.listener.socket.ofIngress() {
		base.Match.Port = model.Scheme(e.listener.socket.name)
	}
	if len(e.rule.backends) > 0 {
		base.Service = e.rule.backends[0].id.Service
	}
	route := base
	if e.match.method != "" {
		route = route.When(model.HeaderMatch{Name: ":method", Exact: e.match.method})
	}
	if e.route.guards.closed != "" {
		return []model.Route{closed(route, e.route.guards.closed)}
	} else if e.rule.failing {
		return []model.Route{failing(route, problem.RuleInvalid, "the rule has a part that cannot be used")}
	}
	route.Response = e.rule.filters.response
	routes := b.answers(e, route)
	if c := e.rule.filters.cors; c != nil {
		return append(c.preflights(base, e.match.method), c.around(routes)...)
	}
	return routes
}

func closed(route model.Route, cause problem.Code) model.Route {
	route = route.Closed(cause)
	route.Why = "the path is closed by a problem with its route"
	return route
}

func failing(route model.Route, cause problem.Code, why string) model.Route {
	route.Problem = cause
	return route.Answering(route.InvalidStatus(), why)
}

// answers redirects or forwards the requests of a route, once they have passed its guards.
func (b *hostBuilder) answers(e *entry, route model.Route) []model.Route {
	var cause problem.Code
	if route.Guards, cause = b.guardsOf(e); cause != "" {
		return []model.Route{closed(route, cause)}
	}
	f := &e.rule.filters
	if f.auth != nil {
		check := f.auth.check
		check.Backend = f.auth.server.target(b.view, e.Attachment, b.report).Backend
		route.Guards.Check, route.Early.Remove = &check, f.auth.forgeable()
	}
	var path model.Text
	if f.path != nil {
		path, route.Captures = newPath(f.path, e.match, e.anySpelling())
	}
	if f.redirect != nil {
		status := uint32(resolve.Or(f.redirect.StatusCode, http.StatusFound))
		return []model.Route{route.Redirecting(status, location(f.redirect, e.listener, path), "the rule redirects")}
	}
	forward := e.rule.forward
	forward.Targets = e.rule.targets(b.view, e.Attachment, b.report)
	if !slices.ContainsFunc(forward.Targets, func(t model.Target) bool { return !t.Invalid }) {
		route.Captures = ""
		cause = cmp.Or(e.route.unresolved, &fault{}).Code
		return []model.Route{failing(route, cause, "the rule has no usable backend")}
	}
	forward.Rewrite, forward.Request, forward.Affinity = path, f.request, e.rule.session
	forward.KiBPerSecond = uint64(e.route.guards.settings.Limits.KiBPerSecond)
	if f.host != "" {
		forward.Host = model.Literal(f.host)
	}
	for _, m := range f.mirrors {
		m.backend.id.Variant.SideCall = model.MirrorCall
		to := m.backend.target(b.view, e.Attachment, b.report)
		forward.Mirrors = append(forward.Mirrors, model.Mirror{Backend: to.Backend, Share: m.share % million})
	}
	if route.Forward = &forward; e.route.Ref.Kind == object.HTTPRoute {
		route.MaxBody = e.route.guards.settings.MaxBody // The limit would cut a gRPC stream.
	}
	return withSessions(route)
}

// withSessions keeps a session on its backend, where a rule has several. The session's own cookie names
// only a pod, so a second one names the backend.
func withSessions(route model.Route) []model.Route {
	session, targets := route.Forward.Affinity, route.Forward.Targets
	if session == nil || session.Header || len(targets) < 2 {
		return []model.Route{route}
	}
	var routes []model.Route
	for i, t := range targets {
		if t.Invalid {
			continue
		}
		sum := sha256.Sum256([]byte(t.Backend.Name()))
		cookie := &model.CookieMatch{Name: session.Name + "_backend", Value: fmt.Sprintf("%x", sum[:6])}
		kept := route.Forwarding(func(f *model.Forward) { f.Targets = []model.Target{t} })
		kept.Match.Cookie, kept.Why = cookie, "the session began on this backend"
		routes = append(routes, kept)
		if targets[i].Cookie = cookie.Name + "=" + cookie.Value + "; Path=/; HttpOnly"; session.MaxAge > 0 {
			targets[i].Cookie += fmt.Sprintf("; Max-Age=%d", int64(session.MaxAge.Seconds()))
		}
	}
	return append(routes, route)
}

// guardsOf builds the guards of one match. With a problem's code, the match must be closed.
func (b *hostBuilder) guardsOf(e *entry) (model.Guards, problem.Code) {
	ref, g := e.route.Ref, &e.route.guards
	route := guard.Route{
		// The agent keeps its counts by owner, and an Ingress may have the same name.
		Owner: object.Ref{Kind: ref.Kind, Namespace: ref.Namespace,
			Name: ref.Name + ":" + strings.ToLower(string(ref.Kind))},
		Variables: syntax.Route{Namespace: ref.Namespace, Ingress: ref.Name},
		Blocked:   b.view.Policy().BlockedRanges, MoreAddresses: b.addresses,
		Basic: g.loaded.Basic,
	}
	if !strings.Contains(b.name, "*") {
		route.Variables.Host = b.name
	}
	if g.settings.External.Enabled() {
		var fault *problem.Problem
		route.External, fault = g.settings.External.Call(guard.Call{
			View: b.view, Host: b.name, Path: e.match.declared, Variables: route.Variables,
			Headers: g.loaded.CallHeaders,
			Locate:  func(path string) (model.BackendID, string, *problem.Problem) { return b.locate(e, path) },
		})
		if fault != nil {
			fault.Closed = true
			b.report.Add(ref, *fault)
			return model.Guards{}, fault.Code
		}
	}
	return g.settings.Build(route), ""
}

// locate finds the backend that serves a path of the same host, for an auth URL on that host. The rule
// must pass every request on as it is, or a call straight to its pods could be approved where it would not.
// Another namespace's rule counts only on the guarded rule's listener, as anyone may have the host's other port.
func (b *hostBuilder) locate(guarded *entry, path string) (model.BackendID, string, *problem.Problem) {
	path = cmp.Or(path, "/")
	for i := range b.entries {
		e := &b.entries[i]
		if e.Listener != guarded.Listener && e.route.Ref.Namespace != guarded.route.Ref.Namespace {
			continue
		}
		m, f := e.match, &e.rule.filters
		if m.kind != regexPath && path != m.path && (m.kind == exactPath || !strings.HasPrefix(path, m.path+"/")) {
			continue
		}
		targets := e.rule.targets(b.view, e.Attachment, nil)
		open := !e.route.guards.settings.Asks() && e.route.guards.closed == "" && f.auth == nil && !e.rule.failing
		whole := m.kind != regexPath && m.method == "" && len(m.headers)+len(m.query) == 0
		if open && whole && f.redirect == nil && f.path == nil && len(targets) == 1 && !targets[0].Invalid {
			return targets[0].Backend, path, nil
		}
		break
	}
	return model.BackendID{}, "", &problem.Problem{Code: problem.AnnotationInvalid,
		Message: "no open rule of a route on " + b.name + " sends all of " + path + " to one backend",
		Fix:     "add an HTTPRoute for that path with no guard or filter, or name the auth server's Service"}
}
