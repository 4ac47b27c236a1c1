package agent

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// text reads "a|{uri}|{header x-y}" as a literal and two variables.
func text(s string) (t model.Text) {
	for part := range strings.SplitSeq(s, "|") {
		if strings.HasPrefix(part, "{") {
			variable, name, _ := strings.Cut(strings.Trim(part, "{}"), " ")
			t = append(t, model.Part{Variable: model.Variable(variable), Name: name})
		} else {
			t = append(t, model.Part{Literal: part})
		}
	}
	return t
}

func recorder(calls chan<- *http.Request) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) { calls <- r }
}

// call is what the auth server gets for a request that it approves.
func call(t *testing.T, a *authorizer, ext *model.ExternalAuth, calls <-chan *http.Request, headers ...string) *http.Request {
	t.Helper()
	if got := ask(t, a, model.Auth{External: ext}, headers...); got.Status != 200 {
		t.Fatalf("%s: got %d, want 200", ext.URL, got.Status)
	}
	return <-calls
}

func TestVerdicts(t *testing.T) {
	ext, a := authServer(t, obedient), testAuthorizer(t, "")
	cookies := []string{"set-cookie: a=1", "set-cookie: b=2"}
	for _, tc := range []struct {
		server string
		signIn string
		always bool
		want   outcome
	}{
		{"200", "", false, outcome{Status: 200, ToClient: cookies}},
		{"202", "", false, outcome{Status: 200, ToClient: cookies}},
		{"204", "/in", false, outcome{Status: 200, ToClient: cookies}},
		{"401", "", false, outcome{Status: 401, ToClient: []string{"www-authenticate: Bearer"}}},
		{"401", "", true, outcome{Status: 401, ToClient: []string{"www-authenticate: Bearer", cookies[0], cookies[1]}}},
		{"401", "/in?rd=x", false, outcome{Status: 302, ToClient: []string{cookies[0], cookies[1], "location: /in?rd=x"}}},
		{"403", "/in", false, outcome{Status: 403}},
		{"403", "", true, outcome{Status: 403, ToClient: cookies}},
		{"302", "/in", false, outcome{Status: 500}},
		{"404", "", false, outcome{Status: 500}},
		{"503", "", true, outcome{Status: 500, ToClient: cookies}},
	} {
		ext.SignIn, ext.AlwaysSetCookie = nil, tc.always
		if tc.signIn != "" {
			ext.SignIn = text(tc.signIn)
		}
		if diff := cmp.Diff(tc.want, ask(t, a, model.Auth{External: ext}, "x-want: "+tc.server)); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", tc, diff)
		}
	}
}

func TestSignInURL(t *testing.T) {
	ext, a := authServer(t, obedient), testAuthorizer(t, "")
	const back = "https://App.test:8443%2Fa%3Frd%3D1"
	for _, tc := range []struct{ signIn, param, want string }{
		{"https://sso.test/start", "", "https://sso.test/start?rd=" + back},
		{"https://sso.test/start?t=shop", "next", "https://sso.test/start?t=shop&next=" + back},
		{"https://sso.test/start?rd=", "", "https://sso.test/start?rd=&rd=" + back},
		{"https://sso.test/start?bird=1", "", "https://sso.test/start?bird=1&rd=" + back},
		{"https://sso.test/start|{querySuffix}", "", "https://sso.test/start?rd=1&rd=" + back},
		{"https://|{hostname}|/start?rd=|{escapedURI}", "", "https://app.test/start?rd=%2Fa%3Frd%3D1"},
		{"/start?rd=|{header x-name}", "", "/start?rd=Ren%E9%20B"},
	} {
		ext.SignIn, ext.ReturnParam = text(tc.signIn), tc.param
		got := ask(t, a, model.Auth{External: ext}, ":path: /a?rd=1", "x-want: 401", "x-name: Ren\xe9 B")
		if location := got.ToClient[len(got.ToClient)-1]; location != "location: "+tc.want {
			t.Errorf("%s: got %s, want %s", tc.signIn, location, tc.want)
		}
	}
}

