package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestWhatEnvoyWouldRefuseIsRefused(t *testing.T) {
	short, err := rsa.GenerateKey(rand.Reader, 1024) //nolint:gosec // The weak key is the point.
	testenv.Must(t, err)
	p224, err := ecdsa.GenerateKey(elliptic.P224(), rand.Reader)
	testenv.Must(t, err)

	for mention, spec := range map[string]testenv.CertificateSpec{
		"1024 bits":        {Name: "a", Key: short},
		"curve":            {Name: "a", Key: p224},
		"neither a common": {},
		"digitalSignature": {Name: "a", Edit: func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageKeyAgreement }},
		"OCSP": {Name: "a", Edit: func(c *x509.Certificate) {
			c.ExtraExtensions = []pkix.Extension{{Id: oidMustStaple, Value: []byte{0x30, 3, 2, 1, 5}}}
		}},
		"present but empty": {Hosts: []string{"a.test"}, Edit: func(c *x509.Certificate) {
			c.Subject.ExtraNames = []pkix.AttributeTypeAndValue{{Type: oidCommonName, Value: ""}}
		}},
	} {
		c := testenv.NewCertificate(spec)
		if _, err := ParseKeyPair(c.CertPEM, c.KeyPEM); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want an error that mentions %q", err, mention)
		}
	}
}

func TestKeyInTheCertificateFileStaysOutOfTheChain(t *testing.T) {
	c := testenv.SelfSigned("a", "a.test")
	both := []byte("Bag Attributes\n" + string(c.KeyPEM) + string(c.CertPEM))
	pair, err := ParseKeyPair(both, both)
	testenv.Must(t, err)
	if string(pair.Chain) != string(c.CertPEM) {
		t.Errorf("the chain is %s", pair.Chain)
	}
}

func TestWildcardCoversOneLabel(t *testing.T) {
	for host, want := range map[string]bool{"a.shop.test": true, "*.shop.test": true, "shop.test": false, "a.b.shop.test": false} {
		if Covers([]string{"*.shop.test"}, host) != want {
			t.Errorf("%s: want %v", host, want)
		}
	}
}

func TestHugeCertificateIsSummedUp(t *testing.T) {
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "7.test"}}
	for i := range 90_000 {
		leaf.DNSNames = append(leaf.DNSNames, fmt.Sprint(i, ".Test"))
		leaf.Subject.Names = append(leaf.Subject.Names, pkix.AttributeTypeAndValue{Type: []int{2, 5, 4, 10}, Value: "a"})
	}
	got := (&KeyPair{Leaf: leaf}).Model()
	if len(got.Names) != 90_000 || !Covers(got.Names, "10.test") || !Covers(got.Names, "89999.test") || Covers(got.Names, "90000.test") {
		t.Errorf("got %d names, want just those from 0.test to 89999.test", len(got.Names))
	}
	if want := "..." + strings.Repeat(",O=a", 64); got.Subject != want {
		t.Errorf("the subject is %.300s, want %s", got.Subject, want)
	}
}

func TestRSAKeyIsCheckedInEitherEncoding(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testenv.Must(t, err)
	c := testenv.NewCertificate(testenv.CertificateSpec{Name: "a", Key: key})
	pkcs1 := x509.MarshalPKCS1PrivateKey(key)
	for _, saved := range [][]byte{c.KeyPEM, encode("RSA PRIVATE KEY", pkcs1)} {
		pair, err := ParseKeyPair(c.CertPEM, saved)
		testenv.Must(t, err)
		_, err = tls.X509KeyPair(pair.Chain, pair.Key)
		testenv.Must(t, err)
	}
	for i := range pkcs1 {
		damaged := slices.Clone(pkcs1)
		damaged[i] ^= 0x10
		if _, err := ParseKeyPair(c.CertPEM, encode("RSA PRIVATE KEY", damaged)); err == nil {
			t.Errorf("a key with byte %d changed is accepted", i)
		}
	}
	if _, err := ParseKeyPair(c.CertPEM, testenv.SelfSigned("b").KeyPEM); err == nil {
		t.Error("an ECDSA key is accepted for an RSA certificate")
	}
}

// rsaKey stands in for crypto/x509, so it must accept no key that crypto/tls refuses.
func FuzzRSAKey(f *testing.F) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testenv.Must(f, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(key)
	testenv.Must(f, err)
	c := testenv.NewCertificate(testenv.CertificateSpec{Name: "a", Key: key})
	f.Add(pkcs8)
	f.Add(x509.MarshalPKCS1PrivateKey(key))
	f.Add(pkcs8[:len(pkcs8)/2])
	f.Fuzz(func(t *testing.T, der []byte) {
		if pair, err := ParseKeyPair(c.CertPEM, encode("PRIVATE KEY", der)); err == nil {
			_, err = tls.X509KeyPair(pair.Chain, pair.Key)
			testenv.Must(t, err)
		}
	})
}
