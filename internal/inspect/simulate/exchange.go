package simulate

import (
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Exchange is a request as Envoy sees it once its connection manager has been over it.
type Exchange struct {
	// Request is as the client sent it.
	Request         *Request
	Authority, Path string
	// Query has its question mark.
	Query  string
	Header http.Header
	// Client is the address that guards judge.
	Client netip.Addr

	scheme model.Scheme
	cert   model.ClientCert
	// asked is set when the handshake asked for the client's certificate.
	asked bool
	// handshakeHost is the name of the host that the SNI has picked.
	handshakeHost string
}

// receive fails where Envoy refuses the path.
func receive(r *Request, edge *model.Edge) (x *Exchange, ok bool) {
	host, port := SplitAuthority(r.Authority)
	x = &Exchange{Request: r, scheme: r.Port, Authority: strings.TrimSuffix(host, ".") + port,
		Header: http.Header{}, Client: r.Peer, cert: model.CertAbsent}
	for name, values := range r.Header {
		if keeps(edge, name) {
			x.Header[name] = slices.Clone(values)
		}
	}
	x.trust(edge)
	path, _, _ := strings.Cut(r.URI, "?")
	x.Query = r.URI[len(path):]
	x.Path, ok = normalise(path)
	return x, ok
}

// Within reports whether one of the ranges holds an address.
func Within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

// Hostname is the authority without its port.
func (x *Exchange) Hostname() string {
	host, _ := SplitAuthority(x.Authority)
	return host
}

// Field is the value of a header or pseudo-header, given in lower case. It is empty if there is none.
func (x *Exchange) Field(name string) string {
	switch name {
	case ":authority", "host":
		return x.Authority
	case ":method":
		return x.Request.Method
	case ":path":
		return x.Path + x.Query
	case "cookie":
		return strings.Join(x.Header.Values(name), "; ")
	default:
		return strings.Join(x.Header.Values(name), ",")
	}
}

func (x *Exchange) cookie(name string) (value string, found bool) {
	for pair := range strings.SplitSeq(x.Field("cookie"), ";") {
		if key, value, ok := strings.Cut(strings.TrimLeft(pair, " "), "="); ok && key == name {
			if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
				value = value[1 : len(value)-1]
			}
			return value, true
		}
	}
	return "", false
}

// parameter is the first query parameter of a name, undecoded.
func (x *Exchange) parameter(name string) (value string, found bool) {
	for pair := range strings.SplitSeq(strings.TrimPrefix(x.Query, "?"), "&") {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Upgrade is the protocol that the request asks to switch to, unless Envoy ignores the offer.
func (x *Exchange) Upgrade() string {
	if !strings.Contains(strings.ToLower(x.Field("connection")), "upgrade") {
		return ""
	}
	var offered []string
	for token := range strings.SplitSeq(x.Field("upgrade"), ",") {
		if token = strings.TrimSpace(token); token != "" && !Whole(model.IgnoredUpgrade, token) {
			offered = append(offered, strings.ToLower(token))
		}
	}
	return strings.Join(offered, ",")
}

var invalidHeaderName = regexp.MustCompile(model.InvalidHeaderName)

// keeps reports whether the proxy passes on a request header of that name.
func keeps(edge *model.Edge, name string) bool {
	return (edge.KeepUnderscores || !strings.Contains(name, "_")) &&
		(edge.KeepInvalidHeaders || !invalidHeaderName.MatchString(name))
}
