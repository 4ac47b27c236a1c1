package routes

import (
	"fmt"
	"testing"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestAHostMovesPathByPathAndBack(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := start(t, layout)
		s := newSite(t, stack)
		old := func() *h.Ingress { return s.Ingress("old").Prefix(s.host, "/", "web").Secure(s.host) }
		old().Prefix(s.host, "/api", "web").Apply()
		s.Await(s.secure("/api"), h.Want{Service: "web"})
		load := h.NewLoad(t, 5*time.Millisecond)
		for _, path := range []string{"/", "/api"} {
			load.Hold(stack.Client, s.secure(path), h.Want{Status: 200})
			load.Fresh(stack.Client, s.secure(path).Over(h.HTTP2), h.Want{Status: 200})
		}

		s.route("site", rule("/", "next")+rule("/api", "next")+rule("/new", "next"))
		s.Await(s.secure("/new"), h.Want{Service: "next"})
		s.Check(s.secure("/api"), h.Want{Service: "web"})
		ingress := old().Apply()
		s.Await(s.secure("/api"), h.Want{Service: "next"})
		s.Check(s.secure("/"), h.Want{Service: "web"})
		ingress.Delete()
		s.Await(s.secure("/"), h.Want{Service: "next", Cert: "listener"})

		old().Apply()
		s.Await(s.secure("/"), h.Want{Service: "web"})
		s.remove("HTTPRoute", "site")
		s.Await(s.secure("/api"), h.Want{Service: "web"})
		load.Stop().WantUndisturbed(t)
	})
}

func TestChangesToRoutesAndListenersSpareBystanders(t *testing.T) {
	t.Parallel()
	stack := start(t, settings.Standard)
	s := bareSite(t, stack)
	const secure = ", protocol: HTTPS, port: 8443, tls: {certificateRefs: [{name: listener}]}}"
	const kept = "\n  - {name: http, protocol: HTTP, port: 8080}\n  - {name: https, hostname: $HOST" + secure
	s.gateway("own", kept)
	s.route("site", rule("/", "web"))
	s.awaitAt(8080, s.get("/"), h.Want{Service: "web", RequestHeader: h.Header{"X-Forwarded-Port": "8080"}})
	s.awaitAt(8443, s.secure("/"), h.Want{Service: "web", RequestHeader: h.Header{"X-Lintel-Chain": ""}})
	load := h.NewLoad(t, 5*time.Millisecond)
	load.Hold(s.at(8080), s.get("/"), h.Want{Status: 200})
	load.Hold(s.at(8443), s.secure("/").Over(h.HTTP2), h.Want{Status: 200})
	load.Fresh(s.at(8443), s.secure("/"), h.Want{Status: 200})

	other := s.Host("other")
	s.put("HTTPRoute", "other", "\n  parentRefs: [{name: edge, sectionName: other}]\n  rules:"+rule("/", "next"))
	for i := range 3 {
		s.gateway("own", kept+"\n  - {name: other, hostname: "+other+secure+
			fmt.Sprintf("\n  - {name: more, protocol: HTTP, port: %d}", 9000+i))
		s.awaitAt(8443, h.Get("https://"+other), h.Want{Service: "next"})
		misdirected := h.Get("https://" + other)
		misdirected.SNI = s.host
		s.awaitAt(8443, misdirected, h.Want{Status: 421})
		service := []string{"next", "web"}[i%2]
		s.route("site", rule("/", service))
		s.awaitAt(9000+i, s.get("/"), h.Want{Service: service})
		s.gateway("own", kept)
		s.awaitAt(8443, misdirected, h.Want{Status: 404})
	}
	// What Envoy drains, it has closed by the end of this wait.
	time.Sleep(stack.DrainTime + time.Second)
	load.Stop().WantUndisturbed(t)
}

func TestTLSRoutesShareThePortOfIngresses(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		s := bareSite(t, start(t, layout))
		s.ServiceWith("opaque", h.Backend{TLS: h.ServerTLS(testenv.SelfSigned("backend"))})
		s.gateway("shared", `
  - {name: passed, protocol: TLS, port: 443, hostname: "*.$NS.test", tls: {mode: Passthrough}}
  - {name: ended, protocol: TLS, port: 443, hostname: ended.$NS.test, tls: {certificateRefs: [{name: listener}]}}`)
		s.put("TLSRoute", "passed", `
  parentRefs: [{name: edge, sectionName: passed}]
  hostnames: ["*.$NS.test"]
  rules: [{backendRefs: [{name: opaque, port: 80}]}]`)
		s.put("TLSRoute", "ended", `
  parentRefs: [{name: edge, sectionName: ended}]
  hostnames: [ended.$NS.test]
  rules: [{backendRefs: [{name: next, port: 80}]}]`)
		s.Ingress("old").Prefix(s.host, "/", "web").Apply()
		s.Await(h.Get("https://a.b."+s.Namespace+".test"), h.Want{Service: "opaque", Cert: "backend"})
		s.Await(h.Get("https://"+s.Host("ended")), h.Want{Service: "next", Cert: "listener"})
		s.Await(s.secure("/"), h.Want{Service: "web"})
	})
}
