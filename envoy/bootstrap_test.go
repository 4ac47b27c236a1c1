package envoy_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestProbeServesReadinessAndMetricsAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	r.put(site("shop", r.backend("blue")))
	probe := netip.MustParseAddrPort(testenv.Address())
	r.startEnvoy(func(o *envoy.BootstrapOptions) { o.Probe, o.MaxHeap = probe, 1<<30 }).AwaitReady()
	r.want("https://shop.test/", "200 blue cert=shop")

	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	base := "http://" + probe.String()
	r.awaitWith(client, base+"/ready", "200 LIVE\n")
	metrics := ask(client, base+"/stats/prometheus")
	if !strings.Contains(metrics, "envoy_control_plane_connected_state{} 1") || strings.Contains(metrics, "shop.test") || strings.Contains(metrics, "shop/blue") {
		t.Errorf("metrics lack the connection, or grow with hosts:\n%s", metrics)
	}
	for _, path := range []string{"/config_dump", "/ready/../config_dump", "/stats", "/"} {
		if got := ask(client, base+path); got != "404" {
			t.Errorf("%s: got %.50q", path, got)
		}
	}
	if _, err := testenv.Fetch(client, http.MethodPost, base+"/ready"); err == nil {
		t.Error("POST is allowed")
	}
}

func TestEgressPassesRequestsOnAsTheyAre(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = fmt.Fprint(w, req.Host, slices.Sorted(maps.Keys(req.Header)), len(req.Header.Get("Cookie")), req.Header.Get("X-Forwarded-Proto"))
	}))
	defer server.Close()
	auth := backendAt("auth", netip.MustParseAddrPort(server.Listener.Addr().String()))
	r.apply(delta(nil, auth))
	var dir rundir.Dir
	r.startEnvoy(func(o *envoy.BootstrapOptions) { dir = o.Dir }).AwaitReady()

	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", dir.Egress()) },
	}}
	req, err := http.NewRequest(http.MethodGet, "http://auth.shop/check", nil)
	testenv.Must(t, err)
	req.Header = http.Header{
		rundir.EgressHeader: {auth.ID.Name()}, "Cookie": {strings.Repeat("c", 70000)}, "X_user": {"ann"}, "X-Forwarded-Proto": {"https"},
	}
	resp, err := client.Do(req)
	testenv.Must(t, err)
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	if want := "auth.shop[Cookie User-Agent X-Forwarded-Proto X_user] 70000https"; string(body) != want {
		t.Errorf("got %q, want %q", body, want)
	}
}

func TestXDSCredentialsAreVerifiedAndReloaded(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	restartWith := func(ca *testenv.Certificate, name string) {
		r.stop()
		r.options.GRPC = []grpc.ServerOption{grpc.Creds(credentials.NewTLS(&tls.Config{
			Certificates: []tls.Certificate{ca.Issue("server", name).TLS()}, ClientCAs: ca.Pool(), ClientAuth: tls.RequireAndVerifyClientCert,
		}))}
		r.start()
	}
	mount := testenv.Dir(t)
	for _, name := range []string{"ca.crt", "tls.crt", "tls.key"} {
		testenv.Must(t, os.Symlink("..data/"+name, filepath.Join(mount, name)))
	}
	// As the kubelet does it.
	swap := func(ca *testenv.Certificate) {
		dir, client := testenv.Dir(t), ca.Issue("envoy")
		for name, content := range map[string][]byte{"ca.crt": ca.CertPEM, "tls.crt": client.CertPEM, "tls.key": client.KeyPEM} {
			testenv.WriteFile(t, dir, name, content)
		}
		testenv.Must(t, os.Symlink(dir, filepath.Join(mount, "..next")))
		testenv.Must(t, os.Rename(filepath.Join(mount, "..next"), filepath.Join(mount, "..data")))
	}

	first, second := testenv.NewCA("first"), testenv.NewCA("second")
	swap(first)
	restartWith(first, "impostor")
	e := r.startEnvoy(func(o *envoy.BootstrapOptions) {
		o.XDSHost, o.TLSDir, o.ServerName = "localhost", mount, "lintel-xds"
		files, err := envoy.CredentialFiles(*o)
		testenv.Must(t, err)
		for path, content := range files {
			testenv.Must(t, os.WriteFile(path, content, 0o600))
		}
	})
	e.Await(func() error {
		if !strings.Contains(e.Log(), "CERTIFICATE_VERIFY_FAILED") {
			return errors.New("a server with the wrong name has not been refused")
		}
		return nil
	})
	restartWith(first, "lintel-xds")
	e.AwaitReady()

	swap(second)
	restartWith(second, "lintel-xds")
	r.awaitSync()
}
