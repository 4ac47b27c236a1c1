package diff

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
)

// probe is what one state does with the requests for one URI.
type probe struct {
	// main takes the request as it was made. It is a 404 if no route does.
	main *model.Route
	// rule is the name of main's rule.
	rule string
	// routes are all that some request for the URI can reach, with another scheme, method, header or cookie.
	routes        []*model.Route
	guards, facts []describe.Fact
}

var notFound = &model.Route{Respond: &model.Respond{Status: http.StatusNotFound}}

// served reports whether the URI belongs to an Ingress's rule or default backend.
func (p *probe) served() bool {
	return !p.main.Source.Object.IsZero() && (p.main.Path != "" || p.main.Forward != nil)
}

// intercepted reports whether a snippet or an annotation answers in place of any rule.
func (p *probe) intercepted() bool { return !p.main.Source.Object.IsZero() && !p.served() }

// stranger is an address that is reserved for documentation, so no allow list names it.
var stranger = netip.MustParseAddr("203.0.113.1")

// status is what a stranger gets from a route that the proxy answers itself, and 0 from one that forwards.
// A snippet's "deny all" is such a route, with an address list.
func status(r *model.Route) int {
	switch list := r.Guards.Addresses; {
	case r.Forward != nil:
		return 0
	case list != nil && !list.Admits(stranger):
		return http.StatusForbidden
	case r.Redirect != nil:
		return r.Redirect.Status
	default:
		return r.Respond.Status
	}
}

// refuses is true of a route that an Ingress has to keep requests out.
func refuses(r *model.Route) bool {
	return !r.Source.Object.IsZero() && !admits(r) && status(r) < http.StatusInternalServerError
}

func admits(r *model.Route) bool { return status(r) < http.StatusBadRequest }

// outcome is a route's action, unless a stranger never gets that far.
func outcome(r *model.Route) string {
	if refuses(r) {
		return describe.Status(status(r))
	}
	return describe.Action(r)
}

func send(s *State, set model.HostSet, hostname string, request simulate.Request) *probe {
	request.Hosts, request.SNI, request.Authority, request.Trusted = set, hostname, hostname, true
	if l := simulate.ListenerOf(s, set); l != nil {
		request.Port = l.Scheme()
	}
	secure := simulate.Route(s, &request)
	if secure.PassedThrough() {
		// The host's routes still serve a client that sends no SNI.
		request.SNI = ""
		secure = simulate.Route(s, &request)
	}
	p := &probe{}
	p.main = p.follow(secure)
	p.guards = append(p.guards, describe.Guards(p.main)...)
	p.facts = append(p.facts, describe.Settings(p.main)...)
	if host := secure.TLSHost; host != nil && host.ClientAuth != nil {
		need := "optional"
		stopsAnonymous := func(r *model.Route) bool {
			return r.Match.ClientCert == model.CertAbsent && r.Forward == nil
		}
		if slices.ContainsFunc(p.routes, stopsAnonymous) {
			need = "required"
		}
		detail := need + ", trusting " + host.ClientAuth.Trust.Source.Object.String()
		p.guards = append(p.guards, describe.Fact{Name: "client certificate", Detail: detail})
	}
	if set != "" || request.Port == model.HTTP {
		return p
	}
	request.Port = model.HTTP
	plain := p.follow(simulate.Route(s, &request))
	switch action := describe.Action(plain); {
	case action == describe.Action(p.main):
	case ofRoute(plain) && !p.served(): // Its own probe is over HTTP.
	case plain.Redirect != nil && strings.HasPrefix(plain.Redirect.Location.String(), "https://"):
		detail := describe.Status(plain.Redirect.Status)
		p.guards = append(p.guards, describe.Fact{Name: "HTTPS redirect", Detail: detail})
	default:
		p.facts = append(p.facts, describe.Fact{Name: "over HTTP", Detail: action})
	}
	return p
}

// follow returns the route that a request got, and notes those ahead of it that other requests would take.
func (p *probe) follow(result *simulate.Result) *model.Route {
	for i := range result.Routes {
		r := &result.Routes[i]
		if r == result.Route {
			p.routes = append(p.routes, r)
			return r
		}
		ofURL, ofClient := splitMatch(r.Match)
		if ofRoute(r) || !result.Matches(ofURL) {
			continue
		}
		p.routes = append(p.routes, r)
		switch fact := (describe.Fact{Name: when(ofClient), Detail: outcome(r)}); {
		case result.Request.Port != model.HTTPS || ofClient.ClientCert != "":
		case refuses(r):
			p.guards = append(p.guards, fact)
		default:
			p.facts = append(p.facts, fact)
		}
	}
	return notFound
}

func when(m model.Match) string { return "when " + strings.Join(describe.Conditions(m), " and ") }

// splitMatch parts the conditions that a URL settles from those that depend on what else the client sends.
func splitMatch(m model.Match) (ofURL, ofClient model.Match) {
	ofURL, ofClient = m, model.Match{Cookie: m.Cookie, ClientCert: m.ClientCert}
	ofURL.Cookie, ofURL.ClientCert, ofURL.Headers = nil, "", nil
	for _, h := range m.Headers {
		if h.Name == ":authority" || h.Name == ":path" {
			ofURL.Headers = append(ofURL.Headers, h)
		} else {
			ofClient.Headers = append(ofClient.Headers, h)
		}
	}
	return ofURL, ofClient
}
