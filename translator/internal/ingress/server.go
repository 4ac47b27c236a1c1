package ingress

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// server is what holds for every path of a host, like a server block of nginx.
type server struct {
	*host
	// secure is set when plain HTTP is redirected by default.
	secure bool
	// snippet is the server snippet of snippetOwner with the ConfigMap's behind it, and empty if that is nil.
	snippet      *snippet.Snippet
	snippetOwner *Ingress
	// clientAuth, unless nil, is the Ingress whose settings for client certificates are in force.
	clientAuth *Ingress
	// unguarded have lost a guard to an older Ingress's setting, so their own paths are closed.
	unguarded map[*Ingress]problem.Code
	// closedBy, unless nil, has an unusable guard that covers the whole host, and closedFor is its problem.
	closedBy  *Ingress
	closedFor problem.Code
	// guarded is set when anything on the host keeps some requests out.
	guarded bool

	rules []*rule
	// places are the rules and the snippet's locations, in the order in which they are tried.
	places []place
}

// newServer settles the conflicts between the host's Ingresses.
func newServer(h *host, secure bool) *server {
	s := &server{host: h, secure: secure, snippet: &snippet.Snippet{}, clientAuth: h.clientAuthOwner()}
	if s.snippetOwner = s.serverSnippetOwner(); s.snippetOwner != nil {
		s.snippet = s.snippetOwner.options.ServerSnippet
	} else {
		s.snippet, s.snippetOwner = operatorSnippet(h)
	}
	for _, ing := range s.ingresses {
		if ing.clientTrust == nil || ing.unsafe {
			continue
		}
		if name := unmetBy(ing, s.clientAuth); name != "" {
			s.loseGuard(ing, name, s.clientAuth)
		}
	}
	s.closeIfUnguarded()
	s.rules = orderedRules(h)
	s.places, s.guarded = s.orderedPlaces(), s.hasGuard(withOperators) || s.guests.Guarded
	return s
}

// closeIfUnguarded closes the whole host if a guard that covers it is unusable, and tells the others.
func (s *server) closeIfUnguarded() {
	if i := slices.IndexFunc(s.ingresses, func(ing *Ingress) bool { return ing.closed.hosts != nil }); i >= 0 {
		s.closeHost(s.ingresses[i], s.ingresses[i].closed.hosts.Code)
	} else if ing := s.clientAuth; ing != nil && !s.hasSNI() {
		s.closeHost(ing, problem.AnnotationRefused)
		s.report.Add(ing.Ref, problem.Problem{
			Code: problem.AnnotationRefused, Annotation: annotation.Key("auth-tls-secret"), Closed: true,
			Message: "a client certificate can be asked for only on a named host", Fix: "give every rule a host"})
	}
	s.limitSpread()
	for _, ing := range s.ingresses {
		if s.closedBy != nil && ing != s.closedBy && ing.closed.hosts == nil {
			s.report.Add(ing.Ref, problem.Problem{
				Code: problem.SettingConflict, Field: ing.rulesFor(s.primary).field, Value: s.primary, Closed: true,
				Message: s.closedBy.Ref.String() + " has an unusable guard for this whole host", Fix: "correct that Ingress"})
		}
	}
}

// closeHost keeps the first cause.
func (s *server) closeHost(by *Ingress, cause problem.Code) {
	if s.closedBy == nil {
		s.closedBy, s.closedFor = by, cause
	}
}

func (s *server) closePaths(of *Ingress, cause problem.Code) {
	if s.unguarded == nil {
		s.unguarded = map[*Ingress]problem.Code{}
	}
	s.unguarded[of] = cause
}

// loseGuard closes the paths of an Ingress whose guard for the host is not in force.
func (s *server) loseGuard(ing *Ingress, name string, winner *Ingress) {
	fault := resolve.FailClosed(s.view.Flags(), ing.Ref, problem.Problem{
		Code: problem.SettingConflict, Annotation: annotation.Key(name),
		Message: "this guard is not in force on " + s.name, Fix: "move it to " + winner.Ref.String()})
	if fault.Closed {
		s.closePaths(ing, fault.Code)
	}
	s.report.Add(ing.Ref, fault)
}

