package envoy_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

func TestServesHostsAndFollowsChanges(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue := r.backend("blue")
		wild, plain := site("wild", blue), site("plain", blue)
		wild.Name, plain.Certificate = "*.wild.test", nil
		r.put(site("shop", blue), wild, plain)
		e := r.readyEnvoy()

		r.want("https://shop.test/", "200 blue cert=shop")
		r.want("https://SHOP.Test/", "200 blue cert=shop")
		r.want("https://a.b.wild.test/", "200 blue cert=wild")
		r.want("https://plain.test/", "200 blue cert=default")
		r.want("https://unknown.test/", "404 cert=default")
		r.want("https://127.0.0.1/", "404 cert=default")
		r.want("http://shop.test/", "200 blue")

		green := newBackend(t, "green")
		r.apply(delta([]*model.Host{site("new", green)}, green))
		r.await("https://new.test/", "200 green cert=new")

		renewed := site("shop", green)
		renewed.Certificate = certificate("renewed")
		r.put(renewed)
		r.await("https://shop.test/", "200 green cert=renewed")

		green = &model.Backend{ID: green.ID, Endpoints: newBackend(t, "moved").Endpoints}
		r.apply(delta(nil, green))
		r.await("https://shop.test/", "200 moved cert=renewed")

		r.apply(model.Delta{Hosts: map[model.HostID]*model.Host{{Name: "new.test"}: nil}})
		r.await("https://new.test/", "404 cert=default")
		r.awaitSync()
		r.put(site("new", blue))
		r.await("https://new.test/", "200 blue cert=new")

		r.awaitSync()
		if nacks := r.nacks.Load(); nacks > 0 {
			t.Errorf("%d responses were rejected", nacks)
		}
		if n := e.Stat(t, `^runtime\.deprecated_feature_use$`); n > 0 {
			t.Errorf("%d deprecated fields are used", n)
		}
		if code := e.Stop(); code != 0 {
			t.Errorf("Envoy ended with status %d", code)
		}
	})
}

func TestReconnectResendsNothing(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue := r.backend("blue")
		r.put(site("shop", blue), guardedSite("bank", blue, testenv.NewCA("ca").CertPEM))
		r.readyEnvoy()
		r.put(site("new", blue))
		r.awaitSync()

		r.stop()
		r.pushed.Store(0)
		r.start()
		r.awaitProxy(func(p xds.Proxy) bool { return p.InSync && p.Ready })
		if n := r.pushed.Load(); n > 0 {
			t.Errorf("%d resources were sent again", n)
		}
	})
}

func TestLayoutChangesUnderARunningEnvoy(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	r.options.RemovalGrace = time.Hour
	blue := r.backend("blue")
	r.put(site("shop", blue))
	e := r.readyEnvoy()
	for i, layout := range []settings.Layout{settings.Large, settings.Standard, settings.Large} {
		r.stop()
		r.layout = layout
		r.start()
		name := fmt.Sprint("new", i)
		r.put(site(name, blue))
		testenv.Eventually(t, func() error {
			r.want("https://shop.test/", "200 blue cert=shop")
			r.want("http://shop.test/", "200 blue")
			if p := r.server.Proxies(); len(p) == 0 || !p[0].InSync {
				return fmt.Errorf("proxies: %+v", p)
			}
			return nil
		})
		awaitDrained(t, e)
		r.want("https://"+name+".test/", "200 blue cert="+name)
		r.want("http://"+name+".test/", "200 blue")
	}
}

func TestHostTLSOptions(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue := r.backend("blue")
		strict := site("strict", blue)
		strict.TLS = &model.TLSOptions{Min: model.TLS13}
		r.put(strict, site("shop", blue))
		r.readyEnvoy()
		old := r.client(&tls.Config{MaxVersion: tls.VersionTLS12})
		if got := ask(old, "https://strict.test/"); !strings.Contains(got, "protocol version") {
			t.Errorf("TLS 1.2 got %q", got)
		}
		r.want("https://strict.test/", "200 blue cert=strict")
		r.awaitWith(old, "https://shop.test/", "200 blue cert=shop")
		r.put(site("strict", blue))
		r.awaitWith(old, "https://strict.test/", "200 blue cert=strict")
	})
}

func TestBackendTLSAndPassthrough(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		ca := testenv.NewCA("ca")
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			_, _ = fmt.Fprint(w, req.Proto, " clients=", len(req.TLS.PeerCertificates))
		}))
		server.EnableHTTP2 = true
		server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue("pod", "pod.test").TLS()}, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS13}
		server.StartTLS()
		defer server.Close()
		address := netip.MustParseAddrPort(server.Listener.Addr().String())
		verifying := func(name, verify string, trust *model.Authority) *model.Backend {
			b := backendAt(name, address)
			b.ID.Variant = model.Variant{Protocol: model.HTTP2, TLS: model.BackendTLS{Enabled: true, VerifyName: verify}}
			b.Trust, b.ClientCertificate = trust, certificate("client")
			r.apply(delta([]*model.Host{site(name, b)}, b))
			return b
		}
		verifying("right", "pod.test", &model.Authority{CA: ca.CertPEM})
		verifying("wrong-name", "other.test", &model.Authority{CA: ca.CertPEM})
		verifying("wrong-ca", "pod.test", &model.Authority{CA: testenv.NewCA("other").CertPEM})
		verifying("no-ca", "pod.test", &model.Authority{})
		opaque := backendAt("opaque", address)
		opaque.ID.Variant.Protocol = model.Opaque
		r.apply(delta([]*model.Host{{Name: "through.test", Passthrough: &opaque.ID}}, opaque))
		r.readyEnvoy()

		r.want("https://through.test/", "200 HTTP/1.1 clients=0 cert=pod")
		r.want("http://right.test/", "200 HTTP/2.0 clients=1")
		for _, name := range []string{"wrong-name", "wrong-ca", "no-ca"} {
			if got := ask(r.client(nil), "http://"+name+".test/"); got != "502" && got != "503" {
				t.Errorf("%s: got %q", name, got)
			}
		}
	})
}

