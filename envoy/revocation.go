package envoy

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Envoy checks a client's certificate once, in the handshake. So that a revocation or a removed CA
// also reaches open connections, the host's chain describes each handshake in two headers, and the
// host's first routes answer 421 to those that would fail today. That closes the connection, and the
// client's next handshake is judged afresh. Other clients keep their connections.
const (
	// peerHeader has the client's certificate as FINGERPRINT/ISSUER-FINGERPRINT/SERIAL/ISSUER-SERIAL/
	// followed by the serials of all the certificates that it sent, with commas between them.
	peerHeader = "x-lintel-peer"
	peerFormat = "%DOWNSTREAM_PEER_FINGERPRINT_256%/%DOWNSTREAM_PEER_ISSUER_FINGERPRINT_256%/" +
		"%DOWNSTREAM_PEER_SERIAL%/%DOWNSTREAM_PEER_ISSUER_SERIAL%/%DOWNSTREAM_PEER_CHAIN_SERIALS%"
	// chainTrustHeader has what the chain trusted when it was made: a hash of the revocation lists,
	// then a comma and a fingerprint for each CA.
	chainTrustHeader = "x-lintel-chain-trust"

	// maxRevocations bounds a regex. Older entries are left to the handshake and to the chain's drain.
	maxRevocations = 1000
)

// clientTrust is an authority in the terms of those headers.
type clientTrust struct {
	// cas has the fingerprints of the CAs that are not themselves revoked.
	cas []string
	// revocations has the latest, newest first.
	revocations []revocation
	listsHash   string
}

type revocation struct {
	x509.RevocationListEntry
	// issuers has the fingerprints of the CAs that signed the list. It is empty for the list of an
	// intermediate CA that clients send themselves.
	issuers []string
}

// shortHash tells one tenant's certificates apart, and is the start of Envoy's fingerprint.
func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:8])
}

// parsePEM skips what does not parse, which the translator has ruled out.
func parsePEM[T any](data []byte, parse func([]byte) (T, error)) (parsed []T) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if value, err := parse(block.Bytes); err == nil {
			parsed = append(parsed, value)
		}
	}
	return parsed
}

func newClientTrust(a *model.Authority) clientTrust {
	t := clientTrust{listsHash: shortHash(a.CRL)}
	cas := parsePEM(a.CA, x509.ParseCertificate)
	lists := parsePEM(a.CRL, x509.ParseRevocationList)
	for _, list := range lists {
		var issuers []string
		for _, ca := range cas {
			if bytes.Equal(ca.RawSubject, list.RawIssuer) &&
				ca.CheckSignature(list.SignatureAlgorithm, list.RawTBSRevocationList, list.Signature) == nil {
				issuers = append(issuers, shortHash(ca.Raw))
			}
		}
		for _, entry := range slices.Backward(list.RevokedCertificateEntries) {
			t.revocations = append(t.revocations, revocation{entry, issuers})
		}
	}
	for _, ca := range cas {
		if !slices.ContainsFunc(lists, func(list *x509.RevocationList) bool { return revokesCA(list, ca) }) {
			t.cas = append(t.cas, shortHash(ca.Raw))
		}
	}
	slices.SortStableFunc(t.revocations, func(a, b revocation) int { return b.RevocationTime.Compare(a.RevocationTime) })
	t.revocations = t.revocations[:min(len(t.revocations), maxRevocations)]
	return t
}

// revokesCA is false for a root, whose serial one of the certificates that it issued may share.
func revokesCA(list *x509.RevocationList, ca *x509.Certificate) bool {
	if bytes.Equal(ca.RawIssuer, ca.RawSubject) || !bytes.Equal(ca.RawIssuer, list.RawIssuer) {
		return false
	}
	return slices.ContainsFunc(list.RevokedCertificateEntries, func(e x509.RevocationListEntry) bool {
		return e.SerialNumber.Cmp(ca.SerialNumber) == 0
	})
}

// describeHandshake makes a host's own connection manager set the two headers.
func (t clientTrust) describeHandshake(m *hcmv3.HttpConnectionManager) {
	chainTrust := strings.Join(append([]string{t.listsHash}, t.cas...), ",")
	set := []*corev3.HeaderValueOption{
		pack.SetHeader(peerHeader, peerFormat), pack.SetHeader(chainTrustHeader, chainTrust),
	}
	m.EarlyHeaderMutationExtensions = append(m.EarlyHeaderMutationExtensions,
		pack.Extension("handshake", &earlyv3.HeaderMutation{Mutations: routing.Mutations(nil, set)}))
}

// outdatedHandshakes lists the header tests, each of which proves or suggests that a handshake which
// once passed would fail today. None passes if the headers are missing, as on a chain that an earlier
// release made.
func (t clientTrust) outdatedHandshakes() [][]model.HeaderMatch {
	peer := func(regex string) model.HeaderMatch { return model.HeaderMatch{Name: peerHeader, Regex: regex} }
	lacks := func(name, regex string) model.HeaderMatch {
		return model.HeaderMatch{Name: name, Regex: "|" + regex, Invert: true}
	}
	cas := anyOf(t.cas)
	unknownIssuer := lacks(peerHeader, "(?:[^/]*/)?"+cas+".*")
	tests := [][]model.HeaderMatch{
		// The client sent no intermediate, so its issuer was one of the host's CAs.
		{peer("[^,]+"), unknownIssuer},
		// Envoy does not say which CA an intermediate led to, so any that the chain has lost is suspected.
		{lacks(chainTrustHeader, "[^,]*(?:,"+cas+")*"), unknownIssuer},
	}
	var all []string
	byIssuer := map[string][]string{}
	for _, r := range t.revocations {
		serial := r.SerialNumber.Text(16)
		all = append(all, serial)
		for _, issuer := range r.issuers {
			byIssuer[issuer] = append(byIssuer[issuer], serial)
		}
	}
	for _, ca := range t.cas {
		if serials := byIssuer[ca]; len(serials) > 0 {
			tests = append(tests, []model.HeaderMatch{peer("[^/]*/" + ca + "[^/]*/0*" + anyOf(serials) + "/.*")})
		}
	}
	if len(all) > 0 {
		// Likewise any list may be the one for a client's intermediate, or for the certificate below it.
		revoked := peer("(?:[^/]*/){2,3}0*" + anyOf(all) + "/.*")
		tests = append(tests, []model.HeaderMatch{lacks(chainTrustHeader, t.listsHash+".*"), unknownIssuer, revoked})
	}
	return tests
}

func anyOf(words []string) string { return "(?:" + strings.Join(words, "|") + ")" }

// revocationRoutes go before a host's own on the chain that asks for certificates.
func revocationRoutes(auth *model.ClientAuth) (routes []model.Route) {
	for _, headers := range newClientTrust(&auth.Trust).outdatedHandshakes() {
		routes = append(routes, model.Route{
			Source: auth.Source, Match: model.Match{Headers: headers, ClientCert: model.CertTrusted},
			Respond: &model.Respond{Status: http.StatusMisdirectedRequest},
		})
	}
	return routes
}
