// Package explain works out from the model what Envoy does with a request. A differential test
// holds it to a real Envoy.
package explain

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/match"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Locate adds a file and line to a problem, where there are files.
type Locate func(problem.Problem) problem.Problem

type explainer struct {
	*Answer
	engine *engine.Engine
	locate Locate
	x      *exchange
}

// Explain follows a request through the engine's model, which it only reads.
func Explain(e *engine.Engine, r *Request, locate Locate) *Answer {
	x, acceptable := receive(r, e.Edge())
	w := &explainer{Answer: &Answer{Method: r.method, URL: r.url, Client: x.client.String()}, engine: e, locate: locate, x: x}
	var connection *model.Host
	if r.port == model.HTTPS {
		connection = w.handshake()
	}
	switch {
	case connection != nil && connection.Passthrough != nil:
		w.Host, w.Rule = connection.Name, &Rule{Origin: w.origin(connection.Source)}
		w.Backends = []Backend{w.backend(*connection.Passthrough, 100)}
		w.Outcome = Outcome{Action: Passthrough, Summary: "Passed unopened to " + w.Backends[0].Name}
	case !acceptable:
		w.respond(http.StatusBadRequest, "the path holds an escaped NUL")
	default:
		w.route(connection)
	}
	w.otherIngresses()
	w.problems()
	return w.Answer
}

func (w *explainer) origin(source model.Source) Origin {
	p := w.locate(problem.Problem{Object: source.Object, Field: source.Field})
	return Origin{Source: source, File: p.File, Line: p.Line}
}

// handshake returns the host that the connection is for, or nil.
func (w *explainer) handshake() *model.Host {
	sni := w.x.sni
	host := match.Handshake(sni, w.engine.Host)
	w.TLS = &TLS{SNI: sni}
	certificate := w.engine.DefaultCertificate()
	switch {
	case sni == "":
		w.TLS.Why = "the client sends no SNI"
	case host == nil:
		w.TLS.Why = "no tls entry gives " + sni + " a usable certificate"
	case host.Passthrough != nil:
		w.TLS.Certificate, w.TLS.Why = "the backend's own", "the host has ssl-passthrough"
		return host
	case host.Certificate.Default:
		certificate, w.TLS.Why = host.Certificate, host.Name+" has no usable certificate of its own"
	default:
		certificate, w.TLS.Why = host.Certificate, "the SNI matches "+host.Name
	}
	w.TLS.Certificate, w.TLS.Secret = describe.Certificate(certificate), w.origin(certificate.Source)
	// Each installation generates its own, so the details of ours would mislead.
	if !certificate.Source.Object.IsZero() {
		w.TLS.Subject, w.TLS.Names, w.TLS.NotAfter = certificate.Subject, certificate.Names, certificate.NotAfter
	}
	if host != nil && host.ClientAuth != nil {
		var why string
		w.x.asked = true
		w.x.cert, why = verify(w.x.chain, host.ClientAuth.Trust)
		w.TLS.ClientCertificate = fmt.Sprintf("checked against %s: %s", host.ClientAuth.Trust.Source.Object, why)
	}
	return host
}

func (w *explainer) route(connection *model.Host) {
	x := w.x
	if x.path+x.query != x.uri {
		w.Path = x.path
	}
	hosts := match.Hosts(x.hostname(), w.engine.Host)
	host, routes := hosts[0], hosts[0].Routes
	if x.asked {
		if !slices.Contains(hosts, connection) {
			w.respond(http.StatusMisdirectedRequest, "a connection that asks for a client certificate serves only "+connection.Name)
			return
		}
		host, routes = connection, connection.ClientAuth.Routes
	}
	w.Host = host.Name
	route := x.first(routes)
	w.candidates(hosts, host, routes, route)
	if route == nil {
		w.respond(http.StatusNotFound, "no rule of the host matches the path")
		return
	}
	w.Rule = &Rule{Origin: w.origin(route.Source), Path: route.Path, PathType: route.PathType, Service: route.Service,
		Why: route.Why, Conditions: describe.Conditions(model.Match{Headers: route.Match.Headers, Cookie: route.Match.Cookie})}
	w.canary(routes, route)
	upgrade := x.upgrade()
	if upgrade != "" && upgrade != "websocket" && upgrade != "spdy/3.1" {
		w.respond(http.StatusForbidden, "only WebSocket and SPDY upgrades are allowed")
		return
	}
	if w.guards(route) {
		w.act(route)
	}
	if pages := route.ErrorPages; pages != nil && x.method == http.MethodGet && upgrade == "" && slices.Contains(pages.Statuses, w.Outcome.Status) {
		w.Backends = []Backend{w.backend(pages.Backend, 100)}
		w.Outcome.Action = ErrorPage
		w.Outcome.Summary += "; the page comes from " + w.Backends[0].Name
	}
}

func (w *explainer) respond(status int, why string) {
	w.Outcome.Action, w.Outcome.Status, w.Outcome.Summary = Respond, status, describe.Status(status)
	if why != "" {
		w.Outcome.Summary += ": " + why
	}
}

func (w *explainer) redirect(status int, location string) {
	w.Outcome.Action, w.Outcome.Status, w.Outcome.Location = Redirect, status, location
	w.Outcome.Summary = describe.Status(status) + " to " + location
}

func (w *explainer) act(route *model.Route) {
	w.Settings = describe.Settings(route)
	switch {
	case route.Redirect != nil:
		w.redirect(route.Redirect.Status, w.x.expand(route.Redirect.Location, route))
	case route.Respond != nil:
		w.respond(route.Respond.Status, route.Why)
	default:
		w.forward(route)
	}
	if w.Outcome.UnlessApproved != 0 {
		w.Outcome.Summary += ", if the auth server approves"
	}
}

func (w *explainer) forward(route *model.Route) {
	to, x := route.Forward, w.x
	var summary []string
	reachable := false
	for _, t := range to.Targets {
		b := w.backend(t.Backend, describe.Percent(t, to.Targets))
		b.Canary = t.Canary
		w.Backends = append(w.Backends, b)
		reachable = reachable || b.Percent > 0 && b.reachable()
		summary = append(summary, b.summary())
	}
	if !reachable {
		w.respond(http.StatusServiceUnavailable, w.Backends[0].Name+" has no ready pod")
		return
	}
	path := cmp.Or(x.expand(to.Rewrite, route), x.path)
	w.Outcome.Action, w.Outcome.URI, w.Outcome.Host = Forward, path+x.query, cmp.Or(x.expand(to.Host, route), x.authority)
	w.Outcome.Summary = "Forwarded to " + strings.Join(summary, " or ")
}

func (w *explainer) backend(id model.BackendID, percent float64) Backend {
	b := Backend{Name: describe.Backend(id), Percent: percent, Pods: []model.Endpoint{}}
	if found := w.engine.Backend(id); found != nil {
		b.Pods, b.DNS = append(b.Pods, found.Endpoints...), found.DNS
	}
	return b
}

func (b Backend) reachable() bool { return len(b.Pods) > 0 || b.DNS != nil }

func (b Backend) summary() string {
	var notes []string
	if b.Canary {
		notes = append(notes, "canary")
	}
	if b.Percent < 100 {
		notes = append(notes, fmt.Sprintf("%.4g%%", b.Percent))
	}
	switch {
	case b.DNS != nil:
		notes = append(notes, "resolved as "+b.DNS.Name)
	case b.reachable():
		notes = append(notes, terminal.Count(len(b.Pods), "pod"))
	default:
		notes = append(notes, "no ready pod, so 503")
	}
	return b.Name + " (" + strings.Join(notes, ", ") + ")"
}
