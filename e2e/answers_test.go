package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
)

// podSaying counts a request, writes the bytes that its path names, and hangs up.
func podSaying(answers map[string]string, requests *atomic.Int64) func(net.Conn) {
	return func(conn net.Conn) {
		r, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil {
			return
		}
		requests.Add(1)
		_, _ = io.WriteString(conn, answers[r.URL.Path])
	}
}

func TestAnAnsweredRequestIsNotSentAgain(t *testing.T) {
	answers := map[string]string{
		"/":        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
		"/length":  "HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n",
		"/chunked": "HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked\r\n\r\n",
		"/junk":    "Warning: undefined index\r\n\r\n",
		"/cut":     "HTTP/1.1 200 OK\r\nContent-",
	}
	h.OnShared(t, func(t *testing.T, app *h.App) {
		var requests atomic.Int64
		wantSent := func(label, method, path string, want int64) {
			t.Helper()
			app.Await(h.Get("http://"+app.Host(label)+"/"), h.Want{Status: 200})
			requests.Store(0)
			app.Check(withMethod(h.Get("http://"+app.Host(label)+path), method), h.Want{Status: 502})
			if got := requests.Load(); got != want {
				t.Errorf("%s: %s %s reached the pod %d times, want %d", label, method, path, got, want)
			}
		}
		app.ServiceWith("web", h.Backend{Raw: podSaying(answers, &requests)})
		app.Ingress("plain").Prefix(app.Host("plain"), "/", "web").Apply()
		app.Ingress("asked").Prefix(app.Host("asked"), "/", "web").
			Annotate("proxy-next-upstream", "error invalid_header").Apply()
		for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodDelete} {
			for _, path := range []string{"/length", "/chunked", "/junk", "/cut"} {
				wantSent("plain", method, path, 1)
			}
			wantSent("plain", method, "/silent", 3)
		}
		wantSent("plain", http.MethodPost, "/silent", 1)
		wantSent("asked", http.MethodGet, "/junk", 3)
	})
}

func TestHeadersThatNginxHidesNeverReachTheClient(t *testing.T) {
	const date = "Mon, 01 Jan 2001 00:00:00 GMT"
	hidden := h.Header{"Date": "~ 20[2-9][0-9] "}
	head := "Date: " + date + "\r\nX-Kept: 1\r\n"
	for name := range strings.FieldsSeq(
		"X-Pad X-Accel-Redirect X-Accel-Expires X-Accel-Limit-Rate X-Accel-Buffering X-Accel-Charset") {
		hidden[name], head = "", head+name+": /private\r\n"
	}
	hidden["X-Kept"] = "1"
	answer := func(status string) string {
		return fmt.Sprintf("HTTP/1.1 %s\r\n%sConnection: close\r\nContent-Length: 0\r\n\r\n", status, head)
	}
	answers := map[string]string{
		"/": answer("200 OK"), "/moved": answer("302 Found"),
		"/broken": answer("500 Oops"), "/gone": answer("410 Gone"),
		"/socket": "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n" + head + "\r\n",
	}
	h.OnShared(t, func(_ *testing.T, app *h.App) {
		host := app.Host("www")
		app.ServiceWith("web", h.Backend{Raw: podSaying(answers, new(atomic.Int64))})
		app.Ingress("site").Prefix(host, "/", "web").
			Annotate("custom-http-errors", "410", "default-backend", "web").Apply()
		for path, status := range map[string]int{"/": 200, "/moved": 302, "/broken": 500, "/gone": 200} {
			app.Await(h.Get("http://"+host+path), h.Want{Status: status, ResponseHeader: hidden})
			app.Check(h.Get("https://"+host+path).Over(h.HTTP2), h.Want{Status: status, ResponseHeader: hidden})
		}
		upgrade := h.Get("http://"+host+"/socket").With("Connection", "upgrade").With("Upgrade", "websocket")
		app.Check(upgrade, h.Want{Status: 101, ResponseHeader: hidden})

		app.Ingress("own").Prefix(app.Host("own"), "/", "web").
			Annotate("configuration-snippet", `more_set_headers "X-Accel-Buffering: no";`).Apply()
		app.Await(h.Get("http://"+app.Host("own")+"/"), h.Want{ResponseHeader: h.Header{"X-Accel-Buffering": "no"}})
	})
}
