package e2e

import (
	"net/http"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

var snippetScenarios = []scenario{
	{"snippet sets response headers", notes{"configuration-snippet": `
		# Quotes hide these: ; } #
		more_set_headers "Content-Security-Policy: default-src 'self'; img-src *" "X-Share: 100%";
		more_set_headers 'X-Request: $req_id';
		add_header X-Always "a#b" always;
		add_header Cache-Control "max-age=600";
		more_clear_headers Server;
		proxy_hide_header X-Powered-By;
	`}, func(s *site) {
		s.service("web", h.Backend{Handler: podObeying})
		s.serve("/")
		r := s.http("/").With("X-Reply-Server", "php").With("X-Reply-X-Powered-By", "php").With("X-Reply-X-Share", "0").With("X-Request-Id", "r1")
		want := h.Header{
			"Content-Security-Policy": "default-src 'self'; img-src *", "X-Share": "100%", "X-Request": "r1",
			"X-Always": "a#b", "Cache-Control": "max-age=600", "Server": "", "X-Powered-By": "",
		}
		s.Await(r, h.Want{Service: "web", ResponseHeader: want})
		want["Cache-Control"] = ""
		s.Check(r.With("X-Status", "404"), h.Want{Status: 404, ResponseHeader: want})
	}},
	{"snippet sets a lifetime and a cookie's path", notes{"configuration-snippet": "expires 1h;\nproxy_cookie_path / /app/;"}, func(s *site) {
		s.service("web", h.Backend{Handler: podObeying})
		s.serve("/")
		s.wantReply("Set-Cookie", "id=1; Path=/cart", "id=1; Path=/app/cart")
		s.Check(s.http("/"), h.Want{Service: "web", ResponseHeader: h.Header{"Cache-Control": "max-age=3600"}})
		s.Check(s.http("/").With("X-Status", "500"), h.Want{Status: 500, ResponseHeader: h.Header{"Cache-Control": ""}})
	}},
	{"snippet sets request headers", notes{"configuration-snippet": `
		proxy_set_header l5d-dst-override $service_name.$namespace.svc.cluster.local:$service_port;
		proxy_set_header X-Seen "$scheme://$host$request_uri $http_x_user $cookie_id $arg_b $remote_addr";
		proxy_set_header X-Text "%DOWNSTREAM_LOCAL_ADDRESS%";
		proxy_set_header Accept-Encoding "";
		proxy_set_header X-Role $http_x_absent;
		more_set_input_headers "X-Tenant: shop";
		proxy_set_header Upgrade $http_upgrade;
		proxy_set_header Connection "upgrade";
	`}, func(s *site) {
		s.serve("/")
		r := s.http("/a?b=1").With("X-User", "ann").With("Cookie", "x=1; id=7").With("Accept-Encoding", "gzip").With("X-Role", "root")
		s.Await(r, h.Want{Service: "web", RequestHeader: h.Header{
			"L5d-Dst-Override": s.expand("web.<ns>.svc.cluster.local:80"), "X-Seen": s.expand("http://<host>/a?b=1 ann 7 1 127.0.0.1"),
			"X-Text": "%DOWNSTREAM_LOCAL_ADDRESS%", "Accept-Encoding": "", "X-Role": "", "X-Tenant": "shop",
		}})
		s.Check(r.Over(h.WebSocket), h.Want{Status: 101})
	}},
	{"snippet redirects", notes{"configuration-snippet": `
		if ($host = 'old.<ns>.test') { return 301 https://<host>$request_uri; }
		if ($http_user_agent ~* "badbot|crawler") { return 403; }
		if ($request_method = DELETE) { return 405; }
		rewrite ^/docs$ /docs/ permanent;
		rewrite ^/v1/(.*)$ https://api.test/$1 redirect;
	`}, func(s *site) {
		s.subject("/", "web").Prefix(s.Host("old"), "/", "web").Apply()
		s.wantService(s.http("/docs/"), "web")
		s.wantRedirect(h.Get("http://"+s.Host("old")+"/a?b=1"), 301, "https://<host>/a?b=1")
		s.wantRedirect(s.http("/docs?q=1"), 301, "http://<host>/docs/?q=1")
		s.wantRedirect(s.http("/v1/a/b"), 302, "https://api.test/a/b")
		s.Check(s.http("/").With("User-Agent", "A BadBot/1"), h.Want{Status: 403})
		s.Check(withMethod(s.http("/"), http.MethodDelete), h.Want{Status: 405})
	}},
	{"snippet rewrites", notes{"configuration-snippet": `rewrite ^/app/(.*) /$1 break;`}, func(s *site) {
		s.serve("/")
		s.wantPath("/app/a/b?c=1", "web", "/a/b?c=1")
		s.wantPath("/other", "web", "/other")
	}},
	{"snippet hides paths", notes{"server-snippet": `
		location /metrics { deny all; }
		location ~* "^/actuator(/|$)" { return 404; }
		location = /robots.txt { return 200 "User-agent: *\nDisallow: /\n"; }
	`}, func(s *site) {
		s.serveOpen("/")
		s.serve("/metrics/public")
		s.wantService(s.http("/metrics/public"), "web")
		s.wantService(s.https("/metrics/public"), "web")
		for _, r := range waysIn(s.host, "/metrics", "unknown.test") {
			s.Check(r, h.Want{Status: 403})
		}
		for target, status := range map[string]int{"/metricsx": 403, "//metrics": 403, "/%6detrics": 403, "/ACTUATOR/env": 404, "/actuator%2Fenv": 404} {
			s.Check(s.http(target), h.Want{Status: status})
		}
		s.wantService(s.http("/actuators"), "open")
		if got := s.Check(s.http("/robots.txt"), h.Want{Status: 200}); string(got.Body) != "User-agent: *\nDisallow: /\n" {
			s.t.Errorf("robots.txt is %q", got.Body)
		}
	}},
	{"snippet rewrites into a guard", notes{"server-snippet": `rewrite ^/status$ /admin/status last;`}, func(s *site) {
		s.serve("/")
		s.rule("admin", "/admin", "admin", notes{"allowlist-source-range": "127.0.0.9"}).Apply()
		for _, r := range []h.Request{s.http("/status?a=1"), s.https("/status?a=1")} {
			s.Await(withOffice(r), h.Want{Service: "admin", Path: "/admin/status?a=1"})
		}
		for _, r := range waysIn(s.host, "/status", "unknown.test") {
			s.Check(r, h.Want{Status: 403})
		}
	}},
	{"snippet hides a path on a regex host", notes{"server-snippet": `location /metrics { deny all; }`, "use-regex": "true"}, func(s *site) {
		s.serve("/.*")
		s.wantService(s.http("/x"), "web")
		s.Check(s.http("/metrics"), h.Want{Status: 403})
	}},
	{"snippet guards a whole host", notes{"server-snippet": "deny 127.0.0.8;\nallow 127.0.0.8/29;\ndeny all;"}, func(s *site) {
		s.serveOpen("/open")
		s.serve("/")
		s.wantService(withOffice(s.http("/")), "web")
		s.wantService(withOffice(s.http("/open")), "open")
		s.Check(s.http("/open"), h.Want{Status: 403})
		s.Check(withSource(s.http("/"), "127.0.0.8"), h.Want{Status: 403})
	}},
	{"snippet that is not understood closes its host", notes{"server-snippet": `access_by_lua_block { if ngx.var.http_x_key ~= "a" then ngx.exit(403) end }`}, func(s *site) {
		s.serveOpen("/open")
		s.serve("/")
		s.wantClosed(s.http("/").With("X-Key", "b"), 503, "server-snippet")
		s.Check(s.http("/open").With("X-Key", "b"), h.Want{Status: 503})
	}},
	{"snippets for an auth server", notes{
		"auth-url":              "http://<pod:login>/auth",
		"auth-snippet":          "proxy_set_header X-Forwarded-Host $http_host;\nproxy_set_header X-Forwarded-Method $request_method;",
		"configuration-snippet": "auth_request_set $user $upstream_http_x_auth_request_user;\nproxy_set_header X-WEBAUTH-USER $user;",
	}, func(s *site) {
		log := s.login()
		s.serve("/")
		s.Await(withMethod(withSession(s.http("/")), http.MethodPut).With("X-Id", "call").With("X-Webauth-User", "root"),
			h.Want{Service: "web", RequestHeader: h.Header{"X-Webauth-User": "ann"}})
		log.await(s.t, "call", h.Want{RequestHeader: h.Header{"X-Forwarded-Host": s.host, "X-Forwarded-Method": "PUT"}})
	}},
	{"snippet passes a token", notes{"auth-url": "http://<pod:login>/auth", "configuration-snippet": `
		auth_request_set $token $upstream_http_x_auth_request_user;
		proxy_set_header Authorization "Bearer $token";
		auth_request_set $auth_cookie $upstream_http_set_cookie;
		add_header Set-Cookie $auth_cookie;
	`}, func(s *site) {
		s.login()
		s.serve("/")
		s.rule("unchecked", "/unchecked", "open", notes{"configuration-snippet": s.notes["configuration-snippet"]}).Apply()
		s.Await(withSession(s.http("/")).With("Authorization", "Bearer root"), h.Want{
			Service: "web", RequestHeader: h.Header{"Authorization": "Bearer ann"}, ResponseHeader: h.Header{"Set-Cookie": "fresh_0=a; Path=/, fresh_1=b; Path=/"},
		})
		s.Await(s.http("/unchecked").With("Authorization", "Bearer root"), h.Want{Service: "open", RequestHeader: h.Header{"Authorization": ""}})
	}},
	{"snippet passes the user", notes{
		"auth-type": "basic", "auth-secret": "users", "satisfy": "any", "allowlist-source-range": "127.0.0.9",
		"configuration-snippet": "proxy_set_header X-Scope-OrgID $remote_user;",
	}, func(s *site) {
		s.users()
		s.serve("/")
		s.rule("unchecked", "/unchecked", "open", notes{"configuration-snippet": s.notes["configuration-snippet"]}).Apply()
		r := s.http("/").With("X-Scope-OrgID", "root")
		s.Await(withAnn(r), h.Want{Service: "web", RequestHeader: h.Header{"X-Scope-OrgID": "ann"}})
		s.Check(withPassword(withOffice(r), "root:unchecked"), h.Want{Service: "web", RequestHeader: h.Header{"X-Scope-OrgID": ""}})
		s.Await(withAnn(s.http("/unchecked")).With("X-Scope-OrgID", "root"), h.Want{Service: "open", RequestHeader: h.Header{"X-Scope-OrgID": ""}})
		s.AwaitWarning("unchecked", "$remote_user")
	}},
	{"snippet names the backend", notes{"backend-protocol": "HTTPS", "configuration-snippet": "proxy_ssl_server_name on;\nproxy_ssl_name bucket.test;"}, func(s *site) {
		s.service("web", h.Backend{TLS: h.ServerTLS(testenv.SelfSigned("web"))})
		s.serve("/")
		if got := s.wantService(s.http("/"), "web").Echo.SNI; got != "bucket.test" {
			s.t.Errorf("the backend saw the SNI %q", got)
		}
	}},
	{"snippet tunes", notes{"server-snippet": "client_max_body_size 5m;\nkeepalive_timeout 600s;\ngrpc_read_timeout 1h;\nlarge_client_header_buffers 4 32k;"}, func(s *site) {
		s.serve("/")
		s.wantService(s.http("/"), "web")
	}},
}
