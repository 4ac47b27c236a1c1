package e2e

import (
	"maps"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// guardCase is a guard that refuses a bare request from 127.0.0.1.
type guardCase struct {
	name   string
	notes  notes
	status int
	admit  func(h.Request) h.Request
}

func withOffice(r h.Request) h.Request { return withSource(r, "127.0.0.9") }
func withAnn(r h.Request) h.Request    { return withPassword(r, "ann:apple") }

var guardCases = []guardCase{
	{"allow list", notes{"allowlist-source-range": "2001:db8::/32, 127.0.0.8/29"}, 403, withOffice},
	{"white list", notes{"whitelist-source-range": "127.0.0.9"}, 403, withOffice},
	{"deny list", notes{"denylist-source-range": "127.0.0.1", "allowlist-source-range": "127.0.0.0/8"}, 403, withOffice},
	{"password", notes{"auth-type": "basic", "auth-secret": "users"}, 401, withAnn},
	{"auth server", notes{"auth-url": "http://login.<ns>.svc.cluster.local/auth"}, 401, withSession},
	{"any of two", notes{"satisfy": "any", "allowlist-source-range": "127.0.0.9", "auth-type": "basic", "auth-secret": "users"}, 401, withOffice},
	{"all of three", notes{"allowlist-source-range": "127.0.0.9", "auth-type": "basic", "auth-secret": "users", "auth-url": "http://<pod:login>/auth"},
		403, func(r h.Request) h.Request { return withOffice(withAnn(withSession(r))) }},
	{"rate limit", notes{"limit-rpm": "1", "limit-burst-multiplier": "1", "limit-allowlist": "127.0.0.9"}, 503, withOffice},
	{"snippet's list", notes{"configuration-snippet": "allow 127.0.0.9;\ndeny all;"}, 403, withOffice},
}

// waysIn are the kinds of connection by which a request can reach a host.
func waysIn(host, target, otherHost string) []h.Request {
	plain, secure := h.Get("http://"+host+target), h.Get("https://"+host+target)
	return []h.Request{
		plain, plain.Over(h.HTTP10), plain.Over(h.HTTP2), plain.Over(h.WebSocket),
		secure, secure.Over(h.HTTP2), secure.Over(h.WebSocket),
		withSNI(secure, h.None), withSNI(secure, otherHost), withSNI(secure, otherHost).Over(h.WebSocket),
		withSNI(secure, "unknown.test").Over(h.HTTP2), secure.With("Host", strings.ToUpper(host)+".:443"),
		plain.With("X-Forwarded-For", "127.0.0.9").With("X-Real-IP", "127.0.0.9").With("X-Envoy-External-Address", "127.0.0.9"),
	}
}

// tryGuard puts the guard on a prefix of one host and on a regex of another, each beside an open root.
func (s *site) tryGuard(g guardCase) {
	s.login()
	s.users()
	regexHost := s.Host("regex")
	s.rule("open", "/", "open", nil).Prefix(regexHost, "/", "open").Secure(s.host, regexHost).Apply()
	s.subject("/admin", "web").Annotate("ssl-redirect", "false").Apply()
	regex := s.rule("regex", "/(admin|staff)(/|$)(.*)", "web", s.notes).Annotate("ssl-redirect", "false", "rewrite-target", "/$3")
	regex.Spec.Rules[0].Host = regexHost
	regex.Apply()

	for host, other := range map[string]string{s.host: regexHost, regexHost: s.host} {
		s.Await(h.Get("https://"+host+"/"), h.Want{Service: "open", Cert: "open"})
		ways := waysIn(host, "/admin/x", other)
		for _, r := range ways {
			s.wantService(g.admit(r), "web")
		}
		// A rate limit needs its burst spent, and lets one more through each minute.
		refused := func(r h.Request) {
			s.t.Helper()
			if g.status == 503 {
				_, _ = s.Stack.Do(ways[0])
			}
			s.Check(r, h.Want{Status: g.status})
		}
		s.wantStatus(ways[0], g.status)
		for _, r := range ways {
			refused(r)
		}
		for _, target := range []string{"/admin", "//admin/x", "/x/../admin", "/./admin/", "/%61dmin/x", "/admin%2Fx", "/admin/?x=/../"} {
			refused(h.Get("https://" + host + target))
		}
		s.Check(h.Get("https://"+host+"/administrator"), h.Want{Service: "open"})
	}
	s.Check(h.Get("https://"+regexHost+"/STAFF"), h.Want{Status: g.status})
}

// brokenGuards must close their paths, each with a warning that holds the text.
var brokenGuards = map[string]notes{
	"allowlist-source-range": {"allowlist-source-range": "127.0.0.1,"},
	"denylist-source-range":  {"denylist-source-range": "office"},
	"auth-type":              {"auth-type": "digest", "auth-secret": "users"},
	"absent":                 {"auth-type": "basic", "auth-secret": "absent"},
	"elsewhere":              {"auth-type": "basic", "auth-secret": "elsewhere/users"},
	"auth-secret":            {"auth-type": "basic"},
	"auth-url":               {"auth-url": "http://$http_x_server/auth"},
	"auth-response-headers":  {"auth-url": "http://<pod:web>/", "auth-response-headers": "X-User;X-Email"},
	"modsecurity-snippet":    {"enable-modsecurity": "true", "modsecurity-snippet": "Include /etc/rules.conf"},
	"backend-protocol":       {"backend-protocol": "FCGI"},
	"access_by_lua_block":    {"configuration-snippet": "more_set_headers \"A: b\";\naccess_by_lua_block { ngx.exit(403) }"},
	"proxy_pass":             {"auth-url": "http://<pod:web>/", "auth-snippet": "proxy_pass http://other;"},
}

func guardScenarios() (all []scenario) {
	for _, g := range guardCases {
		all = append(all, scenario{"guard by " + g.name, g.notes, func(s *site) { s.tryGuard(g) }})
	}
	for mention, n := range brokenGuards {
		all = append(all, scenario{"closed by " + mention, n, func(s *site) {
			s.users()
			s.serveOpen("/")
			s.serve("/admin")
			s.wantClosed(withAnn(s.http("/admin")), 503, mention)
			s.wantStatus(s.https("/admin"), 503)
			for _, r := range append(waysIn(s.host, "/admin/x", s.Host("ready")), s.http("//admin"), s.http("/admin%2Fx")) {
				s.Check(withAnn(r), h.Want{Status: 503})
			}
			s.wantService(s.http("/"), "open")
		}})
	}
	return append(all,
		scenario{"a misspelt guard is reported", notes{"whitelist-source-ranges": "192.0.2.1", "auth-url": ""}, func(s *site) {
			s.serve("/")
			s.AwaitWarning("web", "AnnotationUnknown", "whitelist-source-ranges")
			s.AwaitWarning("web", "AnnotationEmpty", "auth-url")
			s.wantService(s.http("/"), "web")
		}},
		scenario{"an invalid setting takes its default", notes{"proxy-body-size": "10MB", "proxy-read-timeout": "60s"}, func(s *site) {
			s.serve("/")
			s.AwaitWarning("web", "proxy-body-size", "10MB")
			s.wantService(s.http("/"), "web")
			s.Check(withBody(s.http("/"), 1<<20+1, false), h.Want{Status: 413})
		}},
		scenario{"the oldest Ingress guards unmatched paths", notes{"allowlist-source-range": "127.0.0.9"}, func(s *site) {
			s.service("fallback", h.Backend{})
			s.subject("/app", "web").DefaultBackend("fallback").Apply()
			s.wantService(withOffice(s.http("/other")), "fallback")
			s.Check(s.http("/other"), h.Want{Status: 403})
		}},
		scenario{"guards hold on aliases and wildcards", notes{"auth-type": "basic", "auth-secret": "users", "server-alias": "alias.<ns>.test"}, func(s *site) {
			s.users()
			s.subject("/", "web").Prefix("*."+s.Host("wild"), "/", "web").Apply()
			for _, host := range []string{s.Host("alias"), s.Host("a.wild")} {
				for _, r := range waysIn(host, "/", s.host) {
					s.wantService(withAnn(r), "web")
					s.Check(r, h.Want{Status: 401})
				}
			}
		}},
		scenario{"guards hold on gRPC", notes{"backend-protocol": "GRPC", "auth-type": "basic", "auth-secret": "users"}, func(s *site) {
			s.users()
			s.serve("/")
			call := s.https("/echo.Echo/Say").Over(h.GRPC)
			s.wantService(withAnn(call), "web")
			if _, err := s.Stack.Do(call); status.Code(err) != codes.Unauthenticated {
				s.t.Errorf("a call without a password got %v", err)
			}
		}},
		scenario{"an annotation change closes no other connection", notes{"proxy-body-size": "2m"}, (*site).tryChanges},
	)
}

// tryChanges holds connections to a bystander while the main host goes through many kinds of annotation.
func (s *site) tryChanges() {
	s.login()
	s.users()
	s.clientCA()
	bystander := s.Host("bystander")
	ingress := s.serveTLS("/")
	s.Ingress("bystander").Nginx().Prefix(bystander, "/", "web").Secure(bystander).Annotate("ssl-redirect", "false").Apply()
	s.Await(h.Get("https://"+bystander+"/"), h.Want{Service: "web", Cert: "bystander"})
	s.wantService(h.Get("http://"+bystander+"/"), "web")
	ways := waysIn(bystander, "/", "unknown.test")
	held := map[*h.Conn]h.Request{}
	for _, r := range ways {
		if r.Protocol != h.HTTP10 {
			conn, err := s.Stack.Dial(r)
			testenv.Must(s.t, err)
			defer conn.Close()
			held[conn] = r
		}
	}
	for i, change := range []notes{
		{},
		{"limit-rps": "77", "auth-type": "basic", "auth-secret": "users", "allowlist-source-range": "127.0.0.0/8"},
		{"affinity": "cookie", "proxy-connect-timeout": "9", "custom-http-errors": "404", "default-backend": "login", "enable-cors": "true"},
		{"auth-tls-secret": "<ns>/ca", "auth-tls-verify-client": "optional", "ssl-ciphers": "ECDHE-ECDSA-AES128-GCM-SHA256"},
		{},
	} {
		marker := "step" + string(rune('a'+i))
		maps.Copy(change, notes{"upstream-vhost": marker})
		ingress.Annotations = s.rule("web", "/", "web", change).Annotations
		ingress.Apply()
		s.Await(withAnn(s.https("/")), h.Want{Service: "web", Host: marker})
		for conn, r := range held {
			if got, err := conn.Do(r); err != nil || got.Closing || got.Echo.Service != "web" {
				s.t.Fatalf("after %v, %s: status %d, closing %t, %v", change, r, got.Status, got.Closing, err)
			}
		}
	}
}

// solverScenarios add the Ingress that cert-manager makes for an HTTP-01 challenge, or the path that
// it adds to the host's own Ingress with http01-edit-in-place.
func solverScenarios() (all []scenario) {
	const challenge = "/.well-known/acme-challenge/Xq-3_tok"
	for name, tc := range map[string]struct {
		notes   notes
		path    string
		inPlace bool
	}{
		"regex":                       {notes{"rewrite-target": "/$1"}, "/(.*)", false},
		"guarded":                     {notes{"auth-type": "basic", "auth-secret": "users", "allowlist-source-range": "192.0.2.1", "force-ssl-redirect": "true"}, "/", false},
		"redirected":                  {notes{"permanent-redirect": "https://new.test"}, "/", false},
		"failed-closed":               {notes{"allowlist-source-range": "office"}, "/", false},
		"server-snippet-closed":       {notes{"server-snippet": "access_by_lua_block { ngx.exit(403) }"}, "/", false},
		"client-certificate":          {notes{"auth-tls-secret": "<ns>/ca"}, "/", false},
		"broken client-certificate":   {notes{"auth-tls-secret": "<ns>/absent"}, "/", false},
		"guarded in place":            {notes{"auth-type": "basic", "auth-secret": "users", "force-ssl-redirect": "true"}, "/", true},
		"client-certificate in place": {notes{"auth-tls-secret": "<ns>/ca"}, "/", true},
	} {
		all = append(all, scenario{"solver on a " + name + " host", tc.notes, func(s *site) {
			s.users()
			s.clientCA()
			s.service("solver", h.Backend{Ports: []h.Port{{Name: "http", Port: 8089}}})
			// The certificate's Secret does not exist yet.
			ingress := s.subject(tc.path, "web").TLS("pending", s.host).Apply()
			s.AwaitWarning("web", "pending")
			if !tc.inPlace {
				ingress = s.Ingress("cm-acme-http-solver").Nginx().Annotate("whitelist-source-range", "0.0.0.0/0,::/0")
			}
			ingress.Exact(s.host, challenge, "solver:8089").Apply()
			s.Await(s.http(challenge), h.Want{Service: "solver", Path: challenge})
			for _, target := range []string{"/", "/.well-known/acme-challenge/other", challenge + "/../../../admin"} {
				if got, err := s.Stack.Do(s.http(target)); err != nil || got.Status < 300 {
					s.t.Errorf("%s is open over HTTP: status %d, %v", target, got.Status, err)
				}
			}
		}})
	}
	return all
}
