package compare

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
)

// aspect is one thing that is compared: a header by its canonical name, or one of these.
type aspect string

const (
	certificate       aspect = "certificate"
	certificateChain  aspect = "chain"
	clientCertificate aspect = "client-certificate"
	protocol          aspect = "protocol"
	status            aspect = "status"
	location          aspect = "Location"
	// locationQuery is apart from the rest of Location, as a sign-in page has a new one each time.
	locationQuery aspect = "location-query"
	body          aspect = "body"
)

// answer has the value of each aspect. One that it lacks is absent from the response.
type answer map[aspect]string

const noAnswer = "no answer"

func (a answer) failed() bool { return strings.HasPrefix(a[status], noAnswer) }

// unimportant are the headers that describe the connection, the moment or the proxy itself.
var unimportant = strings.Fields(`Age Connection Content-Length Date Expires Keep-Alive Server Transfer-Encoding
	X-Request-Id`)

// maxBody is how much of a body is compared, and bodyTime how long it may take. A stream has no end.
const (
	maxBody  = 1 << 20
	bodyTime = 2 * time.Second
)

// noteHandshake adds what the server presented.
func (a answer) noteHandshake(state tls.ConnectionState, host string) {
	leaf := state.PeerCertificates[0]
	// Each controller makes up a certificate for the hosts that have none, and no client trusts either.
	if bytes.Equal(leaf.RawIssuer, leaf.RawSubject) && leaf.VerifyHostname(host) != nil {
		a[certificate] = "a self-signed certificate for other hosts"
		return
	}
	a[certificate], a[certificateChain] = identify(leaf), terminal.Count(len(state.PeerCertificates), "certificate")
}

func identify(c *x509.Certificate) string {
	name := c.Subject.CommonName
	if name == "" && len(c.DNSNames) > 0 {
		name = c.DNSNames[0]
	}
	sum := sha256.Sum256(c.Raw)
	return fmt.Sprintf("%s, until %s, SHA-256 %x", name, c.NotAfter.Format(time.DateOnly), sum[:8])
}

// noteResponse adds the status and the headers. The URL is the request's.
func (a answer) noteResponse(response *http.Response, asked *url.URL) {
	a[status] = describe.Status(response.StatusCode)
	if response.TLS != nil {
		a[protocol] = fmt.Sprint("HTTP/", response.ProtoMajor)
	}
	for name, values := range response.Header {
		if !slices.Contains(unimportant, name) {
			a[aspect(name)] = headerValue(name, values)
		}
	}
	if response.Uncompressed {
		a["Content-Encoding"] = "gzip"
	}
	// Each proxy has pages of its own for errors and redirects, and nginx gives a type even to an empty body.
	if !hasContent(response) || response.ContentLength == 0 {
		delete(a, "Content-Type")
		delete(a, "Content-Encoding")
		delete(a, "Vary")
	}
	if target, err := asked.Parse(a[location]); err == nil && a[location] != "" {
		a[locationQuery], target.RawQuery = target.RawQuery, ""
		a[location] = target.String()
	}
}

func hasContent(response *http.Response) bool {
	return response.StatusCode/100 == 2 && response.StatusCode != http.StatusNoContent
}

// headerValue is the same whether a list comes on one line or on several.
func headerValue(name string, lines []string) string {
	var items []string
	for _, line := range lines {
		if name == "Set-Cookie" {
			items = append(items, cookieWithoutValue(line))
			continue
		}
		for item := range strings.SplitSeq(line, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	if name == "Vary" || name == "Set-Cookie" {
		slices.Sort(items)
		items = slices.Compact(items)
	}
	return cmp.Or(strings.Join(items, ", "), `""`)
}

// cookieWithoutValue leaves out what is secret or new each time.
func cookieWithoutValue(line string) string {
	cookie, err := http.ParseSetCookie(line)
	if err != nil {
		return "a malformed cookie"
	}
	cookie.Value, cookie.Quoted, cookie.Expires = "...", false, time.Time{}
	return cookie.String()
}

// noteBody adds a digest of the body. Cancel ends the request.
func (a answer) noteBody(response *http.Response, cancel context.CancelFunc) {
	if !hasContent(response) {
		return
	}
	defer time.AfterFunc(bodyTime, cancel).Stop()
	digest := sha256.New()
	if size, err := io.Copy(digest, io.LimitReader(response.Body, maxBody)); err != nil {
		a[body] = "a stream, or a body that does not end"
	} else {
		a[body] = fmt.Sprintf("%d bytes, SHA-256 %x", size, digest.Sum(nil)[:8])
	}
}

// noteFailure names the kind of an error. Its text has addresses, and so would always differ.
func (a answer) noteFailure(err error) {
	why := "the connection was closed, or the answer is not HTTP"
	timeout, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		why = "the connection was refused"
	case isNetwork && timeout.Timeout():
		why = "the time ran out"
	case strings.Contains(err.Error(), "tls: "):
		why = "the TLS handshake failed"
	}
	a[status] = noAnswer + ": " + why
}
