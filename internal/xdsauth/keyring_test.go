package xdsauth

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Whatever version of the Secret an Envoy was last given, it and the server accept each other until
// its certificate expires, also when the operator changes the lifetime.
func TestEveryUnexpiredSecretTrustsTheServer(t *testing.T) {
	const day = 24 * time.Hour
	var ring keyring
	var handedOut []map[string][]byte
	now := time.Now().Truncate(time.Second)
	for _, lifetime := range []time.Duration{30 * day, 3 * day, 90 * day} {
		for range 45 {
			now = now.Add(day)
			next, err := ring.renewed(now, lifetime)
			testenv.Must(t, err)
			if len(ring) == 0 || next.newest() != ring.newest() {
				data, err := next.encode()
				testenv.Must(t, err)
				handedOut = append(handedOut, data)
				ring, err = decodeKeyring(data)
				testenv.Must(t, err)
			}
			for _, data := range handedOut {
				checkTrust(t, data, ring.unexpired(now), now)
			}
		}
	}
	// Every 10 days, then daily, then once more after a day and after a month.
	if want := 5 + 45 + 2; len(handedOut) != want {
		t.Errorf("the Secret was written %d times, want %d", len(handedOut), want)
	}
	if len(ring) != 2 {
		t.Errorf("%d generations are kept, want the 2 that are unexpired", len(ring))
	}
}

func checkTrust(t *testing.T, mounted map[string][]byte, ring keyring, now time.Time) {
	t.Helper()
	envoy, err := tls.X509KeyPair(mounted[certificateKey], mounted[privateKeyKey])
	testenv.Must(t, err)
	if !now.Before(envoy.Leaf.NotAfter) {
		return
	}
	envoysRoots, serversRoots := x509.NewCertPool(), x509.NewCertPool()
	envoysRoots.AppendCertsFromPEM(mounted[authoritiesKey])
	for _, g := range ring {
		serversRoots.AddCert(g.authority)
	}
	for _, skew := range []time.Duration{-5 * time.Minute, 5 * time.Minute} {
		if _, err := ring[0].server.Leaf.Verify(x509.VerifyOptions{Roots: envoysRoots, DNSName: ServerName, CurrentTime: now.Add(skew)}); err != nil {
			t.Fatalf("at %s Envoy refuses the server: %v", now, err)
		}
	}
	asClient := x509.VerifyOptions{Roots: serversRoots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	if _, err := envoy.Leaf.Verify(asClient); err != nil {
		t.Fatalf("at %s the server refuses Envoy: %v", now, err)
	}
	if _, err := envoy.Leaf.Verify(x509.VerifyOptions{Roots: envoysRoots, CurrentTime: now}); err == nil {
		t.Fatal("an Envoy's certificate is good for a server")
	}
}

func TestLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:18000": true, "127.8.0.1:1": true, "[::1]:18000": true, "localhost:18000": true,
		":18000": false, "0.0.0.0:18000": false, "[::]:18000": false, "10.0.0.1:18000": false,
		"localhost.example:18000": false, "127.0.0.1": false,
	} {
		if got := Loopback(address); got != want {
			t.Errorf("Loopback(%q) = %t, want %t", address, got, want)
		}
	}
}
