package envoy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// The route for idempotent methods has no buffering, so it must pass on just the requests that need it.
func TestOnlyABodyWithoutALengthLeavesTheRouteThatResends(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	var attempts atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		if req.URL.Path == "/reset" {
			attempts.Add(1)
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Connection", "close")
		_, _ = fmt.Fprint(w, req.ContentLength)
	}))
	t.Cleanup(server.Close)
	pod := backendAt("pod", netip.MustParseAddrPort(server.Listener.Addr().String()))
	host := func(name string, addLength, buffer bool) *model.Host {
		route := forward(name, "", pod)
		route.Forward.Retry = model.Retry{Retries: 1, Reset: true}
		route.Forward.AddLength, route.Forward.Buffer = addLength, buffer
		return &model.Host{Name: name + ".test", Routes: []model.Route{route}}
	}
	r.apply(delta([]*model.Host{host("usual", true, false), host("off", false, false), host("on", true, true)}, pod))
	r.readyEnvoy()

	for _, c := range []struct {
		host, shape, length string
		attempts            int64
	}{
		{"usual", "empty", "0", 2}, {"usual", "upgrade", "0", 2}, {"usual", "measured", "4", 2},
		{"usual", "chunked", "4", 1}, {"on", "chunked", "4", 2}, {"off", "chunked", "-1", 2},
	} {
		send := func(path string) string {
			method, body := http.MethodPut, io.Reader(strings.NewReader("body"))
			switch c.shape {
			case "chunked":
				body = io.NopCloser(body)
			case "empty", "upgrade":
				method, body = http.MethodGet, nil
			}
			request, err := http.NewRequest(method, "http://"+c.host+".test"+path, body)
			testenv.Must(t, err)
			if c.shape == "upgrade" {
				request.Header = http.Header{"Connection": {"upgrade"}, "Upgrade": {"websocket"}}
			}
			return answerTo(r.visitor(true), request)
		}
		if got := send("/"); got != "200 "+c.length {
			t.Errorf("%+v: got %q", c, got)
		}
		attempts.Store(0)
		if got := send("/reset"); got != "502" || attempts.Load() != c.attempts {
			t.Errorf("%+v: got %q after %d attempts", c, got, attempts.Load())
		}
	}
}
