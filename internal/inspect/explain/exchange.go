package explain

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/match"
	"github.com/lintel-ingress/lintel/internal/model"
)

// exchange is a request as Envoy sees it once its connection manager has been over it.
type exchange struct {
	*Request
	scheme          model.Scheme
	authority, path string
	// query has its question mark.
	query  string
	header http.Header
	client netip.Addr
	cert   model.ClientCert
	// asked is set when the handshake asked for the client's certificate.
	asked bool
}

// receive fails where Envoy refuses the path.
func receive(r *Request, edge *model.Edge) (x *exchange, ok bool) {
	host, port := splitAuthority(r.authority)
	x = &exchange{Request: r, scheme: r.port, authority: strings.TrimSuffix(host, ".") + port,
		header: r.header.Clone(), client: r.peer, cert: model.CertAbsent}
	for name := range x.header {
		if !edge.KeepUnderscores && strings.Contains(name, "_") {
			delete(x.header, name)
		}
	}
	believed := x.trust(edge.Forwarded)
	if !believed || x.field("x-forwarded-proto") == "" {
		x.header.Set("X-Forwarded-Proto", string(r.port))
	} else if x.field("x-forwarded-proto") == string(model.HTTPS) {
		x.scheme = model.HTTPS
	}
	if !believed || x.field("x-forwarded-host") == "" {
		x.header.Set("X-Forwarded-Host", x.authority)
	}
	path, _, _ := strings.Cut(r.uri, "?")
	x.query = r.uri[len(path):]
	x.path, ok = normalise(path)
	return x, ok
}

// trust takes the client's address from a proxy in front: the last in the chain that is not itself
// a proxy. It reports whether that proxy's word on the scheme is taken too.
func (x *exchange) trust(forwarded *model.Forwarded) bool {
	if forwarded == nil || !within(forwarded.From, x.peer) {
		return false
	}
	for _, text := range slices.Backward(strings.Split(x.field("x-forwarded-for"), ",")) {
		address, err := netip.ParseAddr(strings.TrimSpace(text))
		if err != nil {
			x.client = x.peer
			break
		}
		if x.client = address; !within(forwarded.From, address) {
			break
		}
	}
	return forwarded.Scheme && x.port == model.HTTP
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

func (x *exchange) hostname() string {
	host, _ := splitAuthority(x.authority)
	return host
}

func (x *exchange) field(name string) string {
	switch name {
	case ":authority", "host":
		return x.authority
	case ":method":
		return x.method
	case ":path":
		return x.path + x.query
	case "cookie":
		return strings.Join(x.header.Values(name), "; ")
	default:
		return strings.Join(x.header.Values(name), ",")
	}
}

func (x *exchange) cookie(name string) (value string, found bool) {
	for pair := range strings.SplitSeq(x.field("cookie"), ";") {
		if key, value, ok := strings.Cut(strings.TrimLeft(pair, " "), "="); ok && key == name {
			if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
				value = value[1 : len(value)-1]
			}
			return value, true
		}
	}
	return "", false
}

// upgrade is the protocol that the request asks to switch to, unless Envoy ignores the offer.
func (x *exchange) upgrade() string {
	token := x.field("upgrade")
	if !strings.Contains(strings.ToLower(x.field("connection")), "upgrade") || strings.EqualFold(token, "h2c") || strings.HasPrefix(token, "TLS/") {
		return ""
	}
	return strings.ToLower(token)
}

// unmet is the first condition of a route, besides its path, that the request fails, or empty.
func (x *exchange) unmet(m model.Match) string {
	var failed model.Match
	switch {
	case m.Port != "" && m.Port != x.port:
		failed.Port = m.Port
	case m.Scheme != "" && m.Scheme != x.scheme:
		failed.Scheme = m.Scheme
	case m.ClientCert != "" && m.ClientCert != x.cert:
		failed.ClientCert = m.ClientCert
	default:
		for _, h := range m.Headers {
			if !match.Header(h, x.field(h.Name)) {
				return describe.HeaderCondition(h)
			}
		}
		if m.Cookie == nil {
			return ""
		}
		if value, found := x.cookie(m.Cookie.Name); found && value == m.Cookie.Value {
			return ""
		}
		failed.Cookie = m.Cookie
	}
	return describe.Conditions(failed)[0]
}

// first is the route that takes the request, or nil.
func (x *exchange) first(routes []model.Route) *model.Route {
	for i := range routes {
		if m := routes[i].Match; x.unmet(m) == "" && match.Whole(m.Regex, x.path) {
			return &routes[i]
		}
	}
	return nil
}

func (x *exchange) expand(text model.Text, route *model.Route) string {
	return text.Expand(func(p model.Part) string { return x.variable(p, route) })
}

func (x *exchange) variable(p model.Part, route *model.Route) string {
	uri := x.path + x.query
	switch p.Variable {
	case model.VarHostname:
		return x.hostname()
	case model.VarAuthority:
		return x.authority
	case model.VarScheme:
		return x.field("x-forwarded-proto")
	case model.VarMethod:
		return x.method
	case model.VarURI:
		return uri
	case model.VarTrimmedURI:
		return strings.TrimSuffix(uri, "/")
	case model.VarEscapedURI:
		return escapeBytes(uri, func(c byte) bool { return !model.Unreserved(c) })
	case model.VarPath:
		return x.path
	case model.VarQuery:
		return strings.TrimPrefix(x.query, "?")
	case model.VarQuerySuffix:
		return x.query
	case model.VarClient:
		return x.client.String()
	case model.VarHeader:
		return x.field(p.Name)
	case model.VarCookie:
		value, _ := x.cookie(p.Name)
		return value
	case model.VarArgument:
		return match.Group(`\?(?:[^&]*&)*?`+regexp.QuoteMeta(p.Name)+`=([^&]*).*`, x.query, 1)
	case model.VarCapture:
		if p.Name != "" {
			return match.Group(route.Captures, x.field(p.Name), p.Group)
		}
		return match.Group(route.Captures, x.path, p.Group)
	case model.VarRequestID:
		return cmp.Or(x.field("x-request-id"), "{requestID}")
	case model.VarCertSubject:
		return x.subject()
	default:
		return fmt.Sprint(model.Text{p})
	}
}

func (x *exchange) subject() string {
	if !x.asked || len(x.chain) == 0 {
		return ""
	}
	return distinguishedName(x.chain[0].RawSubject)
}
