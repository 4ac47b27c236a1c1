package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/inspect/replay"
	"github.com/lintel-ingress/lintel/internal/lib/nginxlog"
)

// logged is a line in ingress-nginx's default format. Without a pod, nginx has answered itself.
type logged struct {
	uri, upstream, canary, pod, client string
	status                             int
}

const somePod = "10.0.0.7:8080"

func (l logged) String() string {
	return fmt.Sprintf(`%s - - [02/Mar/2026:10:00:00 +0000] "GET %s HTTP/1.1" %d 5 "-" "Mozilla/5.0 (X11; Linux x86_64)" `+
		"90 0.004 [%s] [%s] %s - - - 5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c\n",
		cmp.Or(l.client, "192.0.2.7"), l.uri, cmp.Or(l.status, 200), l.upstream, l.canary, cmp.Or(l.pod, "-"))
}

var replayed = written{name: "site", class: "nginx", tls: "a.test", rules: []string{"a.test / web", "a.test /cart cart"}}.String() +
	written{name: "admin", class: "nginx", rules: []string{"a.test /admin admin"},
		annotations: []string{"allowlist-source-range=10.0.0.0/8"}}.String() +
	written{name: "next", class: "nginx", rules: []string{"a.test /cart next"},
		annotations: []string{"canary=true", "canary-by-header=Canary"}}.String() +
	written{name: "blog", class: "nginx", rules: []string{"b.test /blog blog", "c.test /blog blog", "c.test /blog/old web"}}.String() +
	written{name: "api", class: "nginx", rules: []string{"d.test /api api"}, annotations: []string{"rewrite-target=/"}}.String() +
	written{name: "script", class: "nginx", rules: []string{"e.test / lua"},
		annotations: []string{"configuration-snippet=access_by_lua_block { }"}}.String()

// verdictOn sums up a replay of one line: "same", a group's cause, or why it was not judged.
func verdictOn(t *testing.T, manifests, line string, flags ...string) string {
	t.Helper()
	var out, errs strings.Builder
	args := append([]string{"replay", "-", "-f", saved(t, manifests), "--ingress-class", "nginx", "-o", "json"}, flags...)
	status := run(t.Context(), args, strings.NewReader(line), &out, &errs)
	switch report := decoded[replay.Report](t, cmp.Or(out.String(), errs.String())); {
	case status == exitFine && report.Same == 1:
		return "same"
	case status == exitFound && report.Different == 1:
		g := report.Groups[0]
		return fmt.Sprintf("%s, %s, %s", g.Object.Name, g.Old, g.New)
	case status == exitCannotRun && report.Unjudged == 1:
		return report.Doubts[0].Why
	default:
		return fmt.Sprintf("status %d with %+v", status, report)
	}
}

