package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// generator makes Ingresses that compete for a few hosts and paths, and requests that fall near them.
type generator struct {
	*rand.Rand
	apps []*h.App
	// declared are the host and path of every rule.
	declared [][2]string
	clients  []*testenv.Certificate
}

func generatedPick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func newGenerator(t *testing.T, s *h.Stack, seed uint64) *generator {
	ca := testenv.NewCA("clients")
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), apps: []*h.App{s.App(t), s.App(t)},
		clients: []*testenv.Certificate{nil, ca.Issue("alice"), ca.Issue("alice"), ca.Issue("bob"), testenv.SelfSigned("alice")}}
	for _, app := range g.apps {
		for _, name := range []string{"one", "two", "canary", "pages"} {
			app.ServiceWith(name, h.Backend{Pods: 1 + g.IntN(2)})
		}
		app.ServiceWith("empty", h.Backend{Pods: h.NoPods})
		app.ServiceWith("sealed", h.Backend{TLS: h.ServerTLS(testenv.SelfSigned("sealed"))})
		app.ServiceWith("auth", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Token") != "good" {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}})
		app.Secret("users", map[string]string{"auth": "ann:{PLAIN}right\n"})
		app.Secret("ca", map[string]string{"ca.crt": string(ca.CertPEM)})
	}
	return g
}

var (
	generatedPaths   = []string{"/", "/", "/a", "/a", "/a/", "/a/b", "/ab", "/A", "/a/b/c.txt", "/x+y", "/api", "/.well-known/acme-challenge/t"}
	generatedRegexes = []string{"/api(/|$)(.*)", "/a/(.*)", "/(a|ab)/?(b)?", "/[a-z]+/[0-9]+", `/.*\.txt$`, "/(?!api)(.*)", "/a/(unclosed", "/a"}
	// generatedAnnotations are drawn a line at a time. NS is the namespace.
	generatedAnnotations = [][]string{
		{"rewrite-target", "/$2"}, {"rewrite-target", "/new/$1"}, {"rewrite-target", "/"}, {"use-regex", "true"},
		{"rewrite-target", "https://elsewhere.test/$1"}, {"app-root", "/a/b"},
		{"ssl-redirect", "false"}, {"ssl-redirect", "false"}, {"force-ssl-redirect", "true"}, {"preserve-trailing-slash", "true"},
		{"permanent-redirect", "https://moved.test/here"}, {"permanent-redirect", "https://moved.test$request_uri", "permanent-redirect-code", "308"},
		{"temporal-redirect", "http://later.test/"}, {"from-to-www-redirect", "true"},
		{"upstream-vhost", "inner.test"}, {"upstream-vhost", "$service_name.$host"}, {"proxy-body-size", "1k"},
		{"whitelist-source-range", "127.0.0.8/29,198.51.100.0/24"}, {"denylist-source-range", "127.0.0.9"}, {"whitelist-source-range", "not-a-range"},
		{"auth-type", "basic", "auth-secret", "users"}, {"auth-type", "basic", "auth-secret", "missing"},
		{"auth-type", "basic", "auth-secret", "users", "satisfy", "any", "whitelist-source-range", "127.0.0.9"},
		{"auth-url", "http://auth.NS.svc.cluster.local/check"}, {"satisfy", "any"},
		{"auth-url", "http://auth.NS.svc.cluster.local/check", "auth-signin", "https://login.test/start"},
		{"auth-tls-secret", "NS/ca"}, {"auth-tls-secret", "NS/ca", "auth-tls-verify-client", "optional"},
		{"auth-tls-secret", "NS/ca", "auth-tls-match-cn", "CN=alice"},
		{"enable-cors", "true"}, {"enable-cors", "true", "cors-allow-origin", "https://*.friend.test"}, {"limit-rps", "5000"},
		{"default-backend", "pages"}, {"default-backend", "pages", "custom-http-errors", "401,403,404,503"}, {"affinity", "cookie"},
		{"configuration-snippet", `more_set_headers "X-Frame-Options: DENY";`}, {"configuration-snippet", "lua_need_request_body on;"},
		{"configuration-snippet", "rewrite ^/a/(.*)$ https://$host/b/$1 permanent;"}, {"configuration-snippet", "rewrite ^/a/(.*)$ /b/$1 break;"},
		{"server-snippet", "location /a/b { deny all; }"}, {"server-snippet", `location ~* \.txt$ { return 410; }`},
		{"configuration-snippet", "rewrite ^/a/b$ /b; rewrite ^/a/(.+)$ /b/c/$1;"}, {"server-snippet", "rewrite ^/b/(.*)$ /a/b/$1 last;"},
		{"server-snippet", `if ($request_uri ~ ^/b/(.*)) { return 302 /c/$1; }`}, {"configuration-snippet", `if ($host ~ ^a\.(.+)$) { return 302 https://$1/; }`},
		{"auth-url", "http://auth.NS.svc.cluster.local/check", "auth-snippet", `if ($request_uri ~ ^/a/) { return 200; }`},
		{"configuration-snippet", `set $no 0; if ($uri ~ ^/a/(?!b)) { set $no 1; } if ($request_method = GET) { set $no 0; } if ($no) { return 403; }`},
	}
	generatedCanaries = [][]string{
		{"canary-weight", "30"}, {"canary-weight", "100"}, {"canary-by-header", "X-Canary"}, {"canary-by-cookie", "canary", "canary-weight", "100"},
		{"canary-by-header", "X-Canary", "canary-by-header-value", "v2", "canary-by-cookie", "canary"},
		{"canary-by-header", "X-Canary", "canary-by-header-pattern", "^v[0-9]"},
	}
)

