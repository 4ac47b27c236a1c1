package e2e

import (
	"net/http"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
)

func (s *site) wantPath(target, service, path string) {
	s.t.Helper()
	s.Await(s.http(target), h.Want{Service: service, Path: path})
}

// wantReply has the pod, which must be podObeying, send a header.
func (s *site) wantReply(name, sent, received string) {
	s.t.Helper()
	s.Await(s.http("/").With("X-Reply-"+name, sent), h.Want{Service: "web", ResponseHeader: h.Header{name: s.expand(received)}})
}

var rewriteScenarios = []scenario{
	{"rewrite with captures", notes{"rewrite-target": "/$2", "x-forwarded-prefix": "/api"}, func(s *site) {
		s.serve("/api(/|$)(.*)")
		s.Await(s.http("/api/v1/x?a=1"), h.Want{Service: "web", Path: "/v1/x?a=1", RequestHeader: h.Header{"X-Forwarded-Prefix": "/api"}})
		s.wantPath("/api", "web", "/")
		s.wantPath("/API/x", "web", "/x")
		s.Await(s.http("/api/socket").Over(h.WebSocket), h.Want{Service: "web", Path: "/socket"})
		s.wantStatus(s.http("/apix"), 404)
	}},
	{"rewrite replaces the whole path", notes{"rewrite-target": "/"}, func(s *site) {
		s.serve("/app")
		s.wantPath("/app/css/a.css?v=1", "web", "/?v=1")
		s.wantPath("/application", "web", "/")
	}},
	{"rewrite to a missing group", notes{"rewrite-target": "/new/$1"}, func(s *site) {
		s.serve("/old")
		s.wantPath("/old/x", "web", "/new/")
	}},
	{"rewrite of the root to itself", notes{"rewrite-target": "/"}, func(s *site) {
		s.serve("/")
		s.wantPath("/x/y", "web", "/x/y")
	}},
	{"rewrite to a URL", notes{"rewrite-target": "https://docs.test/$1"}, func(s *site) {
		s.serve("/docs/(.*)")
		s.wantRedirect(s.http("/docs/a/b?q=1"), 302, "https://docs.test/a/b?q=1")
	}},
	{"forwarded prefix with captures", notes{"rewrite-target": "/$2", "x-forwarded-prefix": "/t/$1"}, func(s *site) {
		s.serve("/t/([a-z]+)/(.*)")
		s.Await(s.http("/t/acme/x?a=1").With("X-Forwarded-Prefix", "/forged"),
			h.Want{Service: "web", Path: "/x?a=1", RequestHeader: h.Header{"X-Forwarded-Prefix": "/t/acme"}})
	}},
	{"rewrite keeps escapes and tenants' text", notes{"rewrite-target": "/v1/$1"}, func(s *site) {
		s.serve("/files/(.*)")
		s.wantPath("/files/a%20b/%25REQ(x)%25/$1?q=%26", "web", "/v1/a%20b/%25REQ(x)%25/$1?q=%26")
	}},
	{"rewrite with a variable", notes{"rewrite-target": "/sites/$host/$1"}, func(s *site) {
		s.serve("/(.*)")
		s.wantPath("/a/b?c=1", "web", "/sites/"+s.host+"/a/b?c=1")
	}},
	{"regex mode reaches the whole host", notes{"use-regex": "true"}, func(s *site) {
		s.serve("/foo/.*")
		s.rule("open", "/foo/ab", "open", nil).Exact(s.host, "/health", "open").Apply()
		s.wantPath("/foo/x", "web", "/foo/x")
		s.wantPath("/foo/abc", "open", "/foo/abc")
		s.wantPath("/HEALTHZ/x", "open", "/HEALTHZ/x")
		s.wantStatus(s.http("/x/foo/x"), 404)
	}},
	{"negative lookahead", notes{"rewrite-target": "/ui/$1"}, func(s *site) {
		s.serve("/(?!api)(.*)")
		s.serveOpen("/api")
		s.wantPath("/page", "web", "/ui/page")
		s.wantPath("/api/x", "open", "/api/x")
	}},
	{"aliases", notes{"server-alias": "other.<ns>.test, *.deep.<ns>.test,taken.<ns>.test"}, func(s *site) {
		s.service("open", h.Backend{})
		s.Ingress("taken").Nginx().Prefix(s.Host("taken"), "/", "open").Apply()
		s.subject("/", "web").Secure(s.host, s.Host("other")).Apply()
		s.Await(h.Get("https://"+s.Host("other")+"/"), h.Want{Service: "web", Host: s.Host("other"), Cert: "web"})
		s.wantService(h.Get("https://"+s.Host("a.b.deep")+"/"), "web")
		s.wantService(h.Get("https://"+s.Host("taken")+"/"), "open")
	}},
	{"Location rewriting", notes{"proxy-redirect-from": "http://web:8080/", "proxy-redirect-to": "https://<host>/app/"}, func(s *site) {
		s.service("web", h.Backend{Handler: podObeying})
		s.serve("/")
		s.wantReply("Location", "http://web:8080/login?a=%41", "https://<host>/app/login?a=%41")
		s.wantReply("Refresh", "5; url=http://web:8080/next", "5; url=https://<host>/app/next")
		s.wantReply("Location", "http://else.test/?to=http://web:8080/", "http://else.test/?to=http://web:8080/")
	}},
	{"cookie rewriting", notes{"proxy-cookie-domain": "web.local shop.test", "proxy-cookie-path": "/ /app/"}, func(s *site) {
		s.service("web", h.Backend{Handler: podObeying})
		s.serve("/")
		s.wantReply("Set-Cookie", "id=1; Domain=web.local; Path=/cart; HttpOnly", "id=1; Domain=shop.test; Path=/app/cart; HttpOnly")
		s.wantReply("Set-Cookie", "path=/x; Domain=webxlocal", "path=/x; Domain=webxlocal")
	}},
	{"custom headers", notes{"custom-headers": "<ns>/headers"}, func(s *site) {
		s.service("web", h.Backend{Handler: podObeying})
		s.ConfigMap("headers", map[string]string{"X-Frame-Options": "DENY"})
		s.serve("/")
		s.wantReply("X-Frame-Options", "SAMEORIGIN", "DENY")
		s.ConfigMap("headers", map[string]string{"X-Frame-Options": "DENY", "X-Unlisted": "1"})
		s.AwaitWarning("web", "X-Unlisted")
		s.ConfigMap("headers", map[string]string{"Cache-Control": "$no-store 100%", "X-Unlisted": "1"})
		s.Await(s.http("/"), h.Want{Service: "web", ResponseHeader: h.Header{"Cache-Control": "$no-store 100%", "X-Unlisted": ""}})
	}},
}

