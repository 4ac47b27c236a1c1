package routes

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	rpcstatus "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestGuards(t *testing.T) {
	onEachLayout(t, map[string]func(*testing.T, *site){
		"annotations": testAnnotations, "unusable": testUnusableGuards, "http server": testHTTPAuth,
		"grpc server": testGRPCAuth, "server snippet": testServerSnippet, "client certificate": testClientCertificate,
		"modsecurity": testModSecurity,
	})
}

func from(address string, r h.Request) h.Request {
	r.Source = address
	return r
}

func post(r h.Request, size int) h.Request {
	r.Method, r.Body = http.MethodPost, make([]byte, size)
	return r
}

func testAnnotations(_ *testing.T, s *site) {
	s.Secret("users", map[string]string{"auth": "ann:{PLAIN}secret"})
	s.ServiceWith("login", h.Backend{Handler: admitsToken})
	s.route("open", rule("/", "web"))
	s.route("password", rule("/password", "next"), "auth-type", "basic", "auth-secret", "users")
	s.route("office", rule("/office", "next"), "allowlist-source-range", "127.0.0.9/32")
	s.route("small", rule("/small", "next"), "proxy-body-size", "1k")
	s.route("rate", rule("/rate", "next"), "limit-rpm", "1", "limit-burst-multiplier", "1")
	s.route("login", rule("/login", "next"), "auth-url", "http://login."+s.Namespace+".svc.cluster.local/")

	s.Await(s.get("/password"), h.Want{Status: 401})
	s.Await(s.get("/password").With("Authorization", "Basic YW5uOnNlY3JldA=="), h.Want{Service: "next"})
	s.Await(s.get("/office"), h.Want{Status: 403})
	s.Check(s.get("//office"), h.Want{Status: 403})
	s.Check(from("127.0.0.9", s.get("/office")), h.Want{Service: "next"})
	s.Await(post(s.get("/small"), 2000), h.Want{Status: 413})
	s.Check(post(s.get("/small"), 1000), h.Want{Service: "next"})
	s.Await(post(s.get("/"), 2<<20), h.Want{Service: "web"})
	s.Await(s.get("/rate"), h.Want{Status: 503})
	s.Check(from("127.0.0.8", s.get("/rate")), h.Want{Service: "next"})
	s.Await(s.get("/login"), h.Want{Status: 401})
	s.Check(s.get("/login").With("Authorization", "token"), h.Want{Service: "next"})
}

func testModSecurity(_ *testing.T, s *site) {
	s.route("filtered", rule("/", "web"), "enable-modsecurity", "true",
		"modsecurity-snippet", "SecRuleEngine On\nSecRule ARGS:q bad id:1,deny")
	s.Await(s.get("/?q=good"), h.Want{Service: "web"})
	s.Check(s.get("/?q=bad"), h.Want{Status: 403})
}

func testUnusableGuards(_ *testing.T, s *site) {
	s.route("open", rule("/", "web"))
	s.route("no-secret", rule("/no-secret", "next"), "auth-type", "basic", "auth-secret", "absent")
	s.route("typo", rule("/typo", "next"), "allowlist-source-range", "10.0.0.0/33")
	s.route("snippet", rule("/snippet", "next"), "configuration-snippet", "deny all;")
	s.route("no-server", `
  - matches: [{path: {value: /no-server}}]
    filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: absent, port: 80}}}]
    backendRefs: [{name: next, port: 80}]`)
	s.Await(s.get("/"), h.Want{Service: "web"})
	for path, status := range map[string]int{"/no-secret": 503, "/typo": 503, "/snippet": 503, "/no-server": 500} {
		s.Await(s.get(path), h.Want{Status: status})
	}
}

// admitsToken names the user, and tells what it was asked.
func admitsToken(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "token" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	size, _ := io.Copy(io.Discard, r.Body)
	w.Header().Set("X-User", "ann")
	w.Header().Set("X-Asked", fmt.Sprintf("%s %s %d %s%s", r.Method, r.URL, size, r.Header.Get("X-Sent"), r.Header.Get("X-Kept")))
	fmt.Fprint(w, "admitted")
}

func testHTTPAuth(_ *testing.T, s *site) {
	login := s.ServiceWith("login", h.Backend{Handler: admitsToken})
	s.route("site", `
  - filters:
    - type: ExternalAuth
      externalAuth:
        protocol: HTTP
        backendRef: {name: login, port: 80}
        http: {path: /check, allowedHeaders: [X-Sent], allowedResponseHeaders: [X-Asked, X-Role]}
        forwardBody: {maxSize: 100}
    backendRefs: [{name: web, port: 80}]
  - matches: [{path: {value: /all}}]
    filters: [{type: ExternalAuth, externalAuth: {protocol: HTTP, backendRef: {name: login, port: 80}}}]
    backendRefs: [{name: web, port: 80}]`)
	signedIn := func(path string) h.Request { return s.get(path).With("Authorization", "token") }
	s.Await(s.get("/"), h.Want{Status: 401})
	s.Check(s.get("/").Over(h.WebSocket), h.Want{Status: 401})
	s.Check(post(signedIn("/a?b"), 7).With("X-Sent", "yes").With("X-Kept", "no").With("X-Role", "admin"), h.Want{
		Service: "web", RequestHeader: h.Header{"X-Asked": "POST /check/a?b 7 yes", "X-User": "", "X-Role": ""},
	})
	s.Check(post(signedIn("/"), 101), h.Want{Status: 413})
	s.Check(post(signedIn("/all"), 5000), h.Want{
		Service: "web", RequestHeader: h.Header{"X-User": "ann", "Content-Length": "5000", "Content-Type": ""},
	})
	login.Pods[0].Kill()
	s.Await(signedIn("/"), h.Want{Status: 500})
}

