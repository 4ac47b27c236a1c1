package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/inspect/diff"
)

func TestDiffNamesWhatRequestsWouldNotice(t *testing.T) {
	store := written{name: "store", class: "envoy", year: 2020, rules: []string{"a.test / web", "a.test /cart cart"}}
	admin := written{name: "admin", class: "envoy", year: 2021, annotations: []string{"auth-type=basic", "auth-secret=users"}, rules: []string{"a.test /admin admin", "*.b.test / admin"}}
	with := func(w written, rules ...string) string { w.rules = rules; return w.String() }
	annotated := func(w written, annotations ...string) string { w.annotations = annotations; return w.String() }
	extra := func(year int, rule string, annotations ...string) string {
		return store.String() + admin.String() + written{name: "extra", class: "envoy", year: year, rules: []string{rule}, annotations: annotations}.String()
	}
	secured := store
	secured.tls = "a.test"
	before := saved(t, store.String()+admin.String())
	for _, c := range []struct {
		name, after string
		want        []string
	}{
		{"reordered", admin.String() + with(store, "a.test /cart cart", "a.test / web"), nil},
		{"new host", extra(0, "c.test / web"), []string{"hostAdded c.test", "pathAdded c.test Prefix /"}},
		{"Ingress deleted", store.String(), []string{"hostRemoved *.b.test", "pathRemoved *.b.test Prefix /",
			"pathRemoved a.test Prefix /admin", "guardRemoved a.test Prefix /admin basic auth"}},
		{"guard removed", store.String() + annotated(admin), []string{"guardRemoved *.b.test Prefix / basic auth", "guardRemoved a.test Prefix /admin basic auth"}},
		{"older claim", extra(2019, "a.test /cart other"), []string{"pathTaken a.test Prefix /cart"}},
		{"hole under a guard", extra(0, "a.test /admin/debug admin"), []string{"pathTaken a.test Prefix /admin/debug", "guardRemoved a.test Prefix /admin/debug basic auth"}},
		{"hole in a wildcard", extra(0, "x.b.test / admin"), []string{"hostAdded x.b.test", "pathTaken x.b.test Prefix /", "guardRemoved x.b.test Prefix / basic auth"}},
		{"backend", with(store, "a.test / web", "a.test /cart cart2") + admin.String(), []string{"changed a.test Prefix /cart destination"}},
		{"canary", extra(0, "a.test /cart next", "canary=true", "canary-weight=10"), []string{"changed a.test Prefix /cart destination"}},
		{"timeout", annotated(store, "proxy-read-timeout=90") + admin.String(), []string{"changed a.test Prefix / timeouts", "changed a.test Prefix /cart timeouts"}},
		{"TLS", secured.String() + admin.String(), []string{"changed a.test certificate", "guardAdded a.test Prefix / HTTPS redirect",
			"guardAdded a.test Prefix /admin HTTPS redirect", "guardAdded a.test Prefix /cart HTTPS redirect"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, change := range decoded[diff.Report](t, piped(t, c.after, []string{"diff", "--from", before, "-o", "json"}, min(len(c.want), exitFound))).Changes {
				got = append(got, strings.Join(strings.Fields(string(change.Kind)+" "+change.Host+" "+change.Rule+" "+change.Subject), " "))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
	args := []string{"diff", "--from", before}
	piped(t, store.String()+admin.String(), args, exitFine, "nothing")
	piped(t, extra(0, "a.test /cart other"), args, exitFound, "nothing", "PathConflict in Ingress shop/extra")
	piped(t, extra(2019, "a.test /cart other"), args, exitFound, "taken from Ingress shop/store by Ingress shop/extra; was shop/cart:80, now shop/other:80")
	piped(t, extra(0, "c.test / web")+"spce: {}", args, exitCannotRun, `did you mean "spec"`)
	piped(t, store.String()+admin.String()+written{name: "theirs", class: "nginx"}.String(), args, exitFine, "ClassOther in Ingress shop/theirs")
}