// hasGuard reports whether anything on the host keeps some requests out. Of each snippet, only one part counts.
func (s *server) hasGuard(part func(*snippet.Snippet) *snippet.Snippet) bool {
	return len(s.config.global.BlockedRanges) > 0 || slices.ContainsFunc(s.rules, func(r *rule) bool {
		return r.ing.closed.paths || r.broken != "" || guardsPaths(r.ing.options, part)
	}) || restricts(part(s.snippet)) || s.closedBy != nil || s.clientAuth != nil
}

// serverSnippetOwner is the oldest Ingress with a server snippet that does more than tune.
func (s *server) serverSnippetOwner() (owner *Ingress) {
	for _, ing := range s.ingresses {
		own := ing.options.ServerSnippet.OfIngress()
		effects := len(own.Addresses) + own.Routes() + len(own.Variables) + len(own.CookieFlags) + len(own.Charset) + len(own.OnSuccess) + edits(own.Response) + edits(own.Request)
		switch {
		case effects == 0 && own.Admitted == nil && !own.EditsResponses() || ing.unsafe:
		case owner == nil:
			owner = ing
		case !reflect.DeepEqual(own, owner.options.ServerSnippet.OfIngress()):
			s.lose(ing, problem.Problem{Annotation: annotation.Key("server-snippet")}, "the server snippet", owner)
			if restricts(own) {
				s.loseGuard(ing, "server-snippet", owner)
			}
		}
	}
	return owner
}

func edits(e model.HeaderEdits) int { return len(e.Remove) + len(e.Set) + len(e.Add) }

// variables are those that a text on this host can know without a request.
func (s *server) variables(ing *Ingress) syntax.Route {
	route := syntax.Route{Namespace: ing.Ref.Namespace, Ingress: ing.Ref.Name, ClientAuth: s.clientAuth != nil}
	if exactHost(s.name) {
		route.Host = s.name
	}
	return route
}

// limitSpread refuses a setting of the whole host that is too large for other Ingresses' routes to repeat.
func (s *server) limitSpread() {
	if len(s.ingresses) < 2 {
		return
	}
	if ing := s.clientAuth; ing != nil && s.spreadsTooFar(ing, "auth-tls-match-cn", limits.Cost{Instructions: pattern.Size(ing.options.Client.Subject)}) {
		s.closeHost(ing, problem.LimitExceeded)
	}
	if ing := s.snippetOwner; ing != nil && s.spreadsTooFar(ing, "server-snippet", limits.Cost{Bytes: ing.serverSize}) {
		if restricts(s.snippet.OfIngress()) {
			s.closeHost(ing, problem.LimitExceeded)
		}
		s.snippet, s.snippetOwner = operatorSnippet(s.host)
		s.closePaths(ing, problem.LimitExceeded)
	}
}

func (s *server) spreadsTooFar(owner *Ingress, name string, each limits.Cost) bool {
	routes := 0
	for _, ing := range s.ingresses {
		if ing != owner {
			routes += ing.rulesFor(s.primary).cost.Routes
		}
	}
	if !each.Times(routes * limits.Copies(s.name)).Excessive() {
		return false
	}
	message := fmt.Sprintf("it is too large for the %d paths of other Ingresses on %s to repeat", routes, s.name)
	fault := limits.Exceeded(message, "shorten it")
	fault.Annotation, fault.Closed = annotation.Key(name), true
	s.report.Add(owner.Ref, fault)
	return true
}

// admittedBy is what each verify mode lets in. A longer list holds all of a shorter one.
var admittedBy = map[string][]model.ClientCert{
	options.VerifyOn:       {model.CertTrusted},
	options.VerifyOptional: {model.CertTrusted, model.CertAbsent},
	options.VerifyNoCA:     {model.CertTrusted, model.CertAbsent, model.CertUntrusted},
}

// unmetBy names the annotation of an Ingress that would refuse a client whom the winner admits, if any would.
func unmetBy(ing, winner *Ingress) (name string) {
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

// hostRoute is the start of a route that an Ingress's annotation puts on the whole host.
func (s *server) hostRoute(ing *Ingress, name string, response model.HeaderEdits) model.Route {
	return model.Route{Source: ing.source(annotation.Field(name)), HSTS: ing.options.HSTS,
		Response: mergeEdits(s.variables(ing), ing.options.Response, response)}
}