func TestReplayInfersTheHostFromTheService(t *testing.T) {
	for line, want := range map[logged]string{
		{uri: "/cart/1", upstream: "shop-cart-80", pod: somePod}:                          "same",
		{uri: "/cart/1", upstream: "shop-cart-80", pod: somePod, status: 500}:             "same",
		{uri: "/cart/1", upstream: "shop-cart-80", status: 308}:                           "same",
		{uri: "/cart/1", upstream: "shop-cart-80", status: 503}:                           "same",
		{uri: "/admin", upstream: "shop-admin-80", status: 403}:                           "same",
		{uri: "/admin", upstream: "shop-admin-80", pod: somePod, client: "10.1.1.1"}:      "same",
		{uri: "/blog/1", upstream: "shop-blog-80", pod: somePod}:                          "same",
		{uri: "/x", upstream: "shop-web-80", pod: somePod}:                                "same",
		{uri: "/carts", upstream: "shop-cart-80", pod: somePod}:                           "site, reached shop-cart-80, would reach shop/web:80",
		{uri: "/cart", upstream: "shop-web-80", pod: somePod}:                             "site, reached shop-web-80, would reach shop/cart:80",
		{uri: "/cart", upstream: "shop-cart-80", status: 401}:                             "site, got 401 Unauthorized, would reach shop/cart:80",
		{uri: "/admin", upstream: "shop-admin-80", status: 403, client: "10.1.1.1"}:       "admin, got 403 Forbidden, would reach shop/admin:80",
		{uri: "/admin", upstream: "shop-admin-80", pod: somePod}:                          "admin, reached shop-admin-80, would get 403 Forbidden: the address list",
		{uri: "/", upstream: "shop-lua-80", pod: somePod}:                                 "script, reached shop-lua-80, would get 503 Service Unavailable: SnippetRefused",
		{uri: `/cart/\xC3\xA9`, upstream: "shop-cart-80", pod: somePod}:                   "site, reached shop-cart-80, would get 400",
		{uri: "/", upstream: "shop-gone-80", pod: somePod}:                                ", reached shop-gone-80, no rule leads to that Service",
		{uri: "/news", upstream: "shop-blog-80", pod: somePod}:                            "blog, reached shop-blog-80, no rule for that Service has the path",
		{uri: "/blog/old", upstream: "shop-blog-80", pod: somePod}:                        "the log has no host, and the hosts of its Service",
		{uri: "/cart", upstream: "shop-cart-80", canary: "shop-next-80", pod: somePod}:    "its route depends on a header",
		{uri: "/", upstream: "upstream-default-backend", pod: "127.0.0.1:1", status: 404}: "the log has no host, and no Service",
		{uri: "/%zz", status: 400}:                                                        "the request was malformed",
	} {
		if got := verdictOn(t, replayed, line.String()); !strings.HasPrefix(got, want) {
			t.Errorf("%+v gives %q, want %q", line, got, want)
		}
	}
}

func TestReplayReadsTheConfigMapsFormat(t *testing.T) {
	const settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, " +
		"data: {log-format-upstream: '$scheme $host $uri $status [$namespace] [$service_name]'}}\n"
	for line, want := range map[string]string{
		"https a.test /cart 200 [shop] [cart]": "same",
		"https z.test / 404 [] []":             "same",
		"http a.test /cart 308 [shop] [cart]":  "same",
		"http a.test /cart 200 [shop] [cart]":  "site, reached shop/cart, would get 308",
		"https z.test / 200 [shop] [web]":      "site, reached shop/web, would get 404",
		"https a.test /cart 200 [] []":         "Lintel would forward it, but the log does not name its Service",
		"https [::1]:8443 / 404 [] []":         "same",
		"https ::1]:81/ / 404 [] []":           "the request was malformed",
		"https a.test/cart / 200 [shop] [web]": "the request was malformed",
		"https d.test / 200 [shop] [api]":      "the log has only $uri",
	} {
		if got := verdictOn(t, replayed+settings, line, "--configmap", "shop/c"); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %q, want %q", line, got, want)
		}
	}
}