// ingresses adds a set of Ingresses under one domain.
func (g *generator) ingresses(domain string, hostless bool) {
	hosts := []string{"a." + domain, "a." + domain, "b." + domain, "*." + domain, "x.a." + domain, domain}
	if hostless {
		hosts = append(hosts, "", "")
	}
	for n := range 3 + g.IntN(5) {
		app := generatedPick(g, g.apps...)
		i := app.Ingress(fmt.Sprintf("%s-%d", domain, n))
		i.CreationTimestamp = meta.NewTime(time.Unix(1_700_000_000+g.Int64N(4), 0))
		if g.oneIn(2) {
			i.Nginx()
		} else if g.oneIn(8) {
			i.Spec.IngressClassName = new("other")
		}
		for range g.IntN(4) {
			i.Annotate(strings.Split(strings.ReplaceAll(strings.Join(generatedPick(g, generatedAnnotations...), "\n"), "NS", app.Namespace), "\n")...)
		}
		host := generatedPick(g, hosts...)
		g.rules(i, host, hosts)
		g.extras(app, i, host, domain)
		i.Apply()
		if rule := i.Spec.Rules[0]; g.oneIn(3) {
			canary := app.Ingress(i.Name+"-canary").Annotate("canary", "true").Annotate(generatedPick(g, generatedCanaries...)...)
			canary.Spec.IngressClassName = i.Spec.IngressClassName
			canary.Path(rule.Host, rule.HTTP.Paths[0].Path, *rule.HTTP.Paths[0].PathType, generatedPick(g, "canary", "canary", "canary", "empty")).Apply()
		}
	}
	if g.oneIn(4) {
		g.apps[0].Ingress(domain+"-sealed").Annotate("ssl-passthrough", "true", "backend-protocol", "HTTPS").Prefix("sealed."+domain, "/", "sealed").Apply()
		g.declared = append(g.declared, [2]string{"sealed." + domain, "/"})
	}
}

func (g *generator) rules(i *h.Ingress, host string, hosts []string) {
	regex := i.Annotations["nginx.ingress.kubernetes.io/use-regex"]+i.Annotations["nginx.ingress.kubernetes.io/rewrite-target"] != ""
	for range 1 + g.IntN(3) {
		path, kind := generatedPick(g, generatedPaths...), generatedPick(g, networking.PathTypePrefix, networking.PathTypePrefix, networking.PathTypeExact, networking.PathTypeImplementationSpecific)
		g.declared = append(g.declared, [2]string{host, path})
		if regex && !g.oneIn(4) {
			path, kind = generatedPick(g, generatedRegexes...), networking.PathTypeImplementationSpecific
		}
		backend := generatedPick(g, "one", "two", "two:http")
		if g.oneIn(10) {
			backend = generatedPick(g, "two:81", "empty", "missing")
		}
		i.Path(host, path, kind, backend)
		if g.oneIn(4) {
			host = generatedPick(g, hosts...)
		}
	}
}

func (g *generator) extras(app *h.App, i *h.Ingress, host, domain string) {
	if g.oneIn(8) {
		i.DefaultBackend("pages")
	}
	if g.oneIn(10) {
		i.Annotate("server-alias", generatedPick(g, "alias."+domain, "*.b."+domain, "a."+strings.TrimSuffix(domain, "test")+"*"))
	}
	switch choice := g.IntN(10); {
	case host == "":
	case choice < 3:
		i.Secure(host)
	case choice == 3:
		app.TLSSecret(i.Name, testenv.SelfSigned(i.Name, "*."+domain))
		i.TLS(i.Name, generatedPick(g, host, "*."+domain))
	case choice == 4:
		i.TLS("missing", host)
	}
}

