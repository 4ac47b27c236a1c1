package harness

import (
	_ "embed"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"text/template"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// NginxOptions describe an nginx that behaves as ingress-nginx does with an empty ConfigMap. Every
// snippet is nginx's own syntax.
type NginxOptions struct {
	// Snippet goes into the http block. Its directives must not repeat those of nginx.conf.tmpl, which
	// a server's or a location's snippet can override.
	Snippet string
	// LogFormat is what follows the name in a log_format directive. The default is nginx's combined.
	LogFormat string
	Servers   []NginxServer
}

// NginxServer is one host, on both ports. Any other host gets 404.
type NginxServer struct {
	Host, Snippet string
	// Locations are in the order in which regexes are tried. ingress-nginx puts the longest path first.
	Locations []NginxLocation
}

// NginxLocation is a location that proxies to a Service. ingress-nginx makes two of the Prefix
// path /a: "/a/" and "= /a". On a host with a regex path, every one is `~* "^PATH"`.
type NginxLocation struct {
	// Match is what stands between the word location and its brace.
	Match string
	// Service is spoken to with HTTP/1.1. Without one, the location answers 404.
	Service *Service
	// Snippet stands where a configuration-snippet does. Rewrite is a rewrite directive, which comes
	// after the redirect to HTTPS.
	Snippet, Rewrite string
	// RedirectToHTTPS is what an Ingress with a tls section does by default.
	RedirectToHTTPS bool
}

// Nginx is a real nginx to compare Lintel with, on ports 80 and 443 of an address of its own.
type Nginx struct {
	*testenv.Nginx
	Client
	// H2C takes HTTP/2 without TLS. Before 1.25, nginx cannot do so on the socket that takes HTTP/1.
	H2C Client
}

//go:embed nginx.conf.tmpl
var nginxConfig string

var (
	nginxTemplate = template.Must(template.New("nginx").Parse(nginxConfig))
	nginxes       atomic.Uint32
)

// nginxInput is what the template reads.
type nginxInput struct {
	NginxOptions
	IP, H2CIP, Certificate string
	Schemes                []string
	Services               []*Service
}

// StartNginx starts an nginx in front of pods that are running already.
func StartNginx(t testenv.TB, o NginxOptions) *Nginx {
	t.Helper()
	n, certificate := nginxes.Add(1), testenv.SelfSigned("nginx")
	pem := slices.Concat(certificate.CertPEM, certificate.KeyPEM)
	input := nginxInput{
		NginxOptions: o, Schemes: []string{"http", "https"},
		IP: fmt.Sprint("127.2.0.", n), H2CIP: fmt.Sprint("127.2.1.", n),
		Certificate: testenv.WriteFile(t, testenv.Dir(t), "tls.pem", pem),
	}
	for _, server := range o.Servers {
		for _, location := range server.Locations {
			if location.Service != nil && !slices.Contains(input.Services, location.Service) {
				input.Services = append(input.Services, location.Service)
			}
		}
	}
	var config strings.Builder
	testenv.Must(t, nginxTemplate.Execute(&config, input))
	return &Nginx{
		Nginx:  testenv.StartNginx(t, net.JoinHostPort(input.IP, "443"), config.String()),
		Client: clientOf(input.IP), H2C: clientOf(input.H2CIP),
	}
}
