package routes

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestRules(t *testing.T) {
	onEachLayout(t, map[string]func(*testing.T, *site){
		"matches": testMatches, "filters": testFilters, "broken rules": testBrokenRules, "shares": testShares,
		"preflight": testPreflight, "grpc": testGRPC, "sessions": testSessions, "backoff": testRetry,
	})
}

func testMatches(_ *testing.T, s *site) {
	s.route("site", rule("/", "web")+`
  - matches:
    - queryParams: [{name: q, value: a b}, {name: q, value: ignored}]
    - headers: [{name: X-Kind, value: one}, {name: x-kind, value: ignored}]
    - path: {type: RegularExpression, value: "/v[0-9]+"}
    - headers: [{name: X-Any, type: RegularExpression, value: ".*"}]
    backendRefs: [{name: next, port: 80}]`)
	s.Await(s.secure("/"), h.Want{Service: "web", Cert: "listener"})
	for _, r := range []h.Request{
		s.get("/?q=a%20b"), s.get("/?x=1&q=a+b"), s.get("/").With("x-kind", "one"), s.get("/v12"), s.get("/").With("X-Any", "x"),
	} {
		s.Await(r, h.Want{Service: "next"})
	}
	for _, r := range []h.Request{s.get("/?q=ignored"), s.get("/").With("x-kind", "ignored"), s.get("/v1/more")} {
		s.Check(r, h.Want{Service: "web"})
	}
}

func testFilters(_ *testing.T, s *site) {
	s.route("site", `
  - matches: [{path: {value: /secure}}]
    filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301}}]
  - matches: [{path: {value: /old}}]
    filters:
    - {type: RequestRedirect, requestRedirect: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}}}
  - matches: [{path: {value: /strip}}]
    filters:
    - {type: URLRewrite, urlRewrite: {hostname: inner.test, path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}
    - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Share, value: "100% %REQ(cookie)%"}]}}
    backendRefs: [{name: web, port: 80}]`)
	location := func(status int, to string) h.Want {
		return h.Want{Status: status, ResponseHeader: h.Header{"Location": to}}
	}
	s.Await(h.Get("http://"+s.host+":8080/secure/x?a=1"), location(301, "https://"+s.host+"/secure/x?a=1"))
	s.Check(s.get("/old/x?a=1"), location(302, "http://"+s.host+"/new/x?a=1"))
	s.Check(s.get("/old"), location(302, "http://"+s.host+"/new"))
	s.Check(s.get("/strip"), h.Want{Service: "web", Path: "/", Host: "inner.test"})
	s.Check(s.get("/strip/x?a=1").With("Cookie", "secret"),
		h.Want{Service: "web", Path: "/x?a=1", RequestHeader: h.Header{"X-Share": "100% %REQ(cookie)%"}})
	s.Check(s.get("/stripped"), h.Want{Status: 404})
}

func testBrokenRules(_ *testing.T, s *site) {
	s.route("other", rule("/", "web"))
	s.route("broken", rule("/good", "next")+rule("/missing", "absent")+`
  - matches: [{path: {value: /extension}}]
    filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: login}}]
    backendRefs: [{name: next, port: 80}]
  - matches: [{path: {type: RegularExpression, value: "/(?!x)("}}]
    backendRefs: [{name: next, port: 80}]`)
	s.Await(s.get("/good"), h.Want{Service: "next"})
	s.Await(s.get("/"), h.Want{Service: "web"})
	s.Check(s.get("/missing"), h.Want{Status: 500})
	s.Check(s.get("/extension"), h.Want{Status: 500})
}

func testShares(t *testing.T, s *site) {
	s.ServiceWith("empty", h.Backend{Pods: h.NoPods})
	s.route("site", `
  - backendRefs:
    - {name: web, port: 80, weight: 2}
    - {name: absent, port: 80}
    - {name: empty, port: 80}
    - {name: next, port: 80, weight: 0}`)
	s.Await(s.get("/"), h.Want{Service: "web"})
	seen := map[string]int{}
	for range 200 {
		got, err := s.Stack.Do(s.get("/"))
		testenv.Must(t, err)
		seen[fmt.Sprint(got.Status, got.Echo.Service)]++
	}
	// Each bound is over four standard deviations from its mean.
	if len(seen) != 3 || seen["200web"] < 70 || seen["500"] < 22 || seen["503"] < 22 {
		t.Errorf("weights of 2:1:1 gave %v", seen)
	}
}

