package e2e

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// podDelaying answers after the duration in the request's X-Delay header.
func podDelaying(w http.ResponseWriter, r *http.Request) {
	delay, _ := time.ParseDuration(r.Header.Get("X-Delay"))
	select {
	case <-time.After(delay):
		h.EchoHandler(w, r)
	case <-r.Context().Done():
	}
}

// podMirroringHead sends the request's head back as the body, under a header in odd case.
func podMirroringHead(conn net.Conn) {
	var head string
	for lines := textproto.NewReader(bufio.NewReader(conn)); !strings.HasSuffix(head, "\n\n"); {
		line, err := lines.ReadLine()
		if err != nil {
			return
		}
		head += line + "\n"
	}
	fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nX-oDD-Reply: 1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(head), head)
}

// listenOnClusterIP stands in for kube-proxy, with a server that is none of the Service's pods.
func (s *site) listenOnClusterIP(service string, config *tls.Config) {
	s.t.Helper()
	var stored core.Service
	testenv.Must(s.t, s.Stack.Cluster.CoreV1().RESTClient().Get().Namespace(s.Namespace).Resource("services").Name(service).Do(s.t.Context()).Into(&stored))
	testenv.IP(s.t, "address replace %s/32 dev lo", stored.Spec.ClusterIP)
	listener, err := net.Listen("tcp", net.JoinHostPort(stored.Spec.ClusterIP, "80"))
	testenv.Must(s.t, err)
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Via", "cluster IP")
		h.EchoHandler(w, r)
	})}
	s.t.Cleanup(func() { server.Close() })
	go server.Serve(listener) //nolint:errcheck // It ends with the test.
}

// upload opens a connection and sends the first half of a request's body.
func (s *site) upload(target, id string) net.Conn {
	s.t.Helper()
	conn, err := s.Stack.Dial(s.http(target))
	testenv.Must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nX-Id: %s\r\nContent-Length: 8\r\nConnection: close\r\n\r\nhalf", target, s.host, id)
	testenv.Must(s.t, err)
	return conn
}

func (s *site) wantStatusLine(conn net.Conn, statuses ...int) {
	s.t.Helper()
	line, err := bufio.NewReader(conn).ReadString('\n')
	if !slices.ContainsFunc(statuses, func(status int) bool { return strings.HasPrefix(line, fmt.Sprint("HTTP/1.1 ", status)) }) {
		s.t.Errorf("got %q (%v), want one of %d", line, err, statuses)
	}
}

// wantAttempts counts how often a request reaches the pods.
func (s *site) wantAttempts(log *podLog, r h.Request, status, attempts int) {
	s.t.Helper()
	id := r.String()
	s.Check(r.With("X-Id", id), h.Want{Status: status})
	testenv.Eventually(s.t, func() error {
		if got := len(log.with(id)); got != attempts {
			return fmt.Errorf("%s: %d attempts, want %d", r, got, attempts)
		}
		return nil
	})
}

// connectionsFor counts the connections that the pod at a target sees for four requests.
func (s *site) connectionsFor(target string) int {
	s.t.Helper()
	peers := map[string]bool{}
	for range 4 {
		peers[s.Await(s.http(target), h.Want{Status: 200}).Header.Get("X-Peer")] = true
	}
	return len(peers)
}

func podNamingPeer(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Peer", r.RemoteAddr)
	h.EchoHandler(w, r)
}

