package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// routeGenerator makes Gateways and routes of both classes, and requests that are likely to meet them.
type routeGenerator struct {
	*h.App
	random    *rand.Rand
	manifests strings.Builder
	sites     []routeSite
	// clients are the certificates that a request may have: none, a trusted one and a stranger's.
	clients []*testenv.Certificate
}

// routeSite is one Gateway, for the names under a domain.
type routeSite struct {
	domain      string
	http, https int
}

func oneOf[T any](g *routeGenerator, choices ...T) T { return choices[g.random.IntN(len(choices))] }

// sometimes is one of the choices once in so many times, and otherwise empty.
func (g *routeGenerator) sometimes(in int, choices ...string) string {
	if g.random.IntN(in) > 0 {
		return ""
	}
	return oneOf(g, choices...)
}

func newRouteGenerator(t *testing.T, s *h.Stack, seed uint64) *routeGenerator {
	g := &routeGenerator{App: s.App(t), random: rand.New(rand.NewPCG(seed, 15))}
	for _, name := range []string{"one", "two", "three"} {
		g.Service(name)
	}
	g.ServiceWith("idle", h.Backend{Pods: h.NoPods})
	g.ServiceWith("sealed", h.Backend{TLS: h.ServerTLS(testenv.SelfSigned("sealed", "sealed.test"))})
	g.ServiceWith("auth", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") != "good" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}})
	ca := testenv.NewCA("clients")
	g.ConfigMap("clients", map[string]string{"ca.crt": string(ca.CertPEM)})
	g.clients = []*testenv.Certificate{nil, ca.Issue("ann"), ca.Issue("bob"), testenv.SelfSigned("eve")}
	for _, name := range []string{"exact", "wildcard", "any"} {
		g.TLSSecret(name, testenv.SelfSigned(name, name+".test"))
	}
	g.manifests.WriteString("{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: own}, " +
		"spec: {controllerName: lintel.dev/gateway}}\n")
	return g
}

func (g *routeGenerator) add(kind, name, annotations, spec string) {
	fmt.Fprintf(&g.manifests, "---\n{apiVersion: gateway.networking.k8s.io/v1, kind: %s, "+
		"metadata: {namespace: %s, name: %s, annotations: {%s}}, spec: {%s}}\n", kind, g.Namespace, name, annotations, spec)
}

// site makes every other Gateway a dedicated one, with ports of its own.
func (g *routeGenerator) site(n int) {
	site, class, name := routeSite{fmt.Sprintf("d%d.test", n), 80, 443}, "shared", fmt.Sprint("edge", n)
	var listeners []string
	listen := func(name, protocol string, port int, hostname, tls string) {
		if hostname != "" {
			hostname = fmt.Sprintf("hostname: %q, ", hostname)
		}
		listeners = append(listeners, fmt.Sprintf("{name: %s, protocol: %s, port: %d, %s%s}", name, protocol, port, hostname, tls))
	}
	both := func(name, hostname string) {
		listen(name, "HTTP", site.http, hostname, "")
		listen(name+"-tls", "HTTPS", site.https, hostname, "tls: {certificateRefs: [{name: "+name+"}]}")
	}
	var frontend string
	if n%2 == 1 {
		site.http, site.https, class = 8000+n, 9000+n, "own"
		if n%4 == 1 {
			both("any", "")
		}
		if mode := map[int]string{3: "AllowValidOnly", 5: "AllowInsecureFallback"}[n%8]; mode != "" {
			frontend = ", tls: {frontend: {default: {validation: {mode: " + mode +
				", caCertificateRefs: [{group: '', kind: ConfigMap, name: clients}]}}}}"
		}
	} else {
		g.Ingress(name).Prefix("a."+site.domain, oneOf(g, "/", "/a", "/a/b"), "three").Apply()
	}
	both("wildcard", "*."+site.domain)
	both("exact", "a."+site.domain)
	listen("stream", "TLS", site.https, "tls."+site.domain, "tls: {mode: Passthrough}")
	g.add("Gateway", name, "", "gatewayClassName: "+class+", listeners: ["+strings.Join(listeners, ", ")+"]"+frontend)
	g.add("TLSRoute", name, "", fmt.Sprintf("parentRefs: [{name: %s}], hostnames: [tls.%s], rules: [{backendRefs: [{name: %s, port: 80}]}]",
		name, site.domain, oneOf(g, "sealed", "sealed", "absent")))
	for i := range 6 {
		g.route(fmt.Sprint(name, "-", i), name, site.domain)
	}
	g.sites = append(g.sites, site)
}

func (g *routeGenerator) route(name, parent, domain string) {
	var rules []string
	for range 1 + g.random.IntN(3) {
		rules = append(rules, g.rule())
	}
	parent += g.sometimes(3, ", sectionName: exact", ", sectionName: wildcard-tls", ", sectionName: none")
	hostnames := strings.ReplaceAll(oneOf(g, "", "a.$", "a.$, b.$", "b.$", `"*.$"`), "$", domain)
	guard := g.sometimes(5, "nginx.ingress.kubernetes.io/allowlist-source-range: 127.0.0.2/32",
		"nginx.ingress.kubernetes.io/denylist-source-range: 127.0.0.2/32", "nginx.ingress.kubernetes.io/auth-type: digest")
	g.add("HTTPRoute", name, guard,
		fmt.Sprintf("parentRefs: [{name: %s}], hostnames: [%s], rules: [%s]", parent, hostnames, strings.Join(rules, ", ")))
}

func (g *routeGenerator) rule() string {
	path := oneOf(g, "{value: /}", "{value: /a}", "{value: /a/b}", "{value: /b/}", "{type: Exact, value: /a}",
		"{type: RegularExpression, value: '/[ab]/[0-9]+'}")
	match := "path: " + path + g.sometimes(5, ", method: POST", ", method: GET") +
		g.sometimes(4, ", headers: [{name: X-Kind, value: one}]", ", headers: [{name: X-Kind, type: RegularExpression, value: 't.*'}]") +
		g.sometimes(3, ", queryParams: [{name: q, value: a b}]", ", queryParams: [{name: q, type: RegularExpression, value: '[0-9]*'}]")
	newPath := "path: {type: ReplaceFullPath, replaceFullPath: /new}"
	if !strings.Contains(path, "type") {
		newPath = "path: {type: ReplacePrefixMatch, replacePrefixMatch: " + oneOf(g, "/", "/new") + "}"
	}
	if redirect := g.sometimes(6, newPath, "scheme: https, statusCode: 301", "hostname: other.test, port: 81"); redirect != "" {
		return "{matches: [{" + match + "}], filters: [{type: RequestRedirect, requestRedirect: {" + redirect + "}}]}"
	}
	auth := "{type: ExternalAuth, externalAuth: {protocol: HTTP, http: {allowedHeaders: [X-Token]}, backendRef: {port: 80, name: "
	filter := g.sometimes(2, "{type: URLRewrite, urlRewrite: {"+newPath+"}}", "{type: URLRewrite, urlRewrite: {hostname: inner.test}}",
		"{type: RequestMirror, requestMirror: {backendRef: {name: three, port: 80}}}", auth+"auth}}}", auth+oneOf(g, "idle", "absent")+"}}}")
	backends := "{name: " + oneOf(g, "one", "one", "two", "two", "three", "idle", "absent") + ", port: 80}" +
		g.sometimes(5, ", {name: two, port: 80}", ", {name: absent, port: 80}", ", {name: three, port: 80, weight: 0}")
	return "{matches: [{" + match + "}], filters: [" + filter + "], backendRefs: [" + backends + "]}"
}

// request also returns the port to dial.
func (g *routeGenerator) request() (h.Request, int) {
	site := oneOf(g, g.sites...)
	host := func() string { return oneOf(g, "a.", "a.", "a.", "b.", "b.", "x.y.", "tls.", "") + site.domain }
	r := h.Request{Method: oneOf(g, "GET", "GET", "POST"), Source: oneOf(g, "127.0.0.2", "127.0.0.3"), Header: h.Header{}}
	scheme, port := "http", site.http
	if g.random.IntN(2) == 0 {
		scheme, port = "https", site.https
		r.SNI, r.ClientCert = g.sometimes(6, host(), h.None), oneOf(g, g.clients...)
	}
	r.URL = fmt.Sprintf("%s://%s:%d%s%s", scheme, host(), port,
		oneOf(g, "/", "/a", "/a", "/a/", "/a/b", "/a/b/c", "/a/12", "/ab", "/b", "/b/7", "/A", "/a//b", "/a%2Fb", "/%61/x", "/b/../a"),
		g.sometimes(2, "?q=a+b", "?x=1&q=a%20b", "?q=12", "?q", "?q=x&q=1", "?Q=1", "?%71=1"))
	if kind := g.sometimes(2, "one", "two", "One"); kind != "" {
		r.Header["X-Kind"] = kind
	}
	r.Header["X-Token"] = oneOf(g, "good", "good", "bad")
	return r, port
}
