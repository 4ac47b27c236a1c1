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
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/idna"

	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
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
	// Gateway, unless zero, is the one whose address the client dials.
	Gateway object.Ref
}

// NoSNI is a value of Question.SNI.
const NoSNI = "-"

// DefaultClient is reserved for documentation, so it stands for a stranger on the internet.
const DefaultClient = "203.0.113.1"

// Request is a Question that makes sense.
type Request struct {
	simulate.Request
	url     string
	gateway object.Ref
	// rivals are the other sets in which a host takes the URL.
	rivals []model.HostSet
}

var (
	urlForm       = regexp.MustCompile(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*)://)?(?:([^/?#]*)@)?([^/?#]*)([^#]*)`)
	authorityForm = regexp.MustCompile(`^(\[[0-9A-Fa-f:.]+\]|[-A-Za-z0-9._]+)(:[0-9]{1,5})?$`)
)

// Parse checks a Question. The path is kept byte for byte, but for what cannot be shown.
func Parse(q Question) (*Request, error) {
	r := &Request{gateway: q.Gateway}
	r.Method, r.Header, r.Chain = cmp.Or(q.Method, http.MethodGet), http.Header{}, q.Chain
	if err := r.parseURL(strings.TrimSpace(q.URL)); err != nil {
		return nil, err
	}
	if !httpguts.ValidHeaderFieldName(r.Method) || r.Method == http.MethodConnect {
		return nil, fmt.Errorf("%q is not a method that an Ingress serves: write one such as POST", r.Method)
	}
	peer, err := netip.ParseAddr(cmp.Or(q.Client, DefaultClient))
	if err != nil {
		return nil, fmt.Errorf("the client %q is not an IP address", q.Client)
	}
	r.Peer = peer.Unmap().WithZone("")
	if q.SNI != "" {
		r.SNI = strings.ToLower(q.SNI)
	}
	if q.SNI == NoSNI {
		r.SNI = ""
	}
	for i, line := range q.Headers {
		name, value, ok := strings.Cut(line, ":")
		value = strings.Trim(value, " \t")
		switch {
		case !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf(`header %d is malformed: write "Name: value"`, i+1)
		case !strings.EqualFold(name, "host"):
			r.Header.Add(name, value)
		case authorityForm.MatchString(value):
			r.Authority = value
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
		r.Port = model.HTTP
	case "https", "wss":
		r.Port = model.HTTPS
	default:
		return fmt.Errorf("the scheme %q is neither http nor https", scheme)
	}
	r.Authority = parts[3]
	if !authorityForm.MatchString(r.Authority) {
		host, port := simulate.SplitAuthority(r.Authority)
		ascii, err := idna.Lookup.ToASCII(host)
		if r.Authority = ascii + port; err != nil || !authorityForm.MatchString(r.Authority) {
			return fmt.Errorf("%q is not a URL with a host: write one such as https://shop.example/cart", text)
		}
	}
	if parts[2] != "" {
		credentials, err := url.PathUnescape(parts[2])
		if err != nil {
			credentials = parts[2]
		}
		user, password, _ := strings.Cut(credentials, ":")
		(&http.Request{Header: r.Header}).SetBasicAuth(user, password)
	}
	r.URI = "/" + strings.TrimPrefix(escapeInvisible(parts[4]), "/")
	r.url = string(r.Port) + "://" + r.Authority + r.URI
	// Clients send no SNI for an address, and leave out a final dot.
	host, _ := simulate.SplitAuthority(r.Authority)
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err != nil {
		r.SNI = strings.ToLower(strings.TrimSuffix(host, "."))
	}
	return nil
}

// escapeInvisible escapes spaces, control characters and bytes that are not UTF-8.
func escapeInvisible(uri string) string {
	var b strings.Builder
	for len(uri) > 0 {
		c, size := utf8.DecodeRuneInString(uri)
		invisible := c == ' ' || c == utf8.RuneError || !unicode.IsPrint(c)
		b.WriteString(simulate.EscapeBytes(uri[:size], func(byte) bool { return invisible }))
		uri = uri[size:]
	}
	return b.String()
}