var upstreamScenarios = []scenario{
	{"gRPC backend", notes{"backend-protocol": "grpc", "proxy-body-size": "1k"}, func(s *site) {
		s.serveTLS("/")
		call := s.https("/echo.Echo/Say").Over(h.GRPC)
		s.wantService(call, "web")
		// A stream's messages add up to more than any body limit.
		call.Protocol, call.Body = h.GRPCStream, make([]byte, 600)
		conn, err := s.Stack.Dial(call)
		testenv.Must(s.t, err)
		defer conn.Close()
		for range 4 {
			_, err := conn.Do(call)
			testenv.Must(s.t, err)
		}
	}},
	{"upstream host", notes{"upstream-vhost": "$service_name.$namespace.svc.cluster.local:80"}, func(s *site) {
		s.serve("/")
		s.Await(s.http("/"), h.Want{Service: "web", Host: s.expand("web.<ns>.svc.cluster.local:80"), RequestHeader: h.Header{"X-Forwarded-Host": s.host}})
	}},
	{"service upstream", notes{"service-upstream": "true"}, func(s *site) {
		s.serve("/")
		s.listenOnClusterIP("web", nil)
		s.Await(s.http("/"), h.Want{Status: 200, ResponseHeader: h.Header{"X-Via": "cluster IP"}})
	}},
	{"body limit", notes{"proxy-body-size": "2k"}, func(s *site) {
		s.serve("/")
		s.serveOpen("/default")
		s.wantService(s.https("/"), "web")
		s.wantService(s.https("/default"), "open")
		for _, protocol := range []h.Protocol{h.HTTP1, h.HTTP2} {
			for _, chunked := range []bool{false, true} {
				for target, limit := range map[string]int{"/": 2048, "/default": 1 << 20} {
					r := s.https(target).Over(protocol)
					if got := s.Check(withBody(r, limit, chunked), h.Want{Status: 200}); got.Echo.BodyBytes != int64(limit) {
						s.t.Errorf("%s: the pod read %d bytes of %d", r, got.Echo.BodyBytes, limit)
					}
					s.Check(withBody(r, limit+1, chunked), h.Want{Status: 413})
				}
			}
		}
	}},
	{"no body limit", notes{"proxy-body-size": "0"}, func(s *site) {
		s.serve("/")
		if got := s.wantService(withBody(s.http("/"), 3<<20, true), "web"); got.Echo.BodyBytes != 3<<20 {
			s.t.Errorf("the pod read %d bytes", got.Echo.BodyBytes)
		}
	}},
	{"read timeout", notes{"proxy-read-timeout": "1", "proxy-next-upstream-tries": "1"}, func(s *site) {
		s.service("web", h.Backend{Handler: podDelaying})
		s.serve("/")
		s.rule("patient", "/patient", "web", nil).Apply()
		s.wantService(s.http("/"), "web")
		s.Check(s.http("/").With("X-Delay", "30s"), h.Want{Status: 504})
		s.wantService(s.http("/patient").With("X-Delay", "1200ms"), "web")
	}},
	{"read timeout is for silence", notes{"proxy-read-timeout": "1", "proxy-send-timeout": "1"}, func(s *site) {
		s.service("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			for i := 0; r.URL.Path == "/events" && i < 15; i++ {
				_, _ = io.WriteString(w, " ")
				_ = http.NewResponseController(w).Flush()
				time.Sleep(100 * time.Millisecond)
			}
			h.EchoHandler(w, r)
		}})
		s.serve("/")
		s.wantService(s.http("/events"), "web")
		socket := s.http("/").Over(h.WebSocket)
		conn, err := s.Stack.Dial(socket)
		testenv.Must(s.t, err)
		defer conn.Close()
		_, _ = conn.Do(socket) // On a slow machine the timeout may come first.
		testenv.Must(s.t, conn.SetReadDeadline(time.Now().Add(30*time.Second)))
		if _, err := io.ReadAll(conn); err != nil {
			s.t.Errorf("a silent WebSocket stays open: %v", err)
		}
	}},
	{"send timeout", notes{"proxy-send-timeout": "1", "proxy-read-timeout": "1", "proxy-request-buffering": "off"}, func(s *site) {
		s.serve("/")
		s.wantService(s.http("/"), "web")
		conn := s.upload("/", "stalled")
		testenv.Must(s.t, conn.SetReadDeadline(time.Now().Add(30*time.Second)))
		s.wantStatusLine(conn, 408, 504)
	}},
	{"connect timeout", notes{"proxy-connect-timeout": "1", "proxy-next-upstream": "off", "backend-protocol": "HTTPS"}, func(s *site) {
		slow := h.ServerTLS(testenv.SelfSigned("pod"))
		slow.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { time.Sleep(2 * time.Second); return nil, nil }
		s.service("web", h.Backend{TLS: slow})
		s.serve("/")
		s.rule("patient", "/patient", "web", notes{"backend-protocol": "HTTPS"}).Apply()
		s.wantStatus(s.http("/"), 504)
		s.wantService(s.http("/patient"), "web")
	}},
	{"retries by default", notes{"proxy-next-upstream": "error timeout"}, func(s *site) {
		log := &podLog{then: func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/crash" {
				panic(http.ErrAbortHandler)
			}
			podObeying(w, r)
		}}
		web := s.service("web", h.Backend{Pods: 3, Handler: log.handle})
		s.serve("/")
		s.awaitPods(s.http("/"), 3)
		s.wantAttempts(log, s.http("/").With("X-Status", "503"), 503, 1)
		s.wantAttempts(log, s.http("/crash"), 502, 3)
		s.wantAttempts(log, withBody(s.http("/crash"), 10, false), 502, 1)
		web.Pods[0].Kill()
		for range 6 {
			s.Check(s.http("/"), h.Want{Service: "web"})
		}
		for range 6 {
			s.Check(withBody(s.http("/"), 10, false), h.Want{Service: "web"})
		}
	}},
	{"a read timeout is retried", notes{"proxy-read-timeout": "1", "proxy-next-upstream-tries": "2"}, func(s *site) {
		log := &podLog{then: podDelaying}
		s.service("web", h.Backend{Pods: 2, Handler: log.handle})
		s.serve("/")
		s.awaitPods(s.http("/"), 2)
		s.wantAttempts(log, s.http("/").With("X-Delay", "30s"), 504, 2)
		s.wantAttempts(log, withBody(s.http("/"), 10, false).With("X-Delay", "30s"), 504, 1)
	}},
	{"retries on a status", notes{"proxy-next-upstream": "error http_503 non_idempotent", "proxy-next-upstream-tries": "2"}, func(s *site) {
		log := &podLog{then: podObeying}
		s.service("web", h.Backend{Pods: 3, Handler: log.handle})
		s.serve("/")
		s.awaitPods(s.http("/"), 3)
		s.wantAttempts(log, s.http("/").With("X-Status", "503"), 503, 2)
		s.wantAttempts(log, withBody(s.http("/"), 10, false).With("X-Status", "503"), 503, 2)
		s.wantAttempts(log, s.http("/").With("X-Status", "500"), 500, 1)
	}},
	{"retries off", notes{"proxy-next-upstream": "off"}, func(s *site) {
		web := s.service("web", h.Backend{Pods: 2})
		s.serve("/")
		s.awaitPods(s.http("/"), 2)
		web.Pods[0].Kill()
		s.wantStatus(s.http("/"), 502)
	}},
	{"request buffering", notes{"proxy-request-buffering": "on"}, func(s *site) {
		var arrived sync.Map
		s.service("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			arrived.Store(r.Header.Get("X-Id"), true)
			h.EchoHandler(w, r)
		}})
		s.serve("/")
		s.rule("streamed", "/streamed", "web", notes{"proxy-request-buffering": "off", "upstream-vhost": "streamed"}).Apply()
		s.Await(s.http("/streamed"), h.Want{Host: "streamed"})
		s.Await(withBody(s.http("/"), 5000, true), h.Want{Service: "web", RequestHeader: h.Header{"Content-Length": "5000"}})
		buffered, _ := s.upload("/", "buffered"), s.upload("/streamed", "streamed")
		testenv.Eventually(s.t, func() error {
			if _, ok := arrived.Load("streamed"); !ok {
				return errors.New("the streamed upload has not begun")
			}
			return nil
		})
		if _, ok := arrived.Load("buffered"); ok {
			s.t.Error("the pod was sent half of a buffered body")
		}
		_, _ = io.WriteString(buffered, "rest")
		s.wantStatusLine(buffered, 200)
	}},
	{"large response headers", notes{"proxy-buffer-size": "128k"}, func(s *site) {
		s.service("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Set-Cookie"] = slices.Repeat([]string{"a=" + strings.Repeat("c", 4000)}, 25)
			h.EchoHandler(w, r)
		}})
		s.serve("/")
		s.rule("small", "/small", "web", nil).Apply()
		s.wantService(s.http("/"), "web")
		s.wantStatus(s.http("/small"), 502)
	}},
	{"connection close", notes{"connection-proxy-header": "close"}, func(s *site) {
		s.service("web", h.Backend{Handler: podNamingPeer})
		s.service("open", h.Backend{Handler: podNamingPeer})
		s.serve("/close")
		s.serveOpen("/keep")
		if closing, keeping := s.connectionsFor("/close"), s.connectionsFor("/keep"); closing != 4 || keeping == 4 {
			s.t.Errorf("four requests took %d connections with the annotation and %d without", closing, keeping)
		}
	}},
	{"header case", notes{"proxy-http-version": "1.1"}, func(s *site) {
		s.service("web", h.Backend{Raw: podMirroringHead})
		s.serve("/")
		for _, r := range []h.Request{s.http("/"), s.https("/")} {
			s.wantStatus(r, 200)
			conn, err := s.Stack.Dial(r)
			testenv.Must(s.t, err)
			fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\nSOAPAction: a\r\nx-lower: b\r\nConnection: close\r\n\r\n", s.host)
			wire, _ := io.ReadAll(conn)
			conn.Close()
			for _, want := range []string{"GET / HTTP/1.1\n", "\nSOAPAction: a", "\nx-lower: b", "\nX-oDD-Reply: 1"} {
				if !bytes.Contains(wire, []byte(want)) {
					s.t.Errorf("%s: no %q in\n%s", r, want, wire)
				}
			}
		}
	}},
	{"response speed", notes{"limit-rate": "64", "proxy-buffering": "on"}, func(s *site) {
		s.service("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			size, _ := strconv.Atoi(r.URL.RawQuery)
			_, _ = w.Write(make([]byte, size<<10))
		}})
		s.serve("/")
		s.wantStatus(s.http("/?1"), 200)
		// This lower bound cannot flake. A response gets at most one second's allowance at once, so
		// the other 96 KiB take 1.5 s by Envoy's clock, and a loaded machine only adds to that.
		start := time.Now()
		if got := s.Check(s.http("/?160"), h.Want{Status: 200}); len(got.Body) != 160<<10 || time.Since(start) < time.Second {
			s.t.Errorf("%d bytes came in %s at 64 KiB a second", len(got.Body), time.Since(start))
		}
	}},
}

