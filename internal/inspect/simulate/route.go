package simulate

import (
	"cmp"
	"crypto/x509"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// MethodQuery is the method of RFC 10008.
const MethodQuery = "QUERY"

// Request is what a client sends.
type Request struct {
	// Port is the scheme of the listener that the client connects to, and Hosts the set that it serves.
	Port  model.Scheme
	Hosts model.HostSet
	Peer  netip.Addr
	// SNI is in lower case, and empty if none is sent.
	SNI string
	// Chain is the client's certificate, followed by its issuers.
	Chain []*x509.Certificate
	// Trusted takes the place of a Chain that would pass, for a caller that has no certificate.
	Trusted bool

	Method, Authority, URI string
	Header                 http.Header
}

// Result is how far a request gets. Fields are filled in their order, up to the step that ends it.
type Result struct {
	*Exchange
	// TLSHost is the host that the SNI picks. It is nil on the HTTP port and for the default certificate.
	TLSHost *model.Host
	// CertificateVerdict says what became of the client's certificate, if one is asked for.
	CertificateVerdict string
	// Refusal is set if Envoy answers before it tries any route.
	Refusal *Refusal
	// Hosts are all that could take the request, and Host is the one that does.
	Hosts []*model.Host
	Host  *model.Host
	// Routes are the table that is tried, and Route is its first match. It is nil for a 404.
	Routes []model.Route
	Route  *model.Route
}

// NoAnswer is the Status of a Refusal that closes the connection during its handshake.
const NoAnswer = 0

// Refusal is an answer that no route gives.
type Refusal struct {
	Status int
	Why    string
}

// PassedThrough reports whether the connection goes to TLSHost's backend whole, and no route is tried.
func (r *Result) PassedThrough() bool {
	return r.TLSHost != nil && (r.TLSHost.Passthrough != nil || len(r.TLSHost.TCP) > 0)
}

// Route follows a request to the route that takes it. It does not apply the route's guards.
func Route(m Model, request *Request) *Result {
	x, acceptable := receive(request, m.Edge())
	r := &Result{Exchange: x}
	if request.Port == model.HTTPS {
		r.handshake(m)
	}
	switch {
	case r.PassedThrough(), r.Refusal != nil:
	case request.Port == model.HTTPS && request.Hosts == "" && r.TLSHost == nil && m.Edge().RejectUnknownSNI:
		r.Refusal = &Refusal{NoAnswer, "ssl-reject-handshake closes a connection whose SNI names no host"}
	case request.Method == http.MethodTrace:
		r.Refusal = &Refusal{http.StatusMethodNotAllowed, "TRACE reaches no backend"}
	case request.Method == MethodQuery && r.Field("content-type") == "":
		r.Refusal = &Refusal{http.StatusBadRequest, "a QUERY needs a Content-Type"}
	case !acceptable:
		r.Refusal = &Refusal{http.StatusBadRequest, "the path holds an escaped NUL"}
	default:
		r.route(m)
	}
	return r
}

func (r *Result) handshake(m Model) {
	r.TLSHost = Handshake(m, r.Request.Hosts, r.Request.SNI)
	if l := ListenerOf(m, r.Request.Hosts); l != nil && l.Dedicated && !r.PassedThrough() {
		r.dedicatedHandshake(l)
	}
	if r.TLSHost == nil || r.PassedThrough() || r.TLSHost.ClientAuth == nil {
		return
	}
	r.asked, r.cert = true, model.CertTrusted
	if !r.Request.Trusted {
		r.cert, r.CertificateVerdict = verify(r.Request.Chain, r.TLSHost.ClientAuth.Trust)
	}
}

func (r *Result) dedicatedHandshake(l *model.Listener) {
	if r.TLSHost == nil {
		r.Refusal = &Refusal{NoAnswer, "no listener on this port has a usable certificate for the SNI"}
		return
	}
	r.handshakeHost = r.TLSHost.Name
	if l.ClientValidation == nil || r.Request.Trusted {
		return
	}
	trust := l.ClientValidation.Trust
	trust.Depth = cmp.Or(trust.Depth, envoysDepth)
	var verdict model.ClientCert
	if verdict, r.CertificateVerdict = verify(r.Request.Chain, trust); verdict != model.CertTrusted && !l.ClientValidation.Optional {
		r.Refusal = &Refusal{NoAnswer, "the listener needs a trusted client certificate: " + r.CertificateVerdict}
	}
}

// envoysDepth is the longest chain that Envoy takes unless it is told otherwise.
const envoysDepth = 100

func (r *Result) route(m Model) {
	r.Hosts = Hosts(m, r.Request.Hosts, r.Hostname())
	switch {
	case !r.asked:
		r.Host, r.Routes = r.Hosts[0], r.Hosts[0].Routes
	case slices.Contains(r.Hosts, r.TLSHost):
		r.Host, r.Routes = r.TLSHost, r.TLSHost.ClientAuth.Routes
	default:
		why := "a connection that asks for a client certificate serves only " + r.TLSHost.Name
		r.Refusal = &Refusal{http.StatusMisdirectedRequest, why}
	}
	r.Route = r.First(r.Routes)
}

// URIMatches reports whether a request with nothing but this URI meets a match.
func URIMatches(m model.Match, uri string) bool {
	x, acceptable := receive(&Request{URI: uri}, &model.Edge{})
	return acceptable && strings.HasPrefix(uri, "/") && x.Matches(m)
}
