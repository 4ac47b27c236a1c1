package compare

import (
	"cmp"
	"context"
	"crypto/tls"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/time/rate"

	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
)

// userAgent marks the requests in access logs, unless they have one of their own.
const userAgent = "lintel-compare"

// client sends requests to one address.
type client struct {
	address Address
	limiter *rate.Limiter
	timeout time.Duration
	// closed has the sockets that took no connection at the start, so that no request waits for them again.
	closed map[string]error
	// local is the address from which it connects.
	local string
}

func newClient(address Address, o Options) *client {
	return &client{address: address, limiter: rate.NewLimiter(rate.Limit(o.Rate), 1), timeout: o.Timeout}
}

// reach tries each socket that the requests need. It fails if none takes a connection.
func (c *client) reach(ctx context.Context, requests []*request) error {
	c.closed = map[string]error{}
	open := map[string]bool{}
	var first error
	for _, r := range requests {
		socket := c.address.socket(r.parsed)
		if open[socket] || c.closed[socket] != nil {
			continue
		}
		conn, err := (&net.Dialer{Timeout: c.timeout}).DialContext(ctx, "tcp", socket)
		if err != nil {
			c.closed[socket], first = err, cmp.Or(first, err)
			continue
		}
		open[socket] = true
		c.local, _, _ = net.SplitHostPort(conn.LocalAddr().String())
		_ = conn.Close() // Nothing was written.
	}
	if len(open) > 0 {
		return nil
	}
	return first
}

// send makes a connection for each request, so that each has a handshake and may meet another pod.
// It follows no redirect, and uses no proxy of the environment.
func (c *client) send(ctx context.Context, r *simulate.Request) answer {
	got, socket := answer{}, c.address.socket(r)
	if err := cmp.Or(c.closed[socket], c.limiter.Wait(ctx)); err != nil {
		got.noteFailure(err)
		return got
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, seen := outgoing(r).WithContext(ctx), &handshake{noted: answer{}}
	transport := &http.Transport{
		DisableKeepAlives: true, ForceAttemptHTTP2: true, TLSClientConfig: seen.config(r.SNI),
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, network, socket)
		},
	}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	seen.copyTo(got)
	if err != nil {
		got.noteFailure(err)
		return got
	}
	defer response.Body.Close()
	got.noteResponse(response, &url.URL{Scheme: request.URL.Scheme, Host: r.Authority, Path: request.URL.Path})
	got.noteBody(response, cancel)
	return got
}

// outgoing keeps the path byte for byte, unless it starts with two slashes. Go would read such an opaque path
// as a host, so there the bytes that no URL may have are escaped.
func outgoing(r *simulate.Request) *http.Request {
	path, query, hasQuery := strings.Cut(r.URI, "?")
	target := &url.URL{Scheme: string(r.Port), Host: r.Authority, Path: path, RawQuery: query, ForceQuery: hasQuery}
	target.RawPath = simulate.EscapeBytes(path, func(c byte) bool {
		return c > unicode.MaxASCII || strings.IndexByte("\"<>\\^`{|}", c) >= 0
	})
	if decoded, err := url.PathUnescape(path); err == nil {
		target.Path = decoded
	}
	if !strings.HasPrefix(path, "//") {
		target.Opaque = path
	}
	header := r.Header.Clone()
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), userAgent))
	return &http.Request{Method: r.Method, URL: target, Host: r.Authority, Header: header}
}

// handshake notes what a server presents, even if the request then fails. It may outlive the request.
type handshake struct {
	lock  sync.Mutex
	noted answer
}

func (h *handshake) config(sni string) *tls.Config {
	return &tls.Config{
		// Certificates are compared with each other, and a wrong one is among the things to find.
		ServerName: sni, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			h.lock.Lock()
			defer h.lock.Unlock()
			h.noted.noteHandshake(state, sni)
			return nil
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			h.lock.Lock()
			defer h.lock.Unlock()
			h.noted[clientCertificate] = "asked for"
			return &tls.Certificate{}, nil
		},
	}
}

func (h *handshake) copyTo(a answer) {
	h.lock.Lock()
	defer h.lock.Unlock()
	maps.Copy(a, h.noted)
}
