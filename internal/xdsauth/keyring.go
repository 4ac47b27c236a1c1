package xdsauth

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// The keys of the Secret. Envoy's pods mount the last three as ca.crt, tls.crt and tls.key. Under
// those names an Ingress could name the Secret as a backend's client certificate, and have Envoy
// open xDS for it.
const (
	generationsKey = "generations.json"
	authoritiesKey = "authorities.pem"
	certificateKey = "envoy-certificate.pem"
	privateKeyKey  = "envoy-key.pem"
)

// A keyring is the generations in force, oldest first.
//
// Envoys are given the newest certificate and every authority, and the server presents the oldest
// certificate. So whoever holds an unexpired credential also trusts the server, however late its
// files are, and a rotation needs no phases.
type keyring []*generation

func decodeKeyring(data map[string][]byte) (keyring, error) {
	var ring keyring
	if err := json.Unmarshal(data[generationsKey], &ring); err != nil {
		return nil, fmt.Errorf("%s: %w", generationsKey, err)
	}
	for _, g := range ring {
		if g == nil {
			return nil, errors.New(generationsKey + ": an entry is null")
		}
		if err := g.parse(); err != nil {
			return nil, fmt.Errorf("%s: %w", generationsKey, err)
		}
	}
	return ring, nil
}

func (r keyring) encode() (map[string][]byte, error) {
	generations, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	var authorities []byte
	for _, g := range r {
		authorities = append(authorities, g.Authority...)
	}
	return map[string][]byte{
		generationsKey: generations,
		authoritiesKey: authorities,
		certificateKey: []byte(r.newest().Envoy.Certificate),
		privateKeyKey:  []byte(r.newest().Envoy.Key),
	}, nil
}

func (r keyring) newest() *generation { return r[len(r)-1] }

func (r keyring) unexpired(now time.Time) keyring {
	return slices.DeleteFunc(slices.Clone(r), func(g *generation) bool { return !now.Before(g.expires) })
}

// renewed adds a generation once the newest has used a third of its life, or of the given lifetime
// if that is shorter. It is r itself until then, so that a renewal is the only write.
func (r keyring) renewed(now time.Time, lifetime time.Duration) (keyring, error) {
	if len(r) > 0 {
		g := r.newest()
		if now.Sub(g.issued) < min(lifetime, g.expires.Sub(g.issued))/3 {
			return r, nil
		}
	}
	g, err := newGeneration(now, lifetime)
	if err != nil {
		return nil, err
	}
	// A longer-lived older generation stays in force, and the server keeps presenting it; every
	// later one lists its authority.
	return append(r.unexpired(now), g), nil
}

func (r keyring) trusts(authority *x509.Certificate) bool {
	return slices.ContainsFunc(r, func(g *generation) bool { return g.authority.Equal(authority) })
}
