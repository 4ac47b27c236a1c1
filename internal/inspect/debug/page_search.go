package debug

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// wanted is the text of the search box, in lower case. Every link of the page is a search too.
type wanted string

func (w wanted) in(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), string(w)) })
}

// object reads "Kind namespace/name".
func (w wanted) object() (object.Ref, bool) {
	name, key, _ := strings.Cut(string(w), " ")
	for _, kind := range kinds.All() {
		if !strings.EqualFold(string(kind.Name), name) {
			continue
		}
		if kind.ClusterWide {
			return object.Ref{Kind: kind.Name, Name: key}, key != ""
		}
		ref, err := object.ParseRef(kind.Name, key)
		return ref, err == nil
	}
	return object.Ref{}, false
}

// found is what a search leads to: what it names, the routes that those are part of, and in turn all that
// those routes are built from.
type found struct {
	*served
	wanted
	text, reading string
	// exact is set if the search is one object or host, and not a text to look for.
	exact bool
	// named are the objects that the search names, and related those that the routes found are built from.
	named, related map[object.Ref]bool
	// namedHosts are shown whole. hostNames are all the names whose problems belong to the result.
	namedHosts    map[model.HostID]bool
	hostNames     map[string]bool
	namedBackends map[string]bool

	hosts        []*model.Host
	listeners    []listenerView
	backends     []*model.Backend
	problems     []problem.Problem
	certificates []certificateView
}

func (s *served) search(text string) *found {
	text = strings.Join(strings.Fields(text), " ")
	f := &found{
		served: s, text: text, wanted: wanted(strings.ToLower(text)),
		named: map[object.Ref]bool{}, related: map[object.Ref]bool{},
		namedHosts: map[model.HostID]bool{}, hostNames: map[string]bool{}, namedBackends: map[string]bool{},
	}
	backends := s.distinctBackends()
	if text == "" {
		f.hosts, f.backends, f.problems, f.certificates = s.hosts, backends, s.problems, s.certificates
		f.findListeners()
		return f
	}
	if ref, ok := f.object(); ok {
		f.exact, f.named[ref], f.reading = true, true, ref.String()+", and what it is part of"
	} else if !f.nameHosts() && (!strings.Contains(text, "://") || f.inProblems() || !f.nameURL()) {
		f.nameByText(backends)
	}
	f.followProblems()
	f.findHosts()
	if len(f.hosts)+len(f.named)+len(f.namedBackends) == 0 && !f.exact && f.nameURL() {
		f.findHosts()
	}
	f.findListeners()
	f.backends = filter(backends, func(b *model.Backend) bool {
		return f.namedBackends[describe.Backend(b.ID)] || f.leadsTo(serviceOf(b.ID))
	})
	f.certificates = filter(s.certificates, func(c certificateView) bool { return f.leadsTo(c.ref) })
	f.problems = filter(s.problems, f.concerns)
	return f
}

// says is true if the search is a text that one of these contains.
func (f *found) says(texts ...string) bool { return !f.exact && f.in(texts...) }

func (f *found) names(ref object.Ref) bool {
	return !ref.IsZero() && (f.named[ref] || f.says(ref.String()))
}

func (f *found) leadsTo(ref object.Ref) bool { return f.names(ref) || !ref.IsZero() && f.related[ref] }

// nameHosts takes the search for the whole name or ID of a host, if there is such a one.
func (f *found) nameHosts() bool {
	for _, host := range f.served.hosts {
		if strings.EqualFold(titleOf(host), f.text) || strings.EqualFold(host.ID().String(), f.text) {
			f.exact, f.reading = true, "The host "+titleOf(host)+", and what it is built from"
			f.namedHosts[host.ID()], f.hostNames[host.Name] = true, true
		}
	}
	return f.exact
}

// nameURL takes the search for a URL, or for a name that only a wildcard or a catch-all serves.
func (f *found) nameURL() bool {
	request, err := explain.Parse(explain.Question{URL: f.text})
	if err != nil || !strings.Contains(request.Authority, ".") && !strings.Contains(f.text, "://") {
		return false
	}
	name, _ := simulate.SplitAuthority(strings.ToLower(request.Authority))
	name = strings.TrimSuffix(name, ".")
	f.exact, f.hostNames[name], f.reading = true, true, "Where requests for "+name+" go"
	for set := range f.listenersOf {
		host := simulate.Hosts(f.served, set, name)[0]
		f.namedHosts[host.ID()], f.hostNames[host.Name] = true, true
	}
	return true
}

func problemTexts(p problem.Problem) []string {
	texts := []string{string(p.Code), p.Field + " = \"" + p.Value + "\"", p.Message + "; " + p.Instead, p.Fix, p.Text()}
	if p.File != "" {
		texts = append(texts, fmt.Sprintf("%s:%d", filepath.ToSlash(p.File), p.Line))
	}
	return texts
}

