package certs

import (
	"crypto/rsa"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"math/big"
	"strings"
)

var oidRSA = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 1}

// rsaKey checks the numbers of an RSA key against the certificate's, and returns it as PEM.
// crypto/x509 does the same while it prepares the key for signing, in constant time, which we have
// no use for and which would be a third of a cold start.
func rsaKey(data []byte, public *rsa.PublicKey) ([]byte, error) {
	block, rest := pem.Decode(data)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New("it holds no PEM private key")
	}
	der, kind := block.Bytes, "RSA PRIVATE KEY"
	var pkcs8 struct {
		Version   int
		Algorithm pkix.AlgorithmIdentifier
		Key       []byte
	}
	if trailing, err := asn1.Unmarshal(der, &pkcs8); err == nil && len(trailing) == 0 && pkcs8.Algorithm.Algorithm.Equal(oidRSA) {
		der, kind = pkcs8.Key, "PRIVATE KEY"
	}
	var k struct {
		Version                   int
		N                         *big.Int
		E                         int
		D, P, Q, DP, DQ, QInverse *big.Int
	}
	if trailing, err := asn1.Unmarshal(der, &k); err != nil || len(trailing) > 0 || k.N.Cmp(public.N) != 0 || k.E != public.E {
		return nil, errors.New("the private key does not match the certificate")
	}
	one, e := big.NewInt(1), big.NewInt(int64(k.E))
	inverse := func(a, b, modulus *big.Int) bool {
		product := new(big.Int).Mul(a, b)
		return modulus.Sign() > 0 && product.Mod(product, modulus).Cmp(one) == 0
	}
	p1, q1 := new(big.Int).Sub(k.P, one), new(big.Int).Sub(k.Q, one)
	if k.Version != 0 || new(big.Int).Mul(k.P, k.Q).Cmp(k.N) != 0 || !inverse(k.QInverse, k.Q, k.P) ||
		!inverse(k.D, e, p1) || !inverse(k.D, e, q1) || !inverse(k.DP, e, p1) || !inverse(k.DQ, e, q1) {
		return nil, errors.New("the private key is damaged, or has more than two primes")
	}
	return encode(kind, block.Bytes), nil
}
