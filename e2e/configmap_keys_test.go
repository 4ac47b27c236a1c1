package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// keyScenarios run as configScenarios do.
var keyScenarios = []scenario{
	{"text is replaced before it is compressed", notes{"use-gzip": "true"}, func(s *site) {
		page := strings.Repeat("old ", 100)
		s.service("page", h.Backend{Handler: podWriting(page)})
		filtered := s.rule("page", "/page", "page", notes{"configuration-snippet": "sub_filter old new;"}).Apply()
		got := s.Await(s.https("/page").With("Accept-Encoding", "gzip"),
			h.Want{Status: 200, ResponseHeader: h.Header{"Content-Encoding": "gzip", "Content-Type": "text/html"}})
		packed, err := gzip.NewReader(bytes.NewReader(got.Body))
		testenv.Must(s.t, err)
		if body, err := io.ReadAll(packed); string(body) != strings.Replace(page, "old", "new", 1) {
			s.t.Errorf("the body is %q, %v", body, err)
		}
		filtered.Delete()
	}},
	{"invalid headers are dropped", nil, func(s *site) {
		arriving := h.Header{"api_key": "", "X.User": "", "X-2fa": "3"}
		s.Await(withOddHeaders(s), h.Want{Service: "web", RequestHeader: arriving})
	}},
	{"invalid headers are kept", notes{"ignore-invalid-headers": "false"}, func(s *site) {
		s.Await(withOddHeaders(s), h.Want{Service: "web", RequestHeader: h.Header{"api_key": "1", "X.User": "2"}})
	}},
	{"original URI, Server", notes{"proxy-add-original-uri-header": "true", "server-tokens": "true"}, func(s *site) {
		rewritten := s.rule("rewritten", "/app/(.*)", "web", notes{"rewrite-target": "/$1"}).Apply()
		s.Await(s.https("/app/page?a=1").With("X-Original-URI", "/other").With("X-Reply-Server", "Apache/2"), h.Want{
			Service: "web", Path: "/page?a=1", RequestHeader: h.Header{"X-Original-Uri": "/app/page?a=1"},
			ResponseHeader: h.Header{"Server": "envoy"},
		})
		rewritten.Delete()
	}},
	{"rate limit by a key", notes{"limit-conn-zone-variable": "$http_x_api_key$cookie_id$arg_id"}, (*site).tryLimitKey},
	{"forbidden", notes{"annotation-value-word-blocklist": "evil", "annotations-risk-level": "High"}, func(s *site) {
		word := s.rule("word", "/word", "web", notes{"upstream-vhost": "evil.test"}).Apply()
		risk := s.rule("risk", "/risk", "web", notes{"configuration-snippet": "expires 1h;"}).Apply()
		s.wantStatus(s.https("/word"), http.StatusServiceUnavailable)
		s.wantStatus(s.https("/risk"), http.StatusServiceUnavailable)
		s.wantService(s.https("/"), "web")
		word.Delete()
		risk.Delete()
	}},
	{"unclaimed hosts are not logged", notes{"enable-access-log-for-default-backend": "false"}, func(s *site) {
		logged := func(text string) bool { return strings.Contains(s.Stack.Proxies[0].AccessLog(s.t), text) }
		// Nothing else shows that the key has arrived, so this may take several rounds.
		round := 0
		testenv.Eventually(s.t, func() error {
			round++
			quiet, loud := fmt.Sprintf("/quiet/%d/end", round), fmt.Sprintf("/loud/%d/end", round)
			s.wantStatus(h.Get("http://unclaimed.test"+quiet), http.StatusNotFound)
			s.wantService(s.https(loud), "web")
			if s.awaitRecord(logged, loud); logged(quiet) {
				return errors.New("the request for an unclaimed host is logged")
			}
			return nil
		})
	}},
	{"no session tickets", notes{"ssl-session-tickets": "false"}, func(s *site) { s.awaitResumption(false) }},
	{"session tickets", notes{"ssl-session-tickets": "true", "ssl-session-timeout": "10m"}, func(s *site) {
		s.awaitResumption(s.Stack.Layout == settings.Standard)
	}},
	{"no keep-alive", notes{"keep-alive": "0", "upstream-keepalive-connections": "0"}, func(s *site) {
		s.awaitNewBackendConnections()
		testenv.Eventually(s.t, func() error {
			if got, err := s.Stack.Do(s.https("/")); err != nil || !got.Closing {
				return errors.Join(errors.New("the client's connection is kept"), err)
			}
			return nil
		})
	}},
	{"age of backend connections", notes{"upstream-keepalive-time": "1ms"}, (*site).awaitNewBackendConnections},
}

func withOddHeaders(s *site) h.Request {
	return s.https("/").With("api_key", "1").With("X.User", "2").With("X-2fa", "3")
}