func testPreflight(_ *testing.T, s *site) {
	s.route("site", `
  - matches: [{method: PUT, headers: [{name: X-Token, value: t}]}]
    filters: [{type: CORS, cors: {allowOrigins: ["https://*.app.test"], allowMethods: [PUT]}}]
    backendRefs: [{name: web, port: 80}]`)
	ask := func(origin string) h.Request {
		r := s.get("/").With("Origin", origin).With("Access-Control-Request-Method", "PUT")
		r.Method = http.MethodOptions
		return r
	}
	const allowed = "Access-Control-Allow-Origin"
	s.Await(ask("https://a.app.test"), h.Want{Status: 204, ResponseHeader: h.Header{allowed: "https://a.app.test"}})
	s.Check(ask("https://app.test.example"), h.Want{Status: 204, ResponseHeader: h.Header{allowed: ""}})
}

func testGRPC(t *testing.T, s *site) {
	s.put("GRPCRoute", "calls", `
  parentRefs: [{name: edge}]
  hostnames: [$HOST]
  rules:
  - {matches: [{method: {service: echo.Echo}}], backendRefs: [{name: web, port: 80}]}
  - {matches: [{method: {service: echo.Echo, method: Next}}], backendRefs: [{name: next, port: 80}]}
  - {matches: [{method: {service: gone.Gone}}], backendRefs: [{name: absent, port: 80}]}`)
	s.Await(s.get("/echo.Echo/Say").Over(h.GRPC), h.Want{Service: "web"})
	s.Await(s.secure("/echo.Echo/Next").Over(h.GRPC), h.Want{Service: "next"})
	for path, code := range map[string]string{"/gone.Gone/Say": "Unavailable", "/other.Other/Say": "Unimplemented"} {
		if _, err := s.Stack.Do(s.get(path).Over(h.GRPC)); err == nil || !strings.Contains(err.Error(), code) {
			t.Errorf("%s gives %v, want %s", path, err, code)
		}
	}
}

func testSessions(t *testing.T, s *site) {
	s.ServiceWith("blue", h.Backend{Pods: 3})
	s.ServiceWith("green", h.Backend{Pods: 3})
	s.route("site", `
  - sessionPersistence: {sessionName: visit}
    backendRefs: [{name: blue, port: 80}, {name: green, port: 80}]
  - matches: [{path: {value: /api}}]
    sessionPersistence: {type: Header, sessionName: X-Visit}
    backendRefs: [{name: blue, port: 80}]`)
	first := s.Await(s.get("/"), h.Want{Status: 200})
	var cookies []string
	for _, cookie := range (&http.Response{Header: first.Header}).Cookies() {
		cookies = append(cookies, cookie.Name+"="+cookie.Value)
	}
	call := s.Await(s.get("/api"), h.Want{Service: "blue"})
	pods := map[string]bool{}
	for range 30 {
		s.Check(s.get("/").With("Cookie", strings.Join(cookies, "; ")), h.Want{Status: 200, Pod: first.Echo.Pod})
		s.Check(s.get("/api").With("X-Visit", call.Header.Get("X-Visit")), h.Want{Status: 200, Pod: call.Echo.Pod})
		pods[s.Check(s.get("/"), h.Want{Status: 200}).Echo.Pod] = true
	}
	if len(pods) < 3 {
		t.Errorf("requests without a session reached only %v", pods)
	}
}

func testRetry(t *testing.T, s *site) {
	var calls atomic.Int32
	s.ServiceWith("flaky", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/flaky" && calls.Add(1) < 3 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		h.EchoHandler(w, r)
	}})
	s.route("site", `
  - {retry: {codes: [502], attempts: 2, backoff: 10ms}, backendRefs: [{name: flaky, port: 80}]}`)
	s.Await(s.get("/"), h.Want{Service: "flaky"})
	if s.Check(s.get("/flaky"), h.Want{Service: "flaky"}); calls.Load() != 3 {
		t.Errorf("the backend was called %d times, want 3", calls.Load())
	}
}
