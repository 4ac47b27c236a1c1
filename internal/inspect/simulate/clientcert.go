package simulate

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
)

// verify says what a handshake makes of a client's chain, and why.
func verify(chain []*x509.Certificate, trust model.Authority) (model.ClientCert, string) {
	if len(chain) == 0 {
		return model.CertAbsent, "none was given"
	}
	options := x509.VerifyOptions{
		Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(),
		KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	options.Roots.AppendCertsFromPEM(trust.CA)
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	paths, err := chain[0].Verify(options)
	if err != nil {
		return model.CertUntrusted, err.Error()
	}
	// Envoy's depth counts every certificate but the client's own.
	if !slices.ContainsFunc(paths, func(p []*x509.Certificate) bool { return len(p)-1 <= int(trust.Depth) }) {
		return model.CertUntrusted, "its chain is longer than the depth allows"
	}
	if revoked(chain[0], trust.CRL) {
		return model.CertUntrusted, "it is revoked"
	}
	return model.CertTrusted, distinguishedName(chain[0].RawSubject) + " is trusted"
}

func revoked(c *x509.Certificate, lists []byte) bool {
	for block, rest := pem.Decode(lists); block != nil; block, rest = pem.Decode(rest) {
		list, err := x509.ParseRevocationList(block.Bytes)
		if err == nil && bytes.Equal(list.RawIssuer, c.RawIssuer) && slices.ContainsFunc(list.RevokedCertificateEntries,
			func(e x509.RevocationListEntry) bool { return e.SerialNumber.Cmp(c.SerialNumber) == 0 }) {
			return true
		}
	}
	return false
}

// distinguishedName keeps the certificate's own order of attributes, which pkix.Name does not.
func distinguishedName(raw []byte) string {
	var name pkix.RDNSequence
	if _, err := asn1.Unmarshal(raw, &name); err != nil {
		return ""
	}
	return name.String()
}
