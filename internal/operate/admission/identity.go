package admission

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"net"
	"slices"
	"strconv"
	"time"
)

const (
	// lifetime is that of a certificate. Its successor is made when a third of that is left.
	lifetime = 365 * 24 * time.Hour
	// clockSkew is how far the clocks of a replica and an API server may differ.
	clockSkew = time.Hour
	// pathPeriod is how often the path changes. An API server quotes it to a tenant whose write it could not
	// have reviewed.
	pathPeriod = time.Hour
)

// identity is how the API server and the webhook recognise each other.
type identity struct {
	// Token is the key of the paths that the API server calls. Any pod can reach the port, and could
	// otherwise ask about any namespace.
	Token string `json:"token"`
	// Certificates are self-signed, the oldest first. The API server trusts them all and is shown
	// the oldest, so a new one has been trusted for months before any replica presents it.
	Certificates []keyPair `json:"certificates"`
}

// keyPair is in PEM.
type keyPair struct {
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}

func (k keyPair) parse() (tls.Certificate, error) {
	return tls.X509KeyPair([]byte(k.Certificate), []byte(k.Key))
}

// renewedIdentity keeps of a stored identity what is usable for the names at this time, and adds what it lacks.
func renewedIdentity(stored []byte, names []string, now time.Time) (identity, error) {
	var id identity
	if json.Unmarshal(stored, &id) != nil || id.Token == "" {
		id = identity{Token: rand.Text()}
	}
	var lastExpiry time.Time
	id.Certificates = slices.DeleteFunc(id.Certificates, func(k keyPair) bool {
		pair, err := k.parse()
		if err != nil || now.Add(clockSkew).After(pair.Leaf.NotAfter) ||
			slices.ContainsFunc(names, func(name string) bool { return pair.Leaf.VerifyHostname(name) != nil }) {
			return true
		}
		lastExpiry = pair.Leaf.NotAfter
		return false
	})
	if lastExpiry.After(now.Add(lifetime / 3)) {
		return id, nil
	}
	fresh, err := selfSigned(names, now)
	id.Certificates = append(id.Certificates, fresh)
	return id, err
}

// path is what the API server is to call at a time. It tells nothing of the path of any other period.
func (id identity) path(at time.Time) string {
	mac := hmac.New(sha256.New, []byte(id.Token))
	mac.Write(strconv.AppendInt(nil, at.Truncate(pathPeriod).Unix(), 10))
	return "/" + hex.EncodeToString(mac.Sum(nil)[:16])
}

// acceptedPaths include those of the periods before and after, as replicas and API servers do not change at once.
func (id identity) acceptedPaths(now time.Time) []string {
	return []string{id.path(now.Add(-pathPeriod)), id.path(now), id.path(now.Add(pathPeriod))}
}

// bundle is what the API server is to trust.
func (id identity) bundle() (bundle []byte) {
	for _, k := range id.Certificates {
		bundle = append(bundle, k.Certificate...)
	}
	return bundle
}

func selfSigned(names []string, now time.Time) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Lintel admission webhook"},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return keyPair{}, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return keyPair{
		Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		Key:         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
	}, err
}
