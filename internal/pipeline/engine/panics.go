package engine

import (
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/lib/contain"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator"
)

// A panic is stopped inside the cell that it hit, which takes a closed value. The cell keeps the
// reads that led to the panic, so it is tried again when one of them changes, like any other.

// Panic is a bug that translation hit, and contained.
type Panic struct {
	*contain.Panic
	// Subject is what was being translated.
	Subject string
}

// attempt returns work's result, or else a problem that still lacks its object.
func attempt[T any](e *Engine, subject func() string, work func() T) (T, *problem.Problem) {
	value, stopped := contain.Call(work)
	if stopped == nil {
		return value, nil
	}
	e.result.Panics = append(e.result.Panics, Panic{stopped, subject()})
	return value, &problem.Problem{Code: problem.InternalError, Fix: reportBug,
		Message: "Lintel hit a bug while translating " + subject() + ": " + stopped.Cause}
}

const reportBug = "report it, with the stack that serve logs; meanwhile undo the last change"

func named(subject string) func() string { return func() string { return subject } }

func failed[T any](value T, fault *problem.Problem, on object.Ref) built[T] {
	return built[T]{value, []problem.Problem{fault.On(on)}}
}

// parseConfig keeps the last settings, as the defaults would lift the operator's guards.
func (e *Engine) parseConfig(n *node, _ one) built[*translator.Config] {
	parse := func() built[*translator.Config] { return build(translator.ParseConfig(e.view(n))) }
	last := e.config.peek(one{}).value
	if last == nil {
		return parse() // There is nothing safe to start with.
	}
	config, fault := attempt(e, named("the settings"), parse)
	if fault != nil {
		return failed(last, fault, e.flags.ConfigMap)
	}
	return config
}

func (e *Engine) parseCertificate(n *node, ref object.Ref) translator.Certificate {
	certificate, fault := attempt(e, ref.String, func() translator.Certificate { return translator.ParseCertificate(e.view(n), ref) })
	if fault != nil {
		return translator.ParseCertificate(rejecting{e.view(n), ref, panicMark + fault.Message}, ref)
	}
	return certificate
}

func (e *Engine) chooseDefault(n *node, _ one) built[*model.Certificate] {
	chosen, fault := attempt(e, named("the default certificate"), func() built[*model.Certificate] {
		return build(translator.ChooseDefaultCertificate(e.view(n)))
	})
	if fault != nil {
		generated := *e.generated
		generated.Default = true
		return failed(&generated, fault, e.flags.DefaultCertificate)
	}
	return chosen
}

func (e *Engine) parseIngress(n *node, ref object.Ref) built[*translator.Ingress] {
	parsed, fault := attempt(e, ref.String, func() built[*translator.Ingress] { return build(translator.ParseIngress(e.view(n), ref)) })
	if fault != nil {
		closed := closedIngress(e.view(n), ref)
		fault.Closed = closed != nil && !closed.Canary()
		return failed(closed, fault, ref)
	}
	return parsed
}

func (e *Engine) attachCanary(n *node, ref object.Ref) (none built[[]*translator.Link]) {
	ing := e.ingresses.get(n, ref).value
	if ing == nil || !ing.Canary() {
		return none
	}
	links, fault := attempt(e, ref.String, func() built[[]*translator.Link] { return build(translator.AttachCanary(e.view(n), ing)) })
	if fault != nil {
		return failed(none.value, fault, ref)
	}
	return links
}

func (e *Engine) buildBackend(n *node, id model.BackendID) built[*model.Backend] {
	backend, fault := attempt(e, func() string { return "the backend " + id.Name() }, func() *model.Backend { return translator.BuildBackend(e.view(n), id) })
	if fault == nil {
		return build(backend, nil)
	}
	var service object.Ref
	if id.Service != "" {
		service = object.Ref{Kind: object.Service, Namespace: id.Namespace, Name: id.Service}
	}
	return failed(&model.Backend{ID: id, Source: model.Source{Object: service}}, fault, service)
}

