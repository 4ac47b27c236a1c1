package differential

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/k8swatch"
)

var snippetCount = flag.Int("snippets", 80, "how many hosts get generated snippets")

// snippetSite has the rule / to the Service a, with a configuration-snippet, and /api to the Service b.
type snippetSite struct{ host, server, location string }

// snippetPair is Lintel and nginx, running the same snippets.
type snippetPair struct {
	lintel, nginx h.Client
	translation   *oneshot.Translation
}

func TestGeneratedSnippetsDoWhatTheyDoInNginx(t *testing.T) {
	stack := h.New(t, h.Options{Layout: settings.Standard, Files: true})
	app := stack.App(t)
	g := snippetGenerator{rand.New(rand.NewPCG(*seed, 2)), "b." + app.Namespace + ".svc"}
	sites := make([]snippetSite, *snippetCount)
	for i := range sites {
		sites[i] = snippetSite{
			host:     fmt.Sprintf("s%d.test", i),
			server:   g.snippet(7, slices.Concat(scriptIdioms, responseIdioms, serverIdioms), pageLocations),
			location: g.snippet(5, slices.Concat(scriptIdioms, responseIdioms, locationIdioms), ""),
		}
	}
	p := startSnippetPair(t, stack, app, sites, g.service)
	sent, closed := 0, 0
	for _, site := range sites {
		var faults []string
		for _, path := range snippetPaths {
			wasClosed, fault := p.try(t, g.request(site.host, path))
			if sent++; wasClosed {
				closed++
			} else if fault != "" {
				faults = append(faults, fault)
			}
		}
		if len(faults) > 0 {
			t.Errorf("%d requests differ, with\n-- server-snippet\n%s\n-- configuration-snippet\n%s-- such as\n%s",
				len(faults), site.server, site.location, faults[0])
		}
	}
	t.Logf("%d of %d requests met a snippet that is reported and fails closed", closed, sent)
	if closed*10 > sent {
		t.Error("that is over a tenth, so too little was compared")
	}
}

func startSnippetPair(t *testing.T, stack *h.Stack, app *h.App, sites []snippetSite, nameOfB string) *snippetPair {
	a, b := app.ServiceWith("a", h.Backend{Handler: pagePod}), app.ServiceWith("b", h.Backend{Handler: pagePod})
	// nginx finds an upstream of this name before it asks the DNS.
	options := h.NginxOptions{Snippet: fmt.Sprintf("upstream %s { server %s; }", nameOfB, b.Pods[0].Address)}
	for i, site := range sites {
		app.Ingress(fmt.Sprint("root-", i)).Nginx().Prefix(site.host, "/", "a").
			Annotate("server-snippet", site.server, "configuration-snippet", site.location).Apply()
		app.Ingress(fmt.Sprint("api-", i)).Nginx().Prefix(site.host, "/api", "b").Apply()
		options.Servers = append(options.Servers, h.NginxServer{Host: site.host, Snippet: site.server,
			Locations: []h.NginxLocation{
				{Match: "/api/", Service: b}, {Match: "= /api", Service: b}, {Match: "/", Service: a, Snippet: site.location},
			}})
	}
	stack.Start()
	flags := settings.Default()
	flags.HTTPPort, flags.HTTPSPort, flags.IngressClasses = 80, 443, []string{stack.NginxClass}
	files, err := k8swatch.ReadManifests([]string{stack.Dir}, nil, "default")
	testenv.Must(t, err)
	translation, err := oneshot.FromFiles(files, flags)
	testenv.Must(t, err)
	return &snippetPair{stack.Client, h.StartNginx(t, options).Client, translation}
}

