package gateway

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// externalAuth is an ExternalAuth filter. Its check lacks the backend, which depends on the listener.
type externalAuth struct {
	server backend
	check  model.AuthCheck
}

// readAuth makes the rule fail unless its auth server can be reached.
func (p *ruleParser) readAuth(r *rule, in *gatewayv1.HTTPExternalAuthFilter, field string) *fault {
	if r.filters.auth != nil {
		return unsupportedValue(field, "", "a rule can have only one ExternalAuth filter", "remove one")
	}
	auth := &externalAuth{server: p.service(in.BackendRef, field+".backendRef", "the rule's requests get 500")}
	r.filters.auth, r.failing = auth, r.failing || auth.server.invalid
	check := &auth.check
	check.MaxBody = cmp.Or(in.ForwardBody, &gatewayv1.ForwardBodyConfig{}).MaxSize
	switch in.ExternalAuthProtocol {
	case gatewayv1.HTTPRouteExternalAuthGRPCProtocol:
		check.GRPC, auth.server.id.Variant.Protocol = true, model.HTTP2
		check.RequestHeaders = cmp.Or(in.GRPCAuthConfig, &gatewayv1.GRPCAuthConfig{}).AllowedRequestHeaders
	case gatewayv1.HTTPRouteExternalAuthHTTPProtocol:
		config := cmp.Or(in.HTTPAuthConfig, &gatewayv1.HTTPAuthConfig{})
		if config.Path != "" && !plainPath.MatchString(config.Path) {
			return unsupportedValue(field+".http.path", config.Path, "it is not a path", "start it with /")
		}
		check.PathPrefix = strings.TrimRight(config.Path, "/")
		check.RequestHeaders, check.ResponseHeaders = config.AllowedRequestHeaders, config.AllowedResponseHeaders
	default:
		return unsupportedValue(field+".protocol", string(in.ExternalAuthProtocol), "there is no such protocol",
			"write HTTP or GRPC")
	}
	for _, name := range slices.Concat(check.RequestHeaders, check.ResponseHeaders) {
		if !httpguts.ValidHeaderFieldName(name) {
			return unsupportedValue(field, name, "it is not a header's name", "correct it")
		}
	}
	return nil
}

// forgeable are the headers that the backend expects from the auth server, and that the server has no
// need of. The client's own must be removed, or they would pass whenever the server sends none.
func (a *externalAuth) forgeable() []string {
	asked := append([]string{"authorization"}, a.check.RequestHeaders...)
	return slices.DeleteFunc(slices.Clone(a.check.ResponseHeaders), func(name string) bool {
		_, reserved := syntax.Header.Parse(name)
		return reserved != nil || slices.ContainsFunc(asked, func(other string) bool {
			return strings.EqualFold(name, other)
		})
	})
}
