package agent

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
)

func TestAuthServersWithUnusualTLSAreReached(t *testing.T) {
	only := func(suite uint16) *tls.Config {
		return &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{suite}}
	}
	for name, config := range map[string]*tls.Config{
		"RSA key exchange": only(tls.TLS_RSA_WITH_AES_256_GCM_SHA384),
		"CBC with SHA-256": only(tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256),
		"P-521":            {CurvePreferences: []tls.CurveID{tls.CurveP521}},
	} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		server.TLS = config
		server.StartTLS()
		t.Cleanup(server.Close)
		policy := model.Auth{External: &model.ExternalAuth{URL: model.Literal(server.URL), Loopback: true}}
		if got := ask(t, testAuthorizer(t, shortDir(t)), policy); got.Status != http.StatusOK {
			t.Errorf("%s: status %d", name, got.Status)
		}
	}
}

func TestAnAuthServerThatHangsUpIsTriedThreeTimes(t *testing.T) {
	for failures, want := range map[int32]int{2: http.StatusOK, 3: http.StatusInternalServerError} {
		var calls atomic.Int32
		server := authServer(t, func(http.ResponseWriter, *http.Request) {
			if calls.Add(1) <= failures {
				panic(http.ErrAbortHandler)
			}
		})
		got := ask(t, testAuthorizer(t, shortDir(t)), model.Auth{External: server})
		if got.Status != want || calls.Load() != 3 {
			t.Errorf("after %d failures: status %d and %d calls, want %d and 3",
				failures, got.Status, calls.Load(), want)
		}
	}
}