// podErrorPage answers with the status that it is told of.
func podErrorPage(w http.ResponseWriter, r *http.Request) {
	status, _ := strconv.Atoi(r.Header.Get("X-Code"))
	h.EchoStatus(w, r, max(status, http.StatusOK))
}

var errorScenarios = []scenario{
	{"default backend stands in for missing pods", notes{"default-backend": "errors"}, func(s *site) {
		s.service("errors", h.Backend{})
		web := s.service("web", h.Backend{Pods: h.NoPods})
		s.serve("/app")
		s.Await(s.http("/app/x?a=1"), h.Want{Service: "errors", Path: "/app/x?a=1", RequestHeader: h.Header{"X-Code": "503"}})
		s.wantStatus(s.http("/other"), 404)
		web.SetPods(web.NewPods(1)...)
		s.Await(s.http("/app/x"), h.Want{Service: "web", RequestHeader: h.Header{"X-Code": ""}})
	}},
	{"custom errors", notes{"default-backend": "errors", "custom-http-errors": "403,404", "denylist-source-range": "127.0.0.9"}, func(s *site) {
		s.service("errors", h.Backend{Handler: podErrorPage})
		s.service("web", h.Backend{Handler: podObeying})
		s.serve("/")
		for _, r := range []h.Request{s.http("/x?a=1"), s.https("/x?a=1")} {
			s.Await(r.With("X-Status", "404").With("Accept", "text/html"), h.Want{Status: 404, Service: "errors", Path: "/", RequestHeader: h.Header{
				"X-Code": "404", "X-Format": "text/html", "X-Original-URI": "/x?a=1", "X-Namespace": s.Namespace,
				"X-Ingress-Name": "web", "X-Service-Name": "web", "X-Service-Port": "80",
			}})
			s.Await(r.With("X-Status", "500"), h.Want{Status: 500, Service: "web"})
			s.Check(withSource(r, "127.0.0.9"), h.Want{Status: 403, Service: "errors"})
			s.Check(withSource(r, "127.0.0.9").Over(h.WebSocket), h.Want{Status: 403})
			s.Check(withBody(withSource(r, "127.0.0.9"), 100_000, true), h.Want{Status: 403})
		}
	}},
	{"custom errors for the proxy's own only", notes{
		"default-backend": "errors", "custom-http-errors": "403", "disable-proxy-intercept-errors": "true", "denylist-source-range": "127.0.0.9",
	}, func(s *site) {
		s.service("errors", h.Backend{Handler: podErrorPage})
		s.service("web", h.Backend{Handler: podObeying})
		s.serve("/")
		s.Await(withSource(s.http("/"), "127.0.0.9"), h.Want{Status: 403, Service: "errors"})
		s.Await(s.http("/").With("X-Status", "403"), h.Want{Status: 403, Service: "web"})
	}},
	{"mirror", notes{"mirror-target": "http://<pod:copy>$request_uri", "mirror-host": "shadow.test", "denylist-source-range": "127.0.0.9"}, func(s *site) {
		log := &podLog{then: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }}
		s.service("copy", h.Backend{Handler: log.handle})
		s.serve("/")
		s.wantStatus(withSource(s.http("/"), "127.0.0.9").With("X-Id", "refused"), 403)
		testenv.Eventually(s.t, func() error {
			_, err := s.Stack.Expect(withBody(s.http("/a?b=1"), 300, false).With("X-Id", "passed"), h.Want{Service: "web"})
			if err == nil && len(log.with("passed")) == 0 {
				err = errors.New("nothing is mirrored")
			}
			return err
		})
		if got := log.await(s.t, "passed", h.Want{Path: "/a?b=1", Host: "shadow.test"}); got.BodyBytes != 300 {
			s.t.Errorf("the copy has %d bytes of 300", got.BodyBytes)
		}
		if len(log.with("refused")) > 0 {
			s.t.Error("a refused request was mirrored")
		}
	}},
}
