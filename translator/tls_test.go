package translator_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestUnusableSecretGivesDefaultCertificate(t *testing.T) {
	good, other := testenv.SelfSigned("good", "shop.test"), testenv.SelfSigned("other", "other.test")
	for mention, test := range map[string]struct {
		data []string
		code problem.Code
	}{
		"rename the key tls.cert": {[]string{"tls.cert", string(good.CertPEM), "tls.key", string(good.KeyPEM)}, problem.SecretInvalid},
		"does not match":          {[]string{"tls.crt", string(good.CertPEM), "tls.key", string(other.KeyPEM)}, problem.SecretInvalid},
		"no PEM certificate":      {[]string{"tls.crt", string(good.KeyPEM), "tls.key", string(good.CertPEM)}, problem.SecretInvalid},
		"other.test":              {[]string{"tls.crt", string(other.CertPEM), "tls.key", string(other.KeyPEM)}, problem.CertificateMismatch},
	} {
		c := newCluster(t)
		c.secret("site", test.data...)
		c.ingress("site", rule("shop.test", "/", "web"), tls("site", "shop.test"))
		c.wantCertificate("shop.test", "")
		c.want("https://shop.test/", "web /")
		wantMention(t, c.wantProblems("site", test.code), mention)
	}
}

func TestCertificateSavedOnWindowsIsServed(t *testing.T) {
	good := testenv.SelfSigned("good", "shop.test")
	windows := func(pem []byte) string { return "\ufeff" + strings.ReplaceAll(string(pem), "\n", "\r\n") }
	c := newCluster(t)
	c.secret("site", "tls.crt", windows(good.CertPEM), "tls.key", windows(good.KeyPEM))
	c.ingress("site", rule("shop.test", "/", "web"), tls("site"))
	c.wantCertificate("shop.test", "site")
	c.wantProblems("site")
}

func TestExpiryIsReportedAsTimePasses(t *testing.T) {
	end := time.Now().Add(90 * 24 * time.Hour)
	c := newCluster(t)
	c.tlsSecret("site", testenv.NewCertificate(testenv.CertificateSpec{Name: "site", Hosts: []string{"shop.test"}, NotAfter: end}))
	c.ingress("site", rule("shop.test", "/", "web"), tls("site", "shop.test"))
	c.wantProblems("site")
	c.SetTime(end.Add(-24 * time.Hour))
	c.wantProblems("site", problem.CertificateExpiring)
	c.SetTime(end.Add(time.Second))
	c.wantProblems("site", problem.CertificateExpired)
	c.wantCertificate("shop.test", "site")
}

func TestOldestCertificateWinsAndUnusedOnesAreReported(t *testing.T) {
	c := newCluster(t)
	c.tlsSecret("first", testenv.SelfSigned("first", "shop.test"))
	c.tlsSecret("second", testenv.SelfSigned("second", "shop.test"))
	c.ingress("plain", rule("shop.test", "/p", "web"))
	c.ingress("first", rule("shop.test", "/a", "web"), tls("first", "shop.test", "typo.test"))
	c.ingress("second", rule("shop.test", "/b", "web"), tls("second", "shop.test"))
	c.wantCertificate("shop.test", "first")
	c.want("http://shop.test/p", "308 https://shop.test/p")
	c.wantProblems("first", problem.TLSHostUnused)
	c.wantProblems("second", problem.SettingConflict)
}

func TestHostUnderWildcardBorrowsItsCertificateButNotItsGuard(t *testing.T) {
	c := newCluster(t)
	c.tlsSecret("star", testenv.SelfSigned("star", "*.shop.test"))
	c.secret("ca", "ca.crt", string(testenv.NewCA("ca").CertPEM))
	c.ingress("star", rule("*.shop.test", "/", "web"), tls("star", "*.shop.test"), annotated("auth-tls-secret", "shop/ca"))
	c.ingress("plain", rule("a.shop.test", "/", "api"), rule("x.y.shop.test", "/", "api"))
	c.wantCertificate("a.shop.test", "star")
	c.want("http://a.shop.test/x", "308 https://a.shop.test/x")
	c.want("https://a.shop.test/", "api /")
	c.want("https://x.y.shop.test/", "api /")
	c.want("https://b.shop.test/", "400")
	c.want("https://a.shop.test/", "421", "Host: b.shop.test")
}

func TestQuarantineLastsUntilTheObjectChanges(t *testing.T) {
	c := newCluster(t)
	c.tlsSecret("site", testenv.SelfSigned("site", "shop.test"))
	c.ingress("site", rule("shop.test", "/", "web"), tls("site", "shop.test"))
	c.ingress("regex", annotated("use-regex", "true"), rule("shop.test", "/api/[0-9]+", "api"))
	c.Quarantine(ref(object.Secret, "site"), "bad key")
	c.Quarantine(ref(object.Ingress, "regex"), "bad regex")
	c.wantCertificate("shop.test", "")
	c.want("https://shop.test/api/x", "503")
	c.want("https://shop.test/", "web /")
	wantMention(t, c.wantProblems("site", problem.Rejected), "bad key")
	c.wantProblems("regex", problem.Rejected)

	c.tlsSecret("site", testenv.SelfSigned("renewed", "shop.test"))
	c.wantCertificate("shop.test", "site")
	c.want("https://shop.test/api/1", "503")
	c.configMap("lintel/config", "hsts", "true")
	c.want("https://shop.test/api/1", "api /api/1")
}