func TestCopiedHeadersReplaceOrRemoveTheClients(t *testing.T) {
	ext := authServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["X-Groups"] = []string{"dev", "\xe9quipe"}
		w.Header().Set("X-Token", "t")
		w.Header().Set("X-Empty", "")
		w.Header().Set("X-Unlisted", "1")
	})
	ext.Copy = []model.HeaderCopy{{From: "x-groups", To: "X-Groups"}, {From: "X-Token", To: "Authorization", Prefix: "Bearer "}, {From: "X-Empty", To: "X-Empty"}, {From: "X-User", To: "X-User", Prefix: "user:"}}
	named := &model.BasicAuth{Users: ann.Users, UserHeaders: []string{"X-Tenant"}}
	got := ask(t, testAuthorizer(t, ""), model.Auth{Basic: named, External: ext}, basic("ann:apple"), "x-user: root")
	want := outcome{Status: 200, ToBackend: []string{"authorization: Bearer t", "x-groups: dev, %E9quipe", "x-tenant: ann"}, Removed: []string{"x-empty", "x-user"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSubrequestHeaders(t *testing.T) {
	calls := make(chan *http.Request, 1)
	ext, a := authServer(t, recorder(calls)), testAuthorizer(t, "")
	big := "big=" + strings.Repeat("c", 32<<10)
	headers := []string{
		"cookie: id=7", "cookie: " + big, "authorization: Bearer t", "x-request-id: r1", "content-length: 20",
		"connection: upgrade", "upgrade: websocket", "expect: 100-continue", "x-forwarded-for: 203.0.113.9",
		"x-real-ip: 203.0.113.9", "x-original-url: https://forged.test/", "x-envoy-max-retries: 9", "x-lintel-cluster: other",
	}
	want := http.Header{
		"Cookie": {"id=7; " + big}, "Authorization": {"Bearer t"}, "X-Request-Id": {"r1"},
		"X-Original-Url": {"https://App.test:8443/a?b=1"}, "X-Original-Method": {"POST"}, "X-Auth-Request-Redirect": {"/a?b=1"},
		"X-Sent-From": {"nginx-ingress-controller"}, "X-Real-Ip": {client}, "X-Forwarded-For": {client},
	}
	got := call(t, a, ext, calls, headers...)
	if diff := cmp.Diff(want, got.Header); diff != "" || got.Method != http.MethodGet || got.Host != "127.0.0.1" || got.RequestURI != "/verify" {
		t.Errorf("%s %s%s (-want +got):\n%s", got.Method, got.Host, got.RequestURI, diff)
	}

	ext.Method, ext.Host = "HEAD", text("{hostname}")
	ext.Headers = []model.Header{
		{Name: "authorization"},
		{Name: "X-Lintel-Cluster", Value: text("other")},
		{Name: "X-All", Value: text("{scheme}| |{authority}| |{method}| |{path}| |{query}| |{client}| |{requestID}| |{cookie ID}| |{argument b}| |{certSubject}")},
	}
	want.Del("Authorization")
	want.Set("X-Original-Uri", "/a?b=1")
	want.Set("X-Scheme", "https")
	want.Set("X-All", "https App.test:8443 POST /a b=1 192.0.2.7 r1 7 1 CN=api")
	got = call(t, a, ext, calls, headers...)
	if diff := cmp.Diff(want, got.Header); diff != "" || got.Method != http.MethodHead || got.Host != "app.test" {
		t.Errorf("%s %s (-want +got):\n%s", got.Method, got.Host, diff)
	}
}

func TestClientChoosesOnlyThePathOfTheCall(t *testing.T) {
	calls := make(chan *http.Request, 1)
	server := httptest.NewTLSServer(recorder(calls))
	defer server.Close()
	a := testAuthorizer(t, "")
	for _, tc := range []struct{ url, header, want string }{
		{"", "x: y", "/"},
		{"?a=1", "x: y", "/?a=1"},
		{"/check|{uri}", ":path: /a%2Fb?c=%zz", "/check/a%2Fb?c=%zz"},
		{"|{uri}", ":path: //other.test/x", "//other.test/x"},
		{"|{header x}", "x: @other.test/", "/@other.test/"},
		{"/check?u=|{header x}", "x: a b\xe9", "/check?u=a%20b%E9"},
	} {
		ext := &model.ExternalAuth{URL: text(server.URL + tc.url), Loopback: true}
		if got := call(t, a, ext, calls, tc.header); got.RequestURI != tc.want {
			t.Errorf("%s with %s: got %s, want %s", tc.url, tc.header, got.RequestURI, tc.want)
		}
	}
}

func TestLoopbackIsDialledOnlyWhenAllowed(t *testing.T) {
	var calls atomic.Int32
	ext, a := authServer(t, func(http.ResponseWriter, *http.Request) { calls.Add(1) }), testAuthorizer(t, "")
	if got := ask(t, a, model.Auth{External: ext}); got.Status != 200 {
		t.Fatalf("allowed: got %d, want 200", got.Status)
	}
	for _, host := range []string{"127.0.0.1", "localhost", "[::ffff:127.0.0.1]"} {
		url := model.Literal(strings.Replace(ext.URL.String(), "127.0.0.1", host, 1))
		if got := ask(t, a, model.Auth{External: &model.ExternalAuth{URL: url}}); got.Status != 500 || calls.Load() != 1 {
			t.Errorf("%s: got %d after %d calls, want 500 after 1", host, got.Status, calls.Load())
		}
	}
}

// Nothing is dialled here.
func TestRefusedAddresses(t *testing.T) {
	for address, want := range map[string]bool{
		"127.9.9.9": true, "[::1]": true, "0.0.0.0": true, "[::]": true, "169.254.7.7": true,
		"[fe80::7%eth0]": true, "[::ffff:169.254.7.7]": true, "224.0.0.7": true,
		"10.96.0.7": false, "192.0.2.7": false, "[fd00::7]": false, "[2001:db8::7]": false,
	} {
		if got := refuseLocal("tcp", address+":80", nil) != nil; got != want {
			t.Errorf("%s is refused: %t, want %t", address, got, want)
		}
	}
}

func TestViaGoesThroughTheEgressSocket(t *testing.T) {
	dir, calls := shortDir(t), make(chan *http.Request, 1)
	serveSocket(t, dir.Egress(), recorder(calls))
	ext := &model.ExternalAuth{URL: text("https://auth.sso.svc:4180/oauth2/auth"), Via: &model.BackendID{Namespace: "sso", Service: "auth", Port: 4180}}
	got := call(t, testAuthorizer(t, dir), ext, calls, rundir.EgressHeader+": other/secret/80")
	if cluster := strings.Join(got.Header.Values(rundir.EgressHeader), ","); cluster != "sso/auth/4180" || got.Host != "auth.sso.svc" || got.RequestURI != "/oauth2/auth" {
		t.Errorf("got %s%s for cluster %s", got.Host, got.RequestURI, cluster)
	}
}

func serveSocket(t *testing.T, path string, handler http.Handler) *httptest.Server {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", path)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}}
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func TestEndlessBodyDoesNotHoldTheVerdict(t *testing.T) {
	ext := authServer(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	if got := ask(t, testAuthorizer(t, ""), model.Auth{External: ext}); got.Status != 200 {
		t.Errorf("got %d, want 200", got.Status)
	}
}

func TestVerdictCache(t *testing.T) {
	var calls atomic.Int32
	ext := authServer(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		w.Header().Set("X-User", r.Header.Get("X-Key"))
		if name, value, ok := strings.Cut(r.Header.Get("X-Answer"), "="); ok {
			w.Header().Set(name, value)
		}
		if r.Header.Get("X-Key") == "banned" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	ext.Copy = []model.HeaderCopy{{From: "X-User", To: "X-User"}}
	ext.CacheKey, ext.Cache = text("/rule|{header x-key}"), []model.CacheRule{{Status: 200, For: time.Minute}}
	a, now := testAuthorizer(t, ""), time.Now()
	a.external.verdicts.now = func() time.Time { return now }
	wantCalls := func(want int32, owner string, headers ...string) {
		t.Helper()
		calls.Store(0)
		policy := model.Auth{Owner: owner, External: ext}
		first, second := ask(t, a, policy, headers...), ask(t, a, policy, headers...)
		if calls.Load() != want || !cmp.Equal(first, second) {
			t.Errorf("%s %q twice: %d calls, want %d; got %v and %v", owner, headers, calls.Load(), want, first, second)
		}
	}
	wantCalls(1, "shop/web", "x-key: ann")
	wantCalls(0, "shop/web", "x-key: ann", ":path: /other")
	wantCalls(1, "shop/web", "x-key: bob")
	wantCalls(1, "shop/web", "x-key: ann", ":authority: other.test")
	wantCalls(1, "blog/web", "x-key: ann")
	wantCalls(2, "shop/web")
	wantCalls(2, "shop/web", "x-key: banned")
	wantCalls(2, "shop/web", "x-key: cat", "x-answer: Set-Cookie=a")
	wantCalls(2, "shop/web", "x-key: cat", "x-answer: Cache-Control=No-Store")
	wantCalls(2, "shop/web", "x-key: "+strings.Repeat("k", 9000))
	now = now.Add(time.Minute)
	wantCalls(1, "shop/web", "x-key: ann")
}
