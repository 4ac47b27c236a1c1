package options

import (
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// UpstreamTLS is how a backend's TLS is set up.
type UpstreamTLS struct {
	Secret          string
	Verify, SendSNI bool
	Name            model.Text
	Protocols       []model.TLSVersion
	Ciphers         string
}

// The values of auth-tls-verify-client.
const (
	VerifyOn       = "on"
	VerifyOff      = "off"
	VerifyOptional = "optional"
	VerifyNoCA     = "optional_no_ca"
)

// Client is what a host asks of client certificates.
type Client struct {
	Secret, Verify string
	Depth          uint32
	ErrorPage      model.Text
	PassPEM        bool
	// Subject is a regex over the whole subject.
	Subject string
}

// Enabled reports whether certificates are asked for.
func (c Client) Enabled() bool { return c.Secret != "" && c.Verify != VerifyOff }

// TLS is a host's own handshake.
type TLS struct {
	Passthrough  bool
	Ciphers      string
	PreferServer *bool
}

var (
	depth = syntax.Map(syntax.Int(0, 99), func(n uint32) uint32 { return max(n, 1) })

	subject = syntax.Kind[string]{Accepts: "CN= and a regex", Parse: func(s string) (string, error) {
		if !strings.HasPrefix(s, "CN=") {
			return "", syntax.ErrMalformed
		}
		p, err := pattern.Compile(s, pattern.Mode{Subject: pattern.Text})
		return p.Regex, err
	}}

	withUpstreamSecret = annotation.Given("proxy-ssl-secret", func(o *Options) bool { return o.Upstream.TLS.Secret != "" || !o.Upstream.TLS.Verify })
	withClientSecret   = annotation.Given("auth-tls-secret", func(o *Options) bool { return o.Client.Secret != "" })
)

const someCiphers = "only the suites that BoringSSL has are used, so no DHE"

var upstreamTLS = []Annotation{
	{Name: "proxy-ssl-secret", Guard: annotation.Paths,
		Does:  "A Secret with the backend's CA in ca.crt, and perhaps a client certificate. It is the default for the host's other Ingresses in the namespace.",
		Value: annotation.Store(syntax.Reference, func(o *Options) *string { return &o.Upstream.TLS.Secret })},
	{Name: "proxy-ssl-verify", Does: "Checks the backend's chain and name, over gRPC too.", Guard: annotation.Paths, Needs: withUpstreamSecret,
		Value: annotation.Store(syntax.OnOff, func(o *Options) *bool { return &o.Upstream.TLS.Verify })},
	refused("proxy-ssl-verify-depth", "Envoy accepts a backend's chain of any length, if it ends at the trusted CA", "remove it", annotation.Nothing),
	{Name: "proxy-ssl-name", Does: "The name to check and to send as SNI; SERVICE.NAMESPACE.svc by default.",
		Value: annotation.Store(syntax.Template("a host name", `[-\w.${}]+`), func(o *Options) *model.Text { return &o.Upstream.TLS.Name })},
	{Name: "proxy-ssl-server-name", Does: "Sends that name as SNI.",
		Value: annotation.Store(syntax.OnOff, func(o *Options) *bool { return &o.Upstream.TLS.SendSNI })},
	{Name: "proxy-ssl-protocols", Does: "The lowest and highest TLS version towards the backend.",
		Value: annotation.Store(syntax.Protocols, func(o *Options) *[]model.TLSVersion { return &o.Upstream.TLS.Protocols })},
	{Name: "proxy-ssl-ciphers", Does: "The ciphers towards the backend, up to TLS 1.2.", Difference: someCiphers,
		Value: annotation.Store(syntax.Ciphers, func(o *Options) *string { return &o.Upstream.TLS.Ciphers })},
}

var clientTLS = []Annotation{
	{Name: "auth-tls-secret", Does: "A Secret with the CA of client certificates in ca.crt, and perhaps ca.crl; for the whole host.", Guard: annotation.Hosts,
		Difference: "plain HTTP is always redirected, a connection with another SNI gets 421, and an unusable Secret gives 503",
		Value:      annotation.Store(syntax.Reference, func(o *Options) *string { return &o.Client.Secret })},
	{Name: "auth-tls-verify-client", Does: "Whether a certificate is required, and must be trusted.", Needs: withClientSecret,
		Value: annotation.Store(syntax.OneOf(VerifyOn, VerifyOff, VerifyOptional, VerifyNoCA), func(o *Options) *string { return &o.Client.Verify })},
	{Name: "auth-tls-verify-depth", Does: "The longest chain; 1 by default.", Needs: withClientSecret,
		Value: annotation.Store(depth, func(o *Options) *uint32 { return &o.Client.Depth })},
	{Name: "auth-tls-error-page", Does: "Redirects there with a 302 instead of answering 400.", Needs: withClientSecret,
		Difference: "only a URL is taken, not a path or a named location", Narrower: true,
		Value: annotation.Store(syntax.Template("an http(s) URL", `https?://[!-~]+`), func(o *Options) *model.Text { return &o.Client.ErrorPage })},
	{Name: "auth-tls-pass-certificate-to-upstream", Does: "Sends the certificate in ssl-client-cert, as URL-encoded PEM.", Needs: withClientSecret,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Client.PassPEM })},
	{Name: "auth-tls-match-cn", Does: "Answers 403 unless the regex is found in the certificate's subject.", Guard: annotation.Hosts, Needs: withClientSecret,
		Value: annotation.Store(subject, func(o *Options) *string { return &o.Client.Subject })},
	{Name: "ssl-passthrough", Does: "Hands TLS connections for the host, unopened, to the backend of its rule for /.",
		Difference: "connections go straight to the pods, and it is refused on a host with a guard",
		DiffersIf:  func(o *Options) bool { return o.TLS.Passthrough },
		Value:      annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.TLS.Passthrough })},
	{Name: "ssl-ciphers", Does: "The host's ciphers, up to TLS 1.2.", Difference: someCiphers,
		Value: annotation.Store(syntax.Ciphers, func(o *Options) *string { return &o.TLS.Ciphers })},
	{Name: "ssl-prefer-server-ciphers", Does: "Whose order of ciphers wins; the server's by default.",
		Value: annotation.Store(syntax.Optional(syntax.Bool), func(o *Options) **bool { return &o.TLS.PreferServer })},
}
