package xdsauth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"time"
)

// clockSkew is how far the clocks of two nodes may differ.
const clockSkew = 10 * time.Minute

// A generation is an authority with the only two certificates that it ever signed. Its key is
// thrown away, so nothing that is stored can issue a third.
type generation struct {
	Authority string  `json:"authority"`
	Server    keyPair `json:"server"`
	Envoy     keyPair `json:"envoy"`

	authority *x509.Certificate
	server    tls.Certificate
	// issued and expires bound the Envoy certificate. The other two outlast it by clockSkew,
	// because it is an Envoy's clock that judges them.
	issued, expires time.Time
}

// keyPair is in PEM.
type keyPair struct {
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}

func newGeneration(now time.Time, lifetime time.Duration) (*generation, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	from, until := now.Add(-clockSkew), now.Add(lifetime)
	der, err := selfSign(key, &x509.Certificate{
		// Verifiers find an issuer by name, so no two authorities share one.
		Subject:   pkix.Name{CommonName: "Lintel xDS authority", SerialNumber: rand.Text()},
		NotBefore: from, NotAfter: until.Add(clockSkew),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	})
	if err != nil {
		return nil, err
	}
	authority, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	g := &generation{Authority: encode("CERTIFICATE", der)}
	if g.Server, err = issue(authority, key, ServerName, x509.ExtKeyUsageServerAuth, authority.NotAfter); err != nil {
		return nil, err
	}
	if g.Envoy, err = issue(authority, key, "lintel-envoy", x509.ExtKeyUsageClientAuth, until); err != nil {
		return nil, err
	}
	return g, g.parse()
}

func selfSign(key *ecdsa.PrivateKey, template *x509.Certificate) ([]byte, error) {
	return x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
}

func issue(authority *x509.Certificate, signer *ecdsa.PrivateKey, name string, use x509.ExtKeyUsage, until time.Time) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
		NotBefore: authority.NotBefore, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{use},
	}, authority, key.Public(), signer)
	if err != nil {
		return keyPair{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return keyPair{}, err
	}
	return keyPair{Certificate: encode("CERTIFICATE", der), Key: encode("PRIVATE KEY", keyDER)}, nil
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// parse fills the unexported fields from the stored ones.
func (g *generation) parse() (err error) {
	block, _ := pem.Decode([]byte(g.Authority))
	if block == nil {
		return errors.New("authority: not PEM")
	}
	if g.authority, err = x509.ParseCertificate(block.Bytes); err != nil {
		return fmt.Errorf("authority: %w", err)
	}
	if g.server, err = tls.X509KeyPair([]byte(g.Server.Certificate), []byte(g.Server.Key)); err != nil {
		return fmt.Errorf("server certificate: %w", err)
	}
	envoy, err := tls.X509KeyPair([]byte(g.Envoy.Certificate), []byte(g.Envoy.Key))
	if err != nil {
		return fmt.Errorf("proxy certificate: %w", err)
	}
	g.issued, g.expires = envoy.Leaf.NotBefore.Add(clockSkew), envoy.Leaf.NotAfter
	return nil
}
