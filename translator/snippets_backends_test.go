package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestSnippetsNameServicesOfOtherNamespacesOnlyIfAllowed(t *testing.T) {
	for _, directive := range []string{
		`proxy_pass http://web.other.svc.cluster.local;`, `proxy_pass http://web.other:80;`,
		`set $proxy_upstream_name other-web-http;`,
	} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "api"), annotated("configuration-snippet", "if ($http_a) { "+directive+" }"))
		c.want("http://shop.test/", "api /")
		c.want("http://shop.test/", "503", "A: 1")
		c.wantProblems("site", problem.ReferenceRefused)

		c.configMap("lintel/config", "allow-cross-namespace-resources", "true")
		c.want("http://shop.test/", "other/web /", "A: 1")
		c.wantProblems("site")
	}
}

func TestProxyPassReachesNothingButServices(t *testing.T) {
	for _, host := range []string{"localhost", "127.0.0.1:9901", "10.0.0.1", "public.test", "web.shop.public.test"} {
		c := newCluster(t)
		c.configMap("lintel/config", "allow-cross-namespace-resources", "true")
		c.ingress("site", rule("shop.test", "/", "web"),
			annotated("server-snippet", "location /a { proxy_pass http://"+host+"; }"))
		c.want("http://shop.test/a", "503")
		c.want("http://shop.test/b", "web /b")
		wantMention(t, c.wantProblems("site", problem.SnippetRefused), "no Service")
	}
}

func TestLocationWithABackendKeepsTheOperatorsGuards(t *testing.T) {
	c := newCluster(t)
	c.configMap("lintel/config", "global-auth-url", "https://login.test/auth")
	c.ingress("site", rule("shop.test", "/", "web"), annotated("server-snippet",
		`location /a { proxy_pass http://api; } location /b { auth_request off; proxy_pass http://api; }`))
	if a, b := c.ask("http://shop.test/a").Guards, c.ask("http://shop.test/b").Guards; len(a) != len(b)+1 {
		t.Errorf("/a has the guards %v and /b has %v, want one more for /a", a, b)
	}
	c.configMap("lintel/config", "whitelist-source-range", "10.0.0.0/8")
	c.want("http://shop.test/b", "403")
	c.configMap("lintel/config", "whitelist-source-range", "office")
	c.want("http://shop.test/b", "503")
}

func TestLocationWithABackendTakesNoPathThatNginxGivesARule(t *testing.T) {
	guarded := annotated("allowlist-source-range", "10.0.0.0/8")
	for _, test := range []struct {
		location, path, want string
		regex                part
	}{
		{"/a", "/a/admin/x", "403", annotated()},
		{"/a", "/a/x", "api /a/x", annotated()},
		{"/a", "/A/x", "web /A/x", annotated()},
		{"~ admin", "/a/admin", "403", annotated()},
		{"~ admin", "/a/admin/x", "api /a/admin/x", annotated()},
		{"/a/admin/x", "/a/admin/x", "403", annotated("use-regex", "true")},
		{"^~ /a/admin/x", "/a/admin/x", "api /a/admin/x", annotated("use-regex", "true")},
	} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "web"),
			annotated("server-snippet", "location "+test.location+" { proxy_pass http://api; }"))
		c.ingress("admin", rule("shop.test", "/a/admin", "next"), guarded, test.regex)
		c.want("http://shop.test"+test.path, test.want)
	}
}

func TestErrorPageThatCannotBeServedClosesItsPaths(t *testing.T) {
	for directive, mention := range map[string]string{
		`error_page 404 /admin/page;`: "other guards", `error_page 404 @none;`: "no location",
		`error_page 404 = /index.html;`: "=200",
	} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "web"), annotated("configuration-snippet", directive))
		c.ingress("admin", rule("shop.test", "/admin", "api"), annotated("allowlist-source-range", "10.0.0.0/8"))
		c.want("http://shop.test/", "503")
		wantMention(t, c.wantProblems("site", problem.SnippetRefused), mention)
	}
}

func TestQueriesOfSeveralRewritesAreJoined(t *testing.T) {
	for snippet, want := range map[string]string{
		`rewrite ^/a/(.*) /b?x=$1; rewrite ^/b$ /api/c?y=2 last;`:  "api /api/c?y=2&x=1&z",
		`rewrite ^/a/(.*) /b?x=$1?; rewrite ^/b$ /api/c?y=2 last;`: "api /api/c?y=2&x=1",
		`rewrite ^/a/(.*) /b?x=$1; rewrite ^/b$ /api/c? last;`:     "api /api/c",
		`rewrite ^/a/(.*) /b?x=$1; if ($arg_x) { return 403; }`:    "503",
	} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "web"), annotated("server-snippet", snippet))
		c.ingress("api", rule("shop.test", "/api", "api"))
		c.want("http://shop.test/a/1?z", want)
	}
}

func TestArgumentWithHyphensCanBeTestedForAbsence(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"),
		annotated("configuration-snippet", `if ($arg_X-Key = '') { return 403; }`))
	c.want("http://shop.test/", "403")
	c.want("http://shop.test/?x-key=1", "web /?x-key=1")
}

func TestHeaderWithTheQueryFromBeforeARewriteIsReported(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"),
		annotated("configuration-snippet", `rewrite ^/a /b?c=1 break; proxy_set_header X-C $arg_c;`))
	if problems := fmt.Sprint(c.ask("http://shop.test/a"), c.Problems()); !strings.Contains(problems, "$arg_NAME") {
		t.Errorf("it is not among %s", problems)
	}
}

func TestTheOperatorsProxyPassLendsATenantNoOtherNamespace(t *testing.T) {
	const balancer = `if ($http_a) { proxy_pass http://upstream_balancer; }`
	for _, test := range []struct{ operator, tenant, want string }{
		{`if ($http_a) { proxy_pass http://web.other.svc; }`, ``, "other/web /"},
		{balancer, ``, "api /"},
		{balancer, `set $proxy_upstream_name other-web-http;`, "503"},
		{`set $to ""; if ($http_a) { set $to web.other.svc; proxy_pass http://$to; }`, ``, "503"},
	} {
		c := newCluster(t)
		c.configMap("lintel/config", "location-snippet", test.operator)
		c.ingress("site", rule("shop.test", "/", "api"), annotated("configuration-snippet", test.tenant))
		c.want("http://shop.test/", test.want, "A: 1")
	}
}