func (s *site) tryLimitKey() {
	limited := s.rule("limited", "/limited", "web", notes{"limit-rpm": "1", "limit-burst-multiplier": "1"}).Apply()
	for _, keyed := range []func(id string) h.Request{
		func(id string) h.Request { return s.https("/limited").With("X-Api-Key", "header-"+id) },
		func(id string) h.Request { return s.https("/limited").With("Cookie", "id=cookie-"+id) },
		func(id string) h.Request { return s.https("/limited?id=argument-" + id) },
	} {
		s.wantStatus(keyed("greedy"), http.StatusServiceUnavailable)
		s.Check(withOffice(keyed("greedy")), h.Want{Status: http.StatusServiceUnavailable})
		s.Check(keyed("modest"), h.Want{Service: "web", RequestHeader: h.Header{"X-Lintel-Limit-Key": ""}})
	}
	// As in nginx, a request without a key is not counted. Nor can the client supply the proxy's own header.
	for range 4 {
		s.Check(s.https("/limited").With("X-Lintel-Limit-Key", "header-greedy"), h.Want{Service: "web"})
	}
	limited.Delete()
}

// awaitResumption uses Go's client, which resumes a session only by a ticket.
func (s *site) awaitResumption(want bool) {
	s.t.Helper()
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		testenv.Eventually(s.t, func() error {
			config := &tls.Config{ServerName: s.host, MaxVersion: version,
				ClientSessionCache: tls.NewLRUClientSessionCache(1),
				InsecureSkipVerify: true} //nolint:gosec // The test's own certificate.
			resumed := false
			for range 2 {
				conn, err := tls.Dial("tcp", s.Stack.HTTPSAddress, config)
				if err != nil {
					return err
				}
				// In TLS 1.3 the ticket comes after the handshake.
				err = firstLine(conn, "GET / HTTP/1.1\r\nHost: "+s.host+"\r\n\r\n", "HTTP/1.1 200")
				resumed = conn.ConnectionState().DidResume
				if err = errors.Join(err, conn.Close()); err != nil {
					return err
				}
			}
			if resumed != want {
				return fmt.Errorf("over %s the session was resumed: %t", tls.VersionName(version), resumed)
			}
			return nil
		})
	}
}

func (s *site) awaitNewBackendConnections() {
	s.service("peers", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "peer "+r.RemoteAddr)
	}})
	peers := s.rule("peers", "/peers", "peers", nil).Apply()
	testenv.Eventually(s.t, func() error {
		seen := map[string]bool{}
		// More requests than Envoy has workers, each of which has a pool of its own.
		for range 10 {
			got, err := s.Stack.Do(s.https("/peers"))
			if peer := string(got.Body); err != nil || !strings.HasPrefix(peer, "peer ") || seen[peer] {
				return errors.Join(fmt.Errorf("got %q, after %v", got.Body, seen), err)
			}
			seen[string(got.Body)] = true
		}
		return nil
	})
	peers.Delete()
	s.Delete(s.services["peers"].Service)
}

func TestTracingFollowsTheConfigMap(t *testing.T) {
	t.Parallel()
	stack, spans := h.New(t, h.Options{Files: true}), &collector{}
	s := newSite(t, stack)
	s.spans = spans
	host, port, _ := strings.Cut(s.ServiceWith("collector", h.Backend{Handler: spans.export}).Pods[0].Address, ":")
	configure := func(data notes) {
		data["enable-opentelemetry"], data["otlp-collector-host"], data["otlp-collector-port"] = "true", host, port
		s.ConfigMap("config", data)
	}
	const caller = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-"
	wantTrace := func(r h.Request, want string) {
		t.Helper()
		wanted := h.Want{Service: "web", RequestHeader: h.Header{"Traceparent": "~" + want}}
		s.Await(r, wanted)
		for range 3 {
			s.Check(r, wanted)
		}
	}
	configure(notes{"opentelemetry-operation-name": "HTTP $request_method $service_name $arg_page"})
	s.rule("web", "/", "web", nil).Apply()
	s.rule("untraced", "/untraced", "web", notes{"enable-opentelemetry": "false"}).Apply()
	stack.Start("--configmap", s.Namespace+"/config")
	plain := s.http("/?page=7")
	recorded, unrecorded := plain.With("Traceparent", caller+"01"), plain.With("Traceparent", caller+"00")

	wantTrace(plain, "-01$")
	wantTrace(unrecorded, "^00-0123456789abcdef.*-00$")
	wantTrace(s.http("/untraced"), "-00$")
	s.awaitRecord(s.traced, "HTTP GET web 7")

	configure(notes{"otel-sampler": "AlwaysOff"})
	wantTrace(plain, "-00$")
	wantTrace(recorded, "^00-0123456789abcdef.*-01$")

	configure(notes{"otel-sampler": "AlwaysOff", "otel-sampler-parent-based": "false"})
	wantTrace(recorded, "^00-0123456789abcdef.*-00$")

	configure(notes{"otel-sampler-parent-based": "false"})
	wantTrace(unrecorded, "^00-0123456789abcdef.*-01$")
	wantTrace(s.http("/untraced"), "-00$")

	s.rule("traced", "/traced", "web", notes{"enable-opentelemetry": "true"}).Apply()
	s.ConfigMap("config", notes{"otlp-collector-host": host, "otlp-collector-port": port})
	wantTrace(plain, "-00$")
	wantTrace(s.http("/traced"), "-01$")

	configure(notes{"opentelemetry-trust-incoming-span": "false"})
	testenv.Eventually(t, func() error {
		got, err := stack.Expect(unrecorded, h.Want{Service: "web", RequestHeader: h.Header{"Traceparent": "~-01$"}})
		if strings.HasPrefix(got.Echo.Header.Get("Traceparent"), caller[:35]) {
			return errors.New("the caller's trace is continued")
		}
		return err
	})
}
