package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/operate/convert"
)

func TestConvert(t *testing.T) {
	site := func(class, tls string, rules []string, annotations ...string) written {
		return written{name: "site", class: class, year: 2020, rules: rules, annotations: annotations, tls: tls}
	}
	root, api := []string{"a.test / web"}, []string{"a.test / web", "a.test /api api"}
	other := func(rule string, annotations ...string) string {
		return written{name: "other", class: "envoy", year: 2021, rules: []string{rule}, annotations: annotations}.String()
	}
	for _, c := range []struct {
		name, manifests string
		// want has, for each Ingress by name, "exact", a request that differs, or a part of why it stays.
		want []string
	}{
		{"plain", site("envoy", "", api).String(), []string{"exact"}},
		{"TLS", site("envoy", "a.test", api).String(), []string{"exact"}},
		{"nginx's defaults", site("nginx", "a.test", root).String(), []string{"exact"}},
		{"final slash", site("nginx", "a.test", api).String(), []string{"GET http://a.test/api/"}},
		{"guards", site("envoy", "a.test", api, "auth-type=basic", "auth-secret=users", "allowlist-source-range=10.0.0.0/8",
			"limit-rps=5", "proxy-body-size=2m").String(), []string{"exact"}},
		{"canary", site("envoy", "", root).String() +
			other("a.test / next", "canary=true", "canary-weight=10", "canary-by-header=X-Try", "canary-by-cookie=try"),
			[]string{"exact", "exact"}},
		{"redirects", site("envoy", "", root, "app-root=/app", "from-to-www-redirect=true").String(), []string{"GET http://a.test/?lintel-probe=1"}},
		{"rewrite", site("envoy", "", []string{"a.test /api(/|$)(.*) api"}, "rewrite-target=/v1/$2").String(), []string{"GET http://a.test/API"}},
		{"decoded captures", site("envoy", "", []string{"a.test /api(/|$)(.*) api"}, "rewrite-target=/v1/$2").String(),
			[]string{"%2Fa"}},
		{"wildcard", site("envoy", "", []string{"*.a.test / web"}).String(), []string{"GET http://a.lintel-probe.a.test/"}},
		{"odd rewrite", site("envoy", "", []string{"a.test /(a|b)/(.*) api"}, "rewrite-target=/$2/$1").String(), []string{"only replace a prefix"}},
		{"snippet's guard", site("envoy", "", root, "configuration-snippet=allow 10.0.0.0/8; deny all;").String(), []string{"would lose its address list"}},
		{"snippet's refusal", site("envoy", "", root, "server-snippet=location /admin { return 403; }").String(), []string{"403"}},
		{"a neighbour's guard", site("envoy", "", root, "server-snippet=deny 10.0.0.1;").String() + other("a.test /b b"),
			[]string{"would lose its address list", "would lose its address list"}},
		{"guard in capitals", site("envoy", "", root).String() +
			other("a.test /admin(/|$)(.*) web", "rewrite-target=/admin/$2", "denylist-source-range=10.0.0.1"),
			[]string{"/ADMIN", "exact"}},
		{"client certificates", site("envoy", "a.test", root, "auth-tls-secret=shop/ca").String(), []string{"client certificates"}},
		{"broken guard", site("envoy", "", root, "allowlist-source-range=nonsense").String(), []string{"a problem to mend"}},
		{"spaces in a header", site("envoy", "", root, `configuration-snippet=more_set_headers "X-A: b  c";`).String(), []string{"GET http://a.test/"}},
		{"a header beyond ASCII", site("envoy", "", root, `configuration-snippet=more_set_headers "X-A: é";`).String(), []string{"characters of ASCII"}},
		{"named port", strings.Replace(site("envoy", "", root).String(), "number: 80", "name: http", 1), []string{"add Service shop/web"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			status := exitFine
			if slices.ContainsFunc(c.want, func(want string) bool { return want != "exact" }) {
				status = exitFound
			}
			args := []string{"convert", "--ingress-class", "envoy,nginx", "-o", "json"}
			verdicts := decoded[convert.Report](t, piped(t, c.manifests, args, status)).Ingresses
			for i, want := range c.want {
				got := verdicts[i].Stays
				for _, d := range verdicts[i].Differences {
					got += fmt.Sprintln(d.Method, d.URL, d.Subject, d.Before, "->", d.After)
				}
				if !strings.Contains(cmp.Or(got, "exact"), want) {
					t.Errorf("%s: got %s, want %s", verdicts[i].Ingress, cmp.Or(got, "exact"), want)
				}
			}
		})
	}
}

func TestConvertedObjectsAreServed(t *testing.T) {
	site := written{name: "site", class: "envoy", tls: "a.test", rules: []string{"a.test / web", "a.test /api api"},
		annotations: []string{"denylist-source-range=10.0.0.1", "enable-cors=true"}}
	objects := piped(t, site.String(), []string{"convert"}, exitFound, "1 with differences", "timeouts: was")
	if strings.Contains(objects, "allowCredentials") {
		t.Errorf("every origin may send credentials:\n%s", objects)
	}
	ask := func(args ...string) []string {
		return append([]string{"explain", "--gateway-class", "lintel"}, args...)
	}
	piped(t, objects, ask("https://a.test/api/x"), exitFine, "shop/api:80", "Secret shop/tls", "deny 10.0.0.1")
	piped(t, objects, ask("http://a.test/api/x"), exitFine, "308", "https://a.test/api/x")
}
