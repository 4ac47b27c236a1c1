package translator

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// origin is the scheme, host and port of a server that an annotation names by URL.
type origin struct {
	secure bool
	host   string
	port   uint16
}

func parseOrigin(text string) (o origin, ok bool) {
	u, err := url.Parse(text)
	if err != nil {
		return o, false
	}
	o = origin{secure: u.Scheme == "https", host: canonicalHost(u.Hostname())}
	port, err := syntax.Int(1, 65535).Parse(cmp.Or(u.Port(), map[bool]string{false: "80", true: "443"}[o.secure]))
	o.port = uint16(port)
	return o, err == nil && validTarget(o.host)
}

func (o origin) variant() model.Variant {
	if !o.secure {
		return model.Variant{}
	}
	return model.Variant{TLS: model.BackendTLS{Enabled: true, SNI: serverName(o.host), Options: model.TLSOptions{Max: model.TLS13}}}
}

// service finds the Service that a cluster DNS name stands for, so that its pods are reached directly.
func (o origin) service(view View) (model.BackendID, bool) {
	name := strings.TrimSuffix(strings.TrimSuffix(o.host, ".svc."+view.Flags().ClusterDomain), ".svc")
	service, namespace, ok := strings.Cut(name, ".")
	if !ok || strings.Contains(namespace, ".") {
		return model.BackendID{}, false
	}
	// A name without .svc could be a public domain, which a namespace must not be able to capture.
	if name == o.host {
		return model.BackendID{}, false
	}
	port, fault := resolveService(view, namespace, &networkingv1.IngressServiceBackend{
		Name: service, Port: networkingv1.ServiceBackendPort{Number: int32(o.port)},
	}, false)
	port.Variant = o.variant()
	return port.BackendID, fault == nil
}

func (b *ruleBuilder) externalAuth() (*model.ExternalAuth, *problem.Problem) {
	o, extra := b.options.External, b.options.AuthSnippet
	auth := &model.ExternalAuth{
		Loopback: b.view.Flags().Loopback, Method: o.Method, AlwaysSetCookie: o.AlwaysSetCookie,
		SignIn: b.bound.Bind(o.SignIn), ReturnParam: o.ReturnParam,
	}
	if fault := b.authServer(auth); fault != nil {
		return nil, fault
	}
	if o.RequestRedirect != nil {
		auth.Headers = append(auth.Headers, model.Header{Name: "X-Auth-Request-Redirect", Value: o.RequestRedirect})
	}
	for _, name := range extra.Request.Remove {
		auth.Headers = append(auth.Headers, model.Header{Name: name})
	}
	auth.Headers = b.bound.BindHeaders(auth.Headers, b.ing.authHeaders, extra.Request.Set)
	if extra.Host != nil {
		auth.Host = b.bound.Bind(extra.Host)
	}
	for _, name := range o.ResponseHeaders {
		auth.Copy = append(auth.Copy, model.HeaderCopy{From: name, To: name})
	}
	auth.Copy = append(auth.Copy, b.edits.Copies...)
	if o.CacheKey != nil {
		auth.CacheKey, auth.Cache = slices.Concat(model.Literal(b.path.text+" "), b.bound.Bind(o.CacheKey)), o.Cache
	}
	return auth, nil
}

var authority = regexp.MustCompile(`^(https?://)([^/?]*)(.*)$`)

// authServer settles where the call goes. No part of the request has a say in that.
func (b *ruleBuilder) authServer(auth *model.ExternalAuth) *problem.Problem {
	// Whatever stands for the request's own host is given a name that no other can have.
	const self = "_self"
	text := slices.Clone(b.options.External.URL)
	if text[0].Variable == model.VarScheme {
		text[0] = model.Part{Literal: "https"}
	}
	text = b.bound.Bind(text)
	if len(text) > 1 && strings.HasSuffix(text[0].Literal, "://") && (text[1].Variable == model.VarHostname || text[1].Variable == model.VarAuthority) {
		text[1] = model.Part{Literal: self}
		text = b.bound.Bind(text)
	}
	m := authority.FindStringSubmatch(text[0].Literal)
	ownHost, port, _ := strings.Cut(m[2], ":")
	usualPort := port == "" || port == "80" || port == "443"
	if ownHost == self && !usualPort && exactHost(b.name) {
		ownHost, m[2] = b.name, b.name+":"+port
		text[0].Literal = m[1] + m[2] + m[3]
	}
	server, ok := parseOrigin(m[1] + m[2])
	if open := m[3] == "" && len(text) > 1 && text[1].Variable != model.VarURI; open || !ok && (ownHost != self || !usualPort) {
		return &problem.Problem{Code: problem.AnnotationInvalid, Message: "its host is malformed, or depends on the request",
			Fix: "write the auth server's name, or $host alone"}
	}
	auth.URL = text
	if usualPort && (ownHost == self || server.host == b.name) {
		return b.sibling(auth, strings.TrimSuffix(m[1], "://"), slices.Concat(model.Literal(m[3]), text[1:]))
	}
	if id, ok := server.service(b.view); ok {
		auth.Via = &id
	} else if !auth.Loopback && local(server.host) {
		return &problem.Problem{Code: problem.AnnotationInvalid, Message: "its host is the proxy's own machine", Fix: "name the auth server's Service"}
	}
	return nil
}

// sibling sends the call to the backend of the host's own rule for its path, where nginx would
// have gone out through public DNS and come back in.
func (b *ruleBuilder) sibling(auth *model.ExternalAuth, scheme string, target model.Text) *problem.Problem {
	path, query, hasQuery := strings.Cut(target[0].Literal, "?")
	payer := b.budgetOf(b.ing)
	d := b.destinationOf(knownPart(model.Literal(path)), payer)
	r := d.rule
	if d.certain && (r == nil || !b.ruleBuilder(r).plain()) {
		return &problem.Problem{Code: problem.AnnotationInvalid, Absent: object.Ref{Kind: object.Ingress, Namespace: b.ing.Ref.Namespace},
			Message: "no open rule on " + b.name + " serves " + path, Fix: "add an Ingress for that path on this host, with no auth or redirect of its own"}
	}
	if d.certain {
		path, d.certain = b.ruleBuilder(r).rewritten(cmp.Or(path, "/"), payer)
	}
	if !d.certain {
		return &problem.Problem{Code: problem.AnnotationInvalid, Message: "finding its rule on " + b.name + " takes too much work",
			Fix: "name the auth server's Service, or simplify the host's regexes and rewrites"}
	}
	if hasQuery {
		path += "?" + query
	}
	port, _ := b.service(r.ing, r.path)
	auth.Via = new(b.ruleBuilder(r).backend(port, r.ing))
	auth.URL = slices.Concat(model.Literal("http://sibling"+path), target[1:])
	auth.Host = b.bound.Bind(model.Var(model.VarHostname))
	auth.Headers = []model.Header{
		{Name: "X-Forwarded-Proto", Value: model.Literal(scheme)}, {Name: "X-Forwarded-Host", Value: auth.Host},
	}
	return nil
}

// plain reports whether the rule's backend answers every request itself. Otherwise a call straight
// to its pods could be approved where the rule would have refused it.
func (b *ruleBuilder) plain() bool {
	_, redirects := b.fixedRedirect(model.Route{})
	asks := (b.options.Basic.Enabled || b.options.External.Enabled()) && !b.under(b.config.global.NoAuth)
	closed := b.broken || b.ing.closed.paths || slices.Contains(b.shut, b.ing)
	return b.path.service != nil && !closed && !asks && !redirects && !slices.ContainsFunc(b.steps(), leavesRule)
}
