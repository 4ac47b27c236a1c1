package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
)

const challenge = "/.well-known/acme-challenge/token"

func TestEveryAnnotationHasAnOutcome(t *testing.T) {
	names, honoured := map[string]bool{}, 0
	for _, family := range options.Families {
		for _, a := range family.Annotations {
			names[a.Name] = true
			if a.Outcome() == annotation.Honoured || a.Outcome() == annotation.Differs {
				honoured++
			}
		}
	}
	if len(names) != 138 || honoured < 100 {
		t.Errorf("%d of %d annotations are honoured, want at least 100 of 138", honoured, len(names))
	}
}

func TestBrokenGuardClosesOnlyItsPaths(t *testing.T) {
	for _, test := range []struct {
		code        problem.Code
		annotations []string
	}{
		{problem.AnnotationInvalid, []string{"denylist-source-range", "10.0.0.0/8,"}},
		{problem.AnnotationInvalid, []string{"auth-type", "basic"}},
		{problem.AnnotationRefused, []string{"auth-type", "digest"}},
		{problem.SecretNotFound, []string{"auth-type", "basic", "auth-secret", "absent"}},
		{problem.ReferenceRefused, []string{"auth-type", "basic", "auth-secret", "other/users"}},
		{problem.AnnotationInvalid, []string{"auth-url", "http://$http_x_server/check"}},
		{problem.AnnotationInvalid, []string{"auth-url", "http://auth.test$http_x_suffix"}},
		{problem.AnnotationInvalid, []string{"auth-url", "http://localhost/check"}},
		{problem.AnnotationInvalid, []string{"auth-url", "https://$host/private/loop"}},
		{problem.AnnotationInvalid, []string{"auth-url", "http://auth.test/", "auth-always-set-cookie", "yes"}},
		{problem.ConfigMapNotFound, []string{"auth-url", "http://auth.test/", "auth-proxy-set-headers", "absent"}},
		{problem.SnippetRefused, []string{"configuration-snippet", "access_by_lua_block { ngx.exit(403) }"}},
		{problem.SnippetRefused, []string{"enable-modsecurity", "true", "modsecurity-snippet", "Include /etc/rules.conf"}},
		{problem.AnnotationRefused, []string{"backend-protocol", "FCGI"}},
		{problem.SecretNotFound, []string{"backend-protocol", "HTTPS", "proxy-ssl-secret", "shop/absent"}},
		{problem.LimitExceeded, []string{"whitelist-source-range", strings.Repeat("10.0.0.1,", 20000)}},
	} {
		t.Run(test.annotations[len(test.annotations)-2], func(t *testing.T) {
			c := newCluster(t)
			c.secret("other/users", "auth", "ann:{PLAIN}apple")
			c.ingress("open", rule("shop.test", "/", "web"))
			c.ingress("private", rule("shop.test", "/private", "api"), annotated(test.annotations...))
			c.want("http://shop.test/private%2Fx", "503")
			c.want("http://shop.test/", "web /")
			wantMention(t, c.wantProblems("private", test.code), "503")
			c.wantProblems("open")
		})
	}
}

func TestBrokenHostGuardClosesTheHostButNotItsChallenges(t *testing.T) {
	c := newCluster(t)
	c.ingress("open", rule("shop.test", "/", "web"), rule("other.test", "/", "web"))
	c.ingress("private", rule("shop.test", "/private", "api"), annotated("auth-tls-secret", "shop/absent"))
	c.ingress("solver", rule("shop.test", challenge, "next"))
	c.want("https://shop.test/", "503")
	c.want("http://shop.test"+challenge, "next "+challenge)
	c.want("http://other.test/", "web /")
	wantMention(t, c.wantProblems("open", problem.SettingConflict), "shop/private")
}

func TestRegexUnderTheChallengePathIsNoChallenge(t *testing.T) {
	c := newCluster(t)
	c.secret("users", "auth", "ann:{PLAIN}apple")
	c.ingress("site", rule("shop.test", "/.well-known/acme-challenge|/admin", "web"), rule("shop.test", challenge, "next"),
		annotated("use-regex", "true", "auth-type", "basic", "auth-secret", "users"))
	c.want("http://shop.test/admin", "401")
	c.want("http://shop.test"+challenge, "next "+challenge)
}

func TestWaiverServesWhatWasUnderstood(t *testing.T) {
	c := newCluster(t, func(f *settings.Flags) {
		f.Waivers = []settings.Waiver{{Ingress: ref(object.Ingress, "waived"), Code: problem.SnippetRefused}}
	})
	snippet := annotated("configuration-snippet", "ssi on; if ($http_x_bad) { return 403; }")
	c.ingress("waived", rule("a.test", "/", "web"), snippet)
	c.ingress("closed", rule("b.test", "/", "web"), snippet)
	c.want("http://a.test/", "web /")
	c.want("http://a.test/", "403", "X-Bad: 1")
	c.want("http://b.test/", "503")
	wantMention(t, c.wantProblems("waived", problem.SnippetRefused), "waived")
}