var redirectScenarios = []scenario{
	{"app root", notes{"app-root": "/ui"}, func(s *site) {
		s.serveTLS("/")
		s.wantRedirect(s.http("/?q=1"), 302, "http://<host>/ui")
		s.wantRedirect(s.https("/"), 302, "https://<host>/ui")
		s.wantService(s.https("/ui"), "web")
	}},
	{"HTTPS redirect off", notes{"ssl-redirect": "false"}, func(s *site) {
		s.serveOpen("/")
		s.serveTLS("/plain")
		s.wantRedirect(s.http("/x/"), 308, "https://<host>/x")
		s.wantService(s.http("/plain"), "web")
	}},
	{"HTTPS redirect forced", notes{"force-ssl-redirect": "true", "ssl-redirect": "false"}, func(s *site) {
		s.serve("/")
		s.wantRedirect(s.http(":80/x/?q=1").With("X-Forwarded-Proto", "https"), 308, "https://<host>/x/?q=1")
		s.wantService(s.https("/x"), "web")
	}},
	{"trailing slash kept", notes{"force-ssl-redirect": "true", "preserve-trailing-slash": "true"}, func(s *site) {
		s.serve("/")
		s.wantRedirect(s.http("/x/"), 308, "https://<host>/x/")
	}},
	{"port in redirects", notes{"force-ssl-redirect": "true", "use-port-in-redirects": "true"}, func(s *site) {
		s.serve("/")
		s.wantRedirect(s.http("/x"), 308, "https://<host>:443/x")
	}},
	{"relative redirects", notes{"relative-redirects": "true"}, func(s *site) {
		s.serve("/docs/")
		s.serveOpen("/blog/")
		s.wantRedirect(s.http("/docs?q=1"), 301, "/docs/?q=1")
		s.wantRedirect(s.http("/blog?q=1"), 301, "http://<host>/blog/?q=1")
	}},
	{"permanent redirect", notes{"permanent-redirect": "https://new.test/x"}, func(s *site) {
		s.serve("/")
		s.wantRedirect(s.http("/any?q=1"), 301, "https://new.test/x")
	}},
	{"permanent redirect with the URI", notes{"permanent-redirect": "https://new.test$request_uri", "permanent-redirect-code": "308"}, func(s *site) {
		s.serve("/")
		s.wantRedirect(s.http("/a%20b?q=1"), 308, "https://new.test/a%20b?q=1")
	}},
	{"temporal redirect wins", notes{"temporal-redirect": "https://soon.test/?a=1", "temporal-redirect-code": "307", "permanent-redirect": "https://new.test"}, func(s *site) {
		s.serve("/")
		s.wantRedirect(s.http("/any"), 307, "https://soon.test/?a=1")
	}},
	{"www twin", notes{"from-to-www-redirect": "true"}, func(s *site) {
		s.subject("/", "web").Secure(s.host, "www."+s.host).Apply()
		s.wantRedirect(h.Get("http://www."+s.host+"/foo/"), 308, "~^http://<host>(:80)?/foo$")
		s.Await(h.Get("https://www."+s.host+"/foo?a=1"),
			h.Want{Status: 308, Cert: "web", ResponseHeader: h.Header{"Location": `~^https://` + s.host + `(:443)?/foo\?a=1$`}})
	}},
	{"redirects and preflights come before guards", notes{"allowlist-source-range": "192.0.2.0/24", "enable-cors": "true", "app-root": "/ui"}, func(s *site) {
		s.serveTLS("/")
		s.Await(s.https("/ui"), h.Want{Status: 403, ResponseHeader: h.Header{"Access-Control-Allow-Origin": "*"}})
		s.wantRedirect(s.https("/"), 302, "https://<host>/ui")
		s.wantRedirect(s.http("/ui"), 308, "https://<host>/ui")
		s.wantStatus(withMethod(s.https("/ui"), http.MethodOptions), 204)
	}},
}

