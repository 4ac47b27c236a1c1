package translator_test

import (
	"crypto/x509"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestOCSPIsReportedOnlyWhereThereIsAResponder(t *testing.T) {
	c := newCluster(t)
	c.tlsSecret("plain", testenv.SelfSigned("plain", "plain.test"))
	c.tlsSecret("checked", testenv.NewCertificate(testenv.CertificateSpec{Name: "checked", Hosts: []string{"checked.test"},
		Edit: func(c *x509.Certificate) { c.OCSPServer = []string{"http://ocsp.test"} }}))
	for _, name := range []string{"plain", "checked"} {
		c.ingress(name, rule(name+".test", "/", "web"), tls(name, name+".test"))
	}
	c.wantProblems("checked")
	c.configMap("lintel/config", "enable-ocsp", "true")
	c.wantProblems("lintel/config")
	c.wantProblems("plain")
	c.wantProblems("checked", problem.OCSPNotStapled)
	c.wantCertificate("checked.test", "checked")
}

func TestExplainKnowsOfRejectedHandshakes(t *testing.T) {
	c := newCluster(t)
	c.configMap("lintel/config", "ssl-reject-handshake", "true")
	c.ingress("site", rule("shop.test", "/", "web"))
	c.want("https://shop.test/", "web /")
	c.want("http://other.test/", "404")
	wantMention(t, c.ask("https://other.test/").Outcome.Summary, "ssl-reject-handshake")
}
