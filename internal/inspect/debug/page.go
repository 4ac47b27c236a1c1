package debug

import (
	"cmp"
	"embed"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/lintel-ingress/lintel/internal/pipeline/progress"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/xds"
)

//go:embed page
var assets embed.FS

// contentPolicy lets the page load only its own files, and forbids it to turn any string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func asset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, assets, "page/"+cmp.Or(r.PathValue("file"), "index.html"))
}

// overview is all that the page shows at once. Its lists are paged, so its size does not grow with the cluster.
type overview struct {
	Version string          `json:"version"`
	Replica string          `json:"replica"`
	Layout  settings.Layout `json:"layout"`
	Classes []string        `json:"classes"`
	Totals  totals          `json:"totals"`
	// Reading says how the search was understood.
	Reading string `json:"reading,omitempty"`

	Hosts        paged[hostView]        `json:"hosts"`
	Listeners    paged[listenerView]    `json:"listeners"`
	Backends     paged[backendView]     `json:"backends"`
	Problems     paged[problem.Problem] `json:"problems"`
	Certificates paged[certificateView] `json:"certificates"`
	Proxies      paged[proxyView]       `json:"proxies"`
	Snapshots    paged[snapshotView]    `json:"snapshots"`
}

// totals ignore the search.
type totals struct {
	Hosts        int       `json:"hosts"`
	Errors       int       `json:"errors"`
	Warnings     int       `json:"warnings"`
	Notes        int       `json:"notes"`
	Certificates int       `json:"certificates"`
	FirstExpiry  time.Time `json:"firstExpiry,omitzero"`
	Proxies      int       `json:"proxies"`
	Current      int       `json:"current"`
	// Unready counts the connected proxies that take no traffic yet, and Left those that have lately gone.
	Unready int `json:"unready"`
	Left    int `json:"left"`
	// Blind is set while a watch is broken, so that all else may be out of date.
	Blind bool `json:"blind,omitempty"`
}

type paged[T any] struct {
	Total int `json:"total"`
	// Page counts from 0.
	Page  int `json:"page"`
	Size  int `json:"size"`
	Items []T `json:"items"`
}

// openSize is the size of a page of the list that the reader has opened.
const openSize = 100

// pageOf takes the page of a list that the parameter of its name asks for, or the nearest there is.
func pageOf[T any](all []T, query url.Values, list string, size int) paged[T] {
	if query.Get("open") == list {
		size = openSize
	}
	page, _ := strconv.Atoi(query.Get(list)) // Anything else is the first page.
	page = max(0, min(page, (len(all)-1)/size))
	items := all[page*size : min(len(all), (page+1)*size)]
	return paged[T]{Total: len(all), Page: page, Size: size, Items: append([]T{}, items...)}
}

// viewed makes views of a page's items alone.
func viewed[T, V any](page paged[T], view func(T) V) paged[V] {
	views := paged[V]{Total: page.Total, Page: page.Page, Size: page.Size, Items: []V{}}
	for _, item := range page.Items {
		views.Items = append(views.Items, view(item))
	}
	return views
}

func (s server) overview(w http.ResponseWriter, r *http.Request) {
	query, flags := r.URL.Query(), s.state.Flags()
	o := overview{
		Version: s.state.Snapshot().Version, Replica: s.replica, Layout: flags.Layout, Classes: flags.IngressClasses,
	}
	all := s.capture()
	found := all.search(query.Get("q"))
	o.Reading, o.Totals = found.reading, all.totals()
	o.Hosts = viewed(pageOf(found.hosts, query, "hosts", 15), found.viewHost)
	o.Listeners = pageOf(found.listeners, query, "listeners", 5)
	o.Backends = viewed(pageOf(found.backends, query, "backends", 5), found.viewBackend)
	o.Certificates = pageOf(found.certificates, query, "certificates", 5)

	// Notes show only in a search and in the opened list.
	if found.text == "" && query.Get("open") != "problems" {
		found.problems = slices.DeleteFunc(found.problems, func(p problem.Problem) bool { return p.Severity == problem.Info })
	}
	o.Problems = pageOf(found.problems, query, "problems", 5)
	o.Proxies = pageOf(o.Totals.countProxies(s.state.Proxies(), s.state.Departures(), found.wanted), query, "proxies", 5)
	o.Snapshots = viewed(pageOf(found.revisions(s.state.History()), query, "snapshots", 5), found.viewSnapshot)
	writeJSON(w, o)
}

// left is the standing of a proxy that is no longer connected.
const left progress.Standing = "left"

type proxyView struct {
	xds.Proxy
	Standing progress.Standing `json:"standing"`
	Left     time.Time         `json:"left,omitzero"`
}

// countProxies also lists them, those that are not current first. Every proxy serves every host, so a
// search narrows the list only if it names some.
func (t *totals) countProxies(connected []xds.Proxy, departures []xds.Departure, w wanted) []proxyView {
	var current, others []proxyView
	for _, proxy := range connected {
		if view := (proxyView{Proxy: proxy, Standing: progress.StandingOf(proxy)}); view.Standing == progress.Current {
			current = append(current, view)
		} else {
			others = append(others, view)
		}
		if !proxy.Ready {
			t.Unready++
		}
	}
	for _, d := range departures {
		others = append(others, proxyView{Proxy: xds.Proxy{ID: d.ID, Address: d.Address}, Standing: left, Left: d.Left})
	}
	t.Proxies, t.Current, t.Left = len(connected), len(current), len(departures)
	all := slices.Concat(others, current)
	named := filter(all, func(p proxyView) bool {
		return w.in(p.ID, p.Address, p.Zone, "Envoy "+p.Version, string(p.Standing))
	})
	if len(named) > 0 {
		return named
	}
	return all
}

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
