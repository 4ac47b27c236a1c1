package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestClientCertificateGuardThatLosesIsClosedUnlessTheWinnerImpliesIt(t *testing.T) {
	for _, test := range []struct {
		older, newer []string
		closed       bool
	}{
		{nil, []string{"auth-tls-secret", "another"}, true},
		{nil, []string{"auth-tls-secret", "copy"}, false},
		{nil, []string{"auth-tls-match-cn", "CN=admin"}, true},
		{[]string{"auth-tls-match-cn", "CN=guest"}, []string{"auth-tls-match-cn", "CN=admin"}, true},
		{[]string{"auth-tls-match-cn", "CN=admin"}, nil, false},
		{[]string{"auth-tls-verify-client", "optional"}, nil, true},
		{[]string{"auth-tls-verify-client", "optional_no_ca"}, []string{"auth-tls-verify-client", "optional"}, true},
		{nil, []string{"auth-tls-verify-client", "optional"}, false},
	} {
		c, ca := newCluster(t), string(testenv.NewCA("ca").CertPEM)
		c.secret("ca", "ca.crt", ca)
		c.secret("copy", "ca.crt", ca)
		c.secret("another", "ca.crt", string(testenv.NewCA("another").CertPEM))
		c.ingress("old", rule("shop.test", "/", "web"), annotated("auth-tls-secret", "ca"), annotated(test.older...))
		c.ingress("new", rule("shop.test", "/admin", "api"), annotated("auth-tls-secret", "ca"), annotated(test.newer...))
		c.wantProblems("old")
		c.wantProblems("new", problem.SettingConflict)
		served := false
		for _, route := range c.Host("shop.test").ClientAuth.Routes {
			served = served || route.Path == "/admin" && route.Forward != nil
		}
		if served == test.closed {
			t.Errorf("%v after %v: served is %v", test.newer, test.older, served)
		}
	}
}

func TestMalformedTrustedRangesNeverWidenTrust(t *testing.T) {
	c := newCluster(t)
	for ranges, want := range map[string]string{"10.0.0.0/33": "[0.0.0.0/32]", "10.0.0.0/33,10.1.0.0/16": "[10.1.0.0/16]"} {
		c.configMap("lintel/config", "use-proxy-protocol", "true", "proxy-real-ip-cidr", ranges)
		c.wantProblems("lintel/config", problem.SettingInvalid)
		if got := fmt.Sprint(c.Edge().ProxyProtocolFrom); got != want {
			t.Errorf("%s trusts %s, want %s", ranges, got, want)
		}
	}
	c.configMap("lintel/config", "use-proxy-protocol", "true")
	c.wantProblems("lintel/config")
	c.configMap("lintel/config", "use-proxy-protocol", "true", "proxy-real-ip-cidr", "10.0.0.0/24")
	c.wantProblems("lintel/config")

	c.configMap("lintel/config", "use-forwarded-headers", "true", "proxy-real-ip-cidr", "10.0.0.0/33")
	c.ingress("open", rule("shop.test", "/", "web"), annotated("server-snippet", "location /x { deny all; }"))
	c.ingress("listed", rule("shop.test", "/admin", "api"), annotated("allowlist-source-range", "0.0.0.0/1,128.0.0.0/1"))
	c.want("http://shop.test/", "web /")
	c.want("http://shop.test/admin", "503")
	c.wantProblems("listed", problem.SettingInvalid)
}

func TestGuardedPathKeepsItsRequestsWhenItsRegexAnnotationIsMalformed(t *testing.T) {
	for _, test := range []struct{ name, value, want string }{
		{"rewrite-target", "/admin/$2?x=1", "403"},
		{"use-regex", "yes", "403"},
		{"rewrite-target", strings.Repeat("/a", 70000), "503"},
	} {
		c := newCluster(t)
		c.ingress("open", nginx, rule("shop.test", "/", "web"), rule("shop.test", "/docs", "next"))
		c.ingress("admin", rule("shop.test", "/admin(/|$)(.*)", "api"), rule("shop.test", "/c++/", "api"), rule("shop.test", "/keys/", "api"),
			annotated(test.name, test.value, "allowlist-source-range", "192.0.2.0/24"))
		c.want("http://shop.test/admin/users", test.want)
		c.want("http://shop.test/c++/x", "503")
		c.want("http://shop.test/", "web /")
		if test.want == "403" {
			c.want("http://shop.test/keys", "403")
			c.want("http://shop.test/docsify", "web /docsify")
		}
	}
}

func TestGuardedPathThatIsTooLongIsClosed(t *testing.T) {
	c := newCluster(t)
	c.ingress("open", rule("shop.test", "/", "web"))
	c.ingress("admin", rule("shop.test", "/admin/("+strings.Repeat("page|", 1000)+"users)", "api"),
		annotated("use-regex", "true", "allowlist-source-range", "192.0.2.0/24"))
	c.want("http://shop.test/admin/users", "503")
	c.want("http://shop.test/", "web /")
	c.wantProblems("admin", problem.PathInvalid)
}

func TestAliasForAnAddressLeavesTheProbe(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"), annotated("server-alias", "10.*,127.0.0.1,*.2.7"))
	for _, address := range []string{"10.0.0.1:8080", "127.0.0.1", "192.0.2.7"} {
		c.want("http://"+address+"/healthz", "200")
		c.want("http://"+address+"/app", "web /app")
	}
	c.want("http://10.shop.test/healthz", "web /healthz")
	c.want("http://shop.test/healthz", "web /healthz")
}

func TestNoNotationNamesTheProxysOwnMachine(t *testing.T) {
	for _, host := range []string{"127.1", "2130706433", "0x7f000001", "0177.0.0.1", "127.0.0.1.", "0", "ip6-localhost"} {
		c := newCluster(t)
		c.ingress("mirror", rule("a.test", "/", "web"), annotated("mirror-target", "http://"+host+"$request_uri"))
		c.ingress("auth", rule("b.test", "/", "web"), annotated("auth-url", "http://"+host+"/"))
		c.wantProblems("mirror", problem.AnnotationInvalid)
		c.wantProblems("auth", problem.AnnotationInvalid)
	}
}

func TestAnotherNamespacesBrokenWildcardRedirectsNobodyElse(t *testing.T) {
	c := newCluster(t)
	c.ingress("plain", rule("a.shop.test", "/", "web"))
	c.ingress("other/own", rule("b.shop.test", "/", "web"))
	c.ingress("other/star", rule("*.shop.test", "/", "web"), tls("star", "*.shop.test"))
	c.want("http://a.shop.test/", "web /")
	c.want("http://b.shop.test/", "308 https://b.shop.test/")
	c.wantProblems("plain", problem.TLSHostUnused)

	c.tlsSecret("other/star", testenv.SelfSigned("star", "*.shop.test"))
	c.want("http://a.shop.test/", "308 https://a.shop.test/")
	c.wantProblems("plain")
}