// inProblems tells a URL that an annotation holds from one that a client would ask for.
func (f *found) inProblems() bool {
	quotes := func(p problem.Problem) bool { return strings.EqualFold(p.Value, f.text) }
	return slices.ContainsFunc(f.served.problems, quotes)
}

func (f *found) nameByText(backends []*model.Backend) {
	for _, b := range backends {
		if f.says(backendTexts(b)...) {
			f.namedBackends[describe.Backend(b.ID)] = true
		}
	}
	for _, c := range f.served.certificates {
		if f.says(c.Names...) {
			f.named[c.ref] = true
		}
	}
	for _, p := range f.served.problems {
		if f.says(problemTexts(p)...) {
			f.named[p.Object] = true
		}
	}
}

// followProblems leads from an object that is missing to those that want it.
func (f *found) followProblems() {
	var wanting []object.Ref
	for _, p := range f.served.problems {
		// An Ingress's route knows its missing Service, so only that route is found.
		byRoute := p.Absent.Kind == object.Service && p.Object.Kind == object.Ingress
		if !byRoute && f.names(p.Absent) {
			wanting = append(wanting, p.Object)
		}
	}
	for _, ref := range wanting {
		f.named[ref] = true
	}
}

func (f *found) matchesRoute(r routeView) bool {
	return slices.ContainsFunc(r.objects, f.names) || f.says(r.texts()...) ||
		slices.ContainsFunc(r.Backends, func(b backendView) bool { return f.namedBackends[b.Name] || f.says(b.Name) })
}

// matchingRoutes are all of them if the search names the host, or something that holds for the whole host.
func (f *found) matchingRoutes(host *model.Host) (matching []routeView, others int, whole bool) {
	routes := f.routesOf(host)
	head, objects := f.headOf(host)
	if f.text == "" || f.namedHosts[host.ID()] || f.says(head.texts()...) || slices.ContainsFunc(objects, f.names) {
		return routes, 0, true
	}
	matching = filter(routes, f.matchesRoute)
	return matching, len(routes) - len(matching), false
}

func (f *found) findHosts() {
	// An object whose rules have all lost or been refused still leads to the hosts that it asks for.
	asked := map[string]bool{}
	for ref, names := range f.declared {
		if f.names(ref) {
			for _, name := range names {
				asked[name] = true
			}
		}
	}
	for _, host := range f.served.hosts {
		if len(f.namedHosts) > 0 && !f.namedHosts[host.ID()] {
			continue
		}
		routes, _, whole := f.matchingRoutes(host)
		if !whole && len(routes) == 0 && !asked[host.Name] {
			continue
		}
		f.hosts = append(f.hosts, host)
		_, objects := f.headOf(host)
		for _, r := range routes {
			objects = append(objects, r.objects...)
		}
		if whole {
			f.hostNames[host.Name] = true
			objects = append(objects, host.Source.Object)
			for _, loser := range host.Losers {
				objects = append(objects, loser.Source.Object)
			}
		}
		f.relate(objects)
	}
}

func (f *found) relate(objects []object.Ref) {
	for _, ref := range objects {
		f.related[ref] = true
	}
}

func (f *found) findListeners() {
	sets := map[model.HostSet]bool{}
	for _, host := range f.hosts {
		sets[host.Set] = true
	}
	for _, l := range f.served.listeners {
		view := f.viewListener(l)
		if f.says(view.Name) || f.matchesRoute(view.Route) || view.hosts != nil && sets[*view.hosts] {
			f.listeners = append(f.listeners, view)
			f.relate(view.Route.objects)
		}
	}
}

// concerns is also true of what bears on every host: errors of Lintel itself and of its settings.
func (f *found) concerns(p problem.Problem) bool {
	everywhere := p.Severity == problem.Error && (p.Object.IsZero() || p.Object.Kind == object.ConfigMap && p.Closed)
	return everywhere || f.leadsTo(p.Object) || f.names(p.Absent) || f.says(problemTexts(p)...) ||
		slices.ContainsFunc(f.declared[p.Object], func(name string) bool { return f.hostNames[name] || f.says(name) })
}

func (f *found) viewHost(host *model.Host) hostView {
	view, _ := f.headOf(host)
	routes, others, _ := f.matchingRoutes(host)
	shown := len(routes)
	if !f.namedHosts[host.ID()] && (f.text == "" || len(f.hosts) > 1) {
		shown = min(shown, routesShown)
	}
	view.Routes, view.More = append(view.Routes, routes[:shown]...), others+len(routes)-shown
	return view
}

// viewBackend has every pod of a backend that the search names.
func (f *found) viewBackend(b *model.Backend) backendView {
	if f.text != "" && (f.named[serviceOf(b.ID)] || f.namedBackends[describe.Backend(b.ID)]) {
		return viewOfBackend(b, len(b.Endpoints))
	}
	return viewOfBackend(b, podsShown)
}
