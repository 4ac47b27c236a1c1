package envoy_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

// startPaced starts an Envoy whose HTTPS listener takes no update for the rest of the test.
func (r *rig) startPaced() {
	r.t.Helper()
	r.startEnvoy(func(o *envoy.BootstrapOptions) { o.DrainTime = 24 * time.Hour }).AwaitReady()
	r.awaitSync()
	key := xds.Key{Type: xds.Listener, Name: "https"}
	// One update that spends all the budget. It only repeats stat_prefix, so Envoy has nothing to do.
	https := r.server.Snapshot().Get(key)
	head := append(https.Head(), "\xe2\x01\x05https"...)
	costly := xds.NewResource(xds.Spec{Key: key, Head: head, Parts: https.Parts(), DrainMemory: 1})
	r.server.Publish(xds.Update{key: costly}, time.Now())
	r.awaitSync()
}

func (r *rig) wantPaced() {
	r.t.Helper()
	r.awaitProxy(func(p xds.Proxy) bool {
		return !p.PacedUntil.IsZero() && strings.HasPrefix(p.Waiting[0], "listener https: paced until")
	})
}

// visitor keeps its connection for as long as Envoy does, and presents a chain of certificates.
func (r *rig) visitor(http2 bool, chain ...*testenv.Certificate) *http.Client {
	var certificate tls.Certificate
	for _, c := range chain {
		certificate.Certificate, certificate.PrivateKey = append(certificate.Certificate, c.Leaf.Raw), chain[0].Key
	}
	client := r.client(&tls.Config{
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
	})
	transport := client.Transport.(*http.Transport)
	transport.DisableKeepAlives, transport.ForceAttemptHTTP2 = false, http2
	r.t.Cleanup(client.CloseIdleConnections)
	return client
}

func revocationList(t *testing.T, ca *testenv.Certificate, revoked ...*testenv.Certificate) []byte {
	list := &x509.RevocationList{
		Number: big.NewInt(1), ThisUpdate: time.Now().Add(-time.Hour), NextUpdate: time.Now().Add(time.Hour),
	}
	for _, c := range revoked {
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries,
			x509.RevocationListEntry{SerialNumber: c.Leaf.SerialNumber, RevocationTime: list.ThisUpdate})
	}
	der, err := x509.CreateRevocationList(rand.Reader, list, ca.Leaf, ca.Key)
	testenv.Must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: der})
}

func TestLostTrustRefusesOpenConnectionsWhileListenersArePaced(t *testing.T) {
	const url, served, refused = "https://bank.test/", "200 blue cert=bank", "400 cert=bank"
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue, ca, next := r.backend("blue"), testenv.NewCA("ca"), testenv.NewCA("ca")
		middle := testenv.NewCertificate(testenv.CertificateSpec{Name: "middle", CA: true, Issuer: ca})
		leaver, stayer, leaverBelow, stayerBelow := ca.Issue("a"), ca.Issue("b"), middle.Issue("c"), middle.Issue("d")
		trust := func(ca *testenv.Certificate, lists ...[]byte) {
			host := guardedSite("bank", blue, ca.CertPEM)
			for _, list := range lists {
				host.ClientAuth.Trust.CRL = append(host.ClientAuth.Trust.CRL, list...)
			}
			r.put(host)
		}
		trust(ca)
		r.startPaced()
		leavers := []*http.Client{r.visitor(false, leaver), r.visitor(true, leaver), r.visitor(false, leaverBelow, middle)}
		stayers := []*http.Client{r.visitor(false, stayer), r.visitor(true, stayerBelow, middle)}
		for _, client := range append(leavers, stayers...) {
			r.awaitWith(client, url, served)
		}

		trust(ca, revocationList(t, ca, leaver), revocationList(t, middle, leaverBelow))
		for _, client := range leavers {
			r.awaitWith(client, url, refused)
		}
		for _, client := range append(stayers, r.visitor(false, stayer)) {
			if got := ask(client, url); got != served {
				t.Errorf("a client that is not revoked got %q", got)
			}
		}

		trust(next)
		for _, client := range stayers {
			r.awaitWith(client, url, refused)
		}
		r.awaitWith(r.visitor(false, next.Issue("e")), url, served)
		r.wantPaced()
	})
}

func TestOldChainsFollowTheirHostWhileListenersArePaced(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue, ca := r.backend("blue"), testenv.NewCA("ca")
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "own")
		}))
		t.Cleanup(server.Close)
		opaque := backendAt("opaque", netip.MustParseAddrPort(server.Listener.Addr().String()))
		opaque.ID.Variant.Protocol = model.Opaque
		r.apply(delta([]*model.Host{
			guardedSite("bank", blue, ca.CertPEM), site("shop", blue),
			{Name: "gone.test", Passthrough: &opaque.ID}, {Name: "kept.test", Passthrough: &opaque.ID},
		}, opaque))
		r.startPaced()
		client := r.visitor(false, ca.Issue("client"))
		r.awaitWith(client, "https://bank.test/", "200 blue cert=bank")
		r.await("https://gone.test/", "200 own cert=")

		for _, status := range []int{http.StatusServiceUnavailable, http.StatusUnauthorized} {
			otherGuard := site("bank", blue)
			otherGuard.Routes = []model.Route{respond("", status)}
			r.put(otherGuard)
			r.awaitWith(client, "https://bank.test/", fmt.Sprint(status, " cert=bank"))
		}
		r.put(guardedSite("shop", blue, ca.CertPEM))
		r.await("https://shop.test/", "421 cert=shop")

		r.apply(model.Delta{Hosts: map[model.HostID]*model.Host{{Name: "bank.test"}: nil, {Name: "gone.test"}: nil}})
		r.awaitWith(client, "https://bank.test/", "404 cert=bank")
		testenv.Eventually(t, func() error {
			if got := ask(r.client(nil), "https://gone.test/"); strings.HasPrefix(got, "200") {
				return fmt.Errorf("the deleted passthrough host answers %q", got)
			}
			return nil
		})
		r.want("https://kept.test/", "200 own cert=")
		r.wantPaced()
	})
}

func TestAddedClientCertificatesLeaveNoConnectionAt421(t *testing.T) {
	onBothLayouts(t, func(_ *testing.T, r *rig) {
		blue, ca := r.backend("blue"), testenv.NewCA("ca")
		r.put(site("shop", blue))
		r.startEnvoy(func(o *envoy.BootstrapOptions) { o.DrainTime = time.Hour }).AwaitReady()
		clients := []*http.Client{r.visitor(false, ca.Issue("a")), r.visitor(true, ca.Issue("b"))}
		for _, client := range clients {
			r.awaitWith(client, "https://shop.test/", "200 blue cert=shop")
		}
		r.put(guardedSite("shop", blue, ca.CertPEM))
		r.await("https://shop.test/", "400 cert=shop")
		for _, client := range clients {
			r.awaitWith(client, "https://shop.test/", "200 blue cert=shop")
		}
	})
}