// pagePod describes the request in its headers, and sends a page in pieces of the size that the request asks for.
func pagePod(w http.ResponseWriter, r *http.Request) {
	const page = "<html><head>two one</head><body>aabab AB http://inner/a\n<p>s1.test aaab</p></body></html>"
	header := w.Header()
	header.Set("X-Target", r.RequestURI)
	header.Set("X-Got", fmt.Sprint(h.EchoOf(r).Service, " ", r.Method, " ", r.Host,
		r.Header["X-Seen"], r.Header["X-Uri"], r.Header["X-In"]))
	header.Set("Content-Type", r.Header.Get("X-Type"))
	header.Set("ETag", `"1"`)
	header.Set("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
	status, _ := strconv.Atoi(r.Header.Get("X-Status"))
	if r.URL.Path == "/api/page" {
		status = http.StatusOK
	} else if status == http.StatusFound {
		header.Set("Location", "http://"+r.Host+"/base/next")
	}
	w.WriteHeader(status)
	size, _ := strconv.Atoi(r.Header.Get("X-Chunk"))
	for piece := range slices.Chunk([]byte(page), cmp.Or(size, len(page))) {
		if _, err := w.Write(piece); err == nil && size > 0 {
			_ = http.NewResponseController(w).Flush() // The next write fails too.
		}
	}
}

// try sends a request to both. It is closed if Lintel refuses it, and says so.
func (p *snippetPair) try(t *testing.T, r h.Request) (closed bool, fault string) {
	question := explain.Question{URL: r.URL, Method: r.Method, Client: r.Source}
	for name, value := range r.Header {
		question.Headers = append(question.Headers, name+": "+value)
	}
	parsed, err := explain.Parse(question)
	testenv.Must(t, err)
	explained := explain.Explain(p.translation, parsed, func(p problem.Problem) problem.Problem { return p })
	want, err := p.nginx.Do(r)
	testenv.Must(t, err)
	got, err := p.lintel.Do(r)
	testenv.Must(t, err)

	outcome, fromPod := explained.Outcome, got.Header.Get("X-Target") != ""
	route := simulate.Route(p.translation, &parsed.Request).Route
	switch {
	case route.Problem == problem.SnippetRefused && len(explained.Problems) > 0 && got.Status == outcome.Status:
		return true, ""
	case r.Method != http.MethodGet && want.Header.Get("X-Target") == "/api/page":
		return false, "" // A page from a backend replaces only responses to GET, which is reported.
	case summary(r, want) != summary(r, got):
		return false, fmt.Sprintf("%s\n nginx: %s\nLintel: %s", r, summary(r, want), summary(r, got))
	case outcome.Action == explain.Forward && (!fromPod || got.Header.Get("X-Target") == "/api/page"):
		return false, "" // The backend's answer was replaced, which explain cannot foresee.
	case outcome.Status != 0 && outcome.Status != got.Status, outcome.URI != got.Header.Get("X-Target"),
		outcome.Location != "" && outcome.Location != got.Header.Get("Location"):
		return false, fmt.Sprintf("%s\nexplain: %+v\n Lintel: %s", r, outcome, summary(r, got))
	}
	return false, ""
}

// summary is what must be the same. Each proxy has its own text for an error, and may leave its host out of a redirect.
func summary(r h.Request, got h.Response) string {
	body := string(got.Body)
	if got.Header.Get("X-Target") == "" && (strings.Contains(body, "nginx") || body == "RBAC: access denied") {
		body = ""
	}
	own := strings.Join(strings.SplitN(r.URL, "/", 4)[:3], "/")
	text := fmt.Sprintf("%d %q to %q", got.Status, body, strings.TrimPrefix(got.Header.Get("Location"), own))
	if target := got.Header.Get("X-Target"); target == "" {
		return text // An error page of the proxy's own also has the headers of the path that failed.
	} else if target == "/api/page" {
		return fmt.Sprint(got.Status, " with the page") // That has the first request's headers, and no sub_filter.
	}
	for _, name := range []string{"X-Target", "X-Got", "X-Out", "ETag", "Last-Modified"} {
		text += fmt.Sprintf(" %s%q", name, got.Header.Values(name))
	}
	return text
}
