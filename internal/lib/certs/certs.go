// Package certs reads certificates and keys, and refuses those that Envoy would.
package certs

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// KeyPair is a chain and its key, encoded afresh so that nothing unread reaches a proxy.
type KeyPair struct {
	Leaf       *x509.Certificate
	Chain, Key []byte
}

var (
	oidCommonName = asn1.ObjectIdentifier{2, 5, 4, 3}
	oidKeyUsage   = asn1.ObjectIdentifier{2, 5, 29, 15}
	oidMustStaple = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 1, 24}
	byteOrderMark = []byte("\ufeff")
)

// ParseKeyPair reads PEM. Its errors never quote the key.
func ParseKeyPair(chain, key []byte) (*KeyPair, error) {
	certificates, clean, err := parseCertificates(chain)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(key, []byte("ENCRYPTED")) {
		return nil, errors.New("the key is encrypted")
	}
	leaf := certificates[0]
	if err := checkLeaf(leaf); err != nil {
		return nil, err
	}
	cleanKey := bytes.ReplaceAll(key, byteOrderMark, nil)
	if public, ok := leaf.PublicKey.(*rsa.PublicKey); ok {
		cleanKey, err = rsaKey(cleanKey, public)
	} else {
		cleanKey, err = curveKey(clean, cleanKey)
	}
	if err != nil {
		return nil, err
	}
	return &KeyPair{Leaf: leaf, Chain: share(clean, chain), Key: share(cleanKey, key)}, nil
}

// share keeps one copy of PEM that was clean already, as it is held for every host.
func share(clean, original []byte) []byte {
	if bytes.Equal(clean, original) {
		return original
	}
	return clean
}

// curveKey reads an ECDSA or Ed25519 key.
func curveKey(chain, key []byte) ([]byte, error) {
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "tls: "))
	}
	return encodeKey(pair.PrivateKey)
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// ParseAuthority reads a bundle of at least one certificate.
func ParseAuthority(bundle []byte) (clean []byte, err error) {
	_, clean, err = parseCertificates(bundle)
	return clean, err
}

// ParseRevocations reads at least one revocation list.
func ParseRevocations(lists []byte) (clean []byte, err error) {
	for _, der := range blocks(lists, "X509 CRL") {
		if _, err := x509.ParseRevocationList(der); err != nil {
			return nil, fmt.Errorf("a revocation list does not parse: %w", err)
		}
		clean = append(clean, encode("X509 CRL", der)...)
	}
	if clean == nil {
		return nil, errors.New("it holds no PEM revocation list")
	}
	return clean, nil
}

func parseCertificates(data []byte) (certificates []*x509.Certificate, clean []byte, err error) {
	for i, der := range blocks(data, "CERTIFICATE") {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, nil, fmt.Errorf("certificate %d does not parse: %w", i+1, err)
		}
		certificates = append(certificates, certificate)
		clean = append(clean, encode("CERTIFICATE", der)...)
	}
	if len(certificates) == 0 {
		return nil, nil, errors.New("it holds no PEM certificate")
	}
	return certificates, clean, nil
}

func blocks(data []byte, kind string) (found [][]byte) {
	// Files that were joined with cat can have a mark before each block.
	for block, rest := pem.Decode(bytes.ReplaceAll(data, byteOrderMark, nil)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == kind {
			found = append(found, block.Bytes)
		}
	}
	return found
}

func encodeKey(key crypto.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, fmt.Errorf("the key cannot be encoded: %w", err)
	}
	return encode("PRIVATE KEY", der), nil
}

func checkLeaf(leaf *x509.Certificate) error {
	hasUsage := false
	for _, extension := range leaf.Extensions {
		if extension.Id.Equal(oidMustStaple) {
			return errors.New("the certificate demands OCSP stapling, which Lintel does not do")
		}
		hasUsage = hasUsage || extension.Id.Equal(oidKeyUsage)
	}
	for _, name := range leaf.Subject.Names {
		if text, _ := name.Value.(string); name.Type.Equal(oidCommonName) && text == "" {
			return errors.New("the certificate's common name is present but empty")
		}
	}
	if leaf.Subject.CommonName == "" && len(leaf.DNSNames)+len(leaf.IPAddresses)+len(leaf.URIs) == 0 {
		return errors.New("the certificate has neither a common name nor an alternative name")
	}
	switch key := leaf.PublicKey.(type) {
	case *rsa.PublicKey:
		if bits := key.N.BitLen(); bits < 2048 || bits > 8192 {
			return fmt.Errorf("the RSA key has %d bits, and Envoy takes 2048 to 8192", bits)
		}
	case *ecdsa.PublicKey:
		if !slices.Contains([]elliptic.Curve{elliptic.P256(), elliptic.P384(), elliptic.P521()}, key.Curve) {
			return errors.New("the curve is not P-256, P-384 or P-521")
		}
		if hasUsage && leaf.KeyUsage&x509.KeyUsageDigitalSignature == 0 {
			return errors.New("the ECDSA certificate's key usage lacks digitalSignature")
		}
	case ed25519.PublicKey:
	default:
		return errors.New("the key is not RSA, ECDSA or Ed25519")
	}
	return nil
}

// Model is the pair as the model holds it.
func (p *KeyPair) Model() *model.Certificate {
	return &model.Certificate{Subject: subject(p.Leaf.Subject), Names: names(p.Leaf), NotAfter: p.Leaf.NotAfter, Chain: p.Chain, Key: p.Key}
}

// subject is for people. It leaves out attributes past any sane number, as printing them is quadratic.
func subject(name pkix.Name) string {
	const most = 64
	if len(name.Names) > most {
		return "...," + pkix.Name{ExtraNames: name.Names[:most]}.String()
	}
	return name.String()
}

// names are the hosts that a certificate is for: in lower case, distinct and sorted.
func names(leaf *x509.Certificate) []string {
	var names []string
	for _, name := range append(slices.Clone(leaf.DNSNames), leaf.Subject.CommonName) {
		if name != "" {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Covers reports whether one of the sorted names, where a wildcard stands for one label, is the host.
func Covers(names []string, host string) bool {
	_, parent, _ := strings.Cut(host, ".")
	_, exact := slices.BinarySearch(names, host)
	_, wildcard := slices.BinarySearch(names, "*."+parent)
	return exact || wildcard
}
