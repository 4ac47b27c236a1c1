package guard

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Call is what an input knows of one route's call to the auth server.
type Call struct {
	View resolve.View
	// Host is the name that the route serves, and Path the route's path as it was declared.
	Host, Path string
	Variables  syntax.Route
	// Headers go on the call after the standard ones.
	Headers []model.Header
	// Locate finds the backend that serves a path of the route's own host, and the path that it gets.
	Locate func(path string) (model.BackendID, string, *problem.Problem)
}

// Call builds the call to the auth server. With a problem, the route must be closed.
func (e *External) Call(c Call) (*model.ExternalAuth, *problem.Problem) {
	auth := &model.ExternalAuth{
		Loopback: c.View.Flags().Loopback, Method: e.Method, AlwaysSetCookie: e.AlwaysSetCookie,
		SignIn: c.Variables.Bind(e.SignIn), ReturnParam: e.ReturnParam,
	}
	if fault := c.address(auth, e.URL); fault != nil {
		return nil, new(fault.AtAnnotation(annotation.Key("auth-url"), e.URL.String()))
	}
	if e.RequestRedirect != nil {
		auth.Headers = append(auth.Headers, model.Header{Name: "X-Auth-Request-Redirect", Value: e.RequestRedirect})
	}
	auth.Headers = c.Variables.BindHeaders(auth.Headers, c.Headers)
	for _, name := range e.ResponseHeaders {
		auth.Copy = append(auth.Copy, model.HeaderCopy{From: name, To: name})
	}
	if e.CacheKey != nil {
		auth.CacheKey, auth.Cache = slices.Concat(model.Literal(c.Path+" "), c.Variables.Bind(e.CacheKey)), e.Cache
	}
	return auth, nil
}

var authority = regexp.MustCompile(`^(https?://)([^/?]*)(.*)$`)

// ownHost stands in a URL for the request's own host, where that is known only with the request.
// No real name has an underscore at its start.
const ownHost = "_self"

// bindURL fills in what is known of a URL without a request.
func (c Call) bindURL(url model.Text) model.Text {
	url = slices.Clone(url)
	if url[0].Variable == model.VarScheme {
		url[0] = model.Part{Literal: "https"}
	}
	url = c.Variables.Bind(url)
	if len(url) > 1 && strings.HasSuffix(url[0].Literal, "://") &&
		(url[1].Variable == model.VarHostname || url[1].Variable == model.VarAuthority) {
		url[1] = model.Part{Literal: ownHost}
		url = c.Variables.Bind(url)
	}
	return url
}

// address settles where the call goes. No part of the request has a say in that.
func (c Call) address(auth *model.ExternalAuth, url model.Text) *problem.Problem {
	url = c.bindURL(url)
	m := authority.FindStringSubmatch(url[0].Literal)
	scheme, hostPort, path := m[1], m[2], m[3]
	host, port, _ := strings.Cut(hostPort, ":")
	usualPort := port == "" || port == "80" || port == "443"
	if host == ownHost && !usualPort && !strings.Contains(c.Host, "*") {
		host, hostPort = c.Host, c.Host+":"+port
		url[0].Literal = scheme + hostPort + path
	}
	server, ok := resolve.ParseOrigin(scheme + hostPort)
	requestExtendsHost := path == "" && len(url) > 1 && url[1].Variable != model.VarURI
	if requestExtendsHost || !ok && (host != ownHost || !usualPort) {
		return &problem.Problem{Code: problem.AnnotationInvalid,
			Message: "its host is malformed, or depends on the request", Fix: "write the auth server's name, or $host alone"}
	}
	auth.URL = url
	if usualPort && (host == ownHost || server.Host == c.Host) {
		return c.onOwnHost(auth, strings.TrimSuffix(scheme, "://"), path, url[1:])
	}
	if id, ok := server.Service(c.View); ok {
		auth.Via = &id
	} else if !auth.Loopback && resolve.Local(server.Host) {
		return &problem.Problem{Code: problem.AnnotationInvalid,
			Message: "its host is the proxy's own machine", Fix: "name the auth server's Service"}
	}
	return nil
}

// onOwnHost sends the call straight to the backend of the host's own rule for its path. nginx would
// go out through public DNS and come back in.
func (c Call) onOwnHost(auth *model.ExternalAuth, scheme, target string, rest model.Text) *problem.Problem {
	path, query, hasQuery := strings.Cut(target, "?")
	backend, path, fault := c.Locate(path)
	if fault != nil {
		return fault
	}
	if hasQuery {
		path += "?" + query
	}
	auth.Via = &backend
	auth.URL = slices.Concat(model.Literal("http://sibling"+path), rest)
	auth.Host = c.Variables.Bind(model.Var(model.VarHostname))
	auth.Headers = []model.Header{
		{Name: "X-Forwarded-Proto", Value: model.Literal(scheme)}, {Name: "X-Forwarded-Host", Value: auth.Host},
	}
	return nil
}
