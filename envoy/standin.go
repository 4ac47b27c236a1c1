package envoy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"sync"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
)

// standIn is a certificate that protects nothing: its key is no secret, and no client trusts it.
// It is the same in every process, so that replicas agree on the snapshot.
var standIn = sync.OnceValue(func() *model.Certificate {
	certificate, err := makeStandIn()
	if err != nil {
		panic(err) // Its inputs are constants.
	}
	return certificate
})

func makeStandIn() (*model.Certificate, error) {
	const name = "Lintel stand-in"
	seed := sha256.Sum256([]byte(name))
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), seed[:])
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature,
		NotBefore: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Date(2125, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	// Without a source of randomness, the signature is the deterministic one of RFC 6979.
	chain, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return &model.Certificate{
		Chain: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chain}),
		Key:   pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, err
}
