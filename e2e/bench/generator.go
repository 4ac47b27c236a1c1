package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
)

// shape describes Ingresses that differ only in their number of paths.
type shape struct {
	hosts    hostKind
	paths    pathKind
	features []feature
}

type hostKind struct {
	name string
	// host is that of the nth path.
	host func(n int) string
}

// sameTable names hosts that all share a route table, which is the worst case for a neighbour among them.
// A character that occurs twice leaves a name's shard as it was.
func sameTable(n int) string { return fmt.Sprintf("h%[1]d%[1]d.test", n) }

var hostKinds = []hostKind{
	{"one host", func(int) string { return sameTable(1) }},
	{"a host for each path", func(n int) string { return sameTable(1 + n) }},
	{"a wildcard", func(int) string { return "*.any.test" }},
}

// pathKind has a # in its pattern for the number of each path.
type pathKind struct {
	name, pattern string
	regex         bool
}

var pathKinds = []pathKind{
	{"short paths", "/p#", false},
	{"long paths", "/p#/" + strings.Repeat("segment/", 60), false},
	{"usual regexes", "/p#(/|$)(.*)", true},
	{"regexes that read the whole path", "/.*/v#$", true},
	{"regexes that grow with traffic", "/.*[a-f].{16}/v#$", true},
}

// feature is annotations, as names and values in turn, or keys of the ConfigMap.
type feature struct {
	name        string
	annotations []string
	settings    map[string]string
}

const (
	// headersName names the ConfigMap of 200 headers that every shape can refer to.
	headersName = "headers"
	// web is the URL of the Service that every path has.
	web = "http://web.NAMESPACE.svc.cluster.local"
)

func repeated(n int, pattern, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return strings.Join(items, separator)
}

func errorStatuses() string {
	return strings.TrimSuffix(repeated(10, "40#,41#,42#,43#,44#,45#,50#,51#,52#,53#,", ""), ",")
}

var features = []feature{
	{name: "200 headers", annotations: []string{"configuration-snippet", repeated(200, "proxy_set_header X# a;", "")}},
	{name: "100 variables", annotations: []string{"configuration-snippet", repeated(100, "proxy_set_header X# $uri;", "")}},
	{name: "long headers", annotations: []string{
		"configuration-snippet", repeated(4, "proxy_set_header X# "+strings.Repeat("v", 4000)+";", ""),
	}},
	{name: "10 snippet steps", annotations: []string{
		"configuration-snippet", repeated(10, "if ($http_x = #) { return 404; }", ""),
	}},
	{name: "8,000 ranges", annotations: []string{"allowlist-source-range", h.Ranges(8000)}},
	{name: "100 error pages", annotations: []string{"custom-http-errors", errorStatuses(), "default-backend", "web"}},
	{name: "rewrite, CORS and affinity", annotations: []string{
		"rewrite-target", "/x", "enable-cors", "true", "affinity", "cookie", "affinity-mode", "persistent",
	}},
	{name: "auth, limits and a mirror", annotations: []string{
		"auth-url", web + "/", "auth-response-headers", repeated(50, "X#", ","),
		"limit-rps", "100000", "limit-rate", "100000", "mirror-target", web + "$request_uri",
	}},
	{name: "the ConfigMap's 200 headers", settings: map[string]string{"proxy-set-headers": headersName}},
	{name: "the ConfigMap's 8,000 ranges", annotations: []string{"denylist-source-range", "192.0.2.0/24"},
		settings: map[string]string{"whitelist-source-range": h.Ranges(8000)}},
}

// shapes has each kind of host, kind of path and feature alone, and then so many random mixes.
func shapes(random *rand.Rand, mixes int) (all []shape) {
	for _, paths := range pathKinds {
		all = append(all, shape{hostKinds[0], paths, nil})
	}
	for _, hosts := range hostKinds[1:] {
		all = append(all, shape{hosts, pathKinds[0], nil})
	}
	for _, f := range features {
		hosts := hostKinds[0]
		if strings.HasSuffix(f.name, "ranges") {
			hosts = hostKinds[1] // A host holds a list once, however many paths it has.
		}
		all = append(all, shape{hosts, pathKinds[0], []feature{f}})
	}
	for range mixes {
		pair := random.Perm(len(features))[:2]
		all = append(all, shape{
			h.Pick(random, hostKinds...), h.Pick(random, pathKinds...), []feature{features[pair[0]], features[pair[1]]},
		})
	}
	return all
}

func (s shape) String() string {
	words := []string{s.hosts.name, s.paths.name}
	for _, f := range s.features {
		words = append(words, f.name)
	}
	return strings.Join(words, "; ")
}

func (s shape) ingress(app *h.App, paths int) *h.Ingress {
	ingress := app.Ingress("heavy").Nginx()
	for _, f := range s.features {
		for pair := range slices.Chunk(f.annotations, 2) {
			ingress.Annotate(pair[0], strings.ReplaceAll(pair[1], "NAMESPACE", app.Namespace))
		}
	}
	add := ingress.Prefix
	if s.paths.regex {
		add = ingress.Annotate("use-regex", "true").Specific
	}
	for n := range paths {
		add(s.hosts.host(n), strings.ReplaceAll(s.paths.pattern, "#", fmt.Sprint(n)), "web")
	}
	return ingress
}
