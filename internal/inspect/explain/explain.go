// Package explain says what happens to a request and why: the route that simulate finds for it, the
// verdict of each guard, and why the other rules lost. A differential test holds it to a real Envoy.
package explain

import (
	"cmp"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator"
)

// Model is what an explanation reads. It must not change meanwhile.
type Model interface {
	simulate.Model
	DefaultCertificate() *model.Certificate
	Backend(model.BackendID) *model.Backend
	Problems() []problem.Problem
	// The rest account for the Ingresses and routes that have left no trace in the model.
	Object(object.Ref) object.Object
	Status(object.Ref) *gatewayapi.Status
	Objects(object.Kind) iter.Seq2[object.Ref, object.Object]
	Ownership(object.Ref) translator.Ownership
}

// Locate adds a file and line to a problem, where there are files.
type Locate func(problem.Problem) problem.Problem

type explainer struct {
	*Answer
	model  Model
	locate Locate
	x      *simulate.Result
}

// Explain follows a request through a model.
func Explain(m Model, r *Request, locate Locate) *Answer {
	x := simulate.Route(m, &r.Request)
	answer := &Answer{Method: r.Method, URL: r.url, Client: x.Client.String()}
	w := &explainer{Answer: answer, model: m, locate: locate, x: x}
	if w.listeners(r); x.Refusal != nil && x.Refusal.Status == simulate.NoAnswer {
		w.Outcome = Outcome{Action: Respond, Summary: "No answer: " + x.Refusal.Why}
		w.otherRoutes()
		w.problems()
		return w.Answer
	}
	if r.Port == model.HTTPS {
		w.handshake()
	}
	if x.Hosts != nil && x.Path+x.Query != r.URI && !r.rawUTF8() {
		w.Path = x.Path
	}
	switch {
	case x.PassedThrough() && x.TLSHost.Passthrough == nil:
		w.stream()
	case x.PassedThrough():
		w.Host, w.Rule = x.TLSHost.Name, &Rule{Origin: w.origin(x.TLSHost.Source)}
		w.Backends = []Backend{w.backend(*x.TLSHost.Passthrough, 100)}
		w.Outcome = Outcome{Action: Passthrough, Summary: "Passed unopened to " + w.Backends[0].Name}
	case r.rawUTF8():
		w.respond(http.StatusBadRequest, "over HTTP/1, Envoy refuses a URL with raw UTF-8")
	case x.Refusal != nil:
		w.respond(x.Refusal.Status, x.Refusal.Why)
	default:
		w.route()
	}
	if r.Hosts == "" {
		w.UnlikeNginx = w.unlikeNginx(r)
		w.otherIngresses()
	}
	w.otherRoutes()
	w.problems()
	return w.Answer
}

func (w *explainer) origin(source model.Source) Origin {
	p := w.locate(problem.Problem{Object: source.Object, Field: source.Field})
	return Origin{Source: source, File: p.File, Line: p.Line}
}

func (w *explainer) handshake() {
	sni, host := w.x.Request.SNI, w.x.TLSHost
	w.TLS = &TLS{SNI: sni}
	certificate := w.model.DefaultCertificate()
	switch {
	case sni == "" && host == nil:
		w.TLS.Why = "the client sends no SNI"
	case host == nil:
		w.TLS.Why = "no tls entry gives " + sni + " a usable certificate"
	case host.Passthrough != nil:
		w.TLS.Certificate, w.TLS.Why = "the backend's own", "the host passes TLS through"
		return
	case host.Certificate == nil:
		w.TLS.Certificate, w.TLS.Why = "the backend's own", "the listener passes TLS through"
		return
	case host.Name == model.CatchAll && !host.Certificate.Default:
		certificate, w.TLS.Why = host.Certificate, "the listener without a host name takes any other SNI"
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
		trust := host.ClientAuth.Trust.Source.Object
		w.TLS.ClientCertificate = fmt.Sprintf("checked against %s: %s", trust, w.x.CertificateVerdict)
	} else {
		w.TLS.ClientCertificate = w.x.CertificateVerdict
	}
}

func (w *explainer) route() {
	x, route := w.x, w.x.Route
	w.Host = x.Host.Name
	w.candidates()
	if route == nil {
		w.respond(http.StatusNotFound, "no rule of the host matches the path")
		return
	}
	w.Rule = &Rule{Origin: w.origin(route.Source), Path: route.Path, PathType: route.PathType, Service: route.Service,
		Why: route.Why, Conditions: describe.RequestConditions(route.Match)}
	w.Rule.Unmatched = route.Unmatched
	w.canary(x.Routes, route)
	upgrade := x.Upgrade()
	if w.guards(route) {
		w.act(route)
	}
	if w.page(route) {
		return
	}
	if pages := route.ErrorPages; pages != nil && x.Request.Method == http.MethodGet && upgrade == "" && slices.Contains(pages.Statuses, w.Outcome.Status) {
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
		w.redirect(route.Redirect.Status, w.x.Expand(route.Redirect.Location, route))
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
	summary, reachable := w.targets(to.Targets, fmt.Sprint("it gets ", route.InvalidStatus()))
	if !reachable {
		usable := slices.IndexFunc(w.Backends, func(b Backend) bool { return b.Invalid == "" })
		w.respond(http.StatusServiceUnavailable, w.Backends[max(usable, 0)].Name+" has no ready pod")
		return
	}
	path := x.ForwardedPath(route)
	w.Outcome.Action, w.Outcome.URI, w.Outcome.Host = Forward, path+x.ForwardedQuery(route), cmp.Or(x.Expand(to.Host, route), x.Authority)
	w.Outcome.Summary = "Forwarded to " + summary
}

// targets adds the backends. invalid is the fate of a share whose reference leads nowhere.
func (w *explainer) targets(targets []model.Target, invalid string) (summary string, reachable bool) {
	var summaries []string
	for _, t := range targets {
		b := w.backend(t.Backend, describe.Percent(t, targets))
		if b.Canary = t.Canary; t.Invalid {
			b.Name, b.Invalid = describe.Target(t), invalid
		}
		w.Backends = append(w.Backends, b)
		reachable = reachable || b.Percent > 0 && b.reachable()
		summaries = append(summaries, b.summary())
	}
	return strings.Join(summaries, " or "), reachable
}

func (w *explainer) backend(id model.BackendID, percent float64) Backend {
	b := Backend{Name: describe.Backend(id), Percent: percent, Pods: []model.Endpoint{}}
	if found := w.model.Backend(id); found != nil {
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
	case b.Invalid != "":
		notes = append(notes, b.Invalid)
	case b.DNS != nil:
		notes = append(notes, "resolved as "+b.DNS.Name)
	case b.reachable():
		notes = append(notes, terminal.Count(len(b.Pods), "pod"))
	default:
		notes = append(notes, "no ready pod, so 503")
	}
	return b.Name + " (" + strings.Join(notes, ", ") + ")"
}
