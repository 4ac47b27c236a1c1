package agent

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// newSubrequest builds the call that ingress-nginx would make.
func newSubrequest(ctx context.Context, r *request, ext *model.ExternalAuth) (*http.Request, error) {
	x := newExpansion(r)
	target, err := subrequestURL(x, ext.URL)
	if err != nil {
		return nil, cmp.Or(x.err, err)
	}
	// The URL's host name goes without its port, but an IPv6 address keeps its brackets.
	host := strings.TrimSuffix(target.Host, ":"+target.Port())
	req := &http.Request{
		Method: cmp.Or(ext.Method, http.MethodGet),
		URL:    target,
		Host:   cmp.Or(x.expand(ext.Host), host),
		Header: subrequestHeader(x, ext),
	}
	if x.err != nil {
		return nil, x.err
	}
	if ext.Via != nil {
		// Envoy adds TLS if the cluster has it.
		target.Scheme = "http"
		req.Header.Set(rundir.EgressHeader, ext.Via.Name())
	}
	return req.WithContext(ctx), nil
}

// subrequestURL takes the scheme and host from literal text alone, so that no client can choose them.
func subrequestURL(r *expansion, text model.Text) (*url.URL, error) {
	const variable = "\x00"
	literal, _, _ := strings.Cut(text.Expand(func(model.Part) string { return variable }), variable)
	scheme, rest, _ := strings.Cut(literal, "://")
	if end := strings.IndexAny(rest, "/?"); end >= 0 {
		rest = rest[:end]
	}
	origin := scheme + "://" + rest
	server, err := url.Parse(origin)
	if err != nil || server.Hostname() == "" {
		return nil, errors.New("the URL has no literal scheme and host")
	}
	path := strings.TrimPrefix(r.expand(text), origin)
	target, err := url.ParseRequestURI("/" + escape(strings.TrimPrefix(path, "/"), visible))
	if err != nil {
		// The parser's error would quote the client's query, which may hold a token.
		return nil, errors.New("the URL's path has a malformed escape")
	}
	target.Scheme, target.Host = server.Scheme, server.Host
	return target, nil
}

func subrequestHeader(r *expansion, ext *model.ExternalAuth) http.Header {
	header := make(http.Header, len(r.header)+8)
	for name, values := range r.header {
		if !withheld(name) {
			header[name] = values
		}
	}
	set := func(name, value string) {
		if header.Del(name); value != "" {
			header.Set(name, value)
		}
	}
	set("Cookie", r.field("cookie"))
	set("X-Original-URL", r.scheme()+"://"+r.authority+r.uri)
	set("X-Original-Method", r.method)
	set("X-Auth-Request-Redirect", r.uri)
	set("X-Sent-From", "nginx-ingress-controller")
	set("X-Real-IP", r.client.String())
	set("X-Forwarded-For", r.client.String())
	if ext.Method != "" {
		set("X-Original-URI", r.uri)
		set("X-Scheme", r.scheme())
	}
	for _, h := range ext.Headers {
		if !steersProxy(h.Name) {
			set(h.Name, r.expand(h.Value))
		}
	}
	// net/http sends neither of these when it has no value. The first stops it naming itself, and
	// the second lets it repeat any method on a pooled connection that turns out to be closed.
	for _, name := range []string{"User-Agent", "X-Idempotency-Key"} {
		if header[name] == nil {
			header[name] = nil
		}
	}
	return header
}

// withheld are the client's headers that describe its own connection or body.
func withheld(name string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Upgrade", "Te", "Expect", "Transfer-Encoding", "Content-Length", "Proxy", "X-Forwarded-Proto":
		return true
	}
	return steersProxy(name)
}

// steersProxy are the headers that the egress listener would obey.
func steersProxy(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "x-envoy-") || strings.HasPrefix(name, "x-lintel-")
}
