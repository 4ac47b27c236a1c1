package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestClientsOfEveryProtocolAreServed(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		plain, secure := app.Host("plain"), app.Host("secure")
		app.Service("web")
		app.ServiceWith("rpc", h.Backend{AppProtocol: "kubernetes.io/h2c"})
		app.Ingress("site").Secure(secure).
			Prefix(plain, "/", "web").Prefix(plain, "/echo.Echo", "rpc").
			Prefix(secure, "/", "web").Prefix(secure, "/echo.Echo", "rpc").Apply()

		for _, base := range []string{"https://" + secure, "http://" + plain} {
			scheme, _, _ := strings.Cut(base, ":")
			forwarded := h.Header{"X-Forwarded-Proto": scheme}
			for _, protocol := range []h.Protocol{h.HTTP1, h.HTTP10, h.HTTP2} {
				app.Await(h.Get(base+"/a?b=c").Over(protocol), h.Want{Status: 200, Service: "web", Path: "/a?b=c", RequestHeader: forwarded})
			}
			app.Check(h.Get(base+"/socket").Over(h.WebSocket), h.Want{Status: 101, Service: "web"})
			for _, protocol := range []h.Protocol{h.GRPC, h.GRPCStream} {
				app.Await(h.Get(base+"/echo.Echo/Say").Over(protocol), h.Want{Service: "rpc", RequestHeader: forwarded})
			}
		}

		_, err := app.Stack.Do(h.Get("https://" + app.Host("unknown") + "/echo.Echo/Say").Over(h.GRPC))
		if status.Code(err) != codes.Unimplemented {
			t.Errorf("a gRPC call to an unknown host gave %v, want Unimplemented", err)
		}
		// Load balancers probe like this.
		app.Check(h.Get("http://any/healthz").Over(h.HTTP10).With("Host", h.None), h.Want{Status: 200})
	})
}

func TestAppProtocolChoosesHowToReachABackend(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host := app.Host("www")
		backends := []struct {
			appProtocol, proto string
			tls                bool
		}{
			{"", "HTTP/1.1", false},
			{"http", "HTTP/1.1", false},
			{"kubernetes.io/ws", "HTTP/1.1", false},
			{"example.com/unknown", "HTTP/1.1", false},
			{"kubernetes.io/h2c", "HTTP/2.0", false},
			{"grpc", "HTTP/2.0", false},
			{"https", "HTTP/", true},
			{"kubernetes.io/wss", "HTTP/1.1", true},
		}
		ingress := app.Ingress("site")
		for i, b := range backends {
			name, backend := fmt.Sprint("b", i), h.Backend{AppProtocol: b.appProtocol}
			if b.tls {
				backend.TLS = h.ServerTLS(testenv.SelfSigned("pod"))
			}
			app.ServiceWith(name, backend)
			ingress.Prefix(host, "/"+name, name)
		}
		ingress.Apply()

		for i, b := range backends {
			name := fmt.Sprint("b", i)
			request := h.Get("http://" + host + "/" + name)
			if got := app.Await(request, h.Want{Service: name}).Echo; !strings.HasPrefix(got.Proto, b.proto) || got.TLS != b.tls {
				t.Errorf("appProtocol %q: the pod got %s with TLS %t, want %s with TLS %t", b.appProtocol, got.Proto, got.TLS, b.proto, b.tls)
			}
			if b.proto != "HTTP/2.0" {
				app.Check(request.Over(h.WebSocket), h.Want{Status: 101, Service: name})
			}
		}
	})
}

func TestBodiesHaveNoLimitOnLintelsOwnClass(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host := app.Host("www")
		app.Service("web")
		app.Ingress("site").Prefix(host, "/", "web").Apply()
		app.Await(h.Get("http://"+host+"/"), h.Want{Service: "web"})

		body := bytes.Repeat([]byte("x"), 3<<20)
		for _, protocol := range []h.Protocol{h.HTTP1, h.HTTP2} {
			for _, chunked := range []bool{false, true} {
				r := h.Request{URL: "http://" + host + "/", Method: http.MethodPost, Body: body, Chunked: chunked, Protocol: protocol}
				if got := app.Check(r, h.Want{Service: "web"}).Echo.BodyBytes; got != 3<<20 {
					t.Errorf("%s, chunked %t: the pod got %d bytes, want %d", r, chunked, got, 3<<20)
				}
			}
		}
	})
}

func TestAStreamedAnswerIsNotHeldBack(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host := app.Host("www")
		app.ServiceWith("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/events" {
				h.EchoHandler(w, r)
				return
			}
			fmt.Fprintln(w, "data: first")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}})
		app.Ingress("site").Prefix(host, "/", "web").Apply()
		app.Await(h.Get("http://"+host+"/"), h.Want{Service: "web"})

		conn, err := app.Stack.Dial(h.Get("http://" + host))
		testenv.Must(t, err)
		fmt.Fprintf(conn, "GET /events HTTP/1.1\r\nHost: %s\r\n\r\n", host)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testenv.Must(t, err)
		defer response.Body.Close()
		defer conn.Close()
		if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "data: first\n" {
			t.Errorf("got %q, %v, want the first event of an answer that has not ended", line, err)
		}
	})
}
