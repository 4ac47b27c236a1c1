package e2e

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// podWriting answers with pieces of HTML, each sent by itself.
func podWriting(pieces ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		for _, piece := range pieces {
			_, _ = io.WriteString(w, piece) // The test sees what is missing.
			_ = http.NewResponseController(w).Flush()
		}
	}
}

func (s *site) wantBody(r h.Request, status int, want string) h.Response {
	s.t.Helper()
	got := s.wantStatus(r, status)
	if string(got.Body) != want {
		s.t.Errorf("%s gives %d bytes, %.200q, want %d bytes, %.200q", r, len(got.Body), got.Body, len(want), want)
	}
	return got
}

const nextcloudSnippet = `
	server_tokens off;
	proxy_hide_header X-Powered-By;
	rewrite ^/.well-known/host-meta /public.php?service=host-meta last;
	location = / { if ( $http_user_agent ~ ^DavClnt ) { return 302 /remote.php/webdav/$is_args$args; } }
	location ^~ /.well-known {
		location = /.well-known/carddav { return 301 /remote.php/dav/; }
		location /.well-known/pki-validation { try_files $uri $uri/ =404; }
		return 301 /index.php$request_uri;
	}
	location ~ ^/(?:build|tests|config|lib|3rdparty|templates|data)(?:$|/) { deny all; }
	location ~ ^/(?:\.|autotest|occ|issue|indie|db_|console) { return 404; }`