func (e *Engine) buildStreams(n *node, _ one) built[*model.Streams] {
	streams, fault := attempt(e, named("the TCP and UDP ports"), func() built[*model.Streams] { return build(translator.BuildStreams(e.view(n))) })
	if fault != nil {
		return failed(&model.Streams{}, fault, object.Ref{})
	}
	return streams
}

// buildHost has the translator close a host if it can, which keeps the certificate that other hosts
// may borrow, and the catch-all's answer to load balancers.
func (e *Engine) buildHost(n *node, name string) built[*model.Host] {
	try := func(v translator.View) (built[*model.Host], *problem.Problem) {
		return attempt(e, func() string { return "the host " + name }, func() built[*model.Host] { return build(translator.BuildHost(v, name)) })
	}
	host, fault := try(e.view(n))
	if fault == nil {
		return host
	}
	// A wildcard host repeats the rules without a host, which may be another tenant's.
	blamed, again := model.CatchAll, fault
	if strings.HasPrefix(name, "*.") {
		host, again = try(closing{e.view(n), model.CatchAll})
	}
	if again != nil {
		blamed = name
		host, again = try(closing{View: e.view(n)})
	}
	if again != nil {
		closed := model.Route{Problem: fault.Code}.Answering(http.StatusServiceUnavailable, fault.Message)
		host.value = &model.Host{Name: name, Routes: []model.Route{closed}}
	}
	fault.Closed = true
	claims := e.claims.get(n, blamed)
	for _, ing := range claims {
		host.problems = append(host.problems, fault.On(ing.Ref))
	}
	if len(claims) == 0 {
		host.problems = append(host.problems, fault.On(object.Ref{}))
	}
	return host
}

// panicMark tells a quarantine for a panic from one that Envoy caused.
const panicMark = "\x00panic\x00"

// relabel stops a problem from laying a panic at Envoy's door.
func relabel(p *problem.Problem) {
	if p.Code != problem.Rejected {
		return
	}
	if _, message, ours := strings.Cut(p.Message, panicMark); ours {
		p.Code, p.Message, p.Fix = problem.InternalError, message, reportBug
	}
}

// rejecting is a view in which one more object is quarantined.
type rejecting struct {
	translator.View
	ref    object.Ref
	reason string
}

func (v rejecting) Rejection(ref object.Ref) string {
	if ref == v.ref {
		return v.reason
	}
	return v.View.Rejection(ref)
}

// closing is a view in which the Ingresses of one host, or else of all, are closed.
type closing struct {
	translator.View
	only string
}

func (v closing) Claims(name string) (claims []*translator.Ingress) {
	for _, ing := range v.View.Claims(name) {
		if v.only == "" || v.only == name {
			ing = closedIngress(v.View, ing.Ref)
		}
		claims = append(claims, ing)
	}
	return claims
}

// closedIngress holds an Ingress's names and certificates, and closes its whole hosts: with its guards
// and regexes unknown, anything less could let a request reach a less guarded rule.
func closedIngress(v translator.View, ref object.Ref) *translator.Ingress {
	ing, _ := translator.ParseIngress(namesOnly{rejecting{v, ref, panicMark}}, ref)
	return ing
}

// namesOnly is a view in which an Ingress has only what decides its names, and a guard over its hosts.
// Rejecting such an Ingress closes them, whatever the operator has waived.
type namesOnly struct{ translator.View }

// Secret spares fetching the guard's.
func (namesOnly) Secret(object.Ref) *corev1.Secret { return nil }

func (v namesOnly) Ingress(ref object.Ref) *networkingv1.Ingress {
	const prefix = "nginx.ingress.kubernetes.io/"
	ing := v.View.Ingress(ref).DeepCopy()
	for i := range ing.Spec.Rules {
		ing.Spec.Rules[i].HTTP = nil
	}
	given := ing.Annotations
	ing.Annotations = map[string]string{prefix + "auth-tls-secret": ref.Namespace + "/none"}
	for _, key := range []string{object.ClassAnnotation, prefix + "canary", prefix + "server-alias", prefix + "from-to-www-redirect"} {
		if value, ok := given[key]; ok {
			ing.Annotations[key] = value
		}
	}
	return ing
}
