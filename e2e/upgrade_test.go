package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestDeclinedUpgradeIsRelayedAndOpensNoTunnel(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		var reached atomic.Bool
		host := app.Host("www")
		app.ServiceWith("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			reached.CompareAndSwap(false, r.URL.Path == "/admin")
			_, _ = fmt.Fprint(w, "declined ", r.Header.Get("Upgrade"))
		}})
		app.Ingress("open").Prefix(host, "/", "web").Apply()
		app.Ingress("admin").Prefix(host, "/admin", "web").Annotate("whitelist-source-range", "192.0.2.0/24").Apply()
		app.Await(h.Get("http://"+host+"/admin"), h.Want{Status: http.StatusForbidden})
		app.Await(h.Get("http://"+host+"/"), h.Want{Status: http.StatusOK})
		reached.Store(false) // The open Ingress may have been live a moment before the other.

		for _, token := range []string{"websocket", "SPDY/3.1"} {
			conn, err := net.Dial("tcp", app.Stack.HTTPAddress)
			testenv.Must(t, err)
			testenv.Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
			_, err = fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n"+
				"GET /admin HTTP/1.1\r\nHost: %[1]s\r\n\r\n", host, token)
			testenv.Must(t, err)
			reader := bufio.NewReader(conn)
			response, err := http.ReadResponse(reader, nil)
			testenv.Must(t, err)
			body, err := io.ReadAll(response.Body)
			testenv.Must(t, err)
			testenv.Must(t, response.Body.Close())
			if string(body) != "declined "+token {
				t.Errorf("the answer to %s is %q", token, body)
			}
			if rest, err := io.ReadAll(reader); err != nil || len(rest) > 0 {
				t.Errorf("after a declined %s the connection gave %q, %v", token, rest, err)
			}
			testenv.Must(t, conn.Close())
		}
		app.Check(h.Get("http://"+host+"/"), h.Want{Status: http.StatusOK})
		if reached.Load() {
			t.Error("bytes sent behind an upgrade reached the guarded path")
		}
	})
}
