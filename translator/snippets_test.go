package translator_test

import (
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestRewritesAreFollowedToTheirRule(t *testing.T) {
	const location, server = "configuration-snippet", "server-snippet"
	for _, test := range []struct{ annotation, snippet, path, want string }{
		{location, `rewrite ^/v1/(.*) /api/one/$1;`, "/v1/a?b=1", "api /api/one/a?b=1"},
		{location, `rewrite ^/v1/(.*) /api/one/$1;`, "/v2/a", "web /v2/a"},
		{location, `rewrite ^/a$ /b; rewrite ^/(b)$ /api/$1;`, "/a", "api /api/b"},
		{location, `rewrite ^/a$ /b last; rewrite ^/b$ /c break;`, "/a", "web /c"},
		{location, `rewrite ^/a$ /api/b; if ($request_uri ~ ^/a$) { return 410; }`, "/a", "410"},
		{location, `rewrite ^/a/(.*) /api/$1; if ($uri ~ ^/api/) { return 302 $uri; }`, "/a/b", "302 http://shop.test/api/b"},
		{location, `rewrite ^/a/(.*) /$1 break; rewrite ^/b(/.*) $1 break; return 410;`, "/b/api/x", "web /api/x"},
		{location, `rewrite ^/a/(.*) /$1 break; return 410;`, "/b", "410"},
		{location, `location = /robots.txt { rewrite ^ /api/robots; }`, "/robots.txt?a", "api /api/robots?a"},
		{server, `rewrite ^/a/(.*) /api/$1 break;`, "/a/b", "api /api/b"},
		{server, `location /old { rewrite ^/old/(.*) /api/$1 last; }`, "/old/b", "api /api/b"},
		{server, `location /old { rewrite ^/old/(.*) /api/$1 last; }`, "/older", "404"},
		// Guards are those of the rule that serves.
		{location, `rewrite ^/a/(.*) /admin/$1;`, "/a/b", "403"},
		{location, `rewrite ^/a(.*) /api/$1;`, "/a../admin", "400"},
		{server, `rewrite ^/a/(.*) /api/$1 last; location /api/ { deny all; }`, "/a/b", "403"},
		// What cannot be told is closed, and nothing else is.
		{server, `rewrite ^/a/(.*) /$1 last;`, "/a/admin", "503"},
		{server, `rewrite ^/a/(.*) /$1 last;`, "/b", "web /b"},
		{server, `rewrite ^/a/(.*) /api/$1 last; location ~ \.env$ { deny all; }`, "/a/.env", "503"},
		{location, `rewrite ^/a/(.*) /b/$1; if ($uri ~ secret) { return 403; }`, "/a/b", "503"},
		{location, `rewrite ^/(.*) /app/$1;`, "/a", "503"},
	} {
		t.Run(test.snippet, func(t *testing.T) {
			c := newCluster(t)
			c.ingress("site", rule("shop.test", "/", "web"), annotated(test.annotation, test.snippet))
			c.ingress("api", rule("shop.test", "/api", "api"))
			c.ingress("admin", rule("shop.test", "/admin", "api"), annotated("allowlist-source-range", "10.0.0.0/8"))
			c.want("http://shop.test"+test.path, test.want)
			if test.want == "503" {
				wantMention(t, c.wantProblems("site", problem.SnippetRefused), "cannot be served")
			}
		})
	}
}

func TestRewriteMeetsTheSnippetOfItsNewRule(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"), annotated("server-snippet", `rewrite ^/status$ /api/secret last;`))
	c.ingress("api", rule("shop.test", "/api", "api"), annotated("configuration-snippet", `if ($uri ~ ^/api/secret) { return 403; }`))
	c.want("http://shop.test/status", "403")
}

func TestRewritesThatMultiplyAreBounded(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"), annotated("configuration-snippet", strings.Repeat(`if ($http_a) { rewrite ^ /b; }`, 150)))
	c.wantProblems("site", problem.SnippetRefused)
	if n := len(c.Host("shop.test").Routes); n > 10000 {
		t.Errorf("the host has %d routes", n)
	}
}

func TestRewriteTargetComesAfterTheSnippet(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", nginx, rule("shop.test", "/app(/|$)(.*)", "web"),
		annotated("rewrite-target", "/$2", "configuration-snippet", `rewrite ^/app$ /app/home;`))
	c.want("http://shop.test/app", "web /home")
	c.want("http://shop.test/app/b", "web /b")
}

