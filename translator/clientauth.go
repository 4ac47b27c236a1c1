package translator

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

func (b *hostBuilder) clientAuthOwner() *Ingress {
	return b.oldest("auth-tls-secret", func(ing *Ingress) string {
		if ing.clientTrust == nil {
			return ""
		}
		return fmt.Sprint(ing.clientTrust.Source.Object.Key(), ing.options.Client.Depth, ing.options.Client.Verify, " ", ing.options.Client.Subject)
	})
}

// admittedBy is what each verify mode lets in. A longer list holds all of a shorter one.
var admittedBy = map[string][]model.ClientCert{
	options.VerifyOn:       {model.CertTrusted},
	options.VerifyOptional: {model.CertTrusted, model.CertAbsent},
	options.VerifyNoCA:     {model.CertTrusted, model.CertAbsent, model.CertUntrusted},
}

// unmetBy names the annotation of an Ingress that would refuse a client whom the winner admits, if any would.
func unmetBy(ing, winner *Ingress) (annotation string) {
	own, inForce := ing.options.Client, winner.options.Client
	switch {
	case !bytes.Equal(ing.clientTrust.CA, winner.clientTrust.CA) || !bytes.Equal(ing.clientTrust.CRL, winner.clientTrust.CRL):
		return "auth-tls-secret"
	case own.Subject != "" && own.Subject != inForce.Subject:
		return "auth-tls-match-cn"
	case len(admittedBy[own.Verify]) < len(admittedBy[inForce.Verify]):
		return "auth-tls-verify-client"
	default:
		return ""
	}
}

var verifyHeader = map[model.ClientCert]string{
	model.CertTrusted: "SUCCESS", model.CertAbsent: "NONE", model.CertUntrusted: "FAILED:certificate is not trusted",
}

// requireClientCertificates moves the host's routes to where only its own handshake reaches them.
func (b *hostBuilder) requireClientCertificates(host *model.Host) {
	ing := b.clientAuth
	if ing == nil || b.closedBy != nil {
		return
	}
	client := ing.options.Client
	admitted := admittedBy[client.Verify]

	auth := &model.ClientAuth{Source: ing.source(options.Field("auth-tls-secret")), Trust: *ing.clientTrust}
	for _, state := range []model.ClientCert{model.CertAbsent, model.CertUntrusted} {
		if slices.Contains(admitted, state) {
			continue
		}
		route, why := b.hostRoute(ing, "auth-tls-secret", b.server.Response), "the client certificate is "+string(state)
		route.Match.ClientCert = state
		if route = answer(route, http.StatusBadRequest, why); client.ErrorPage != nil {
			route = redirect(route, http.StatusFound, b.known(ing).Bind(client.ErrorPage), why)
		}
		auth.Routes = append(auth.Routes, route)
	}
	for _, state := range admitted {
		for _, route := range host.Routes {
			route.Match.ClientCert, route.Guards.Subject, route.Early = state, client.Subject, identity(state, client.PassPEM)
			auth.Routes = append(auth.Routes, route)
		}
	}
	host.ClientAuth, host.Routes = auth, b.withoutClientCertificate(ing)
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
func (b *hostBuilder) withoutClientCertificate(ing *Ingress) []model.Route {
	base := b.hostRoute(ing, "auth-tls-secret", b.server.Response)
	elsewhere, evasive := base, base
	elsewhere.Match.Port, evasive.Match.Regex = model.HTTPS, pattern.Evasive
	routes := []model.Route{
		answer(elsewhere, http.StatusMisdirectedRequest, "the host asks for a client certificate, and this connection was opened for another"),
		answer(evasive, http.StatusBadRequest, "on a host with a guard, a path must have one meaning"),
	}
	for _, r := range b.rules {
		if !r.challenge {
			continue
		}
		for _, route := range b.ruleRoutes(r) {
			route.Early = identity(model.CertAbsent, false)
			routes = append(routes, route)
		}
	}
	return append(routes, redirect(base, ing.options.Redirects.Status, b.secureLocation(ing), "the host asks for a client certificate"))
}