var corsScenarios = []scenario{
	{"CORS defaults", notes{"enable-cors": "true"}, func(s *site) {
		s.service("web", h.Backend{Handler: podObeying})
		s.serve("/")
		want := h.Header{
			"Access-Control-Allow-Origin":      "*",
			"Access-Control-Allow-Credentials": "true",
			"Access-Control-Allow-Methods":     "GET, PUT, POST, DELETE, PATCH, OPTIONS",
			"Access-Control-Allow-Headers":     "DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization",
			"Access-Control-Max-Age":           "1728000",
		}
		s.Await(s.http("/").With("Origin", "https://a.test").With("X-Reply-Access-Control-Allow-Origin", "https://b.test"),
			h.Want{Service: "web", ResponseHeader: want})
		s.Await(withMethod(s.http("/"), http.MethodOptions), h.Want{Status: 204, ResponseHeader: want})
	}},
	{"CORS lists", notes{
		"enable-cors": "true", "cors-allow-origin": "https://a.test, https://*.b.test", "cors-allow-methods": "GET, POST",
		"cors-allow-headers": "X-One, X-Two", "cors-allow-credentials": "false", "cors-expose-headers": "X-Total", "cors-max-age": "600",
	}, func(s *site) {
		s.serve("/")
		preflight := withMethod(s.http("/"), http.MethodOptions)
		for _, origin := range []string{"https://a.test", "https://A.test", "https://x.b.test"} {
			want := h.Header{
				"Access-Control-Allow-Origin": origin, "Access-Control-Allow-Methods": "GET, POST", "Access-Control-Allow-Credentials": "",
				"Access-Control-Allow-Headers": "X-One, X-Two", "Access-Control-Expose-Headers": "X-Total", "Access-Control-Max-Age": "600",
			}
			s.Await(s.http("/").With("Origin", origin), h.Want{Service: "web", ResponseHeader: want})
			s.Check(preflight.With("Origin", origin), h.Want{Status: 204, ResponseHeader: want})
		}
		for _, origin := range []string{"http://a.test", "https://b.test", "https://x.y.b.test", "https://a.test.evil.test", "https://aXtest"} {
			s.Check(preflight.With("Origin", origin), h.Want{Service: "web", ResponseHeader: h.Header{"Access-Control-Allow-Origin": ""}})
		}
	}},
	{"CORS with a malformed origin opens to nobody", notes{"enable-cors": "true", "cors-allow-origin": "https://a.test/app"}, func(s *site) {
		s.serve("/")
		s.AwaitWarning("web", "cors-allow-origin")
		s.serveOpen("/open")
		s.wantService(s.http("/open"), "open")
		s.Check(s.http("/").With("Origin", "https://evil.test"), h.Want{ResponseHeader: h.Header{"Access-Control-Allow-Origin": ""}})
	}},
}