func TestVariablesAndConditions(t *testing.T) {
	const both = `if ($http_a) { set $t A; } if ($uri ~ ^/in) { set $t "${t}B"; } if ($t = AB) { return 403; }`
	const unless = `set $ok 0; if ($http_key = one) { set $ok 1; } if ($http_key = two) { set $ok 1; } if ($ok != 1) { return 403; }`
	var hosts strings.Builder
	for _, name := range strings.Fields("a b c d e f g h i j k shop") {
		hosts.WriteString("if ($host = " + name + ".test) { set $to " + name + "; }")
	}
	for _, annotation := range []string{"configuration-snippet", "server-snippet"} {
		for _, test := range []struct{ snippet, path, header, want string }{
			{both, "/in", "A: 1", "403"}, {both, "/in", "A: 0", "web /in"}, {both, "/out", "A: 1", "web /out"},
			{unless, "/", "Key: one", "web /"}, {unless, "/", "Key: two", "web /"}, {unless, "/", "Key: three", "403"}, {unless, "/", "B: 1", "403"},
			{hosts.String() + "return 302 /$to;", "/", "B: 1", "302 http://shop.test/shop"},
			{`set $h $host; return 302 "https://${h}x$request_uri";`, "/a", "B: 1", "302 https://shop.testx/a"},
			{`if ($uri ~ ^/old/(.*)) { return 301 /new/$1; }`, "/old/a", "B: 1", "301 http://shop.test/new/a"},
			{`if ($request_uri !~ ^/(?!admin)) { return 403; }`, "/%2Fadmin", "B: 1", "403"},
			{`if ($request_uri ~ ^/(?!public)) { return 403; }`, "/%25a", "B: 1", "403"},
			{`set $a $uri; if ($a ~ ^/in) { return 403; } rewrite ^/a$ /b;`, "/in", "B: 1", "403"},
			{`if ($uri !~ ^/(?!admin)) { return 403; }`, "//admin", "B: 1", "403"},
		} {
			c := newCluster(t)
			c.ingress("site", rule("shop.test", "/", "web"), annotated(annotation, test.snippet))
			c.want("http://shop.test"+test.path, test.want, test.header)
			c.wantProblems("site")
		}
	}
}

func TestVariableOfTwoSnippetsClosesThePaths(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"), annotated(
		"server-snippet", `if ($http_bad) { set $no 1; } if ($no = 2) { return 410; }`,
		"configuration-snippet", `if ($http_worse) { set $no 1; } if ($no) { return 403; }`))
	c.want("http://shop.test/", "503", "Bad: 1")
	wantMention(t, c.wantProblems("site", problem.SnippetRefused), "$no")
}

func TestAuthSnippetThatDoesMoreThanAdmitIsClosed(t *testing.T) {
	for _, snippet := range []string{`if ($http_a) { return 403; }`, `if ($uri ~ ^/a) { return 200; }`, `rewrite ^ /b break;`} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "web"), annotated("auth-url", "https://login.test/auth", "auth-snippet", snippet))
		c.want("http://shop.test/a", "503")
	}
}

func TestPassingAHiddenHeaderIsReported(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"), annotated("configuration-snippet", "proxy_pass_header X-Accel-Buffering;"))
	c.want("http://shop.test/", "web /")
	wantMention(t, c.wantProblems("site", problem.AnnotationInactive), "more_set_headers")
}
