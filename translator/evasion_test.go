package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestAuthCallNeverSkipsTheGuardOfItsOwnRule(t *testing.T) {
	c := newCluster(t)
	c.secret("users", "auth", "ann:{PLAIN}apple")
	c.ingress("site", rule("shop.test", "/", "web"), annotated("auth-url", "https://$host/check"))
	c.ingress("check", rule("shop.test", "/check", "api"), annotated("auth-type", "basic", "auth-secret", "users"))
	c.want("http://shop.test/", "503")
	c.wantProblems("site", problem.AnnotationInvalid)
}

func TestAuthServerOnAnotherPortIsNotTheHostsOwnRule(t *testing.T) {
	for _, url := range []string{"http://shop.test:9000/verify", "http://$host:9000/verify"} {
		c := newCluster(t)
		c.ingress("open", rule("shop.test", "/", "web"))
		c.ingress("admin", rule("shop.test", "/admin", "api"), annotated("auth-url", url))
		c.wantProblems("admin")
		auth := c.Host("shop.test").Routes[1].Guards.Auth.External
		if auth.Via != nil || auth.URL.String() != "http://shop.test:9000/verify" {
			t.Errorf("%s asks %s through %v", url, auth.URL, auth.Via)
		}
	}
}

func TestSnippetGuards(t *testing.T) {
	for _, test := range []struct{ annotation, snippet, path, want string }{
		{"configuration-snippet", `if ($request_uri ~* "%2f|%0a") { return 403; }`, "/a%2Fb", "403"},
		{"configuration-snippet", `rewrite ^/old(.*) $1 permanent;`, "/old.evil.test", "301 http://shop.test"},
		{"configuration-snippet", `rewrite ^/old(.*) $1 permanent;`, "/old/a", "301 http://shop.test/a"},
		{"configuration-snippet", `rewrite ^/old(\w+) $1 permanent;`, "/", "503"},
		{"configuration-snippet", `rewrite ^([^.]*[^/])$ $1/ permanent;`, "/docs", "301 http://shop.test/docs/"},
		{"configuration-snippet", `rewrite ([^.]*[^/])$ $1/ permanent;`, "/", "503"},
		{"configuration-snippet", `rewrite ^(\w*)/(.*) $1$2 permanent;`, "/", "503"},
		{"server-snippet", `rewrite ^/x /admin; if ($uri ~ ^/admin) { return 403; }`, "/x", "403"},
		{"server-snippet", `location /int { internal; return 200 "x"; }`, "/int", "404"},
		{"server-snippet", strings.Repeat("rewrite ^/a /b redirect;", 300), "/", "503"},
	} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "web"), annotated(test.annotation, test.snippet))
		c.want("http://shop.test"+test.path, test.want)
	}
}

func TestEveryBranchOfAnUnusableRegexIsClosed(t *testing.T) {
	c := newCluster(t)
	c.ingress("open", rule("shop.test", "/", "web"))
	c.ingress("admin", rule("shop.test", "/admin(?=/|x)|/secret", "web"), annotated("use-regex", "true"))
	c.want("http://shop.test/secret", "503")
	c.want("http://shop.test/x", "web /x")
}

func TestGuardThatLosesToAnOlderSettingClosesItsPaths(t *testing.T) {
	c := newCluster(t)
	c.ingress("old", rule("shop.test", "/", "web"), annotated("server-snippet", `more_set_headers "A: b";`))
	c.ingress("new", rule("shop.test", "/admin", "api"), annotated("server-snippet", "deny all;"))
	c.want("http://shop.test/", "web /")
	c.want("http://shop.test/admin", "503")
	c.wantProblems("new", problem.SettingConflict)
}

func TestInheritedBackendVerificationFailsClosed(t *testing.T) {
	c := newCluster(t)
	c.ingress("old", rule("shop.test", "/", "web"), annotated("backend-protocol", "HTTPS", "proxy-ssl-secret", "absent", "proxy-ssl-verify", "on"))
	c.ingress("new", rule("shop.test", "/api", "api"), annotated("backend-protocol", "HTTPS"))
	c.want("http://shop.test/api", "503")
}

func TestNoTenantTakesTheLoadBalancersProbe(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("", "/healthz", "web"))
	c.want("http://10.0.0.1/healthz", "200")
	c.wantProblems("site", problem.PathConflict)
}

func TestWildcardsRepeatOnlySoManyPathsWithoutAHost(t *testing.T) {
	var rules []part
	for i := range 51 {
		rules = append(rules, rule("", fmt.Sprintf("/%d", i), "web"))
	}
	c := newCluster(t)
	c.ingress("star", rule("*.shop.test", "/", "api"))
	c.ingress("hostless", rules[:50]...)
	c.want("http://a.b.shop.test/1", "web /1")
	c.ingress("hostless", rules...)
	c.want("http://a.b.shop.test/1", "404")
	c.want("http://other.test/1", "web /1")
	c.wantProblems("hostless", problem.LimitExceeded)
}

func TestConfigMapProblems(t *testing.T) {
	c := newCluster(t)
	c.configMap("lintel/config", "ssl-session-ticket-key", "hunter2", "use-forwarded-headers", "true", "http-snippet", "secure_link_secret hunter2;")
	c.wantProblems("lintel/config", problem.TrustTooWide, problem.SettingRefused)
	if text := fmt.Sprint(c.Problems()); strings.Contains(text, "hunter2") || !strings.Contains(text, string(problem.SettingDiffers)) {
		t.Errorf("the problems are %s", text)
	}
}

func TestSnippetEditsKeepWhatAuthVouchesFor(t *testing.T) {
	c := newCluster(t)
	c.secret("users", "auth", "ann:{PLAIN}apple")
	c.ingress("site", rule("shop.test", "/", "web"), annotated("auth-type", "basic", "auth-secret", "users",
		"auth-url", "http://auth.test/", "auth-response-headers", "X-User",
		"configuration-snippet", "proxy_set_header Authorization $http_authorization; more_clear_input_headers X-User;"))
	c.wantProblems("site")
	if route := c.Host("shop.test").Routes[1]; !route.Guards.Auth.Basic.KeepAuthorization || len(route.Forward.Request.Remove) > 0 {
		t.Errorf("the route has %+v and removes %v", route.Guards.Auth.Basic, route.Forward.Request.Remove)
	}
}
