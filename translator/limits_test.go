package translator_test

import (
	"fmt"
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func nth(format string, i int) string { return strings.ReplaceAll(format, "#", fmt.Sprint(i)) }

// rules are n, with # standing for the number of each.
func rules(n int, host, path string) part {
	return func(ing *networkingv1.Ingress) {
		for i := range n {
			rule(nth(host, i), nth(path, i), "web")(ing)
		}
	}
}

func numbered(n int, format string) (texts []string) {
	for i := range n {
		texts = append(texts, nth(format, i))
	}
	return texts
}

func snippetOf(annotation string, n int, directive string) part {
	return annotated(annotation, strings.Join(numbered(n, directive), ""))
}

func large(f *settings.Flags) { f.Layout = settings.Large }

func TestLimitsSpareRealUseAndRefuseOnlyTheirIngress(t *testing.T) {
	regex, mutual := annotated("use-regex", "true"), annotated("auth-tls-secret", "bundle")
	locations := snippetOf("server-snippet", 100, "location /x# { return 404; }")
	steps := snippetOf("configuration-snippet", 2, "if ($http_x = #) { return 404; }")
	ranges := annotated("allowlist-source-range", addressRanges(8000))
	for name, test := range map[string]struct {
		within, over []part
		mention      string
	}{
		"regexes": {[]part{regex, rules(5000, "h0.test", "/api/v#(/|$)(.*)")}, []part{regex, rules(250, "h0.test", "/p#/[^/]{500}")}, "instructions"},
		"regexes on aliases": {[]part{regex, rules(1, "h0.test", "/[^/]{500}")},
			[]part{regex, rules(1, "h0.test", "/[^/]{500}"), annotated("server-alias", strings.Join(numbered(250, "a#.test"), ","))}, "instructions"},
		"regexes that could spread": {[]part{nginx, rules(5000, "h0.test", "/p#.html")}, []part{nginx, rules(250, "h0.test", "/p#/.{500}")}, "instructions"},
		"regexes in snippets": {[]part{rules(100, "h0.test", "/p#"), snippetOf("configuration-snippet", 5, `if ($uri ~ ^/x#/[^/]+) { return 404; }`)},
			[]part{rules(100, "h0.test", "/p#"), snippetOf("configuration-snippet", 5, `if ($uri ~ "^/x#/[^/]{500}") { return 404; }`)}, "instructions"},
		"server snippet":     {[]part{locations, rules(100, "h#.test", "/")}, []part{locations, rules(500, "h#.test", "/")}, "steps of snippets"},
		"wildcard paths":     {[]part{rules(5000, "*.w.test", "/p#")}, []part{steps, rules(2000, "*.w.test", "/p#")}, "3 times"},
		"paths with no host": {[]part{rules(5000, "", "/p#")}, []part{steps, rules(2000, "", "/p#")}, "3 times"},
		"address lists":      {[]part{ranges, rules(5000, "h0.test", "/p#")}, []part{ranges, rules(40, "h#.test", "/")}, "bytes of lists"},
		"CA bundle":          {[]part{mutual, rules(50, "h#.test", "/")}, []part{mutual, rules(100, "h#.test", "/")}, "auth-tls-secret"},
		"headers": {[]part{rules(1, "h0.test", "/"), snippetOf("configuration-snippet", 400, "add_header X-# a always;")},
			[]part{rules(1, "h0.test", "/"), snippetOf("configuration-snippet", 1001, "add_header X-# a always;")}, "configuration-snippet"},
		"variables": {[]part{rules(1, "h0.test", "/"), snippetOf("configuration-snippet", 64, "proxy_set_header X-# $uri$uri;")},
			[]part{rules(1, "h0.test", "/"), snippetOf("configuration-snippet", 65, "proxy_set_header X-# $uri$uri;")}, "130 variables"},
	} {
		t.Run(name, func(t *testing.T) {
			c, ca := newCluster(t, large), string(testenv.NewCA("ca").CertPEM)
			c.secret("bundle", "ca.crt", strings.Repeat(ca, 250_000/len(ca)))
			c.ingress("other/site", rule("other.test", "/", "web"))
			c.ingress("big", test.within...)
			c.wantProblems("big")
			c.ingress("big", test.over...)
			wantMention(t, c.wantProblems("big", problem.LimitExceeded), test.mention)
			c.want("http://other.test/", "other/web /")
			c.wantProblems("other/site")
		})
	}
}

func TestBackendsCountTheirCopiesOfACA(t *testing.T) {
	c, ca := newCluster(t), string(testenv.NewCA("ca").CertPEM)
	c.secret("bundle", "ca.crt", strings.Repeat(ca, 250_000/len(ca)))
	verified := annotated("backend-protocol", "HTTPS", "proxy-ssl-secret", "bundle", "proxy-ssl-verify", "on")
	c.ingress("site", verified, rules(100, "h#.test", "/"))
	c.wantProblems("site")
	c.ingress("site", verified, rules(100, "h#.test", "/"), annotated("proxy-ssl-name", "$host"))
	wantMention(t, c.wantProblems("site", problem.LimitExceeded), "proxy-ssl-secret")
}

func TestTextThatEnvoyCouldNotTakeIsRefused(t *testing.T) {
	for _, snippet := range []string{
		`proxy_set_header X-A "` + strings.Repeat("$uri", 33) + `";`,
		`proxy_set_header X-A "` + strings.Repeat("%", 8000) + `$uri";`,
		`rewrite ^/(.*) /a/` + strings.Repeat("$1", 32) + `; return 302 /` + strings.Repeat("$uri", 32) + `;`,
	} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "web"), annotated("configuration-snippet", snippet))
		c.want("http://shop.test/x", "503")
		c.wantProblems("site", problem.SnippetRefused)
	}
}