// gatewayed serves a.test as Gateway API does, with a port that an Ingress would have named.
const gatewayed = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: lintel}, spec: {controllerName: lintel.dev/gateway}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec: {gatewayClassName: lintel, listeners: [{name: http, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: routed, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [a.test]
  rules:
  - {matches: [{path: {type: PathPrefix, value: /cart}}], backendRefs: [{name: cart, port: 80}]}
  - {backendRefs: [{name: web, port: 80}]}
---
{apiVersion: v1, kind: Service, metadata: {name: cart, namespace: shop}, spec: {ports: [{name: http, port: 80}]}}
`

func TestReplayJudgesGatewayRoutes(t *testing.T) {
	for uri, want := range map[string]string{
		"/cart/1": "same", "/carts": "routed, reached shop-cart-http, would reach shop/web:80",
	} {
		line := logged{uri: uri, upstream: "shop-cart-http", pod: somePod}
		if got := verdictOn(t, gatewayed+runningService("web"), line.String()); got != want {
			t.Errorf("%s gives %q, want %q", uri, got, want)
		}
	}
}

func TestReplayGroupsByCause(t *testing.T) {
	log := strings.Repeat(logged{uri: "/cart", upstream: "shop-cart-80", pod: somePod}.String(), 5) + "cut short\n" +
		logged{uri: "/carts?a='$(b)", upstream: "shop-cart-80", pod: somePod}.String() +
		logged{uri: "/cartography", upstream: "shop-cart-80", pod: somePod}.String()
	path := saved(t, log)
	piped(t, replayed, []string{"replay", path, "--ingress-class", "nginx"}, exitFound,
		"2 requests (25%), Ingress shop/site", "First at "+path+":7", "1 request (12.5%), first at "+path+":6",
		`controlplane explain 'https://a.test/carts?a='\''$(b)' -H 'User-Agent: Mozilla/5.0 (X11; Linux x86_64)' `+
			"--client 192.0.2.7 -f - --ingress-class=nginx",
		"62.5% of 8 requests would reach the same Service")
	piped(t, replayed, []string{"replay", "-"}, exitCannotRun, "only one input")
}

// endlessLog writes lines with a new path each, of which one in a hundred differs. At its end it notes the heap.
type endlessLog struct {
	line    func(host, n int, path string) string
	left    int
	pending []byte
	heap    uint64
}

const benchmarkHosts = 1000

func (l *endlessLog) Read(p []byte) (int, error) {
	if len(l.pending) == 0 {
		if l.left == 0 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			l.heap = stats.HeapAlloc
			return 0, io.EOF
		}
		l.left--
		host, path := l.left*7%benchmarkHosts, "/app%d/items"
		if l.left%100 == 0 {
			path = "/moved%d"
		}
		l.pending = []byte(l.line(host, l.left, fmt.Sprintf(path, host)))
	}
	n := copy(p, l.pending)
	l.pending = l.pending[n:]
	return n, nil
}

// BenchmarkReplay shows the time for a million lines, and that the heap is the same as after a tenth of them.
func BenchmarkReplay(b *testing.B) {
	var manifests strings.Builder
	for i := range benchmarkHosts {
		rules := fmt.Sprintf("h%[1]d.test / web%[1]d,h%[1]d.test /app%[1]d app%[1]d,h%[1]d.test /static/%[1]d web%[1]d", i)
		manifests.WriteString(written{name: fmt.Sprint("site", i), class: "nginx", rules: strings.Split(rules, ",")}.String())
	}
	path := saved(b, manifests.String())
	const json = `{"time": "$time_iso8601", "host": "$host", "agent": "$http_user_agent", "uri": "$request_uri", ` +
		`"status": $status, "upstream": "$proxy_upstream_name", "pod": "$upstream_addr"}`
	for _, format := range []struct {
		name, text string
		line       func(host, n int, path string) string
	}{
		{"default", nginxlog.DefaultFormat, func(host, n int, path string) string {
			return logged{uri: fmt.Sprint(path, "/", n), upstream: fmt.Sprint("shop-app", host, "-80"), pod: somePod}.String()
		}},
		{"json", json, func(host, n int, path string) string {
			return fmt.Sprintf(`{"time": "2026-03-02T10:00:00+00:00", "host": "h%d.test", "agent": "Mozilla/5.0", `+
				`"uri": "%s/%d", "status": 200, "upstream": "shop-app%[1]d-80", "pod": "10.0.0.7:8080"}`+"\n", host, path, n)
		}},
	} {
		for _, lines := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(format.name, "/", lines), func(b *testing.B) {
				for b.Loop() {
					log, out := &endlessLog{line: format.line, left: lines}, &strings.Builder{}
					args := []string{"replay", "-", "-f", path, "--ingress-class", "nginx", "--nginx-log-format", format.text}
					if run(b.Context(), args, log, out, out); !strings.Contains(out.String(), fmt.Sprint("99% of ", lines)) {
						b.Fatalf("%.2000s", out)
					}
					b.ReportMetric(float64(log.heap)/(1<<20), "heap-MiB")
				}
			})
		}
	}
}
