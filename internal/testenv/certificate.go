package testenv

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

// CertificateSpec describes a certificate, good for servers and clients alike.
type CertificateSpec struct {
	// Name is the common name, by which a test recognises the certificate.
	Name string
	// Hosts are DNS names or IP addresses.
	Hosts []string
	// Key defaults to a new ECDSA P-256 key.
	Key crypto.Signer
	// Issuer, if nil, makes the certificate self-signed.
	Issuer *Certificate
	CA     bool
	// NotAfter defaults to 90 days from now.
	NotAfter time.Time
	// Edit changes the template just before it is signed.
	Edit func(*x509.Certificate)
}

// Certificate is a certificate with its key.
type Certificate struct {
	CertPEM, KeyPEM []byte
	Leaf            *x509.Certificate
	Key             crypto.Signer
}

// RSAKey is one 2048-bit key for all, because making one is slow.
var RSAKey = sync.OnceValue(func() crypto.Signer { return sure(rsa.GenerateKey(rand.Reader, 2048)) })

// NewCertificate makes a certificate. It panics if the spec cannot be encoded.
func NewCertificate(spec CertificateSpec) *Certificate {
	key := spec.Key
	if key == nil {
		key = sure(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	}
	notAfter := cmp.Or(spec.NotAfter, time.Now().Add(90*24*time.Hour))
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: spec.Name},
		NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: notAfter,
		IsCA: spec.CA, BasicConstraintsValid: true,
	}
	if spec.CA {
		template.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign | x509.KeyUsageDigitalSignature
	}
	for _, host := range spec.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	if spec.Edit != nil {
		spec.Edit(template)
	}
	issuer := cmp.Or(spec.Issuer, &Certificate{Leaf: template, Key: key})
	der := sure(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.Key))
	return &Certificate{
		CertPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		KeyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: sure(x509.MarshalPKCS8PrivateKey(key))}),
		Leaf:    sure(x509.ParseCertificate(der)),
		Key:     key,
	}
}

// SelfSigned makes a self-signed ECDSA certificate.
func SelfSigned(name string, hosts ...string) *Certificate {
	return NewCertificate(CertificateSpec{Name: name, Hosts: hosts})
}

// NewCA makes an authority.
func NewCA(name string) *Certificate { return NewCertificate(CertificateSpec{Name: name, CA: true}) }

// Issue makes an ECDSA certificate signed by c.
func (c *Certificate) Issue(name string, hosts ...string) *Certificate {
	return NewCertificate(CertificateSpec{Name: name, Hosts: hosts, Issuer: c})
}

// TLS is the certificate as crypto/tls takes it.
func (c *Certificate) TLS() tls.Certificate {
	return tls.Certificate{Certificate: [][]byte{c.Leaf.Raw}, PrivateKey: c.Key, Leaf: c.Leaf}
}

// Pool trusts c alone.
func (c *Certificate) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.Leaf)
	return pool
}

// sure is for steps that only a mistake in a test can fail.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
