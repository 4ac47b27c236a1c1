package agent

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc/metadata"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// request is a client's request, as Envoy describes it.
type request struct {
	method, authority, uri string
	header                 http.Header
	client                 netip.Addr
	// connection is what Envoy knows for itself, and no client can forge.
	connection metadata.MD
	// size is the bytes of the URL and the headers' values.
	size int
}

func newRequest(ctx context.Context, attrs *authv3.AttributeContext_HttpRequest) (*request, error) {
	r := &request{method: attrs.GetMethod(), authority: attrs.GetHost(), uri: attrs.GetPath(), header: http.Header{}}
	r.size = len(r.authority) + len(r.uri)
	for _, h := range attrs.GetHeaderMap().GetHeaders() {
		if !strings.HasPrefix(h.GetKey(), ":") {
			r.header.Add(h.GetKey(), string(h.GetRawValue()))
			r.size += len(h.GetRawValue())
		}
	}
	r.connection, _ = metadata.FromIncomingContext(ctx)
	client, err := netip.ParseAddr(r.fact(rundir.ClientKey))
	if err != nil {
		return nil, fmt.Errorf("the call has no client address: %w", err)
	}
	r.client = client.Unmap().WithZone("")
	return r, nil
}

func (r *request) fact(key string) string { return strings.Join(r.connection.Get(key), ",") }

func (r *request) scheme() string { return r.header.Get("X-Forwarded-Proto") }

// hostname is nginx's $host.
func (r *request) hostname() string {
	host := r.authority
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// variables are those that a policy may use.
var variables = map[model.Variable]func(r *request, name string) string{
	model.VarHostname:    func(r *request, _ string) string { return r.hostname() },
	model.VarAuthority:   func(r *request, _ string) string { return r.authority },
	model.VarScheme:      func(r *request, _ string) string { return r.scheme() },
	model.VarMethod:      func(r *request, _ string) string { return r.method },
	model.VarURI:         func(r *request, _ string) string { return r.uri },
	model.VarTrimmedURI:  func(r *request, _ string) string { return strings.TrimSuffix(r.uri, "/") },
	model.VarEscapedURI:  func(r *request, _ string) string { return escape(r.uri, unreserved) },
	model.VarPath:        func(r *request, _ string) string { path, _, _ := strings.Cut(r.uri, "?"); return path },
	model.VarQuery:       func(r *request, _ string) string { return r.query() },
	model.VarQuerySuffix: func(r *request, _ string) string { return r.querySuffix() },
	model.VarClient:      func(r *request, _ string) string { return r.client.String() },
	model.VarRequestID:   func(r *request, _ string) string { return r.header.Get("X-Request-Id") },
	model.VarHeader:      (*request).field,
	model.VarCookie:      func(r *request, name string) string { return pairValue(r.field("cookie"), ";", name) },
	model.VarArgument:    func(r *request, name string) string { return pairValue(r.query(), "&", name) },
	model.VarCertSubject: func(r *request, _ string) string { return r.fact(rundir.CertSubjectKey) },
	model.VarCertIssuer:  func(r *request, _ string) string { return r.fact(rundir.CertIssuerKey) },
	model.VarCertPEM:     func(r *request, _ string) string { return r.fact(rundir.CertPEMKey) },
}

func (r *request) query() string {
	_, query, _ := strings.Cut(r.uri, "?")
	return query
}

func (r *request) querySuffix() string {
	if query := r.query(); query != "" {
		return "?" + query
	}
	return ""
}

// field joins the lines of a header, whose name is in lower case.
func (r *request) field(name string) string {
	switch name {
	case "host":
		return r.authority
	case "cookie":
		return strings.Join(r.header.Values(name), "; ")
	default:
		return strings.Join(r.header.Values(name), ", ")
	}
}

// pairValue finds a cookie or an argument as nginx does: the first of that name in any case, undecoded.
func pairValue(list, separator, name string) string {
	for pair := range strings.SplitSeq(list, separator) {
		if key, value, ok := strings.Cut(pair, "="); ok && strings.EqualFold(strings.TrimSpace(key), name) {
			return value
		}
	}
	return ""
}

// escape percent-encodes the bytes that keep refuses.
func escape(s string, keep func(byte) bool) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if keep(c) {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}

func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}

func visible(c byte) bool { return ' ' < c && c < 0x7f }
