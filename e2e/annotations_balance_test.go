package e2e

import (
	"fmt"
	"net/http"
	"strings"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// tally sends a request n times on one connection, and counts the answers by a key.
func (s *site) tally(r h.Request, n int, key func(h.Echo) string) map[string]int {
	s.t.Helper()
	conn, err := s.Stack.Dial(r)
	testenv.Must(s.t, err)
	defer conn.Close()
	counts := map[string]int{}
	for range n {
		got, err := conn.Do(r)
		if err != nil || got.Status != http.StatusOK {
			s.t.Fatalf("%s: status %d, %v", r, got.Status, err)
		}
		counts[key(got.Echo)]++
	}
	return counts
}

func podOf(e h.Echo) string      { return e.Pod }
func podService(e h.Echo) string { return e.Service }

// awaitPods repeats a request, from new connections, until n pods have answered, and returns an
// answer of each.
func (s *site) awaitPods(r h.Request, n int) map[string]h.Response {
	s.t.Helper()
	answers := map[string]h.Response{}
	testenv.Eventually(s.t, func() error {
		for range 3 * n {
			got, err := s.Stack.Expect(r, h.Want{Status: http.StatusOK})
			if err != nil {
				return err
			}
			if answers[got.Echo.Pod] = got; len(answers) == n {
				return nil
			}
		}
		return fmt.Errorf("%s: %d pods have answered, want %d", r, len(answers), n)
	})
	return answers
}

// wantAlways fails unless twenty requests in a row get the same key.
func (s *site) wantAlways(r h.Request, key func(h.Echo) string, want string) {
	s.t.Helper()
	if counts := s.tally(r, 20, key); counts[want] != 20 {
		s.t.Errorf("%s: got %v, want only %s", r, counts, want)
	}
}

// withCookiesOf returns a request as a browser would send it after that answer.
func withCookiesOf(r h.Request, answer h.Response) h.Request {
	var pairs []string
	for _, line := range answer.Header.Values("Set-Cookie") {
		pair, _, _ := strings.Cut(line, ";")
		pairs = append(pairs, pair)
	}
	return r.With("Cookie", strings.Join(pairs, "; "))
}

// wantSticky gets a session on each of n pods, and checks that each stays there.
func (s *site) wantSticky(r h.Request, n int) map[string]h.Response {
	s.t.Helper()
	sessions := s.awaitPods(r, n)
	for pod, first := range sessions {
		s.wantAlways(withCookiesOf(r, first), podOf, pod)
		s.Check(withCookiesOf(r, first), h.Want{Pod: pod, ResponseHeader: h.Header{"Set-Cookie": ""}})
	}
	return sessions
}

func (s *site) wantCookie(r h.Request, want http.Cookie) {
	s.t.Helper()
	line := s.wantService(r, "web").Header.Get("Set-Cookie")
	got, err := http.ParseSetCookie(line)
	if err != nil {
		s.t.Fatalf("%s: Set-Cookie %q: %v", r, line, err)
	}
	want.Value, want.Quoted, want.HttpOnly = got.Value, got.Quoted, true
	if got.String() != want.String() {
		s.t.Errorf("%s: got %s, want %s", r, got, &want)
	}
}

// serveCanary puts the scenario's notes on a canary of the primary web.
func (s *site) serveCanary(primary notes) {
	s.t.Helper()
	s.rule("web", "/", "web", primary).Apply()
	s.subject("/", "canary").Apply()
}

// wantHashed checks that equal keys meet one pod, and that keys differ in their pods.
func (s *site) wantHashed(request func(key int) h.Request) {
	s.t.Helper()
	s.service("web", h.Backend{Pods: 3})
	s.serve("/")
	pods := map[string]bool{}
	for key := 1; len(pods) < 3; key++ {
		if key == 200 {
			s.t.Fatalf("200 keys reach only %v", pods)
		}
		pod := s.wantService(request(key), "web").Echo.Pod
		if !pods[pod] {
			s.wantAlways(request(key), podOf, pod)
		}
		pods[pod] = true
	}
}

var canaryScenarios = []scenario{
	{"canary by header and cookie", notes{"canary": "true", "canary-by-header": "X-C", "canary-by-cookie": "c"}, func(s *site) {
		s.serveCanary(notes{"upstream-vhost": "primary.test"})
		r := s.http("/")
		s.Await(r.With("X-C", "always"), h.Want{Service: "canary", Host: "primary.test"})
		s.wantService(r, "web")
		s.wantAlways(r, podService, "web")
		s.wantAlways(r.With("Cookie", "a=1; c=always"), podService, "canary")
		s.wantAlways(r.With("Cookie", "c=always").With("X-C", "other"), podService, "canary")
		s.wantAlways(r.With("Cookie", "c=always").With("X-C", "never"), podService, "web")
		s.wantAlways(r.With("Cookie", "cc=always"), podService, "web")
	}},
	{"canary by header value", notes{"canary": "true", "canary-by-header": "X-C", "canary-by-header-value": "v2"}, func(s *site) {
		s.serveCanary(nil)
		s.wantService(s.http("/").With("X-C", "v2"), "canary")
		s.wantService(s.http("/").With("X-C", "always"), "web")
		s.Check(s.http("/").With("X-C", "v22"), h.Want{Service: "web"})
	}},
	{"canary by header pattern", notes{"canary": "true", "canary-by-header": "X-C", "canary-by-header-pattern": "eu|us$"}, func(s *site) {
		s.serveCanary(nil)
		s.wantService(s.http("/").With("X-C", "in-eu-1"), "canary")
		s.wantService(s.http("/").With("X-C", "EU"), "web")
		s.Check(s.http("/").With("X-C", "us-1"), h.Want{Service: "web"})
	}},
	{"canary by weight", notes{"canary": "true", "canary-weight": "200", "canary-weight-total": "1000", "canary-by-cookie": "c"}, func(s *site) {
		s.serveCanary(nil)
		s.awaitPods(s.http("/"), 2)
		// 80 are expected, with a standard deviation of 8.
		if got := s.tally(s.http("/"), 400, podService)["canary"]; got < 35 || got > 130 {
			s.t.Errorf("the canary got %d of 400 requests, want about 80", got)
		}
		s.wantAlways(s.http("/").With("Cookie", "c=never"), podService, "web")
	}},
	{"canary whose primary has no pods", notes{"canary": "true", "canary-weight": "50", "canary-by-header": "X-C"}, func(s *site) {
		s.service("web", h.Backend{Pods: h.NoPods})
		s.serveCanary(nil)
		s.wantService(s.http("/").With("X-C", "always"), "canary")
		s.wantService(s.http("/"), "canary")
		s.Check(s.http("/").With("X-C", "never"), h.Want{Status: 503})
	}},
	{"canary without pods gets nothing", notes{"canary": "true", "canary-weight": "100"}, func(s *site) {
		s.serveCanary(nil)
		s.wantService(s.http("/"), "canary")
		s.services["canary"].SetPods()
		s.wantService(s.http("/"), "web")
		s.wantAlways(s.http("/"), podService, "web")
	}},
	{"canary is behind the primary's guards", notes{"canary": "true", "canary-by-header": "X-C"}, func(s *site) {
		s.serveCanary(notes{"allowlist-source-range": "127.0.0.9"})
		s.wantService(withSource(s.http("/"), "127.0.0.9").With("X-C", "always"), "canary")
		s.Check(s.http("/").With("X-C", "always"), h.Want{Status: 403})
	}},
	{"canary keeps sessions", notes{"canary": "true", "canary-weight": "50", "affinity-canary-behavior": "sticky"}, func(s *site) {
		s.service("web", h.Backend{Pods: 2})
		s.service("canary", h.Backend{Pods: 2})
		s.serveCanary(notes{"affinity": "cookie"})
		s.wantService(s.http("/"), "canary")
		s.wantSticky(s.http("/"), 4)
	}},
	{"canary keeps the sessions that a header or cookie began", notes{"canary": "true", "canary-by-header": "X-C", "canary-by-cookie": "c"}, func(s *site) {
		s.serveCanary(notes{"affinity": "cookie"})
		for _, first := range []h.Request{s.http("/").With("X-C", "always"), s.http("/").With("Cookie", "c=always")} {
			session := withCookiesOf(s.http("/"), s.wantService(first, "canary"))
			s.wantAlways(session, podService, "canary")
			s.wantAlways(session.With("X-C", "never"), podService, "canary")
		}
		for _, first := range []h.Request{s.http("/"), s.http("/").With("X-C", "never")} {
			session := withCookiesOf(s.http("/"), s.wantService(first, "web"))
			s.wantAlways(session.With("X-C", "always"), podService, "web")
		}
	}},
	{"canary keeps persistent sessions", notes{"canary": "true", "canary-weight": "50"}, func(s *site) {
		s.service("web", h.Backend{Pods: 2})
		s.service("canary", h.Backend{Pods: 2})
		s.serveCanary(notes{"affinity": "cookie", "affinity-mode": "persistent"})
		s.wantService(s.http("/"), "canary")
		s.wantSticky(s.http("/"), 4)
	}},
	{"legacy canary keeps no session", notes{"canary": "true", "canary-weight": "50", "affinity-canary-behavior": "legacy"}, func(s *site) {
		s.serveCanary(notes{"affinity": "cookie"})
		s.wantService(s.http("/"), "web")
		s.awaitPods(withCookiesOf(s.http("/"), s.wantService(s.http("/"), "canary")), 2)
	}},
}

var balanceScenarios = []scenario{
	{"balanced affinity", notes{"affinity": "cookie", "affinity-mode": "balanced"}, func(s *site) {
		s.service("web", h.Backend{Pods: 3})
		s.serve("/app")
		s.wantCookie(s.http("/app/x"), http.Cookie{Name: "INGRESSCOOKIE", Path: "/app"})
		s.wantCookie(s.https("/app/x"), http.Cookie{Name: "INGRESSCOOKIE", Path: "/app", Secure: true})
		for pod, first := range s.wantSticky(s.http("/app/x"), 3) {
			s.Check(withCookiesOf(s.https("/app/socket").Over(h.WebSocket), first), h.Want{Service: "web", Pod: pod})
		}
	}},
	{"persistent affinity survives scaling", notes{"affinity": "cookie", "affinity-mode": "persistent"}, func(s *site) {
		web := s.service("web", h.Backend{Pods: 3})
		s.serve("/")
		sessions, gone := s.wantSticky(s.http("/"), 3), web.Pods[0]
		web.SetPods(append(web.NewPods(5), web.Pods[1:]...)...)
		s.Await(s.http("/"), h.Want{Pod: web.Pods[0].IP.String()})
		for pod, first := range sessions {
			if r := withCookiesOf(s.http("/"), first); pod != gone.IP.String() {
				s.wantAlways(r, podOf, pod)
			} else if got := s.Check(r, h.Want{Service: "web", ResponseHeader: h.Header{"Set-Cookie": "~^INGRESSCOOKIE="}}); got.Echo.Pod == pod {
				s.t.Error("a session stays on a pod that has left")
			}
		}
	}},
	{"affinity cookie attributes", notes{
		"affinity": "cookie", "session-cookie-name": "route", "session-cookie-path": "/", "session-cookie-domain": "shop.test",
		"session-cookie-max-age": "3600", "session-cookie-secure": "true", "session-cookie-samesite": "lax",
	}, func(s *site) {
		s.serve("/app")
		s.wantCookie(s.http("/app"), http.Cookie{Name: "route", Path: "/", Domain: "shop.test", MaxAge: 3600, Secure: true, SameSite: http.SameSiteLaxMode})
	}},
	{"affinity cookie expiry", notes{"affinity": "cookie", "session-cookie-expires": "172800"}, func(s *site) {
		s.serve("/")
		s.wantCookie(s.http("/"), http.Cookie{Name: "INGRESSCOOKIE", Path: "/", MaxAge: 172800})
	}},
	{"affinity cookie for old browsers", notes{"affinity": "cookie", "session-cookie-samesite": "None", "session-cookie-conditional-samesite-none": "true"}, func(s *site) {
		s.serve("/")
		const browser = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.1.2 Safari/537.36"
		s.wantCookie(s.https("/").With("User-Agent", fmt.Sprintf(browser, 120)), http.Cookie{Name: "INGRESSCOOKIE", Path: "/", Secure: true, SameSite: http.SameSiteNoneMode})
		s.wantCookie(s.https("/").With("User-Agent", fmt.Sprintf(browser, 61)), http.Cookie{Name: "INGRESSCOOKIE", Path: "/", Secure: true})
	}},
	{"affinity changes on failure", notes{"affinity": "cookie", "session-cookie-change-on-failure": "true"}, func(s *site) {
		web := s.service("web", h.Backend{Pods: 2})
		s.serve("/")
		first := s.wantSticky(s.http("/"), 2)[web.Pods[0].IP.String()]
		web.Pods[0].Kill()
		s.Check(withCookiesOf(s.http("/"), first), h.Want{Service: "web", Pod: web.Pods[1].IP.String()})
	}},
	{"hash by URI", notes{"upstream-hash-by": "$request_uri"}, func(s *site) {
		s.wantHashed(func(key int) h.Request { return s.http(fmt.Sprint("/x?", key)) })
	}},
	{"hash by client", notes{"upstream-hash-by": "$binary_remote_addr"}, func(s *site) {
		s.wantHashed(func(key int) h.Request { return withSource(s.http("/"), fmt.Sprint("127.0.3.", key)) })
	}},
	{"hash by host and header", notes{"upstream-hash-by": "$host-$http_x_user"}, func(s *site) {
		s.wantHashed(func(key int) h.Request { return s.http("/").With("X-User", fmt.Sprint(key)) })
	}},
	{"hash by cookie", notes{"upstream-hash-by": "$cookie_id"}, func(s *site) {
		s.wantHashed(func(key int) h.Request { return s.http("/").With("Cookie", fmt.Sprint("id=", key)) })
	}},
	{"hash by argument", notes{"upstream-hash-by": "${arg_id}"}, func(s *site) {
		s.wantHashed(func(key int) h.Request { return s.http(fmt.Sprint("/?id=", key)) })
	}},
	{"ewma avoids a busy pod", notes{"load-balance": "ewma"}, func(s *site) {
		s.service("web", h.Backend{Pods: 2})
		s.serve("/")
		s.awaitPods(s.http("/"), 2)
		socket := s.http("/").Over(h.WebSocket)
		conn, err := s.Stack.Dial(socket)
		testenv.Must(s.t, err)
		defer conn.Close()
		held, err := conn.Do(socket)
		testenv.Must(s.t, err)
		// Round robin would give it 200. The better of two random picks gives it 100, give or take 9.
		if got := s.tally(s.http("/"), 400, podOf)[held.Echo.Pod]; got > 160 {
			s.t.Errorf("the busy pod got %d of 400 requests", got)
		}
	}},
}
