package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// The hashes of apple, by apr1, and of banana, by bcrypt.
const (
	appleHash  = "$apr1$Qm3vXk7a$SyoFfe4m3H/GXTaMP2ybP1"
	bananaHash = "$2y$05$Lr4nTq8ZxW2cVb6MdYh1KeFuQRQZ976DwgKdMQ1EF0sWzzywjSCZa"
)

func (s *site) users() {
	s.t.Helper()
	s.Secret("users", map[string]string{"auth": "ann:" + appleHash + "\n"})
}

// podLikeOAuth2Proxy approves the cookie session=good, as oauth2-proxy does, and refreshes it.
func podLikeOAuth2Proxy(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.URL.Path, "/auth") {
		h.EchoHandler(w, r)
		return
	}
	w.Header()["Set-Cookie"] = []string{"fresh_0=a; Path=/", "fresh_1=b; Path=/"}
	switch session, _ := r.Cookie("session"); {
	case session == nil:
		w.Header().Set("Www-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	case session.Value == "good":
		w.Header().Set("X-Auth-Request-User", "ann")
		w.Header().Set("X-Auth-Request-Name", "Ren\xe9")
		w.Header().Set("X-Cookie-Bytes", fmt.Sprint(len(r.Header.Get("Cookie"))))
		w.WriteHeader(http.StatusAccepted)
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

// login starts the Service login, and returns its log.
func (s *site) login() *podLog {
	s.t.Helper()
	log := &podLog{then: podLikeOAuth2Proxy}
	s.service("login", h.Backend{Handler: log.handle})
	return log
}

func withSession(r h.Request) h.Request { return r.With("Cookie", "session=good") }

// wantOAuth2 signs in with 32 KB of cookies, split as oauth2-proxy splits them.
func (s *site) wantOAuth2() {
	s.t.Helper()
	cookies := "session=good"
	for i := range 8 {
		cookies += fmt.Sprintf("; _oauth2_proxy_%d=%s", i, strings.Repeat("c", 4096))
	}
	for _, protocol := range []h.Protocol{h.HTTP1, h.HTTP2, h.WebSocket} {
		got := s.Await(s.https("/reports").Over(protocol).With("Cookie", cookies).With("X-Auth-Request-Email", "root@forged.test"), h.Want{
			Service: "web", RequestHeader: h.Header{
				"X-Auth-Request-User": "ann", "X-Auth-Request-Email": "", "X-Cookie-Bytes": fmt.Sprint(len(cookies)), "Cookie": cookies,
			},
		})
		if fresh := got.Header.Values("Set-Cookie"); !slices.Equal(fresh, []string{"fresh_0=a; Path=/", "fresh_1=b; Path=/"}) {
			s.t.Errorf("over %q the client got the cookies %q", protocol, fresh)
		}
	}
	s.Check(s.https("/a?b=1"), h.Want{Status: 302, ResponseHeader: h.Header{
		"Location": "https://" + s.host + "/oauth2/start?rd=%2Fa%3Fb%3D1", "Set-Cookie": "fresh_0=a; Path=/, fresh_1=b; Path=/",
	}})
	s.Check(s.https("/").With("Cookie", "session=outsider"), h.Want{Status: 403, ResponseHeader: h.Header{"Set-Cookie": ""}})
}

func withOAuth2(url string) notes {
	return notes{
		"auth-url": url, "auth-signin": "https://$host/oauth2/start?rd=$escaped_request_uri",
		"auth-response-headers": "X-Auth-Request-User, X-Auth-Request-Email,X-Cookie-Bytes",
	}
}

var authScenarios = []scenario{
	{"passwords follow their Secret", notes{"auth-type": "basic", "auth-secret": "users", "auth-realm": "Staff only"}, func(s *site) {
		// As Notepad saves it, with a comment, a bare password and a hash too costly to try.
		secret := s.Secret("users", map[string]string{"auth": "\ufeffann:" + appleHash + "\r\n# staff\r\n\r\nbob:" + bananaHash + ":Bob B\r\n" +
			"cat:cherry\r\ndan:$2y$31$" + strings.Repeat("a", 53) + "\r\n"})
		s.serve("/")
		s.Await(withPassword(s.http("/"), "ann:apple"), h.Want{Service: "web", RequestHeader: h.Header{"Authorization": ""}})
		s.Check(withPassword(s.http("/"), "bob:banana"), h.Want{Service: "web"})
		for _, wrong := range []string{"ann:banana", "cat:cherry", "dan:damson"} {
			s.Check(withPassword(s.http("/"), wrong), h.Want{Status: 401, ResponseHeader: h.Header{"Www-Authenticate": `Basic realm="Staff only"`}})
		}
		s.AwaitWarning("web", "users")
		s.Secret("users", map[string]string{"auth": "ann:" + bananaHash})
		s.wantService(withPassword(s.http("/"), "ann:banana"), "web")
		s.Check(withPassword(s.http("/"), "ann:apple"), h.Want{Status: 401})
		s.Delete(secret)
		s.wantStatus(withPassword(s.http("/"), "ann:banana"), 503)
	}},
	{"passwords as a map", notes{"auth-type": "basic", "auth-secret": "<ns>/users", "auth-secret-type": "auth-map"}, func(s *site) {
		s.Secret("users", map[string]string{"ann": appleHash, "bob": bananaHash + "\n"})
		s.serve("/")
		s.wantService(withPassword(s.http("/"), "ann:apple"), "web")
		s.Check(withPassword(s.http("/"), "bob:banana"), h.Want{Service: "web"})
		s.Check(withPassword(s.http("/"), "bob:apple"), h.Want{Status: 401})
	}},
	{"oauth2-proxy on the same host", withOAuth2("https://$host/oauth2/auth"), func(s *site) {
		log := s.login()
		s.rule("login", "/oauth2", "login", nil).Apply()
		s.serveTLS("/")
		s.wantOAuth2()
		s.Check(s.https("/oauth2/start"), h.Want{Service: "login"})
		s.Check(withSession(s.https("/")).With("X-Id", "call"), h.Want{Service: "web"})
		log.await(s.t, "call", h.Want{Host: s.host, Path: "/oauth2/auth", RequestHeader: h.Header{"X-Lintel-Cluster": ""}})
	}},
	{"oauth2-proxy in another namespace", withOAuth2(""), func(s *site) {
		sso, log := s.Stack.App(s.t), &podLog{then: podLikeOAuth2Proxy}
		sso.ServiceWith("oauth2-proxy", h.Backend{Ports: []h.Port{{Name: "http", Port: 4180}}, Handler: log.handle})
		for _, suffix := range []string{".svc.cluster.local", ".svc", ".svc.cluster.local."} {
			name := "oauth2-proxy." + sso.Namespace + suffix
			s.subject("/", "web").Annotate("auth-url", "http://"+name+":4180/oauth2/auth?allowed_groups=a,b", "upstream-vhost", "form"+suffix).Apply()
			s.Await(withSession(s.https("/")).With("X-Id", name), h.Want{Service: "web", Host: "form" + suffix})
			log.await(s.t, name, h.Want{Path: "/oauth2/auth?allowed_groups=a,b", Host: name})
		}
		s.wantOAuth2()
	}},
	{"auth server over TLS", notes{"auth-url": "https://login.<ns>.svc:80/auth"}, func(s *site) {
		s.service("login", h.Backend{Handler: podLikeOAuth2Proxy, TLS: h.ServerTLS(testenv.SelfSigned("login"))})
		s.serve("/")
		s.rule("direct", "/direct", "open", notes{"auth-url": "https://<pod:login>/auth"}).Apply()
		s.wantService(withSession(s.http("/")), "web")
		s.wantService(withSession(s.http("/direct")), "open")
		s.Check(s.http("/"), h.Want{Status: 401, ResponseHeader: h.Header{"Www-Authenticate": "Bearer"}})
	}},
	{"auth call", notes{"auth-url": "http://login.<ns>.svc/auth?from=$host&ns=$namespace"}, func(s *site) {
		log := s.login()
		s.serve("/")
		r := withSource(withBody(withSession(s.https("/a?b=1")), 500, false), "127.0.0.9").With("X-Id", "call").With("X-Real-IP", "192.0.2.1")
		if got := s.wantService(r, "web"); got.Echo.BodyBytes != 500 {
			s.t.Errorf("the backend read %d bytes of 500", got.Echo.BodyBytes)
		}
		call := log.await(s.t, "call", h.Want{Path: s.expand("/auth?from=<host>&ns=<ns>"), Host: s.expand("login.<ns>.svc"), RequestHeader: h.Header{
			"X-Original-URL": "https://" + s.host + "/a?b=1", "X-Original-Method": "POST", "X-Auth-Request-Redirect": "/a?b=1",
			"X-Sent-From": "nginx-ingress-controller", "X-Real-IP": "127.0.0.9", "X-Forwarded-For": "127.0.0.9", "X-Request-ID": "~.",
			"X-Original-URI": "",
		}})
		if call.Method != http.MethodGet || call.BodyBytes != 0 {
			s.t.Errorf("the auth server got a %s with %d bytes", call.Method, call.BodyBytes)
		}
		s.services["login"].SetPods()
		s.wantStatus(r, 500)
	}},
	{"auth call adjusted", notes{
		"auth-url": "http://<pod:login>/auth", "auth-method": "POST", "auth-request-redirect": "/home",
		"auth-proxy-set-headers": "<ns>/headers", "auth-response-headers": "X-Auth-Request-Name",
	}, func(s *site) {
		log := s.login()
		s.ConfigMap("headers", map[string]string{"X-Tenant": "100% shop", "X-Who": "$remote_addr $request_method"})
		s.serve("/")
		s.Await(withSession(s.http("/a")).With("X-Id", "call"), h.Want{Service: "web", RequestHeader: h.Header{"X-Auth-Request-Name": "Ren%E9", "X-Tenant": ""}})
		call := log.await(s.t, "call", h.Want{RequestHeader: h.Header{
			"X-Auth-Request-Redirect": "/home", "X-Original-URI": "/a", "X-Scheme": "http", "X-Tenant": "100% shop", "X-Who": "127.0.0.1 GET",
		}})
		if call.Method != http.MethodPost {
			s.t.Errorf("the auth server got a %s", call.Method)
		}
	}},
	{"sign-in parameter", notes{"auth-url": "http://<pod:login>/auth", "auth-signin": "https://sso.test/start?t=1", "auth-signin-redirect-param": "next"}, func(s *site) {
		s.login()
		s.serve("/")
		s.wantRedirect(s.https("/a?b=1"), 302, "https://sso.test/start?t=1&next=https://<host>%2Fa%3Fb%3D1")
	}},
	{"auth cookies on refusals", notes{"auth-url": "http://<pod:login>/auth", "auth-always-set-cookie": "true"}, func(s *site) {
		s.login()
		s.serve("/")
		s.Await(s.http("/"), h.Want{Status: 401, ResponseHeader: h.Header{"Set-Cookie": "fresh_0=a; Path=/, fresh_1=b; Path=/"}})
	}},
	{"verdict cache", notes{"auth-url": "http://<pod:login>/", "auth-cache-key": "$http_authorization", "auth-cache-duration": "200 202 10m, 403 1h"}, func(s *site) {
		s.service("login", h.Backend{Handler: podObeying})
		s.subject("/a", "web").Prefix(s.host, "/b", "web").Apply()
		ask := func(target, token, verdict string) h.Request {
			return s.http(target).With("Authorization", token).With("X-Status", verdict)
		}
		s.wantService(ask("/a", "ann", "200"), "web")
		s.Check(ask("/a/x", "ann", "403"), h.Want{Service: "web"})
		s.Check(ask("/b", "ann", "403"), h.Want{Status: 403})
		s.Check(ask("/b", "ann", "200"), h.Want{Status: 403})
		s.Check(ask("/a", "bob", "401"), h.Want{Status: 401})
		s.Check(ask("/a", "bob", "200"), h.Want{Service: "web"})
	}},
	{"auth keeps a large upload", notes{"auth-url": "http://<pod:login>/", "proxy-body-size": "8m"}, func(s *site) {
		s.service("login", h.Backend{Handler: podDelaying})
		s.serve("/")
		for _, protocol := range []h.Protocol{h.HTTP1, h.HTTP2} {
			r := withBody(s.https("/").Over(protocol), 4<<20, true).With("X-Delay", "200ms")
			if got := s.wantService(r, "web").Echo.BodyBytes; got != 4<<20 {
				s.t.Errorf("%s: the backend read %d bytes", r, got)
			}
		}
	}},
	{"auth headers are not rewritten", notes{"auth-url": "http://<pod:login>/", "rewrite-target": "/$1", "upstream-vhost": "inner.test"}, func(s *site) {
		log := &podLog{}
		s.service("login", h.Backend{Handler: log.handle})
		s.serve("/app/(.*)")
		s.Await(s.http("/app/x").With("X-Id", "call"), h.Want{Service: "web", Path: "/x", Host: "inner.test"})
		call := log.await(s.t, "call", h.Want{RequestHeader: h.Header{"X-Original-URL": "http://" + s.host + "/app/x"}})
		for name := range call.Header {
			if strings.HasPrefix(name, "X-Lintel") || strings.HasPrefix(name, "X-Envoy") {
				s.t.Errorf("the auth server got %s", name)
			}
		}
	}},
	{"satisfy any", notes{
		"satisfy": "any", "allowlist-source-range": "127.0.0.9", "auth-type": "basic", "auth-secret": "users",
		"auth-url": "http://<pod:login>/auth", "auth-response-headers": "X-Auth-Request-User",
	}, func(s *site) {
		s.login()
		s.users()
		s.serve("/")
		r, anonymous := s.http("/").With("X-Auth-Request-User", "root"), h.Header{"X-Auth-Request-User": ""}
		s.Await(withSession(r), h.Want{Service: "web", RequestHeader: h.Header{"X-Auth-Request-User": "ann"}})
		s.Check(withSource(r, "127.0.0.9"), h.Want{Service: "web", RequestHeader: anonymous})
		s.Check(withPassword(r, "ann:apple"), h.Want{Service: "web", RequestHeader: anonymous})
		s.Check(r.With("Cookie", "session=outsider"), h.Want{Status: 401, ResponseHeader: h.Header{"Www-Authenticate": "~^Basic"}})
	}},
	{"satisfy any with a deny list", notes{"satisfy": "any", "denylist-source-range": "127.0.0.9", "auth-type": "basic", "auth-secret": "users"}, func(s *site) {
		s.users()
		s.serve("/")
		s.wantService(withPassword(s.http("/"), "ann:apple"), "web")
		s.Check(s.http("/"), h.Want{Status: 401})
	}},
	{"rate limit per second", notes{"limit-rps": "1", "limit-burst-multiplier": "3"}, func(s *site) {
		s.serve("/")
		s.wantService(withSource(s.http("/"), "127.0.0.9"), "web")
		for range 4 {
			s.Check(s.http("/"), h.Want{Service: "web"})
		}
		// The bucket leaks meanwhile, so on a slow machine only a crowd is sure to fill it.
		testenv.Eventually(s.t, func() error {
			var crowd errgroup.Group
			for range 8 {
				crowd.Go(func() error { _, err := s.Stack.Expect(s.http("/"), h.Want{Service: "web"}); return err })
			}
			if err := crowd.Wait(); err == nil || !strings.Contains(err.Error(), "status 503") {
				return errors.Join(errors.New("no request was refused with 503"), err)
			}
			return nil
		})
		s.wantService(s.http("/"), "web")
	}},
	{"rate limit spans hosts and changes", notes{"limit-rpm": "1", "limit-whitelist": "127.0.0.9/32"}, func(s *site) {
		ingress, twin := s.subject("/", "web").Prefix(s.Host("twin"), "/", "web").Apply(), h.Get("https://"+s.Host("twin")+"/")
		s.wantService(withSource(s.http("/"), "127.0.0.9"), "web")
		s.wantService(withSource(twin, "127.0.0.9"), "web")
		for range 6 {
			s.Check(s.http("/"), h.Want{Service: "web"})
		}
		s.Check(twin, h.Want{Status: 503})
		s.Check(withSource(twin, "127.0.0.8"), h.Want{Service: "web"})
		ingress.Annotate("upstream-vhost", "changed").Apply()
		s.Await(withSource(s.http("/"), "127.0.0.9"), h.Want{Host: "changed"})
		_, _ = s.Stack.Do(s.http("/")) // A minute may have passed.
		s.Check(s.http("/"), h.Want{Status: 503})
		for range 8 {
			s.Check(withSource(twin, "127.0.0.9"), h.Want{Service: "web"})
		}
	}},
}
