package debug

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// A host shows this many routes, or the larger number when it is searched for by its whole name.
const (
	routesShown      = 8
	routesShownAlone = 500
	podsShown        = 4
)

type hostView struct {
	Name        string `json:"name"`
	Certificate string `json:"certificate,omitempty"`
	// Fallback is set when the host wanted a certificate and got the default.
	Fallback    bool        `json:"fallback,omitempty"`
	ClientAuth  bool        `json:"clientAuth,omitempty"`
	Passthrough string      `json:"passthrough,omitempty"`
	Routes      []routeView `json:"routes"`
	More        int         `json:"more,omitempty"`
}

type routeView struct {
	Path     string `json:"path,omitempty"`
	PathType string `json:"pathType,omitempty"`
	Ingress  string `json:"ingress,omitempty"`
	// Troubled is set when the Ingress has an error or a warning.
	Troubled bool            `json:"troubled,omitempty"`
	When     []string        `json:"when,omitempty"`
	Guards   []describe.Fact `json:"guards,omitempty"`
	Rewrite  string          `json:"rewrite,omitempty"`
	// Answer is set in place of Backends.
	Answer   string        `json:"answer,omitempty"`
	Status   int           `json:"status,omitempty"`
	Why      string        `json:"why,omitempty"`
	Backends []backendView `json:"backends,omitempty"`
}

type backendView struct {
	Name    string           `json:"name"`
	Percent float64          `json:"percent"`
	Canary  bool             `json:"canary,omitempty"`
	DNS     string           `json:"dns,omitempty"`
	Pods    []model.Endpoint `json:"pods"`
	Ready   int              `json:"ready"`
}

type certificateView struct {
	Secret   string    `json:"secret"`
	Names    []string  `json:"names"`
	NotAfter time.Time `json:"notAfter"`
	Hosts    int       `json:"hosts"`
	Default  bool      `json:"default,omitempty"`
}

// certificatesOf lists each Secret once, the first to expire first.
func certificatesOf(hosts []*model.Host, fallback *model.Certificate) []certificateView {
	var list []certificateView
	index := map[object.Ref]int{}
	add := func(c *model.Certificate, hosts int) {
		if c == nil || c.Source.Object.IsZero() {
			return
		}
		if _, known := index[c.Source.Object]; !known {
			index[c.Source.Object] = len(list)
			list = append(list, certificateView{Secret: c.Source.Object.Key(), Names: c.Names, NotAfter: c.NotAfter, Default: c.Default})
		}
		list[index[c.Source.Object]].Hosts += hosts
	}
	add(fallback, 0)
	for _, host := range hosts {
		add(host.Certificate, 1)
	}
	slices.SortFunc(list, func(a, b certificateView) int {
		return cmp.Or(a.NotAfter.Compare(b.NotAfter), cmp.Compare(a.Secret, b.Secret))
	})
	return list
}

func servedRoutes(host *model.Host) []model.Route {
	if host.ClientAuth != nil {
		return host.ClientAuth.Routes
	}
	return host.Routes
}

func (s search) inRoute(r *model.Route) bool { return s.in(r.Path, r.Service, r.Source.Object.Key()) }

// findHosts sorts by name, with the very name that was asked for first and the catch-all last.
func findHosts(hosts []*model.Host, wanted search) []*model.Host {
	hosts = slices.DeleteFunc(hosts, func(host *model.Host) bool {
		if wanted.in(host.Name) {
			return false
		}
		return !slices.ContainsFunc(servedRoutes(host), func(r model.Route) bool { return wanted.inRoute(&r) })
	})
	rank := func(host *model.Host) int {
		switch host.Name {
		case string(wanted):
			return -1
		case model.CatchAll:
			return 1
		default:
			return 0
		}
	}
	slices.SortFunc(hosts, func(a, b *model.Host) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name)) })
	return hosts
}

func (s server) viewHosts(hosts []*model.Host, wanted search, problems []problem.Problem) []hostView {
	troubled := map[object.Ref]bool{}
	for _, p := range problems {
		if p.Severity != problem.Info && !p.Object.IsZero() {
			troubled[p.Object] = true
		}
	}
	views := make([]hostView, len(hosts))
	s.state.Read(func(m Model) {
		for i, host := range hosts {
			views[i] = viewHost(m, host, wanted, troubled)
		}
	})
	return views
}

func viewHost(m Model, host *model.Host, wanted search, troubled map[object.Ref]bool) hostView {
	view := hostView{Name: host.Name, ClientAuth: host.ClientAuth != nil, Routes: []routeView{}}
	if c := host.Certificate; c != nil {
		view.Certificate, view.Fallback = describe.Certificate(c), c.Default
	}
	if host.Passthrough != nil {
		view.Passthrough = describe.Backend(*host.Passthrough)
	}
	limit := routesShown
	if host.Name == string(wanted) {
		limit = routesShownAlone
	}
	routes := servedRoutes(host)
	for i := range routes {
		switch r := &routes[i]; {
		case redundant(r):
		case len(view.Routes) < limit && (wanted.in(host.Name) || wanted.inRoute(r)):
			route := viewRoute(m, r)
			route.Troubled = troubled[r.Source.Object]
			view.Routes = append(view.Routes, route)
		default:
			view.More++
		}
	}
	return view
}

// redundant is true of routes that the page leaves out: the HTTPS redirect, Lintel's own
// answers, and the copies for deeper names and for other client certificates.
func redundant(r *model.Route) bool {
	return r.Redirect != nil && r.Match.Scheme == model.HTTP || r.Respond != nil && r.Path == "" && r.Respond.Status < http.StatusInternalServerError ||
		r.Borrowed || r.Match.ClientCert == model.CertAbsent || r.Match.ClientCert == model.CertUntrusted
}

func viewRoute(m Model, r *model.Route) routeView {
	view := routeView{Path: r.Path, PathType: r.PathType, Ingress: r.Source.Object.Key(), Guards: describe.Guards(r), Why: r.Why}
	view.When = describe.Conditions(model.Match{Headers: r.Match.Headers, Cookie: r.Match.Cookie})
	switch {
	case r.Redirect != nil:
		view.Answer, view.Status = describe.Action(r), r.Redirect.Status
	case r.Respond != nil:
		view.Answer, view.Status = describe.Action(r), r.Respond.Status
	default:
		view.Rewrite = r.Forward.Rewrite.String()
		for _, t := range r.Forward.Targets {
			b := backendView{Name: describe.Backend(t.Backend), Percent: describe.Percent(t, r.Forward.Targets), Canary: t.Canary, Pods: []model.Endpoint{}}
			if found := m.Backend(t.Backend); found != nil {
				b.Pods, b.Ready = append(b.Pods, found.Endpoints[:min(len(found.Endpoints), podsShown)]...), len(found.Endpoints)
				if found.DNS != nil {
					b.DNS = found.DNS.Name
				}
			}
			view.Backends = append(view.Backends, b)
		}
	}
	return view
}
