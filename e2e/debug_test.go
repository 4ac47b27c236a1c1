package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func snapshotVersion(t *testing.T, c *h.ControlPlane) string {
	t.Helper()
	version := decoded[struct{ Version string }](t, c.Get(t, "/debug/snapshot")).Version
	if version == "" {
		t.Fatal("/debug/snapshot has no version")
	}
	return version
}

func TestDebugRoutesAndMetricsShowWhatIsServed(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{})
	app := stack.App(t)
	c := stack.Start("--watch-namespace", app.Namespace, "--log-format", "json").ControlPlane
	empty := snapshotVersion(t, c)
	host := app.Host("www")
	certificate := testenv.SelfSigned("www", host)
	app.Service("web")
	app.TLSSecret("www", certificate)
	ingress := app.Ingress("a").Prefix(host, "/", "web").Prefix(host, "/gone", "absent").TLS("www", host).Apply()
	app.Await(h.Get("https://"+host+"/"), h.Want{Service: "web", Cert: "www"})

	if snapshotVersion(t, c) == empty {
		t.Errorf("the snapshot's version is still %s", empty)
	}
	if cluster := c.Get(t, "/debug/snapshot?type=cluster&name="+app.Namespace+"/web/80"); !strings.Contains(cluster, "/web/80") || strings.Contains(cluster, host) {
		t.Errorf("want that cluster alone, got:\n%s", cluster)
	}
	if proxies := decoded[[]struct{ ID, Version string }](t, c.Get(t, "/debug/proxies")); len(proxies) != 1 || proxies[0].ID != "envoy-0" || proxies[0].Version == "" {
		t.Errorf("/debug/proxies has %+v, want envoy-0 with its version", proxies)
	}
	awaitMetric(t, c, 1, "lintel_problems")
	if problems := decoded[[]problem.Problem](t, c.Get(t, "/debug/problems")); len(problems) != 1 || problems[0].Code != "ServiceNotFound" || problems[0].Object.Name != "a" {
		t.Errorf("/debug/problems has %+v, want ServiceNotFound on Ingress a", problems)
	}
	testenv.Eventually(t, func() error {
		if state := c.Get(t, "/debug/ingress?name="+app.Namespace+"/a"); !decoded[struct{ Accepted bool }](t, state).Accepted {
			return fmt.Errorf("not accepted: %s", state)
		}
		return nil
	})
	wantMentions(t, c.Get(t, "/debug/pprof/goroutine?debug=1"), "goroutine profile")

	for _, tc := range []struct {
		path, host string
		want       int
	}{
		{"/debug/problems", "localhost:9999", http.StatusOK},
		{"/debug/problems", "[::1]:9999", http.StatusOK},
		{"/debug/problems", "rebound.example", http.StatusForbidden},
		{"/debug/pprof/", "localhost.rebound.example", http.StatusForbidden},
		{"/", "192.0.2.1", http.StatusForbidden},
		{"/debug/snapshot?type=nonsense", "", http.StatusBadRequest},
		{"/debug/ingress?name=a", "", http.StatusBadRequest},
	} {
		if got := statusCode(t, "http://"+c.Debug+tc.path, tc.host); got != tc.want {
			t.Errorf("%s with Host %q answers %d, want %d", tc.path, tc.host, got, tc.want)
		}
	}

	const expiry = "lintel_certificate_expiry_timestamp_seconds"
	awaitMetric(t, c, float64(certificate.Leaf.NotAfter.Unix()), expiry, `secret="www"`)
	awaitMetric(t, c, 1, "lintel_proxies", `state="current"`)
	for _, name := range []string{"lintel_ready", "lintel_hosts", "lintel_ingresses", "lintel_build_info"} {
		awaitMetric(t, c, 1, name)
	}
	for _, name := range []string{"lintel_change_to_ack_seconds_count", "lintel_translation_seconds_count", "lintel_xds_pushes_total", "lintel_snapshots_total"} {
		if c.Metric(t, name) == 0 {
			t.Errorf("%s has counted nothing", name)
		}
	}
	ingress.Delete()
	for _, name := range []string{expiry, "lintel_problems", "lintel_hosts", "lintel_ingresses", "lintel_xds_nacks_total"} {
		awaitMetric(t, c, 0, name)
	}

	c.Stop()
	for line := range strings.Lines(c.Log()) {
		decoded[struct{ Msg string }](t, line)
	}
}
