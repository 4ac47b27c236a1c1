package e2e

import (
	"net"
	"net/http"
	"strconv"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Envoy keeps ranges and names in hash tables whose order changes with each start. Here everything
// that could overlap does, and each request must get the same answer from every new Envoy.
func TestOverlapsAreSettledAlikeOnEveryStart(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout, Files: true})
		app := stack.App(t)
		overlappingHosts(app)
		trust := func(ranges string) {
			app.ConfigMap("config", map[string]string{"use-forwarded-headers": "true", "proxy-real-ip-cidr": ranges})
		}
		trust("")
		plain, secure := strconv.Itoa(testenv.Port()), strconv.Itoa(testenv.Port())
		stack.Start("--configmap", app.Namespace+"/config",
			"--listen-address", "::", "--http-port", plain, "--https-port", secure)

		const nested = "0.0.0.0/0,0.0.0.0/1,127.0.0.1,127.0.0.1/32,::1,::/1"
		for i, ranges := range []string{"", "0.0.0.0/0,::/0", nested, ""} {
			if i > 0 {
				stack.Proxies[i-1].Kill()
				trust(ranges)
				stack.ControlPlane.Restart()
				stack.AddProxy().AwaitReady()
			}
			for _, ip := range []string{"127.0.0.1", "::1"} {
				client := h.Client{HTTPAddress: net.JoinHostPort(ip, plain), HTTPSAddress: net.JoinHostPort(ip, secure)}
				wantOverlapsSettled(t, app, client, ip)
			}
		}
	})
}

func overlappingHosts(app *h.App) {
	for name, host := range map[string]string{
		"exact": "a.b", "inner": "*.b", "outer": "*",
	} {
		app.Service(name)
		app.TLSSecret(name, testenv.SelfSigned(name, app.Host(host)))
		app.Ingress(name).Nginx().Annotate("ssl-redirect", "false").
			Prefix(app.Host(host), "/", name).TLS(name, app.Host(host)).Apply()
	}
	app.Ingress("listed").Prefix(app.Host("listed"), "/", "exact").Annotate("ssl-redirect", "false",
		"allowlist-source-range", "192.0.2.0/24,192.0.2.0/24,192.0.2.0/25,192.0.2.7,2001:db8::/32",
		"denylist-source-range", "192.0.2.0/28,192.0.2.7,2001:db8::/64").Apply()
	app.Ingress("four").Prefix(app.Host("four"), "/", "exact").Annotate("ssl-redirect", "false",
		"allowlist-source-range", "0.0.0.0/0").Apply()
	app.Ingress("six").Prefix(app.Host("six"), "/", "exact").Annotate("ssl-redirect", "false",
		"allowlist-source-range", "::/0").Apply()
}

func wantOverlapsSettled(t *testing.T, app *h.App, client h.Client, peer string) {
	t.Helper()
	check := func(r h.Request, want h.Want) {
		t.Helper()
		if _, err := client.Expect(r, want); err != nil {
			t.Errorf("from %s: %v", peer, err)
		}
	}
	for _, scheme := range []string{"http", "https"} {
		get := func(host string) h.Request { return h.Get(scheme + "://" + app.Host(host) + "/") }
		for host, name := range map[string]string{"a.b": "exact", "A.B": "exact", "c.b": "inner", "c": "outer"} {
			want := h.Want{Service: name, RequestHeader: h.Header{"X-Real-IP": peer}}
			if scheme == "https" {
				want.Cert = name
			}
			check(get(host), want)
		}
		admitted, refused := h.Want{Status: http.StatusOK}, h.Want{Status: http.StatusForbidden}
		for _, test := range []struct {
			host, client string
			want         h.Want
		}{
			{"listed", "192.0.2.20", admitted}, {"listed", "192.0.2.200", admitted},
			{"listed", "2001:db8:1::1", admitted},
			{"listed", "192.0.2.7", refused}, {"listed", "::ffff:192.0.2.7", refused},
			{"listed", "2001:db8::1", refused},
			{"four", "::ffff:192.0.2.7", admitted}, {"four", "2001:db8::1", refused},
			{"six", "::ffff:192.0.2.7", refused}, {"six", "192.0.2.7", refused}, {"six", "2001:db8::1", admitted},
		} {
			check(get(test.host).With("X-Forwarded-For", test.client), test.want)
		}
		// A socket for both families shows an IPv4 peer as mapped.
		check(get("four"), map[bool]h.Want{true: refused, false: admitted}[peer == "::1"])
	}
}