func TestNothingIsIgnoredInSilence(t *testing.T) {
	for _, test := range []struct {
		code    problem.Code
		mention string
		part    part
	}{
		{problem.AnnotationUnknown, "whitelist-source-range", annotated("whitelist-source-ranges", "10.0.0.0/8")},
		{problem.AnnotationInvalid, "no unit", annotated("proxy-read-timeout", "60s")},
		{problem.AnnotationInvalid, "10m", annotated("proxy-body-size", "10MB")},
		{problem.AnnotationEmpty, "guards nothing", annotated("whitelist-source-range", " ")},
		{problem.AnnotationInactive, "auth-type", annotated("auth-secret", "users")},
		{problem.AnnotationInactive, "enable-cors", annotated("cors-allow-origin", "*")},
		{problem.AnnotationRefused, "first byte", annotated("limit-rate-after", "5")},
	} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "web"), test.part)
		c.want("http://shop.test/", "web /")
		wantMention(t, c.wantProblems("site", test.code), test.mention)
	}
}

func TestPasswordsAppearInNoProblem(t *testing.T) {
	c := newCluster(t)
	c.secret("users", "auth", "\ufeffann:{PLAIN}apple\r\nbob:hunter2\r\nswordfish\r\n")
	c.ingress("site", rule("shop.test", "/", "web"), annotated("auth-type", "basic", "auth-secret", "users"))
	c.ingress("url", rule("url.test", "/", "web"), annotated("auth-url", "https://user:hunter2@auth.test/"))
	text := c.wantProblems("site", problem.SecretInvalid) + c.wantProblems("url", problem.AnnotationInvalid)
	if strings.Contains(text, "hunter2") || strings.Contains(text, "swordfish") {
		t.Errorf("a password is quoted: %s", text)
	}
	c.want("http://ann:apple@shop.test/", "web /")
	c.want("http://bob:hunter2@shop.test/", "401")
}

func TestConfigMapGuards(t *testing.T) {
	c := newCluster(t)
	c.ingress("plain", rule("plain.test", "/", "web"))
	c.ingress("own", rule("own.test", "/", "web"), annotated("allowlist-source-range", "203.0.113.0/24"))
	c.configMap("lintel/config", "whitelist-source-range", "10.0.0.0/8", "proxy-body-sizes", "1m")
	c.want("http://plain.test/", "403")
	c.want("http://own.test/", "web /")
	wantMention(t, c.wantProblems("lintel/config", problem.SettingUnknown), "nearest key is proxy-body-size")

	c.configMap("lintel/config", "whitelist-source-range", "10.0.0.0/33")
	c.want("http://plain.test/", "503")
	c.want("http://own.test/", "web /")
	c.wantProblems("plain", problem.SettingInvalid)
}

func TestPassthroughNeverSkipsAGuard(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"), annotated("ssl-passthrough", "true"))
	c.want("https://shop.test/admin", "web")
	c.ingress("admin", rule("shop.test", "/admin", "api"), annotated("whitelist-source-range", "10.0.0.0/8"))
	c.want("https://shop.test/admin", "403")
	c.wantProblems("site", problem.AnnotationRefused)
}

func TestTooManyPathsRefusesOnlyThatIngress(t *testing.T) {
	var rules []part
	for i := range 5001 {
		rules = append(rules, rule("big.test", fmt.Sprintf("/%d", i), "web"))
	}
	c := newCluster(t)
	c.ingress("big", rules...)
	c.ingress("small", rule("big.test", "/small/and/longer", "api"))
	c.want("http://big.test/999", "503")
	c.want("http://big.test/small/and/longer", "api /small/and/longer")
	c.wantProblems("big", problem.LimitExceeded)
}

func TestServerRewriteHasTheGuardsOfItsTarget(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"), annotated("server-snippet",
		"rewrite ^/a$ /api/v1 last; rewrite ^/b$ /admin last; rewrite ^/c$ /hidden; location /hidden { return 410; }"))
	c.ingress("api", rule("shop.test", "/api/(.*)", "api"), annotated("rewrite-target", "/$1"))
	c.ingress("admin", rule("shop.test", "/admin", "next"), annotated("whitelist-source-range", "10.0.0.0/8"))
	c.want("http://shop.test/a?x=1", "api /v1?x=1")
	c.want("http://shop.test/b", "403")
	c.want("http://shop.test/c", "410")
	c.wantProblems("site")
}