func TestGuardedPathsBeyondTheLimitStayClosed(t *testing.T) {
	guard := annotated("allowlist-source-range", "192.0.2.0/24")
	c := newCluster(t)
	c.ingress("open", rule("shop.test", "/", "web"), rule("h5001.test", "/", "web"))
	c.ingress("under", rule("shop.test", "/p500a", "web"))
	c.ingress("paths", guard, rules(5010, "shop.test", "/p#"))
	c.ingress("hosts", guard, rules(5010, "h#.test", "/admin"))
	c.want("http://shop.test/p5009/x", "503")
	c.want("http://shop.test/", "web /")
	c.want("http://h5001.test/admin", "503")
	c.want("http://h5001.test/", "web /")
	c.wantProblems("open")
	c.wantProblems("under", problem.PathConflict)
	if c.Host("h5002.test") != nil {
		t.Error("a host beyond the limit is served")
	}
}

func TestWildcardsRepeatOnlySoManyBytes(t *testing.T) {
	heavy := snippetOf("configuration-snippet", 5, `more_set_headers "X-#: `+strings.Repeat("v", 8000)+`";`)
	c := newCluster(t)
	c.ingress("star", rules(40, "*.h#.test", "/"))
	c.ingress("light", rule("", "/", "api"))
	c.ingress("heavy", heavy, rules(40, "", "/p#"))
	c.want("http://a.b.h0.test/p1", "api /p1")
	c.want("http://other.test/p1", "web /p1")
	c.wantProblems("heavy", problem.LimitExceeded)
	c.wantProblems("light")
	c.wantProblems("star")

	c.ingress("heavy", heavy, rules(40, "", "/p#"), annotated("allowlist-source-range", "192.0.2.0/24"))
	c.want("http://a.b.h0.test/p1", "404")

	c.ingress("heavy", heavy, rules(6, "", "/p#"))
	c.wantProblems("heavy")
	c.wantProblems("star", problem.LimitExceeded)
	c.want("http://a.h0.test/", "web /")
}

func TestServerSnippetIsNotRepeatedWithoutBoundByNeighbours(t *testing.T) {
	c := newCluster(t)
	c.ingress("heavy", rule("shop.test", "/heavy", "api"), snippetOf("server-snippet", 10, `more_set_headers "X-#: `+strings.Repeat("v", 8000)+`";`))
	c.ingress("many", rules(50, "shop.test", "/p#"))
	c.wantProblems("heavy")
	c.ingress("many", rules(500, "shop.test", "/p#"))
	c.wantProblems("heavy", problem.LimitExceeded)
	c.wantProblems("many")
	c.want("http://shop.test/heavy", "503")
	c.want("http://shop.test/p1", "web /p1")
}

func TestServerSnippetsOtherHostsTakeNothingFromASharedOne(t *testing.T) {
	c := newCluster(t)
	c.ingress("owner", rules(8, "h#.test", "/"), snippetOf("server-snippet", 4, `more_set_headers "X-#: `+strings.Repeat("v", 8000)+`";`))
	c.ingress("many", rules(100, "h0.test", "/p#"))
	c.wantProblems("owner")
	c.want("http://h0.test/", "web /")
}

func TestOneCertificateServesThousandsOfHosts(t *testing.T) {
	c := newCluster(t)
	c.tlsSecret("all", testenv.SelfSigned("all", numbered(4000, "h#.shop.example")...))
	c.ingress("site", rules(4000, "h#.shop.example", "/"), tls("all"))
	c.wantCertificate("h3999.shop.example", "all")
	c.wantProblems("site")

	c.tlsSecret("all", testenv.SelfSigned("all", numbered(8000, "h#.shop.example")...))
	wantMention(t, c.wantProblems("site", problem.SecretInvalid), "160 KiB")
}

func TestThousandsOfMistakesRaiseFewProblems(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rules(5000, "h#.test", "/"), tls("", numbered(20000, "unused#.test")...))
	wantMention(t, c.wantProblems("site", problem.TLSHostUnused), "not listed")
	if n := len(c.Problems()); n != 100 {
		t.Errorf("there are %d problems, want 100", n)
	}
}

func addressRanges(n int) string {
	var ranges []string
	for i := range n {
		ranges = append(ranges, fmt.Sprintf("10.%d.%d.0/24", i/128, i%128*2))
	}
	return strings.Join(ranges, ",")
}

func TestTheConfigMapsShareCounts(t *testing.T) {
	var headers []string
	for _, name := range numbered(100, "X-#") {
		headers = append(headers, name, "a")
	}
	hosts, deny := rules(100, "h#.test", "/"), annotated("denylist-source-range", "192.0.2.0/24")
	for _, test := range []struct {
		key, value   string
		within, over []part
	}{
		{"proxy-set-headers", "lintel/headers", []part{hosts}, []part{rules(2000, "h0.test", "/p#")}},
		{"whitelist-source-range", addressRanges(8000), []part{hosts}, []part{hosts, deny}},
		{"block-cidrs", addressRanges(8000), []part{hosts}, []part{hosts, deny}},
	} {
		c := newCluster(t)
		c.configMap("lintel/headers", headers...)
		c.ingress("big", test.over...)
		c.wantProblems("big")
		c.configMap("lintel/config", test.key, test.value)
		wantMention(t, c.wantProblems("big", problem.LimitExceeded), "the controller's ConfigMap adds")
		c.ingress("big", test.within...)
		c.wantProblems("big")
	}
}