// request starts from a declared rule, and spells it in the ways that clients do.
func (g *generator) request() h.Request {
	rule := generatedPick(g, g.declared...)
	host := g.host(rule[0])
	r := h.Request{Header: h.Header{}, Source: generatedPick(g, "127.0.0.1", "127.0.0.9", "127.0.0.10", "127.0.0.20"), ClientCert: generatedPick(g, g.clients...),
		Method: generatedPick(g, "GET", "GET", "GET", "GET", "POST", "OPTIONS", "DELETE"), Protocol: generatedPick(g, h.HTTP1, h.HTTP1, h.HTTP1, h.HTTP2)}
	r.URL = generatedPick(g, "http://", "https://", "https://") + host + g.path(rule[1]) + generatedPick(g, "", "", "", "?q=1", "?next=/a/../b/&x=%2F", "?")
	if g.oneIn(8) {
		r.SNI = generatedPick(g, h.None, strings.Split(g.host(generatedPick(g, g.declared...)[0]), ":")[0], "a."+rule[0][strings.Index(rule[0], ".")+1:]+"x")
		r.SNI = strings.TrimSuffix(r.SNI, ".")
	}
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for _, header := range [][]string{
		{"Authorization", basic("ann:right"), basic("ann:right"), basic("ann:wrong"), basic("eve:right")}, {"X-Token", "good", "good", "bad"},
		{"X-Canary", "always", "never", "v2", "other"}, {"Cookie", "canary=always", "a=b; canary=never", `canary="always"`, "xcanary=always"},
		{"Origin", "https://app.friend.test", "https://foe.test"},
		{"X-Forwarded-For", "198.51.100.7", "192.0.2.1, 127.0.0.20", "198.51.100.7, 192.0.2.1", "junk",
			"198.51.100.7:1, 127.0.0.20:2", "[::ffff:192.0.2.1]:1", "junk, 127.0.0.20"},
		{"X-Forwarded-Proto", "https", "http", "wss", "https, http", "ws"},
	} {
		if g.oneIn(2) {
			r.Header[header[0]] = generatedPick(g, header[1:]...)
		}
	}
	if r.Method == http.MethodPost {
		r.Body = make([]byte, generatedPick(g, 10, 1024, 1025))
	} else if r.Method == http.MethodGet && r.Protocol == h.HTTP1 && g.oneIn(10) {
		r.Protocol = h.WebSocket
	}
	return r
}

func (g *generator) host(declared string) string {
	host := strings.Replace(declared, "*", generatedPick(g, "c", "c", "c", "a", "deep.c", "x.b"), 1)
	if host == "" {
		host = generatedPick(g, "nobody.test", "127.0.0.1")
	}
	_, parent, _ := strings.Cut(host, ".")
	switch g.IntN(20) {
	case 0:
		return strings.ToUpper(host)
	case 1:
		return host + ":8443"
	case 2:
		return host + generatedPick(g, ".", ".:80")
	case 3:
		return "www." + host
	case 4:
		return generatedPick(g, "alias."+parent, strings.Replace(host, ".test", ".example", 1))
	default:
		return host
	}
}

func (g *generator) path(declared string) string {
	path := generatedPick(g, declared, declared, declared, generatedPick(g, generatedPaths...))
	path += generatedPick(g, "", "", "", "", "/", "/b", "/b/", "x", "/42", "/c.txt", "/healthz", "/b%20c", "/%C3%A9", ";v=1", "/{x}|^", `/"<y>"[z]`, "/b/..", "/.", "/%2e%2E/a")
	switch g.IntN(24) {
	case 0:
		return strings.ToUpper(path)
	case 1:
		return strings.ReplaceAll(path, "/", "//")
	case 2:
		return "/" + strings.Replace(path[1:], "/", generatedPick(g, "%2F", "%2f", `\`, "%5C"), 1)
	case 3:
		return strings.NewReplacer("a", "%61", "+", "%2B").Replace(path)
	case 4:
		return generatedPick(g, "/z/..", "/..", "/.", "/z/..;x", "/z%2F..", "/z//..", "/z/.;x", "/z/...", "/z/.%2e") + path
	case 5:
		return path + generatedPick(g, "%00", "%zz", "%", "%25", "%2561", "%3F", "%7e", "%%32%65", "%2%65", "%%36e", "%%%61", "..", "/..;")
	default:
		return path
	}
}
