package admission

import (
	"crypto/x509"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

func renew(t *testing.T, id identity, name string, now time.Time) identity {
	t.Helper()
	stored, err := json.Marshal(id)
	testenv.Must(t, err)
	id, err = renewedIdentity(stored, []string{name}, now)
	testenv.Must(t, err)
	return id
}

// trusts verifies the certificate that a replica presents, as an API server with another version's bundle would.
func trusts(t *testing.T, registered, replica identity, name string, now time.Time) error {
	t.Helper()
	pair, err := replica.Certificates[0].parse()
	testenv.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(registered.bundle())
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: now})
	return err
}

func TestRenewalsNeverPresentACertificateThatWasNotTrustedAMonthBefore(t *testing.T) {
	const name = "lintel-webhook.edge.svc"
	now := time.Now()
	id := renew(t, identity{}, name, now)
	token, seen := id.Token, map[keyPair]bool{}
	for month := range 60 {
		now = now.AddDate(0, 1, 0)
		next := renew(t, id, name, now)
		if err := trusts(t, id, next, name, now); err != nil {
			t.Fatalf("month %d: %v", month, err)
		}
		if id, seen[next.Certificates[0]] = next, true; len(id.Certificates) > 2 || id.Token != token {
			t.Fatalf("month %d: %d certificates, and the token %q in place of %q", month, len(id.Certificates), id.Token, token)
		}
	}
	if len(seen) < 5 {
		t.Errorf("five years used only %d certificates", len(seen))
	}
}

func TestAnUnusableIdentityIsReplaced(t *testing.T) {
	now := time.Now()
	for name, stored := range map[string]identity{
		"another name": renew(t, identity{}, "old.edge.svc", now),
		"expired":      renew(t, identity{}, "10.0.0.1", now.AddDate(-2, 0, 0)),
		"damaged":      {Token: "token", Certificates: []keyPair{{Certificate: "?"}}},
	} {
		id := renew(t, stored, "10.0.0.1", now)
		if err := trusts(t, id, id, "10.0.0.1", now); err != nil || len(id.Certificates) != 1 {
			t.Errorf("%s: %d certificates: %v", name, len(id.Certificates), err)
		}
	}
}

func TestAPathOutlivesItsPeriodButNotTwoHours(t *testing.T) {
	start := time.Date(2026, time.March, 2, 10, 0, 0, 0, time.UTC)
	id := identity{Token: "token"}
	for after, want := range map[time.Duration]bool{
		-time.Minute: true, 0: true, 119 * time.Minute: true, 2 * time.Hour: false, 24 * time.Hour: false,
	} {
		if got := slices.Contains(id.acceptedPaths(start.Add(after)), id.path(start)); got != want {
			t.Errorf("after %s, accepted is %t", after, got)
		}
	}
	if slices.Contains(identity{Token: "other"}.acceptedPaths(start), id.path(start)) {
		t.Error("another token has the same path")
	}
}
