package harness

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Protocol is what a client speaks.
type Protocol string

// The protocols. Over plain HTTP, those built on HTTP/2 use prior knowledge.
const (
	HTTP1  Protocol = ""
	HTTP10 Protocol = "HTTP/1.0"
	HTTP2  Protocol = "HTTP/2"
	// WebSocket upgrades, then exchanges one message for each request. Its status is 101.
	WebSocket Protocol = "WebSocket"
	// GRPC makes a unary call to the URL's path, such as /echo.Echo/Say. Any code but OK is an error.
	GRPC Protocol = "gRPC"
	// GRPCStream exchanges one message for each request on a stream that stays open.
	GRPCStream Protocol = "gRPC stream"
)

// None leaves out the SNI or the Host header when given as its value.
const None = "-"

// Header has one value for each name. Over HTTP/1, names are sent as they are written.
type Header map[string]string

// Request is sent byte for byte: nothing is cleaned, resolved or followed.
type Request struct {
	// URL gives the port (by its scheme), the SNI, the Host header and the request target.
	URL, Method string
	Header      Header
	Body        []byte
	Chunked     bool
	Protocol    Protocol

	SNI        string
	ClientCert *testenv.Certificate
	// Source is the client's IP address: any in 127.0.0.0/8, or a testenv.PodIP.
	Source string
	// Preface is written before anything else, as a PROXY protocol header is.
	Preface string
}

// Get is a GET over HTTP/1.1.
func Get(url string) Request { return Request{URL: url} }

// With returns the request with one more header.
func (r Request) With(name, value string) Request {
	header := Header{}
	maps.Copy(header, r.Header)
	header[name] = value
	r.Header = header
	return r
}

// Over returns the request with another protocol.
func (r Request) Over(p Protocol) Request {
	r.Protocol = p
	return r
}

func (r Request) String() string {
	text := fmt.Sprintf("%s %.150s", r.method(), r.URL)
	for _, detail := range [][2]string{{"over", string(r.Protocol)}, {"with SNI", r.SNI}, {"from", r.Source}} {
		if detail[1] != "" {
			text += " " + detail[0] + " " + detail[1]
		}
	}
	if len(r.Header) > 0 {
		text += fmt.Sprintf(" %.200s", fmt.Sprint(r.Header)[len("map"):])
	}
	return text
}

func (r Request) method() string { return cmp.Or(r.Method, http.MethodGet) }

func (r Request) split() (scheme, authority, target string) {
	scheme, rest, _ := strings.Cut(r.URL, "://")
	end := strings.IndexAny(rest, "/?")
	if end < 0 {
		return scheme, rest, "/"
	}
	return scheme, rest[:end], "/" + strings.TrimPrefix(rest[end:], "/")
}

// Response is an answer.
type Response struct {
	Status int
	Proto  string
	Header http.Header
	Body   []byte
	// Echo is zero unless a pod's echo is the body.
	Echo Echo
	// Cert is what the proxy presented.
	Cert *x509.Certificate
	// Closing tells that the proxy will take no more requests on the connection.
	Closing bool
}

// CertName is the common name of the certificate, if there is one.
func (r Response) CertName() string {
	if r.Cert == nil {
		return ""
	}
	return r.Cert.Subject.CommonName
}

func readResponse(response *http.Response) (Response, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Proto: response.Proto, Header: response.Header, Body: body, Closing: response.Close}, err
}

// Client sends every request to one proxy, whatever its host. It verifies no certificate.
type Client struct{ HTTPAddress, HTTPSAddress string }

func clientOf(ip string) Client {
	return Client{net.JoinHostPort(ip, "80"), net.JoinHostPort(ip, "443")}
}

// Do sends a request on a connection of its own.
func (c Client) Do(r Request) (Response, error) {
	conn, err := c.Dial(r)
	if err != nil {
		return Response{}, err
	}
	defer conn.Close()
	return conn.Do(r)
}

// Expect is Do, with an error also for an answer that is not as wanted.
func (c Client) Expect(r Request, want Want) (Response, error) {
	got, err := c.Do(r)
	if err == nil {
		err = want.Match(got)
	}
	if err != nil {
		return got, fmt.Errorf("%s: %w", r, err)
	}
	return got, nil
}

// Conn is one connection. It never reconnects, so a test sees it being closed.
type Conn struct {
	net.Conn
	cert    *x509.Certificate
	session session
}

type session interface {
	exchange(Request) (Response, error)
	Close() error
}

// Dial opens the connection that a request needs, without sending it.
func (c Client) Dial(r Request) (*Conn, error) {
	scheme, _, _ := r.split()
	address, dialer := c.HTTPAddress, net.Dialer{Timeout: testenv.Patience}
	if scheme == "https" {
		address = c.HTTPSAddress
	}
	if r.Source != "" {
		dialer.LocalAddr = &net.TCPAddr{IP: net.ParseIP(r.Source)}
	}
	raw, err := dialer.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	conn := &Conn{Conn: raw}
	if err := conn.open(r); err != nil {
		raw.Close()
		return nil, err
	}
	return conn, nil
}

func (c *Conn) open(r Request) (err error) {
	if err := c.SetDeadline(time.Now().Add(testenv.Patience)); err != nil {
		return err
	}
	if _, err := io.WriteString(c.Conn, r.Preface); err != nil {
		return err
	}
	if scheme, _, _ := r.split(); scheme == "https" {
		secure := tls.Client(c.Conn, r.tlsConfig())
		if err := secure.Handshake(); err != nil {
			return err
		}
		c.Conn, c.cert = secure, secure.ConnectionState().PeerCertificates[0]
	}
	switch r.Protocol {
	case HTTP2:
		c.session, err = newHTTP2(c.Conn)
	case GRPC, GRPCStream:
		c.session, err = newGRPC(c.Conn, r)
	default:
		c.session = newHTTP1(c.Conn)
	}
	return err
}

func (r Request) tlsConfig() *tls.Config {
	_, authority, _ := r.split()
	host, _, _ := strings.Cut(authority, ":")
	config := &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"http/1.1"}}
	if r.SNI != None {
		config.ServerName = cmp.Or(r.SNI, host)
	}
	if r.Protocol == HTTP2 || r.Protocol == GRPC || r.Protocol == GRPCStream {
		config.NextProtos = []string{"h2"}
	}
	if r.ClientCert != nil {
		// Certificates would be withheld from a server that asks for another issuer.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return new(r.ClientCert.TLS()), nil
		}
	}
	return config
}

// Do sends a request, which may be for another host than the connection was opened for.
func (c *Conn) Do(r Request) (Response, error) {
	if err := c.SetDeadline(time.Now().Add(testenv.Patience)); err != nil {
		return Response{}, err
	}
	got, err := c.session.exchange(r)
	got.Cert = c.cert
	_ = json.Unmarshal(got.Body, &got.Echo) // Not every answer is a pod's.
	if err == nil {
		_ = c.SetDeadline(time.Time{}) // It fails only once the proxy has hung up.
	}
	return got, err
}

// Close closes the connection.
func (c *Conn) Close() error {
	c.session.Close()
	return c.Conn.Close()
}
