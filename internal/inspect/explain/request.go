package explain

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/idna"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Question is a request as a user types it. Only URL is required.
type Question struct {
	URL, Method string
	// Headers are "Name: value" lines.
	Headers []string
	// Client is the address that connects.
	Client string
	// SNI replaces the URL's host in the handshake. NoSNI sends none.
	SNI string
	// Chain is the client's certificate, followed by its issuers.
	Chain []*x509.Certificate
}

// NoSNI is a value of Question.SNI.
const NoSNI = "-"

// DefaultClient is reserved for documentation, so it stands for a stranger on the internet.
const DefaultClient = "203.0.113.1"

// Request is a Question that makes sense.
type Request struct {
	url, method    string
	port           model.Scheme
	authority, uri string
	sni            string
	header         http.Header
	peer           netip.Addr
	chain          []*x509.Certificate
}

var (
	urlForm       = regexp.MustCompile(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*)://)?(?:([^/?#]*)@)?([^/?#]*)([^#]*)`)
	authorityForm = regexp.MustCompile(`^(\[[0-9A-Fa-f:.]+\]|[-A-Za-z0-9._]+)(:[0-9]{1,5})?$`)
)

// Parse checks a Question. The path is kept byte for byte, but for what no client can send.
func Parse(q Question) (*Request, error) {
	r := &Request{method: cmp.Or(q.Method, http.MethodGet), header: http.Header{}, chain: q.Chain}
	if err := r.parseURL(strings.TrimSpace(q.URL)); err != nil {
		return nil, err
	}
	if !httpguts.ValidHeaderFieldName(r.method) || r.method == http.MethodConnect {
		return nil, fmt.Errorf("%q is not a method that an Ingress serves: write one such as POST", r.method)
	}
	peer, err := netip.ParseAddr(cmp.Or(q.Client, DefaultClient))
	if err != nil {
		return nil, fmt.Errorf("the client %q is not an IP address", q.Client)
	}
	r.peer = peer.Unmap().WithZone("")
	if q.SNI != "" {
		r.sni = strings.ToLower(q.SNI)
	}
	if q.SNI == NoSNI {
		r.sni = ""
	}
	for i, line := range q.Headers {
		name, value, ok := strings.Cut(line, ":")
		value = strings.Trim(value, " \t")
		switch {
		case !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf(`header %d is malformed: write "Name: value"`, i+1)
		case !strings.EqualFold(name, "host"):
			r.header.Add(name, value)
		case authorityForm.MatchString(value):
			r.authority = value
		default:
			return nil, fmt.Errorf("the Host header %q is not a host with an optional port", value)
		}
	}
	return r, nil
}

func (r *Request) parseURL(text string) error {
	parts := urlForm.FindStringSubmatch(text)
	switch scheme := strings.ToLower(parts[1]); scheme {
	case "", "http", "ws":
		r.port = model.HTTP
	case "https", "wss":
		r.port = model.HTTPS
	default:
		return fmt.Errorf("the scheme %q is neither http nor https", scheme)
	}
	r.authority = parts[3]
	if !authorityForm.MatchString(r.authority) {
		host, port := splitAuthority(r.authority)
		ascii, err := idna.Lookup.ToASCII(host)
		if r.authority = ascii + port; err != nil || !authorityForm.MatchString(r.authority) {
			return fmt.Errorf("%q is not a URL with a host: write one such as https://shop.example/cart", text)
		}
	}
	if parts[2] != "" {
		credentials, err := url.PathUnescape(parts[2])
		if err != nil {
			credentials = parts[2]
		}
		user, password, _ := strings.Cut(credentials, ":")
		(&http.Request{Header: r.header}).SetBasicAuth(user, password)
	}
	r.uri = "/" + strings.TrimPrefix(escapeBytes(parts[4], func(c byte) bool { return c <= ' ' || c >= 0x7f }), "/")
	r.url = string(r.port) + "://" + r.authority + r.uri
	// Clients send no SNI for an address, and leave out a final dot.
	host, _ := splitAuthority(r.authority)
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err != nil {
		r.sni = strings.ToLower(strings.TrimSuffix(host, "."))
	}
	return nil
}

// splitAuthority returns the port with its colon.
func splitAuthority(authority string) (host, port string) {
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		return authority[:colon], authority[colon:]
	}
	return authority, ""
}

func escapeBytes(text string, escaped func(byte) bool) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if escaped(c) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