var contentScenarios = []scenario{
	{"sub_filter streams", notes{"configuration-snippet": `sub_filter '</head>' '<link href="//$host/a.css"></head>';`},
		func(s *site) {
			more := make(chan struct{})
			defer close(more)
			s.service("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
				if podWriting("<head></he", "AD>\n")(w, r); r.URL.Path == "/slow" {
					<-more
				}
				podWriting("</head></he")(w, r)
			}})
			s.serve("/")
			first := s.expand(`<head><link href="//<host>/a.css"></head>` + "\n")
			s.wantBody(s.http("/"), 200, first+"</head></he")
			s.wantBody(s.http("/").Over(h.HTTP2), 200, first+"</head></he")
			s.wantBody(withMethod(s.http("/"), http.MethodHead), 200, "")

			conn, err := s.Stack.Dial(s.http("/"))
			testenv.Must(s.t, err)
			defer conn.Close()
			fmt.Fprintf(conn, "GET /slow HTTP/1.1\r\nHost: %s\r\n\r\n", s.host)
			response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // Its connection is closed.
			testenv.Must(s.t, err)
			if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != first {
				s.t.Errorf("before the body's end the client has %q, %v", line, err)
			}
		}},
	{"sub_filter takes its texts for text", notes{"configuration-snippet": `
		sub_filter_once off;
		sub_filter '.*%d' ']] os.exit() %1 %REQ(:path)% "é"';
		sub_filter ab "$http_x_put";`}, func(s *site) {
		long := strings.Repeat("ab-", 1<<18)
		s.service("web", h.Backend{Handler: podWriting("x1 .*%d ", long, "a")})
		s.serve("/")
		s.wantBody(s.http("/").With("X-Put", "%0"), 200,
			`x1 ]] os.exit() %1 %REQ(:path)% "é" `+strings.ReplaceAll(long, "ab", "%0")+"a")
		// Each replacement would be 4,000 times as long as what it replaces.
		if got := s.Check(s.http("/").With("X-Put", strings.Repeat("x", 8000)), h.Want{Status: 200}); len(got.Body) > 100<<20 {
			s.t.Errorf("a body of %d bytes has grown to %d", len(long), len(got.Body))
		}
	}},
	{"sub_filter spares what it cannot read", notes{
		"backend-protocol": "GRPC", "configuration-snippet": `sub_filter_types *; sub_filter_once off; sub_filter web abcd;`,
	}, func(s *site) {
		var packed bytes.Buffer
		stored, err := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		testenv.Must(s.t, err)
		fmt.Fprint(stored, "web")
		testenv.Must(s.t, stored.Close())
		s.service("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/packed":
				w.Header().Set("Content-Encoding", "gzip")
				podWriting(packed.String())(w, r)
			case "/trailer":
				w.Header().Set("Trailer", "X-Sum")
				podWriting("web we")(w, r)
				w.Header().Set("X-Sum", "1")
			default:
				h.EchoHandler(w, r)
			}
		}})
		s.serve("/")
		s.wantBody(s.http("/packed"), 200, packed.String())
		s.wantBody(s.http("/trailer").Over(h.HTTP2), 200, "abcd we")
		s.Check(s.http("/echo.Echo/Say").Over(h.GRPC), h.Want{Service: "web"})
	}},
	{"proxy_pass serves Plex", notes{"allowlist-source-range": "127.0.0.9", "server-snippet": `
		location ~ ^/library/streams {
			proxy_set_header Range "";
			proxy_pass http://media.<ns>.svc.cluster.local:32400;
			proxy_http_version 1.1;
		}
		location /office/ { allow 127.0.0.9; deny all; proxy_pass http://media:32400/; }
		location /abroad { proxy_pass http://kubernetes.default.svc:443; }
		location /public { proxy_pass http://public.test; }`,
		"configuration-snippet": `
		if ($request_method != OPTIONS) { set $test A; }
		if ($arg_X-Plex-Device-Name = '') { set $test "${test}B"; }
		if ($test = AB) { rewrite ^/$ $scheme://$http_host/web/index.html; }`,
	}, func(s *site) {
		s.service("media", h.Backend{Ports: []h.Port{{Name: "http", Port: 32400}}})
		s.serve("/")
		s.Await(s.http("/library/streams/1?a=b").With("Range", "bytes=0-"), h.Want{Service: "media",
			Path: "/library/streams/1?a=b", Host: s.expand("media.<ns>.svc.cluster.local:32400"),
			RequestHeader: h.Header{"Range": ""}})
		s.Check(s.http("/library/streams").Over(h.WebSocket), h.Want{Service: "media"})
		s.Check(s.http("/library"), h.Want{Status: 403})
		s.wantRedirect(withOffice(s.http("/")), 302, "http://<host>/web/index.html")
		s.wantService(withOffice(s.http("/?X-Plex-Device-Name=tv")), "web")
		s.Check(withOffice(s.http("/office/a")), h.Want{Service: "media", Path: "/a"})
		for _, r := range waysIn(s.host, "/office/a", "unknown.test") {
			s.Check(r, h.Want{Status: 403})
		}
		s.AwaitWarning("web", "ReferenceRefused", "allow-cross-namespace-resources")
		s.AwaitWarning("web", "SnippetRefused", "ExternalName")
		s.Check(s.http("/abroad"), h.Want{Status: 503})
		s.Check(s.http("/public"), h.Want{Status: 503})
	}},
	{"snippet chooses a backend behind the rule's guards", notes{
		"auth-type": "basic", "auth-secret": "users", "configuration-snippet": `
		if ($request_method = POST) { set $proxy_upstream_name "<ns>-write-side-80"; }
		location /in/ { proxy_pass http://write-side; }`,
	}, func(s *site) {
		s.users()
		s.service("write-side", h.Backend{})
		s.serve("/")
		post := withMethod(s.http("/"), http.MethodPost)
		s.wantService(withAnn(s.http("/")), "web")
		for _, r := range []h.Request{post, s.http("/in/a")} {
			s.wantService(withAnn(r), "write-side")
			s.Check(r, h.Want{Status: 401})
		}
	}},
	{"limit_except", notes{"configuration-snippet": `limit_except GET { allow 127.0.0.9; deny all; }`}, func(s *site) {
		s.serve("/")
		s.rule("read", "/read", "web", notes{"configuration-snippet": `limit_except GET POST { deny all; }`}).Apply()
		s.wantService(s.http("/"), "web")
		s.wantStatus(withOffice(withMethod(s.http("/read"), http.MethodPut)), 403)
		s.Check(withMethod(s.http("/read"), http.MethodPost), h.Want{Service: "web"})
		s.Check(withMethod(s.http("/"), http.MethodHead), h.Want{Status: 200})
		for _, method := range []string{http.MethodPost, http.MethodDelete, "PURGE"} {
			s.Check(withMethod(s.http("/"), method), h.Want{Status: 403})
			s.Check(withOffice(withMethod(s.http("/"), method)), h.Want{Service: "web"})
		}
	}},
	{"snippet serves Nextcloud", notes{"server-snippet": nextcloudSnippet}, func(s *site) {
		s.serve("/")
		s.wantPath("/.well-known/host-meta?a=1", "web", "/public.php?service=host-meta&a=1")
		s.wantPath("/.well-known/host-meta", "web", "/public.php?service=host-meta")
		s.Check(s.http("/.well-known/host-meta?a").Over(h.WebSocket), h.Want{Path: "/public.php?service=host-meta&a"})
		s.wantRedirect(s.http("/.well-known/carddav"), 301, "http://<host>/remote.php/dav/")
		s.wantRedirect(s.http("/.well-known/nodeinfo"), 301, "http://<host>/index.php/.well-known/nodeinfo")
		s.wantRedirect(s.http("/?a").With("User-Agent", "DavClnt"), 302, "http://<host>/remote.php/webdav/?a")
		for target, status := range map[string]int{
			"/.well-known/pki-validation/a": 404, "/.htaccess": 404, "/config/a": 403, "//config": 403, "/apps": 200,
		} {
			s.Check(s.http(target), h.Want{Status: status})
		}
	}},
	{"snippet captures into a header", notes{"configuration-snippet": `
		set $destination $http_destination;
		if ($destination ~ ^https://(.*)) {
			set $destination http://$1;
			more_set_input_headers "Destination: $destination";
		}
		if ($args ~ ^id=([0-9]+)) { return 301 /items/$1; }`}, func(s *site) {
		s.serve("/")
		for sent, want := range map[string]string{"https://a.test/%41": "http://a.test/%41", "/b": "/b"} {
			s.Await(s.http("/").With("Destination", sent), h.Want{Service: "web", RequestHeader: h.Header{"Destination": want}})
		}
		s.wantRedirect(s.http("/?id=12&a"), 301, "http://<host>/items/12")
	}},
	{"error_page answers for a backend that is down", notes{"server-snippet": `
		error_page 502 = @away;
		error_page 503 /closed;
		location @away { return 302 https://status.test$request_uri; }
		location = /closed { internal; default_type application/json; return 200 '{"back":"100% soon"}'; }`,
	}, func(s *site) {
		web := s.service("web", h.Backend{Handler: podObeying})
		s.serve("/")
		s.service("empty", h.Backend{Pods: h.NoPods})
		s.rule("empty", "/empty", "empty", nil).Apply()
		s.Await(s.http("/").With("X-Status", "502"), h.Want{Status: 502, Service: "web"})
		s.Check(s.http("/closed"), h.Want{Status: 404})
		s.Await(s.http("/empty"), h.Want{Status: 503, ResponseHeader: h.Header{"Content-Type": "application/json"}})
		s.wantBody(withBody(s.http("/empty"), 100, false), 503, `{"back":"100% soon"}`)
		web.Pods[0].Kill()
		s.wantRedirect(s.http("/a?b"), 302, "https://status.test/a?b")
		s.wantRedirect(withBody(s.http("/a"), 100, false), 302, "https://status.test/a")
	}},
	{"error_page gives a guarded page only to those admitted", notes{
		"allowlist-source-range": "127.0.0.9", "upstream-vhost": "bucket.test", "configuration-snippet": `
		proxy_intercept_errors on;
		more_set_headers "X-Frame-Options: DENY";
		error_page 403 404 =200 /index.html;`,
	}, func(s *site) {
		s.service("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/index.html" {
				w.WriteHeader(http.StatusForbidden)
			} else {
				h.EchoHandler(w, r)
			}
		}})
		s.serve("/")
		s.Await(withOffice(s.http("/cart?a").With("If-None-Match", `"1"`)), h.Want{
			Status: 200, Service: "web", Path: "/index.html", Host: "bucket.test",
			RequestHeader: h.Header{"If-None-Match": ""}, ResponseHeader: h.Header{"X-Frame-Options": "DENY"}})
		for _, r := range waysIn(s.host, "/cart", "unknown.test") {
			if got := s.Check(r, h.Want{Status: 403}); got.Echo.Service != "" {
				s.t.Errorf("%s reaches the backend", r)
			}
		}
		s.Check(h.Get("http://errors-.lintel/fetch/index.html").With("X-Lintel-Error-Backend", s.Namespace+"/web/80"),
			h.Want{Status: 404})
	}},
}
