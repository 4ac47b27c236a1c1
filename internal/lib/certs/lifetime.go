package certs

import (
	"crypto/x509"
	"slices"
	"time"
)

// Lifetime is when a certificate or a revocation list holds.
type Lifetime struct {
	// Name is the subject of a certificate, or the issuer of a list.
	Name                string
	NotBefore, NotAfter time.Time
}

// AuthorityLifetimes has an entry for each CA in the result of ParseAuthority, the first to end first.
func AuthorityLifetimes(bundle []byte) (lifetimes []Lifetime) {
	certificates, _, _ := parseCertificates(bundle)
	for _, c := range certificates {
		lifetimes = append(lifetimes, Lifetime{subject(c.Subject), c.NotBefore, c.NotAfter})
	}
	return latest(lifetimes)
}

// RevocationLifetimes has an entry for each issuer in the result of ParseRevocations, the first to
// end first. A list without a next update never ends, and has none.
func RevocationLifetimes(lists []byte) (lifetimes []Lifetime) {
	for _, der := range blocks(lists, "X509 CRL") {
		if list, err := x509.ParseRevocationList(der); err == nil && !list.NextUpdate.IsZero() {
			lifetimes = append(lifetimes, Lifetime{subject(list.Issuer), list.ThisUpdate, list.NextUpdate})
		}
	}
	return latest(lifetimes)
}

// latest drops what a renewal under the same name has replaced, and sorts the rest by its end.
func latest(lifetimes []Lifetime) []Lifetime {
	slices.SortStableFunc(lifetimes, func(a, b Lifetime) int { return b.NotAfter.Compare(a.NotAfter) })
	var kept []Lifetime
	seen := map[string]bool{}
	for _, l := range lifetimes {
		if !seen[l.Name] {
			seen[l.Name], kept = true, append(kept, l)
		}
	}
	slices.Reverse(kept)
	return kept
}
