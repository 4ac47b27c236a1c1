package translator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// The table of annotations has a test of its own for malformed values. These problems arise later.
func TestAProblemQuotesWhatWasWrittenAndSaysWhatApplies(t *testing.T) {
	const snippet, closed, ignored = "configuration-snippet", "answer 503", "ignored"
	for _, tt := range []struct {
		annotations    []string
		value, instead string
	}{
		{[]string{"proxy-redirect-to", "$scheme://a.test/", "proxy-redirect-from", "/"}, "$scheme://a.test/", ignored},
		{[]string{"auth-url", "$scheme://$http_x_auth/check"}, "$scheme://$http_x_auth/check", closed},
		{[]string{"mirror-target", "http://localhost$request_uri"}, "http://localhost$request_uri", "mirrored"},
		{[]string{"custom-http-errors", "404, 503"}, "404, 503", ignored},
		{[]string{"enable-opentelemetry", "True"}, "True", ignored},
		{[]string{"auth-type", "Basic"}, "Basic", closed},
		{[]string{"app-root", "/new"}, "/new", "older"},
		{[]string{"custom-headers", "absent"}, "absent", "not set"},
		{[]string{"auth-secret", "users", "auth-type", "basic"}, "users", "other users"},
		{[]string{"proxy-bdoy-size", "1m"}, "1m", ignored},
		{[]string{"auth-url", "http://ann:hunter2@a.test/"}, "http://...@a.test/", closed},
		{[]string{snippet, "expires 1h;\nadd_after_body  'a'  \"$scheme\";"}, `add_after_body  'a'  "$scheme"`, closed},
		{[]string{"proxy-redirect-from", "$scheme://a.test/", "proxy-redirect-to", "/"}, "$scheme://a.test/", ignored},
		{[]string{snippet, "proxy_redirect / $scheme://a.test/;"}, "$scheme://a.test/", ignored},
		{[]string{snippet, "proxy_set_header X-User $remote_user;"}, "$remote_user", "X-User is not sent"},
		{[]string{snippet, "expires 1h"}, "expires 1h", closed},
		{[]string{snippet, "rewrite ^/v1/(.*) /$1/$scheme last;"}, "rewrite ^/v1/(.*) /$1/$scheme last", closed},
		{[]string{snippet, "location /x { try_files $uri /a; }"}, "try_files $uri /a", closed},
		{[]string{snippet, "proxy_cache  static;"}, "proxy_cache  static", ignored},
		{[]string{snippet, "client_max_body_size 1GB;"}, "1GB", `the default "0" applies`},
		{[]string{snippet, `proxy_set_header X-Key "hunter2 $nope";`}, "proxy_set_header X-Key ...", closed},
		{[]string{snippet, `more_set_headers "X-Key:hunter2 $nope";`}, `more_set_headers "X-Key: ...`, closed},
		{[]string{snippet, `if ($arg_key != "hunter2$nope") { return 403; }`}, "if ($arg_key != ...", closed},
		{[]string{snippet, "secure_link_secret hunter2;"}, "secure_link_secret ...", closed},
		{[]string{snippet, "access_by_lua_block { check('hunter2') }"}, "access_by_lua_block", closed},
	} {
		c := newCluster(t)
		c.secret("users", "auth", "ann:{PLAIN}apple\nhunter2")
		c.ingress("older", rule("shop.test", "/api", "api"), annotated("app-root", "/old"))
		c.ingress("site", rule("shop.test", "/", "web"), annotated(tt.annotations...))
		c.Settle(nil)
		problems := c.Problems()
		if !slices.ContainsFunc(problems, func(p problem.Problem) bool {
			return p.Setting() == tt.annotations[0] && p.Value == tt.value && strings.Contains(p.Instead, tt.instead)
		}) {
			t.Errorf("%q gives %+v", tt.annotations, problems)
		}
		if text := fmt.Sprint(problems); strings.Contains(text, "hunter2") || strings.Contains(text, "{scheme}") {
			t.Errorf("%q gives %s", tt.annotations, text)
		}
	}
}

func TestAnUnusableCertificateSaysWhatIsServed(t *testing.T) {
	c := newCluster(t)
	c.secret("broken", "tls.crt", "hunter2", "tls.key", "hunter2")
	c.ingress("site", rule("a.test", "/", "web"), tls("broken", "a.test"),
		rule("b.test", "/", "web"), tls("gone", "b.test"))
	text := c.wantProblems("site", problem.SecretInvalid, problem.SecretNotFound)
	if strings.Count(text, "gets the default certificate") != 2 || strings.Contains(text, "hunter2") {
		t.Errorf("the problems are %s", text)
	}
}
