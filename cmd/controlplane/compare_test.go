package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/inspect/compare"
)

// controller stands for one side of a comparison, on HTTP alone, and notes what it is sent.
type controller struct {
	url  string
	lock sync.Mutex
	got  []string
}

func startController(t *testing.T, handle http.HandlerFunc) *controller {
	c := &controller{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.lock.Lock()
		c.got = append(c.got, strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.Host+r.RequestURI,
			r.Header.Get("Canary"), r.Header.Get("X-Forwarded-For"), r.Header.Get("Authorization"))), " "))
		c.lock.Unlock()
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func answerEmpty(http.ResponseWriter, *http.Request) {}

func comparing(older, newer *controller, flags ...string) []string {
	return append([]string{"compare", older.url, newer.url, "--ingress-class", "nginx", "--rate", "10000"}, flags...)
}

func TestCompareDerivesRequestsFromEveryRule(t *testing.T) {
	manifests := replayed + written{name: "locked", class: "nginx", rules: []string{"*.f.test / web"},
		annotations: []string{"auth-type=basic", "auth-secret=users", "enable-cors=true"}}.String() +
		"---" + strings.ReplaceAll(gatewayed, "a.test", "g.test")
	older, newer := startController(t, answerEmpty), startController(t, answerEmpty)
	piped(t, manifests, comparing(older, newer), exitFine, "0 different", "an address has no port for HTTPS", "Sent 0 of")
	for _, want := range []string{
		"GET a.test/", "GET a.test/cart", "GET a.test/cart/", "GET a.test/cartlintel-probe",
		"GET a.test/cart/lintel-probe always", "GET a.test/admin/lintel-probe 10.0.0.0", "GET c.test/blog/old",
		"GET lintel-probe.invalid/", "OPTIONS lintel-probe.f.test/lintel-probe", "GET g.test/cart/lintel-probe",
		"GET lintel-probe.f.test/lintel-probe Basic bGludGVsLXByb2JlOmxpbnRlbC1wcm9iZQ==",
	} {
		if !slices.Contains(older.got, want) || !slices.Contains(newer.got, want) {
			t.Errorf("%s is not among %q", want, older.got)
		}
	}
}

func TestCompareSendsUnsafeMethodsOnlyWhenTold(t *testing.T) {
	file := saved(t, "\ufeff# Orders\r\npost http://a.test/cart\r\n\r\nhttp://a.test//a/../%7e\"?b # odd\r\n  Canary: always\r\n")
	older, newer := startController(t, answerEmpty), startController(t, answerEmpty)
	piped(t, replayed, comparing(older, newer, "--requests", file), exitFine, "1 request: the method is not among --methods")
	piped(t, replayed, comparing(older, newer, "--requests", file, "--methods", "POST"), exitFine, "1 request compared")
	if diff := cmp.Diff([]string{"GET a.test//a/../%7e%22?b always", "POST a.test/cart"}, older.got); diff != "" {
		t.Error(diff)
	}
}

func TestCompareTakesAFewRequestsForEachRuleFromALog(t *testing.T) {
	var log strings.Builder
	for i := range 10 {
		log.WriteString(logged{uri: fmt.Sprint("/cart/", i/2), upstream: "shop-cart-80", status: 308}.String())
	}
	log.WriteString(logged{uri: "/admin", upstream: "shop-admin-80", status: 308}.String())
	older, newer := startController(t, answerEmpty), startController(t, answerEmpty)
	piped(t, replayed, comparing(older, newer, "--log", saved(t, log.String()), "--per-rule", "2"), exitFine, "8 requests: the log")
	if slices.Sort(newer.got); !slices.Equal(newer.got, []string{"GET a.test/admin", "GET a.test/cart/0", "GET a.test/cart/1"}) {
		t.Errorf("it sent %q", newer.got)
	}
}

func TestCompareSetsAsideWhatVariesAtOneAddress(t *testing.T) {
	var calls atomic.Int32
	side := func(name string) *controller {
		return startController(t, func(w http.ResponseWriter, r *http.Request) {
			unique, header := fmt.Sprint(calls.Add(1)), w.Header()
			header.Set("Server", name)
			header.Set("X-Trace", unique)
			header.Set("Set-Cookie", "session="+unique+"; Path=/")
			switch path, isOld := r.URL.Path, name == "old"; {
			case path == "/clock":
				_, _ = io.WriteString(w, unique)
			case path == "/signin":
				http.Redirect(w, r, map[bool]string{true: "http://a.test"}[isOld]+"/login?state="+unique, http.StatusFound)
			case path == "/moved":
				http.Redirect(w, r, "/"+name, http.StatusFound)
			case path == "/cart":
				_, _ = io.WriteString(w, name)
			case strings.HasPrefix(path, "/admin") && !isOld:
				http.Error(w, name, http.StatusForbidden)
			case path == "/timed" && isOld:
				header.Set("X-Runtime", unique)
			case path == "/crash" && !isOld:
				panic(http.ErrAbortHandler)
			case path == "/missing":
				http.Error(w, name, http.StatusNotFound)
			}
		})
	}
	var file strings.Builder
	for path := range strings.FieldsSeq("clock signin moved cart admin admin/users timed crash missing") {
		fmt.Fprintf(&file, "http://a.test/%s\nAuthorization: Bearer secret\n", path)
	}
	args := comparing(side("old"), side("new"), "--requests", saved(t, file.String()), "--client", "192.0.2.7")
	report := decoded[compare.Report](t, piped(t, replayed, slices.Concat(args, []string{"-o", "json"}), exitFound))
	var got []string
	for _, g := range report.Groups {
		got = append(got, fmt.Sprintf("%s %s %d %s", g.Aspect, g.URL, g.Requests, g.Objects[0].Name))
	}
	want := []string{
		"status http://a.test/admin 2 admin", "status http://a.test/crash 1 site", "Location http://a.test/moved 1 site",
		"body http://a.test/cart 1 site", "X-Runtime http://a.test/timed 1 site",
	}
	aside := compare.Counts{"X-Trace": 6, "body": 1, "location-query": 1}
	if diff := cmp.Diff(want, got) + cmp.Diff(aside, report.SetAside); diff != "" || report.Same != 3 {
		t.Errorf("%d are the same; %s", report.Same, diff)
	}
	piped(t, replayed, append(args, "--ignore", "body,x-runtime"), exitFound, "5 the same, 4 different",
		"controlplane explain http://a.test/admin -H 'Authorization: ...' --client 192.0.2.7 -f - --ingress-class=nginx")
}

func TestCompareCannotRunWithoutTwoAddressesThatAnswer(t *testing.T) {
	live := startController(t, answerEmpty)
	silent := startController(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	gone := httptest.NewServer(nil)
	gone.Close()
	for want, args := range map[string][]string{
		"give two addresses":                {"compare", live.url},
		"give the ports for HTTP and":       comparing(live, &controller{url: "127.0.0.1:8080"}),
		gone.URL + " cannot be reached":     comparing(live, &controller{url: gone.URL}),
		"neither address answered":          comparing(silent, silent),
		"must be above zero":                comparing(live, live, "--rate", "0"),
		"is --ingress-class right?":         {"compare", live.url, live.url},
		"shop.yaml:2: write a request as":   comparing(live, live, "--requests", saved(t, "http://a.test/\na.test/b\n")),
		"no request to send: the method is": comparing(live, live, "--requests", saved(t, "DELETE http://a.test/\n")),
	} {
		piped(t, replayed, args, exitCannotRun, want)
	}
}
