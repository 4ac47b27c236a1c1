package e2e

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
)

// registryRewrites map Docker's paths onto Artifactory's.
const registryRewrites = `
	rewrite ^/(v2)/token /artifactory/api/docker/null/v2/token;
	rewrite ^/(v2)/([^\/]*)/(.*) /artifactory/api/docker/$2/$1/$3;
`

// wantRefused asks by every way in.
func (s *site) wantRefused(target string, status int) {
	s.t.Helper()
	for _, r := range waysIn(s.host, target, "unknown.test") {
		s.Check(r, h.Want{Status: status})
	}
}

var scriptScenarios = []scenario{
	{"snippet rewrites to another rule", notes{"configuration-snippet": registryRewrites}, func(s *site) {
		s.service("store", h.Backend{})
		s.subject("/", "web").Specific(s.host, "/artifactory/", "store").Apply()
		s.wantPath("/v2/token?scope=a", "store", "/artifactory/api/docker/null/v2/token?scope=a")
		s.wantPath("/v2/images/app/blobs/sha256:1?a=b", "store", "/artifactory/api/docker/images/v2/app/blobs/sha256:1?a=b")
		s.wantPath("/v2/", "web", "/v2/")
	}},
	{"snippet rewrites captures into a guard", notes{"configuration-snippet": `
		rewrite ^/staff/(.*) /admin/$1 last;
		rewrite ^/files(.*) /public/$1 last;
		rewrite ^/any/(.*) /$1 last;
	`}, func(s *site) {
		s.serve("/")
		s.serveOpen("/public")
		s.rule("admin", "/admin", "admin", notes{"allowlist-source-range": "127.0.0.9"}).Apply()
		s.Await(withOffice(s.http("/staff/a")), h.Want{Service: "admin", Path: "/admin/a"})
		s.wantPath("/files1", "open", "/public/1")
		s.wantRefused("/staff/a", 403)
		s.wantRefused("/files../admin", 400)
		s.wantRefused("/any/admin", 503)
		s.AwaitWarning("web", "their rule depends on what is captured")
	}},
	{"rewrites make no dot segment beside a guard", notes{"configuration-snippet": `
		rewrite ^/img/([^/]*)_(.*) /public/$1.$2 last;
		rewrite ^/join/([^/]*)_(.*) /public/$1$2 last;
		rewrite ^/static(.*) /public/$1 break;
		rewrite ^/get$ /public/$arg_file break;
	`}, func(s *site) {
		s.serve("/")
		s.serveOpen("/public")
		s.rule("cut", "/cut(.*)", "cut", notes{"rewrite-target": "/public/$1"}).Apply()
		s.rule("foo", "/foo(/|$)(.*)", "foo", notes{"rewrite-target": "/$2"}).Apply()
		s.rule("admin", "/admin", "admin", notes{"allowlist-source-range": "127.0.0.9"}).Apply()
		s.Await(withOffice(s.https("/admin")), h.Want{Service: "admin"})
		s.wantPath("/img/a..b_png", "open", "/public/a..b.png")
		s.wantPath("/static1..b?c=../d", "web", "/public/1..b?c=../d")
		s.wantPath("/cut..b", "cut", "/public/..b")
		s.wantPath("/foo/a..b", "foo", "/a..b")
		for _, target := range []string{
			"/img/_./admin", "/img/._/admin", "/img/_%2e/admin", "/join/._./admin", "/get?file=../admin",
			"/static../admin", "/static.%2e%2Fadmin", "/cut../admin", "/CUT..;/admin",
		} {
			s.wantRefused(target, 400)
		}
	}},
	{"snippet tests a path that it saved before a rewrite", notes{"server-snippet": `
		set $orig $uri;
		rewrite ^/admin/(.*) /app/admin/$1;
		if ($orig ~ ^/admin) { return 403; }
	`}, func(s *site) {
		s.serve("/")
		s.Await(s.http("/admin/x"), h.Want{Status: 503})
		s.AwaitWarning("web", "from before a rewrite")
	}},
	{"auth snippet admits no odd spelling", notes{"auth-url": "http://<pod:login>/auth", "auth-snippet": `
		if ($request_uri ~ ^/public/) { return 200; }
		if ($request_uri = /feed?open) { return 200; }
		if ($request_uri ~ "^/app/(?!admin)") { return 200; }
	`}, func(s *site) {
		s.login()
		s.serve("/")
		s.Await(withSession(s.https("//public/x")), h.Want{Service: "web"})
		for _, target := range []string{"/public/a%20b?next=//c%2F", "/feed?open", "/app/a"} {
			s.wantPath(target, "web", target)
		}
		for _, target := range []string{"//public/x", "/%2Fpublic/x", "/public%2Fx", "/feed%3Fopen", "/app/%2Fadmin", "/app//admin", "/app/admin"} {
			s.wantRefused(target, 401)
		}
	}},
	{"snippet rewrites in several ways", notes{"configuration-snippet": `
		rewrite ^/a/(.*) /one/$1 break;
		if ($http_x_beta) { rewrite ^/b(/.*) $1 break; }
		rewrite ^/start$ /login?from=start redirect;
		return 410;
	`}, func(s *site) {
		s.serve("/")
		s.wantPath("/a/b", "web", "/one/b")
		s.Check(s.http("/b/c").With("X-Beta", "1"), h.Want{Service: "web", Path: "/c"})
		s.Check(s.http("/b/c"), h.Want{Status: 410})
		s.wantRedirect(s.http("/start"), 302, "http://<host>/login?from=start")
		s.wantRedirect(s.http("/start?a=1"), 302, "http://<host>/login?from=start&a=1")
	}},
	{"snippet redirects with a condition's captures", notes{"configuration-snippet": `
		if ($request_uri ~ ^/old/(.*)) { return 301 /new/$1; }
		if ($host ~* ^app\.(.*)$) { return 308 https://www.$1$request_uri; }
	`}, func(s *site) {
		s.serve("/")
		s.wantRedirect(s.http("/old/a%20b?c=1"), 301, "http://<host>/new/a%20b?c=1")
		s.wantRedirect(s.http(":80/a?b=1"), 308, "https://www.<ns>.test/a?b=1")
	}},
	{"snippet guards with a flag", notes{"server-snippet": `
		set $ok 0;
		if ($http_x_key = a) { set $ok 1; }
		if ($uri ~ ^/public/) { set $ok 1; }
		if ($ok = 0) { return 403; }
	`}, func(s *site) {
		s.serve("/")
		s.wantService(s.http("/").With("X-Key", "a"), "web")
		s.wantService(s.https("/public/a"), "web")
		s.wantRefused("/", 403)
		s.wantRefused("/public/../a", 403)
		s.wantRefused("/public/..%2Fa", 400)
	}},
	{"snippet sets headers by condition", notes{"configuration-snippet": `
		if ($http_origin ~ \.friend\.test$) { set $friend $http_origin; }
		if ($request_uri ~* \.(js|css)) { expires 30d; add_header Cache-Control public; }
		if ($request_method = OPTIONS) { add_header Access-Control-Allow-Origin $friend; add_header Content-Length 0; return 204; }
		add_header Access-Control-Allow-Origin $friend always;
		more_set_headers "X-Every one";
	`}, func(s *site) {
		s.serve("/")
		const friend = "https://a.friend.test"
		want := func(origin, cache string) h.Header {
			return h.Header{"Access-Control-Allow-Origin": origin, "Cache-Control": cache, "X-Every": "one"}
		}
		s.Await(s.http("/").With("Origin", friend), h.Want{Service: "web", ResponseHeader: want(friend, "")})
		s.Check(s.http("/").With("Origin", "https://other.test"), h.Want{Service: "web", ResponseHeader: want("", "")})
		s.Check(withMethod(s.http("/"), http.MethodOptions).With("Origin", friend), h.Want{Status: 204, ResponseHeader: want(friend, "")})
		// The block's own add_header displaces the other.
		s.Check(s.http("/a.js").With("Origin", friend), h.Want{Service: "web", ResponseHeader: want("", "max-age=2592000,public")})
	}},
	{"snippet has locations with lookaheads and captures", notes{"server-snippet": `
		default_type application/json;
		location ~ /\.(?!well-known/).* { deny all; }
		location ~* ^/old/(.*) { return 308 /new/$1$is_args$args; }
		location = /robots.txt { rewrite ^ /robots last; }
		location =/about { return 200 '{}'; }
	`}, func(s *site) {
		s.serve("/")
		s.wantService(s.http("/.well-known/a"), "web")
		s.wantService(s.https("/.well-known/a"), "web")
		for _, target := range []string{"/.git/config", "/%2egit", "/.well-known/.git", "/.well-known"} {
			s.wantRefused(target, 403)
		}
		s.wantRedirect(s.http("/OLD/a?b=1"), 308, "http://<host>/new/a?b=1")
		s.wantPath("/robots.txt", "web", "/robots")
		s.Check(s.http("/about"), h.Want{Status: 200, ResponseHeader: h.Header{"Content-Type": "application/json"}})
	}},
	{"snippet has a nested location", notes{"configuration-snippet": `location ~ /metrics$ { deny all; }`}, func(s *site) {
		s.serve("/app")
		s.serveOpen("/")
		s.wantService(s.http("/metrics"), "open")
		s.wantService(s.https("/app/a"), "web")
		s.wantRefused("/app/metrics?a=1", 403)
	}},
	{"auth snippet admits some requests", notes{
		"auth-url": "http://<pod:login>/auth", "auth-response-headers": "X-Auth-Request-User", "denylist-source-range": "127.0.0.8",
		"auth-snippet": "if ($request_uri ~ ^/health) { return 200; }\nif ($request_method = OPTIONS) { return 204; }",
	}, func(s *site) {
		s.login()
		s.users()
		s.serve("/")
		s.subject("/health/deep", "deep").Annotate("auth-type", "basic").Annotate("auth-secret", "users").Apply()
		s.Await(withAnn(s.https("/health/deep")), h.Want{Service: "deep"})
		s.Await(withSession(s.http("/")), h.Want{Service: "web", RequestHeader: h.Header{"X-Auth-Request-User": "ann"}})
		for _, r := range []h.Request{s.http("/health"), withMethod(s.http("/"), http.MethodOptions)} {
			s.Check(r.With("X-Auth-Request-User", "root"), h.Want{Service: "web", RequestHeader: h.Header{"X-Auth-Request-User": ""}})
			s.Check(withSource(r, "127.0.0.8"), h.Want{Status: 403})
		}
		for target, status := range map[string]int{"/a?/health": 401, "/health/../a": 401, "/health%2F..%2Fa": 400, "/health/deep": 401} {
			s.wantRefused(target, status)
		}
	}},
	{"snippet relays a split cookie", notes{"auth-url": "http://<pod:login>/auth", "configuration-snippet": `
		auth_request_set $second $upstream_cookie_fresh_1;
		access_by_lua_block {
			if ngx.var.second ~= "" then
				ngx.header["Set-Cookie"] = "fresh_1=" .. ngx.var.second .. ngx.var.auth_cookie:match("(; .*)")
			end
		}
	`}, func(s *site) {
		s.login()
		s.serve("/")
		s.Await(withSession(s.http("/")), h.Want{Service: "web", ResponseHeader: h.Header{"Set-Cookie": "fresh_0=a; Path=/, fresh_1=b; Path=/"}})
		s.Check(s.http("/"), h.Want{Status: 401})
	}},
	{"snippet tells of the time and the connection", notes{"auth-tls-secret": "<ns>/ca", "configuration-snippet": `
		proxy_set_header X-Request-Start "t=${msec}";
		proxy_set_header X-Peer "$ssl_protocol $remote_port";
		proxy_set_header X-Print $ssl_client_fingerprint;
		proxy_set_header X-Type $content_type;
		proxy_set_header Content-Length $content_length;
		add_header X-Pod $upstream_addr;
		add_header X-Cache $upstream_cache_status;
	`}, func(s *site) {
		ca := s.clientCA()
		s.serveTLS("/")
		client := ca.Issue("ann")
		got := s.Await(withCert(s.https("/"), client).With("Content-Type", "a/b"), h.Want{
			Service: "web", RequestHeader: h.Header{"X-Type": "a/b", "X-Print": fmt.Sprintf("%x", sha1.Sum(client.Leaf.Raw))},
			ResponseHeader: h.Header{"X-Pod": s.expand("<pod:web>"), "X-Cache": ""},
		}).Echo.Header
		seen := got.Get("X-Request-Start") + " " + got.Get("X-Peer")
		m := regexp.MustCompile(`^t=(\d+)\.\d{3} TLSv1\.3 \d+$`).FindStringSubmatch(seen)
		if m == nil {
			s.t.Fatalf("the backend got %q", seen)
		}
		if seconds, _ := strconv.ParseInt(m[1], 10, 64); time.Since(time.Unix(seconds, 0)).Abs() > time.Minute {
			s.t.Errorf("the request began at %s", m[1])
		}
	}},
	{"snippet flags cookies and names a charset", notes{
		"configuration-snippet": "proxy_cookie_flags Theme nosecure samesite=strict;\nproxy_cookie_flags ~ secure httponly;",
		"server-snippet":        "charset utf-8;",
	}, func(s *site) {
		s.service("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Set-Cookie"] = []string{"theme=secure; secure; Path=/; SameSite=Lax", "id=1; HTTPONLY"}
			w.Header().Set("Content-Type", r.Header.Get("Accept"))
		}})
		s.serve("/")
		for sent, want := range map[string]string{
			"text/html": "text/html; charset=utf-8", "text/html; charset=latin1": "text/html; charset=latin1", "image/png": "image/png",
		} {
			s.Await(s.http("/").With("Accept", sent), h.Want{Status: 200, ResponseHeader: h.Header{
				"Content-Type": want, "Set-Cookie": "theme=secure; Path=/; SameSite=Strict, id=1; Secure; HttpOnly",
			}})
		}
	}},
	{"snippet edits redirects and asks for a cache", notes{"configuration-snippet": `
		proxy_redirect http://inner.test/ /app/;
		absolute_redirect off;
		rewrite ^/a$ /a/ redirect;
		proxy_cache pages;
	`}, func(s *site) {
		s.service("web", h.Backend{Handler: podObeying})
		s.serve("/")
		s.wantReply("Location", "http://inner.test/b", "/app/b")
		s.wantRedirect(s.http("/a"), 302, "/a/")
		s.AwaitWarning("web", "nothing is cached")
	}},
}
