package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// switchToEcho accepts any upgrade, and then echoes bytes.
func switchToEcho(w http.ResponseWriter, r *http.Request) {
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Lintel-") {
			http.Error(w, name, http.StatusTeapot)
			return
		}
	}
	token := r.Header.Get("Upgrade")
	if token == "" {
		h.EchoHandler(w, r)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: %s\r\n\r\n", token)
	_, _ = io.Copy(conn, buffered)
}

// switchProtocols returns the token that the pod accepted, once bytes have gone both ways.
func switchProtocols(t *testing.T, app *h.App, host, token string) string {
	t.Helper()
	conn, err := app.Stack.Dial(h.Get("http://" + host))
	testenv.Must(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: %s\r\nContent-Length: 0\r\n"+
		"Connection: keep-alive, Upgrade\r\nUpgrade: %s\r\n\r\n", host, token)
	testenv.Must(t, err)
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, nil)
	testenv.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return response.Status
	}
	// This is more than the path's body limit, which a tunnel does not have.
	sent := strings.Repeat("x", 2000) + "\n"
	_, err = io.WriteString(conn, sent)
	testenv.Must(t, err)
	if got, err := reader.ReadString('\n'); got != sent {
		t.Errorf("%s: the tunnel gave %d bytes, %v", token, len(got), err)
	}
	return response.Header.Get("Upgrade")
}

func TestAnyUpgradeButToHTTPReachesTheBackendPastTheGuards(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host := app.Host("www")
		app.ServiceWith("web", h.Backend{Handler: switchToEcho})
		app.Secret("users", map[string]string{"auth": "ann:{PLAIN}secret"})
		rule := func(path string, status int, annotations ...string) {
			app.Ingress("at"+path).Nginx().Prefix(host, "/"+path, "web").Annotate(annotations...).Apply()
			app.Await(h.Get("http://"+host+"/"+path).With("Upgrade", "DERP"), h.Want{Status: status})
		}
		upgrade := func(path, token string) h.Request {
			return h.Get("http://"+host+"/"+path).With("Connection", "upgrade").With("Upgrade", token)
		}
		rule("", http.StatusOK, "proxy-body-size", "1k")
		rule("list", http.StatusForbidden, "allowlist-source-range", "192.0.2.0/24")
		rule("password", http.StatusUnauthorized, "auth-type", "basic", "auth-secret", "users")
		rule("snippet", http.StatusGone, "configuration-snippet", `if ($http_upgrade = "DERP") { return 410; }`)
		app.Service("echo")
		app.Ingress("copy").Nginx().Prefix(host, "/copy", "echo").
			Annotate("configuration-snippet", "proxy_set_header Asked $http_upgrade;").Apply()
		app.Await(upgrade("copy", "DERP"), h.Want{Service: "echo", RequestHeader: h.Header{"Asked": "DERP"}})

		for token, want := range map[string]string{
			"tailscale-control-protocol": "tailscale-control-protocol", "DERP": "DERP", "WebSocket": "WebSocket",
			"never-heard-of/1.0": "never-heard-of/1.0", "h2c, DERP": "DERP",
			"h2c": "200 OK", "H2C": "200 OK", "h2c, h2c": "200 OK", "h2c;x": "200 OK", "h2c\r\nUpgrade: h2c": "200 OK",
			"HTTP/2.0": "200 OK", "h2": "200 OK", "TLS/1.2": "200 OK", "\r\nX-Lintel-Upgrade: h2c": "200 OK",
		} {
			if got := switchProtocols(t, app, host, token); got != want {
				t.Errorf("Upgrade: %q gave %q, want %q", token, got, want)
			}
		}
		app.Check(upgrade("list", "DERP"), h.Want{Status: http.StatusForbidden})
		app.Check(upgrade("password", "DERP"), h.Want{Status: http.StatusUnauthorized})
		app.Check(upgrade("snippet", "DERP").With("X-Lintel-Upgrade", "other"), h.Want{Status: http.StatusGone})
		for _, token := range []string{"DERP", "websocket", "h2c"} {
			app.Check(withBody(upgrade("", token), 1025, false), h.Want{Status: http.StatusRequestEntityTooLarge})
		}
		app.Check(withBody(upgrade("", "h2c"), 1025, true), h.Want{Status: http.StatusRequestEntityTooLarge})
		app.Check(withBody(upgrade("", "DERP"), 1025, true), h.Want{Status: http.StatusRequestEntityTooLarge})
	})
}
