package envoy_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

// Each test here stands for a way in which Envoy crashes, fails open or loses requests if it is
// sent the wrong thing, or the right thing too soon.

func (r *rig) editEdge(edit func(*model.Edge)) {
	edge := *r.whole.Edge
	edit(&edge)
	r.apply(model.Delta{Edge: &edge})
}

func awaitDrained(t *testing.T, e *testenv.Envoy) {
	t.Helper()
	e.Await(func() error {
		if n := e.Stat(t, `^listener_manager\.total_(listeners|filter_chains)_(draining|warming)$`); n > 0 {
			return fmt.Errorf("%d listeners are draining", n)
		}
		return nil
	})
}

func TestManagerChangesAfterAListenerHasDrained(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue := r.backend("blue")
		r.put(site("shop", blue))
		e := r.readyEnvoy()
		// The second change goes back to a name that Envoy has had before.
		for i, limit := range []uint32{4, 60} {
			name := fmt.Sprint("new", i)
			r.put(site(name, blue))
			r.await("https://"+name+".test/", "200 blue cert="+name)
			awaitDrained(t, e)

			r.editEdge(func(edge *model.Edge) { edge.MaxHeadersKB = limit })
			r.await("https://shop.test/"+strings.Repeat("x", 8000), []string{"431 cert=shop", "200 blue cert=shop"}[i])
		}
	})
}

func TestRejectedManagerLeavesHTTPSUp(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue, green := r.backend("blue"), r.backend("green")
		r.put(site("shop", blue))
		r.readyEnvoy()

		r.editEdge(func(edge *model.Edge) { edge.MaxHeadersKB = 1 << 20 })
		r.awaitProxy(func(p xds.Proxy) bool {
			return p.Rejecting && slices.Contains(p.Waiting, "listener https: held until listener lintel/proof is accepted")
		})
		r.put(site("shop", green))
		r.await("https://shop.test/", "200 green cert=shop")
		if problems := r.server.Problems(); len(problems) != 1 || problems[0].Code != problem.ProxyRejecting {
			t.Errorf("problems: %v", problems)
		}

		r.editEdge(func(edge *model.Edge) { edge.MaxHeadersKB, edge.TLS.Ciphers = 50, "NO-SUCH-CIPHER" })
		r.awaitProxy(func(p xds.Proxy) bool { return strings.Contains(p.LastRejection.Reason, "NO-SUCH-CIPHER") })
		r.want("https://shop.test/", "200 green cert=shop")

		r.editEdge(func(edge *model.Edge) { edge.TLS.Ciphers = "" })
		r.awaitSync()
		r.want("https://shop.test/", "200 green cert=shop")
	})
}

func TestNewEnvoyIsUnreadyWhileItRejectsATable(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		r.stop()
		r.options.GateDeadline = 500 * time.Millisecond
		r.start()
		blue := r.backend("blue")
		broken := site("broken", blue)
		broken.Routes[0].Match.Regex = "/(unclosed"
		r.put(site("shop", blue), broken)
		e := r.startEnvoy()

		r.awaitBlame(ref(object.Ingress, "broken"))
		r.awaitProxy(func(p xds.Proxy) bool { return slices.Contains(p.Overdue, "readiness") })
		if e.Ready() == nil {
			t.Fatal("Envoy is ready without its routes")
		}

		r.put(site("broken", blue))
		e.AwaitReady()
		r.want("https://shop.test/", "200 blue cert=shop")
		r.awaitProxy(func(p xds.Proxy) bool { return p.Ready && p.InSync && len(p.Overdue) == 0 })
	})
}

func TestReadyEnvoyServesUnvisitedHostsWithoutTheControlPlane(t *testing.T) {
	onBothLayouts(t, func(_ *testing.T, r *rig) {
		blue := r.backend("blue")
		for i := range 40 {
			r.put(site(fmt.Sprint("site", i), blue))
		}
		r.readyEnvoy()
		r.stop()
		for i := range 40 {
			r.want(fmt.Sprintf("https://site%d.test/", i), fmt.Sprint("200 blue cert=site", i))
		}
	})
}

func TestRejectedCertificateCostsOnlyItsHost(t *testing.T) {
	onBothLayouts(t, func(_ *testing.T, r *rig) {
		blue := r.backend("blue")
		r.put(site("renewing", blue))
		r.readyEnvoy()

		renewing, fresh := site("renewing", blue), site("fresh", blue)
		renewing.Certificate, fresh.Certificate = mustStaple("odd-renewal"), mustStaple("odd-start")
		r.put(site("before", blue), renewing, fresh, site("later", blue))
		odd := []object.Ref{ref(object.Secret, "odd-renewal"), ref(object.Secret, "odd-start")}
		r.awaitBlame(odd...)
		r.await("https://before.test/", "200 blue cert=before")
		r.await("https://later.test/", "200 blue cert=later")
		r.await("https://fresh.test/", "200 blue cert=Lintel stand-in")
		r.want("https://renewing.test/", "200 blue cert=renewing")

		// Envoy would acknowledge bytes that it has just rejected, to a replica that has not seen them.
		r.stop()
		r.start()
		r.awaitBlame(odd...)

		// It would also reject a listener that rebuilt a chain with such a secret.
		r.editEdge(func(edge *model.Edge) { edge.MaxHeadersKB = 4 })
		r.await("https://renewing.test/"+strings.Repeat("x", 8000), "431 cert=renewing")

		r.put(site("renewing", blue), site("fresh", blue))
		r.awaitSync()
		r.await("https://fresh.test/", "200 blue cert=fresh")
	})
}

