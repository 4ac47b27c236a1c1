package model

import (
	"net/http"
	"slices"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// These make one route from another. None changes what the first one points to.

// When is the route for only those of its requests that also pass the tests.
func (r Route) When(tests ...HeaderMatch) Route {
	r.Match.Headers = slices.Concat(r.Match.Headers, tests)
	return r
}

// Answering is the route with a response from the proxy itself.
func (r Route) Answering(status int, why string) Route {
	r.Respond, r.Redirect, r.Why = &Respond{Status: status}, nil, why
	return r
}

// Redirecting is the route with a redirect.
func (r Route) Redirecting(status uint32, location Text, why string) Route {
	r.Respond, r.Redirect, r.Why = nil, &Redirect{Status: int(status), Location: location}, why
	return r
}

// Closed is the route with the 503 of a path that fails closed.
func (r Route) Closed(cause problem.Code) Route {
	r.Problem = cause
	return r.Answering(http.StatusServiceUnavailable, "the path is closed by a problem with its Ingress")
}

// Forwarding is the route with a changed copy of its Forward.
func (r Route) Forwarding(change func(*Forward)) Route {
	r.Forward = new(*r.Forward)
	change(r.Forward)
	return r
}