type tokenServer struct {
	authv3.UnimplementedAuthorizationServer
}

func (tokenServer) Check(_ context.Context, r *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	if r.GetAttributes().GetRequest().GetHttp().GetHeaders()["x-token"] != "token" {
		return &authv3.CheckResponse{Status: &rpcstatus.Status{Code: int32(codes.PermissionDenied)}}, nil
	}
	user := &corev3.HeaderValueOption{Header: &corev3.HeaderValue{Key: "x-user", Value: "ann"}}
	return &authv3.CheckResponse{Status: &rpcstatus.Status{}, HttpResponse: &authv3.CheckResponse_OkResponse{
		OkResponse: &authv3.OkHttpResponse{Headers: []*corev3.HeaderValueOption{user}},
	}}, nil
}

func testGRPCAuth(_ *testing.T, s *site) {
	server := grpc.NewServer()
	authv3.RegisterAuthorizationServer(server, tokenServer{})
	s.ServiceWith("login", h.Backend{Handler: server.ServeHTTP})
	s.route("site", `
  - filters: [{type: ExternalAuth, externalAuth: {protocol: GRPC, backendRef: {name: login, port: 80}}}]
    backendRefs: [{name: web, port: 80}]`)
	s.Await(s.get("/").With("X-Token", "token"), h.Want{Service: "web", RequestHeader: h.Header{"X-User": "ann"}})
	s.Check(s.get("/").With("X-Token", "guess"), h.Want{Status: 403})
}

func testServerSnippet(_ *testing.T, s *site) {
	s.Ingress("old").Prefix(s.host, "/", "web").
		Annotate("server-snippet", "deny 127.0.0.7; location /api/admin { return 403; }").Apply()
	s.route("api", rule("/api", "next")+rule("/api/admin/users", "next"))
	s.Await(s.get("/"), h.Want{Service: "web"})
	s.Await(s.get("/api"), h.Want{Service: "next"})
	s.Check(from("127.0.0.7", s.get("/api")), h.Want{Status: 403})
	s.Check(s.get("/api/admin"), h.Want{Status: 403})
	s.Check(s.get("/api/admin/users"), h.Want{Status: 403})
}

func testClientCertificate(_ *testing.T, s *site) {
	ca := testenv.NewCA("clients")
	s.Secret("clients", map[string]string{"ca.crt": string(ca.CertPEM)})
	s.Ingress("old").Prefix(s.host, "/", "web").Secure(s.host).Annotate("auth-tls-secret", s.Namespace+"/clients").Apply()
	s.route("api", rule("/api", "next"))
	trusted := s.secure("/api")
	trusted.ClientCert = ca.Issue("ann")
	s.Await(s.secure("/"), h.Want{Status: 400})
	s.Await(trusted, h.Want{Service: "next"})
	s.Check(s.secure("/api"), h.Want{Status: 400})
	s.Check(s.get("/api"), h.Want{Status: 308})
}

func TestTheConfigMapsGuardsCoverBothClasses(t *testing.T) {
	t.Parallel()
	stack := start(t, settings.Standard)
	configure(t, stack, "block-cidrs: 127.0.0.7/32, denylist-source-range: 127.0.0.8/32, block-user-agents: crawler")
	shared, own := newSite(t, stack), bareSite(t, stack)
	own.gateway("own", " [{name: http, protocol: HTTP, port: 8080}]")
	for port, s := range map[int]*site{80: shared, 8080: own} {
		s.route("site", rule("/", "web"))
		s.awaitAt(port, s.get("/"), h.Want{Service: "web"})
		for _, r := range []h.Request{
			from("127.0.0.7", s.get("/")), from("127.0.0.8", s.get("/")), s.get("/").With("User-Agent", "crawler"),
		} {
			s.awaitAt(port, r, h.Want{Status: 403})
		}
	}
}

func TestTheConfigMapsSnippetsGuardBothClasses(t *testing.T) {
	t.Parallel()
	stack := start(t, settings.Standard)
	configure(t, stack, `http-snippet: "geo $banned { 127.0.0.6 1; }",
		server-snippet: "deny 127.0.0.7; location /admin { deny all; }",
		location-snippet: "if ($banned) { return 403; } if ($http_x_block) { return 403; }"`)
	shared, own := newSite(t, stack), bareSite(t, stack)
	own.gateway("own", " [{name: http, protocol: HTTP, port: 8080}]")
	for port, s := range map[int]*site{80: shared, 8080: own} {
		s.route("site", rule("/", "web"))
		s.awaitAt(port, s.get("/"), h.Want{Service: "web"})
		for _, r := range []h.Request{
			from("127.0.0.6", s.get("/")), from("127.0.0.7", s.get("/")), s.get("/admin"), s.get("/").With("X-Block", "1"),
		} {
			s.awaitAt(port, r, h.Want{Status: 403})
		}
	}
}
