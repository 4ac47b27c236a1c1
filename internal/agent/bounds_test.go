package agent

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

func TestPolicyCannotMultiplyARequest(t *testing.T) {
	server := authServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Long", strings.Repeat("a", 30_000))
		obedient(w, r)
	})
	many := slices.Repeat(model.Var(model.VarURI), 8)
	var headers []model.Header
	var copies []model.HeaderCopy
	for i := range 10 {
		headers = append(headers, model.Header{Name: fmt.Sprint("X-", i), Value: model.Var(model.VarURI)})
		copies = append(copies, model.HeaderCopy{From: "X-Long", To: fmt.Sprint("X-", i)})
	}
	for name, ext := range map[string]model.ExternalAuth{
		"URL":          {URL: many},
		"host":         {Host: many},
		"one header":   {Headers: []model.Header{{Name: "X-0", Value: many}}},
		"many headers": {Headers: headers},
		"cache key":    {CacheKey: many},
		"sign-in":      {SignIn: many},
		"copies":       {Copy: copies},
	} {
		ext.URL, ext.Loopback = slices.Concat(server.URL, ext.URL), true
		core, logs := observer.New(zap.WarnLevel)
		a := testAuthorizer(t, "")
		a.log = zap.New(core)
		got := ask(t, a, model.Auth{External: &ext}, "x-want: 401", ":path: /"+strings.Repeat("a", 30_000))
		if got.Status != 500 || logs.Len() != 1 {
			t.Errorf("%s: got %d and %d log lines, want 500 and 1", name, got.Status, logs.Len())
		}
	}
}

func TestLongURLAndCookiesPassWhole(t *testing.T) {
	path, cookie := "/"+strings.Repeat("&", 24<<10), "s="+strings.Repeat("c", 32<<10)
	ext := authServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("rd") == path && r.Header.Get("X-Uri") == path && r.Header.Get("X-Cookie") == cookie {
			obedient(w, r)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	ext.URL = append(ext.URL, text("?rd=|{escapedURI}")...)
	ext.Headers = []model.Header{{Name: "X-Uri", Value: text("{uri}")}, {Name: "X-Cookie", Value: text("{header cookie}")}}
	ext.CacheKey, ext.SignIn = text("{uri}|{header cookie}"), text("/in?rd=|{escapedURI}")
	for answer, want := range map[string]int{"200": 200, "401": 302} {
		if got := ask(t, testAuthorizer(t, ""), model.Auth{External: ext}, "x-want: "+answer, ":path: "+path, "cookie: "+cookie); got.Status != want {
			t.Errorf("the server's %s: got %d, want %d", answer, got.Status, want)
		}
	}
}

func TestPolicyCacheIsBoundedBySizeAndNumber(t *testing.T) {
	for _, tc := range []struct{ bytes, given, want int }{{1 << 20, 10, 8}, {9 << 20, 1, 0}, {32, 5000, 4096}} {
		cache := newPolicies(validateRateLimit)
		for i := range tc.given {
			head := fmt.Sprintf(`{"owner":"%d"}`, i)
			if _, _, err := cache.get(head + strings.Repeat(" ", tc.bytes-len(head))); err != nil {
				t.Fatal(err)
			}
		}
		if cache.parsed.Len() != tc.want || cache.bytes != tc.want*tc.bytes {
			t.Errorf("policies of %d bytes: %d kept in %d bytes, want %d", tc.bytes, cache.parsed.Len(), cache.bytes, tc.want)
		}
	}
}

func TestMoreIngressesBuyANamespaceNoMoreHashing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, release := newPasswords(), make(chan struct{})
		var hashed atomic.Int32
		p.matches = func(_, password string) bool {
			if password == "guess" {
				hashed.Add(1)
				<-release
			}
			return password != "guess"
		}
		for i := range 20 {
			go func() { _, _ = p.verify(t.Context(), fmt.Sprint("shop/web-", i), "hash", "guess") }()
		}
		synctest.Wait()
		if ok, err := p.verify(t.Context(), "blog/web", "hash", "right"); !ok || hashed.Load() != 2 {
			t.Errorf("%d hashing, want 2; another namespace got %t, %v", hashed.Load(), ok, err)
		}
		close(release)
		synctest.Wait()
		if hashed.Load() != 20 || len(p.namespaces.owners) != 0 {
			t.Errorf("in the end %d hashed and %d gates kept, want 20 and 0", hashed.Load(), len(p.namespaces.owners))
		}
	})
}

func TestPanicRefusesOnlyItsRequest(t *testing.T) {
	core, logs := observer.New(zap.ErrorLevel)
	a := newAuthorizer("", zap.New(core))
	a.passwords.matches = func(hash, password string) bool {
		if password == "bug" {
			panic(hash)
		}
		return true
	}
	first, next := ask(t, a, model.Auth{Basic: ann}, basic("ann:bug")), ask(t, a, model.Auth{Basic: ann}, basic("ann:apple"))
	if first.Status != 500 || next.Status != 200 {
		t.Errorf("got %d and then %d, want 500 and 200", first.Status, next.Status)
	}
	if logged := fmt.Sprint(logs.All()); !strings.Contains(logged, "(*passwords).verify") || strings.Contains(logged, ann.Users[0].Hash) {
		t.Errorf("want the stack and no hash in %s", logged)
	}
}

func TestPanicInARateLimitIsAnError(t *testing.T) {
	clockless := newLimiter(nil, zap.NewNop())
	_, err := clockless.ShouldRateLimit(t.Context(), &ratelimitv3.RateLimitRequest{Descriptors: []*commonv3.RateLimitDescriptor{{
		Entries: []*commonv3.RateLimitDescriptor_Entry{{Key: rundir.PolicyKey, Value: "{}"}, {Key: "remote_address", Value: client}},
	}}})
	if status.Code(err) != codes.Internal || !clockless.mu.TryLock() {
		t.Errorf("got %v, want an internal error and the lock released", err)
	}
}