func TestErrorPages(t *testing.T) {
	onBothLayouts(t, func(_ *testing.T, r *rig) {
		pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			_, _ = fmt.Fprint(w, "page for ", req.Header.Get("X-Code"), req.Header.Get("X-Lintel-Shard"))
		}))
		defer pages.Close()
		backend := backendAt("pages", netip.MustParseAddrPort(pages.Listener.Addr().String()))
		nowhere := backendAt("nowhere", netip.AddrPort{})
		nowhere.Endpoints = nil
		ca := testenv.NewCA("ca")
		host, guarded := site("shop", nowhere), guardedSite("bank", nowhere, ca.CertPEM)
		host.Routes[0].ErrorPages = &model.ErrorPages{Statuses: []int{503}, Backend: backend.ID}
		guarded.ClientAuth.Routes = host.Routes
		r.apply(delta([]*model.Host{host, guarded}, backend, nowhere))
		r.readyEnvoy()
		r.want("http://shop.test/", "200 page for 503")
		r.want("https://shop.test/", "200 page for 503 cert=shop")
		r.want("https://bank.test/", "200 page for 503 cert=bank")
	})
}

func TestTCPAndUDPOnOnePort(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	echo, err := net.ListenPacket("udp", "127.0.0.1:0")
	testenv.Must(t, err)
	defer echo.Close()
	go func() {
		buffer := make([]byte, 8000)
		for {
			n, from, err := echo.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = echo.WriteTo(buffer[:n], from)
		}
	}()
	tcp, udp := newBackend(t, "tcp"), backendAt("udp", netip.MustParseAddrPort(echo.LocalAddr().String()))
	tcp.ID.Variant.Protocol, udp.ID.Variant.Protocol, udp.ID.UDP = model.Opaque, model.Opaque, true
	e := r.readyEnvoy()
	address := netip.MustParseAddrPort(testenv.Address())
	d := delta(nil, tcp, udp)
	d.Listeners = listeners(r.edge, model.Stream{Port: address.Port(), Backend: tcp.ID}, model.Stream{Port: address.Port(), Backend: udp.ID})
	r.apply(d)
	r.awaitSync()

	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	r.awaitWith(client, "http://"+address.String(), "200 tcp")
	conn, err := net.Dial("udp", address.String())
	testenv.Must(t, err)
	defer conn.Close()
	e.Await(func() error {
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = conn.Write(make([]byte, 4000))
		if n, err := conn.Read(make([]byte, 8000)); n != 4000 {
			return fmt.Errorf("echo of %d bytes: %w", n, err)
		}
		return nil
	})

	r.apply(model.Delta{Listeners: map[string]*model.Listener{
		fmt.Sprint("tcp_", address.Port()): nil, fmt.Sprint("udp_", address.Port()): nil,
	}})
	r.awaitSync()
	awaitDrained(t, e)
	if got := ask(client, "http://"+address.String()); !strings.Contains(got, "refused") {
		t.Errorf("a removed port gave %q", got)
	}
}

func TestProxyProtocolOnlyFromListedPeers(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		r.put(site("shop", r.backend("blue")))
		r.editEdge(func(edge *model.Edge) {
			edge.ProxyProtocol, edge.ProxyProtocolFrom = true, []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}
		})
		r.readyEnvoy()
		from := func(peer string, port uint16) *http.Client {
			client := r.client(nil)
			client.Transport.(*http.Transport).DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
				dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(peer)}}
				conn, err := dialer.DialContext(ctx, network, netip.AddrPortFrom(r.edge.Address, port).String())
				if err == nil {
					_, err = io.WriteString(conn, "PROXY TCP4 127.0.0.2 127.0.0.1 1000 80\r\n")
				}
				return conn, err
			}
			return client
		}
		for url, port := range map[string]uint16{"http://shop.test/": r.edge.HTTPPort, "https://shop.test/": r.edge.HTTPSPort} {
			if got := ask(from("127.0.0.2", port), url); !strings.HasPrefix(got, "200 blue") {
				t.Errorf("%s from the listed peer: %q", url, got)
			}
			if got := ask(from("127.0.0.3", port), url); strings.HasPrefix(got, "200") {
				t.Errorf("%s from another peer: %q", url, got)
			}
		}
	})
}
