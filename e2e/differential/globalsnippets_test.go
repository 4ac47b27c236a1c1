package differential

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/k8swatch"
)

var operatorSnippets = map[string]string{
	"http-snippet": `
		map $http_x_agent $bad { default 0; ~*crawler 1; "~^curl/7" 1; Wget 1; "good crawler" 0; ~^$ 1; }
		map $http_x_origin $origin {
			hostnames;
			default none; *.shop.test wide; *.eu.shop.test narrow; .bare.test bare; www.* www; eu.shop.test exact;
			~^(?<team>[a-z]+)\.dev$ team-$team;
		}
		map $request_method $writes { default 1; GET 0; HEAD 0; }
		map $uri $area { default open; ~^/admin closed; /Exact closed; }
		map "$writes:$area" $forbidden { 1:closed 1; }
		map $request_uri $moved { /old /new; ~^/blog/(.*)$ /news/$1; }
		geo $zone { default world; 127.0.0.8/29 office; 127.0.0.10 guest; }
		map $zone $outside { default 1; office 0; }
		geo $banned { 127.0.0.11 1; }`,
	"server-snippet": `
		if ($banned) { return 403; }
		if ($bad) { return 429; }
		deny 127.0.0.12;
		location /metrics { deny all; }`,
	"location-snippet": `
		if ($forbidden) { return 405; }
		proxy_set_header X-In $zone_of_operator;
		set $zone_of_operator edge;`,
}

// The Ingresses' own snippets use the operator's maps, and stand before the operator's snippets.
var sitesBesideOperator = []snippetSite{
	{host: "plain.test"},
	{host: "origin.test", location: `add_header X-Out $origin;`},
	{host: "moved.test", server: `if ($moved) { return 301 https://new.test$moved; }`},
	{host: "office.test", location: `if ($outside) { return 403; }`},
	{host: "admin.test", location: `
		if ($uri ~ ^/admin) { set $a 1; } if ($zone != office) { set $a "${a}1"; } if ($a = 11) { return 403; }`},
	{host: "first.test", server: `allow 127.0.0.12; if ($http_x_agent = Wget) { return 204; }`},
	{host: "nested.test", location: `add_header X-Out $area; location /admin/ping { return 200 pong; }`},
}

func TestTheConfigMapsSnippetsDoWhatTheyDoInNginx(t *testing.T) {
	p := startOperatorPair(t)
	random := rand.New(rand.NewPCG(*seed, 3))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for _, site := range sitesBesideOperator {
		statuses := map[int]bool{}
		for range 120 {
			r := h.Get("http://"+site.host+
				oneOf("/", "/admin", "/admin/ping", "/exact", "/metrics", "/old", "/old?a", "/blog/a?b=c")).
				With("X-Status", "200").With("X-Type", "text/plain").
				With("X-Agent", oneOf("", "", "", "Mozilla", "curl/8", "Good Crawler", "a Crawler", "curl/7.1", "Wget")).
				With("X-Origin", oneOf("", "shop.test", "a.shop.test", "a.eu.shop.test", "EU.shop.test", "bare.test",
					"a.bare.test", "www.shop.test", "www.else", "blue.dev"))
			r.Method = oneOf(http.MethodGet, http.MethodGet, http.MethodDelete)
			r.Source = oneOf("127.0.0.1", "127.0.0.9", "127.0.0.9", "127.0.0.10", "127.0.0.11", "127.0.0.12")
			want, err := p.nginx.Do(r)
			testenv.Must(t, err)
			statuses[want.Status] = true
			if closed, fault := p.try(t, r); closed || fault != "" {
				t.Errorf("%s from %s, closed %t: %s", site.host, r.Source, closed, fault)
				break
			}
		}
		if !statuses[http.StatusOK] || !statuses[http.StatusForbidden] {
			t.Errorf("%s was not seen both to admit and to refuse: %v", site.host, statuses)
		}
	}
}

func startOperatorPair(t *testing.T) *snippetPair {
	stack := h.New(t, h.Options{Layout: settings.Standard, Files: true})
	app := stack.App(t)
	pod := app.ServiceWith("a", h.Backend{Handler: pagePod})
	app.ConfigMap("config", operatorSnippets)
	options := h.NginxOptions{Snippet: operatorSnippets["http-snippet"]}
	for i, site := range sitesBesideOperator {
		ingress := app.Ingress(fmt.Sprint("site-", i)).Nginx().Prefix(site.host, "/", "a")
		ingress.Annotate("server-snippet", site.server, "configuration-snippet", site.location).Apply()
		location := h.NginxLocation{Match: "/", Service: pod,
			Snippet: site.location + operatorSnippets["location-snippet"]}
		options.Servers = append(options.Servers, h.NginxServer{
			Host: site.host, Snippet: site.server + operatorSnippets["server-snippet"],
			Locations: []h.NginxLocation{location},
		})
	}
	stack.Start("--configmap", app.Namespace+"/config")
	flags := settings.Default()
	flags.HTTPPort, flags.HTTPSPort, flags.IngressClasses = 80, 443, []string{stack.NginxClass}
	flags.ConfigMap = object.Ref{Kind: object.ConfigMap, Namespace: app.Namespace, Name: "config"}
	files, err := k8swatch.ReadManifests([]string{stack.Dir}, nil, "default")
	testenv.Must(t, err)
	translation, err := oneshot.FromFiles(files, flags)
	testenv.Must(t, err)
	for _, p := range translation.Problems() {
		if p.Severity == problem.Error {
			t.Errorf("%s: %s", p.Object, p.Text())
		}
	}
	return &snippetPair{stack.Client, h.StartNginx(t, options).Client, translation}
}
