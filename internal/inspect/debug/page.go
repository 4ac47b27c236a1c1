package debug

import (
	"cmp"
	"embed"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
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

// overview is all that the page shows at once. Its size does not grow with the cluster.
type overview struct {
	Version string          `json:"version"`
	Layout  settings.Layout `json:"layout"`
	Classes []string        `json:"classes"`
	Totals  totals          `json:"totals"`

	Hosts        paged[hostView]        `json:"hosts"`
	Problems     paged[problem.Problem] `json:"problems"`
	Certificates paged[certificateView] `json:"certificates"`
	Proxies      paged[proxyView]       `json:"proxies"`
	Snapshots    paged[xds.Revision]    `json:"snapshots"`
}

// totals ignore the search.
type totals struct {
	Hosts        int       `json:"hosts"`
	Errors       int       `json:"errors"`
	Warnings     int       `json:"warnings"`
	Certificates int       `json:"certificates"`
	FirstExpiry  time.Time `json:"firstExpiry,omitzero"`
	Proxies      int       `json:"proxies"`
	Current      int       `json:"current"`
}

type proxyView struct {
	xds.Proxy
	Standing progress.Standing `json:"standing"`
}

type paged[T any] struct {
	Total int `json:"total"`
	// Page counts from 0.
	Page  int `json:"page"`
	Size  int `json:"size"`
	Items []T `json:"items"`
}

// pageOf takes the page that a parameter asks for, or the nearest there is.
func pageOf[T any](all []T, query url.Values, parameter string, size int) paged[T] {
	page, _ := strconv.Atoi(query.Get(parameter)) // Anything else is the first page.
	page = max(0, min(page, (len(all)-1)/size))
	return paged[T]{Total: len(all), Page: page, Size: size, Items: append([]T{}, all[page*size:min(len(all), (page+1)*size)]...)}
}

// search is the text of the search box, in lower case. Matching ignores case.
type search string

func (s search) in(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), string(s)) })
}

func (s server) overview(w http.ResponseWriter, r *http.Request) {
	query, flags := r.URL.Query(), s.state.Flags()
	wanted := search(strings.ToLower(strings.TrimSpace(query.Get("q"))))
	o := overview{Version: s.state.Snapshot().Version, Layout: flags.Layout, Classes: flags.IngressClasses,
		Snapshots: pageOf(s.state.History(), query, "snapshots", 5)}

	// Hosts are immutable, so changes are held up only while the pointers are copied.
	var hosts []*model.Host
	var fallback *model.Certificate
	s.state.Read(func(m Model) { hosts, fallback = slices.Collect(m.Hosts()), m.DefaultCertificate() })
	o.Totals.Hosts = len(hosts) - 1 // The catch-all is always there.
	certificates := certificatesOf(hosts, fallback)
	if o.Totals.Certificates = len(certificates); len(certificates) > 0 {
		o.Totals.FirstExpiry = certificates[0].NotAfter
	}
	certificates = slices.DeleteFunc(certificates, func(c certificateView) bool { return !wanted.in(c.Secret) && !wanted.in(c.Names...) })
	o.Certificates = pageOf(certificates, query, "certificates", 5)

	problems := s.state.Problems()
	found := pageOf(findHosts(hosts, wanted), query, "hosts", 15)
	o.Hosts = paged[hostView]{Total: found.Total, Page: found.Page, Size: found.Size, Items: s.viewHosts(found.Items, wanted, problems)}
	o.problems(problems, wanted, query)
	o.proxies(s.state.Proxies(), query)
	writeJSON(w, o)
}

var severities = []problem.Severity{problem.Error, problem.Warning, problem.Info}

// problems puts the worst first, and otherwise keeps their order. Notes show only in a search.
func (o *overview) problems(all []problem.Problem, wanted search, query url.Values) {
	var shown []problem.Problem
	for _, severity := range severities {
		for _, p := range all {
			if p.Severity != severity {
				continue
			}
			switch severity {
			case problem.Error:
				o.Totals.Errors++
			case problem.Warning:
				o.Totals.Warnings++
			}
			if (wanted != "" || severity != problem.Info) && wanted.in(p.Object.Key(), string(p.Code), p.Field, p.Value, p.Message) {
				shown = append(shown, p)
			}
		}
	}
	o.Problems = pageOf(shown, query, "problems", 5)
}

// proxies puts those that are not current first.
func (o *overview) proxies(all []xds.Proxy, query url.Values) {
	var current, others []proxyView
	for _, proxy := range all {
		if view := (proxyView{proxy, progress.StandingOf(proxy)}); view.Standing == progress.Current {
			current = append(current, view)
		} else {
			others = append(others, view)
		}
	}
	o.Totals.Proxies, o.Totals.Current = len(all), len(current)
	o.Proxies = pageOf(append(others, current...), query, "proxies", 5)
}
