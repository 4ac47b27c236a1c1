package ingress

import (
	"net/http"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/rewrite"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

var verifyHeader = map[model.ClientCert]string{
	model.CertTrusted: "SUCCESS", model.CertAbsent: "NONE", model.CertUntrusted: "FAILED:certificate is not trusted",
}

// requireClientCertificates moves the host's routes to where only its own handshake reaches them.
func requireClientCertificates(r *router, host *model.Host) {
	ing := r.clientAuth
	if ing == nil || r.closedBy != nil {
		return
	}
	client := ing.options.Client
	admitted := admittedBy[client.Verify]

	auth := &model.ClientAuth{Source: ing.source(annotation.Field("auth-tls-secret")), Trust: *ing.clientTrust}
	for _, state := range []model.ClientCert{model.CertAbsent, model.CertUntrusted} {
		if slices.Contains(admitted, state) {
			continue
		}
		route, why := r.hostRoute(ing, "auth-tls-secret", r.snippet.Response), "the client certificate is "+string(state)
		route.Match.ClientCert = state
		if route = route.Answering(http.StatusBadRequest, why); client.ErrorPage != nil {
			route = route.Redirecting(http.StatusFound, r.variables(ing).Bind(client.ErrorPage), why)
		}
		auth.Routes = append(auth.Routes, route)
	}
	for _, state := range admitted {
		for _, route := range host.Routes {
			early := identity(state, client.PassPEM)
			early.Remove = append(early.Remove, route.Early.Remove...)
			route.Match.ClientCert, route.Guards.Subject, route.Early = state, client.Subject, early
			auth.Routes = append(auth.Routes, route)
		}
	}
	host.ClientAuth, host.Routes = auth, withoutClientCertificate(r, ing)
}

func identity(state model.ClientCert, passPEM bool) model.HeaderEdits {
	edits := model.HeaderEdits{Remove: []string{"ssl-client-cert"}, Set: []model.Header{
		{Name: syntax.VerifyHeader, Value: model.Literal(verifyHeader[state])},
		{Name: "ssl-client-subject-dn", Value: model.Var(model.VarCertSubject)},
		{Name: "ssl-client-issuer-dn", Value: model.Var(model.VarCertIssuer)},
	}}
	if passPEM {
		edits.Set = append(edits.Set, model.Header{Name: "ssl-client-cert", Value: model.Var(model.VarCertPEM)})
	}
	return edits
}

// withoutClientCertificate is all that the host answers on connections where none was asked for.
func withoutClientCertificate(r *router, ing *Ingress) []model.Route {
	base := r.hostRoute(ing, "auth-tls-secret", r.snippet.Response)
	elsewhere, evasive := base, base
	elsewhere.Match.Port, evasive.Match.Regex = model.HTTPS, pattern.Evasive
	routes := []model.Route{
		elsewhere.Answering(http.StatusMisdirectedRequest, "the host asks for a client certificate, and this connection was opened for another"),
		evasive.Answering(http.StatusBadRequest, "on a host with a guard, a path must have one meaning"),
	}
	for _, rule := range r.rules {
		if !rule.challenge {
			continue
		}
		for _, route := range r.ruleRoutes(rule, rewrite.Requests{Match: rule.match}) {
			route.Early = identity(model.CertAbsent, false)
			routes = append(routes, route)
		}
	}
	return append(routes, base.Redirecting(ing.options.Redirects.Status, secureLocation(r.server, ing), "the host asks for a client certificate"))
}