func TestNewEnvoyOutlivesARejectedCertificate(t *testing.T) {
	onBothLayouts(t, func(_ *testing.T, r *rig) {
		blue := r.backend("blue")
		odd := site("odd", blue)
		odd.Certificate = mustStaple("odd")
		r.put(site("shop", blue), odd)
		e := r.startEnvoy()
		r.awaitBlame(ref(object.Secret, "odd"))
		if e.Ready() == nil {
			t.Error("Envoy is ready while it rejects a certificate")
		}

		quarantined := site("odd", blue)
		quarantined.Certificate = r.whole.DefaultCertificate
		r.put(quarantined)
		e.AwaitReady()
		r.await("https://odd.test/", "200 blue cert=default")
		r.want("https://shop.test/", "200 blue cert=shop")
	})
}

func TestRetargetingLosesNoRequest(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		current := r.backend("blue")
		host := site("shop", current)
		r.put(host)
		e := r.readyEnvoy()

		const activeClusters = `^cluster_manager\.active_clusters$`
		atFirst := e.Stat(t, activeClusters)

		var done atomic.Bool
		var load sync.WaitGroup
		client := r.client(nil)
		client.Transport.(*http.Transport).DisableKeepAlives = false
		defer client.CloseIdleConnections()
		load.Go(func() {
			for !done.Load() {
				if got := ask(client, "https://shop.test/"); got != "200 blue cert=shop" {
					t.Errorf("a request got %q", got)
					return
				}
			}
		})
		for i := range 150 {
			next := backendAt(fmt.Sprint("next", i), current.Endpoints[0].Address)
			edited := *host
			edited.Routes = []model.Route{forward("shop", "", next)}
			d := delta([]*model.Host{&edited}, next)
			d.Backends[current.ID], current = nil, next
			r.apply(d)
			// Some changes overtake the one before, and some find Envoy idle.
			time.Sleep(time.Duration(i%8) * time.Millisecond)
		}
		r.awaitSync()
		e.Await(func() error {
			if n := e.Stat(t, activeClusters); n != atFirst {
				return fmt.Errorf("Envoy has %d clusters", n)
			}
			return nil
		})
		done.Store(true)
		load.Wait()
	})
}

func TestClientCertificates(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue, ca := r.backend("blue"), testenv.NewCA("ca")
		r.put(guardedSite("bank", blue, ca.CertPEM), guardedSite("no-ca", blue, nil), site("shop", blue))
		r.readyEnvoy()
		presenting := func(c *testenv.Certificate) *http.Client {
			certificate := c.TLS()
			return r.client(&tls.Config{
				GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
				ClientSessionCache:   tls.NewLRUClientSessionCache(4),
			})
		}
		trusted := presenting(ca.Issue("client"))
		for _, c := range []struct {
			about           string
			client          *http.Client
			url, host, want string
		}{
			{"trusted", trusted, "https://bank.test/", "", "200 blue cert=bank"},
			{"a session that could be resumed", trusted, "https://bank.test/", "", "200 blue cert=bank"},
			{"untrusted", presenting(testenv.SelfSigned("stranger")), "https://bank.test/", "", "400 cert=bank"},
			{"none", r.client(nil), "https://bank.test/", "", "400 cert=bank"},
			{"another SNI", trusted, "https://shop.test/", "bank.test", "421 cert=shop"},
			{"another Host", trusted, "https://bank.test/", "shop.test", "421 cert=bank"},
			{"no CA", presenting(testenv.SelfSigned("stranger")), "https://no-ca.test/", "", "421 cert=no-ca"},
		} {
			if got := ask(c.client, c.url, c.host); got != c.want {
				t.Errorf("%s: got %q, want %q", c.about, got, c.want)
			}
		}

		r.put(guardedSite("bank", blue, testenv.NewCA("other").CertPEM), guardedSite("shop", blue, ca.CertPEM))
		r.awaitWith(trusted, "https://bank.test/", "400 cert=bank")
		r.awaitWith(trusted, "https://shop.test/", "200 blue cert=shop")
		r.put(site("shop", blue))
		r.await("https://shop.test/", "200 blue cert=shop")
	})
}

func TestStreamOfNewHostsDoesNotDoubleMemory(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	for i := range 300 {
		r.put(&model.Host{Name: fmt.Sprint("site", i, ".test"), Certificate: r.whole.DefaultCertificate})
	}
	e := r.startEnvoy(func(o *envoy.BootstrapOptions) { o.DrainTime = 10 * time.Minute })
	e.AwaitReady()
	before := e.PeakMB()

	// Each host waits for the last, so without pacing each would be a listener update.
	paced := func(p xds.Proxy) bool {
		return slices.ContainsFunc(p.Waiting, func(line string) bool { return strings.Contains(line, "paced") })
	}
	for i := range 150 {
		r.put(&model.Host{Name: fmt.Sprint("new", i, ".test"), Certificate: r.whole.DefaultCertificate})
		r.awaitProxy(func(p xds.Proxy) bool { return p.InSync || paced(p) })
	}
	if updates := e.Stat(t, `^listener_manager\.listener_modified$`); updates < 20 || updates > 60 {
		t.Errorf("%d listener updates, want the first 20 to go at once and the rest to merge", updates)
	}
	if after := e.PeakMB(); after > 2*before {
		t.Errorf("Envoy grew from %.0f MB to %.0f MB", before, after)
	}

	r.put(site("site0", r.backend("green")))
	r.await("https://site0.test/", "200 green cert=site0")
}
