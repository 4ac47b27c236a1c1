package translator_test

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func authorityUntil(name string, end time.Time) *testenv.Certificate {
	return testenv.NewCertificate(testenv.CertificateSpec{Name: name, CA: true, NotAfter: end})
}

func revocationsUntil(t *testing.T, ca *testenv.Certificate, end time.Time) string {
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: time.Now().Add(-time.Hour), NextUpdate: end}
	der, err := x509.CreateRevocationList(rand.Reader, list, ca.Leaf, ca.Key)
	testenv.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: der}))
}

func TestExpiryOfTrustIsReportedAsTimePasses(t *testing.T) {
	end := time.Now().AddDate(0, 3, 0)
	ending, lasting := authorityUntil("ending", end), authorityUntil("lasting", end.AddDate(1, 0, 0))
	identity := testenv.NewCertificate(testenv.CertificateSpec{Name: "proxy", NotAfter: end})
	client := annotated("auth-tls-secret", "trust")
	backend := annotated("backend-protocol", "HTTPS", "proxy-ssl-secret", "trust", "proxy-ssl-verify", "on")
	ca := []string{"ca.crt", string(ending.CertPEM)}
	crl := []string{"ca.crt", string(lasting.CertPEM), "ca.crl", revocationsUntil(t, lasting, end)}
	pair := []string{"ca.crt", string(lasting.CertPEM),
		"tls.crt", string(identity.CertPEM), "tls.key", string(identity.KeyPEM)}
	for _, test := range []struct {
		annotations part
		data        []string
		mention     string
	}{
		{client, ca, `CA "CN=ending"`}, {client, crl, "every client certificate"},
		{backend, ca, "every backend certificate"}, {backend, crl, `revocation list of "CN=lasting"`},
		{backend, pair, "the certificate in"},
	} {
		c := newCluster(t)
		c.secret("trust", test.data...)
		c.ingress("site", rule("shop.test", "/", "web"), test.annotations)
		c.wantProblems("site")
		c.SetTime(end.Add(-24 * time.Hour))
		wantMention(t, c.wantProblems("site", problem.CertificateExpiring), test.mention)
		c.SetTime(end.Add(time.Second))
		wantMention(t, c.wantProblems("site", problem.CertificateExpired), test.mention)
	}
}

func TestAnExpiredCABesideAValidOneIsAWarningUnlessItWasRenewed(t *testing.T) {
	old := string(authorityUntil("first", time.Now().Add(-time.Hour)).CertPEM)
	for other, want := range map[string][]problem.Code{"first": nil, "second": {problem.CertificateExpiring}} {
		c := newCluster(t)
		c.secret("trust", "ca.crt", old+string(testenv.NewCA(other).CertPEM))
		c.ingress("site", rule("shop.test", "/", "web"), annotated("auth-tls-secret", "trust"))
		c.wantProblems("site", want...)
	}
}
