package debug

import (
	"cmp"
	"maps"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// served is a copy of what the replica serves. Its parts are immutable, so changes are held up only
// while pointers are copied.
type served struct {
	whole model.Delta
	// hosts are sorted by name, the catch-alls last, and problems by severity.
	hosts        []*model.Host
	listeners    []*model.Listener
	listenersOf  map[model.HostSet][]*model.Listener
	certificates []certificateView
	problems     []problem.Problem
	// worst is the severity of each object's worst error or warning.
	worst map[object.Ref]problem.Severity
	// declared has the hosts that each object with a problem asks for, as a broken one may have no route there.
	declared map[object.Ref][]string
	// parents are the Gateways and ListenerSets that each of Gateway API's routes names.
	parents map[object.Ref][]object.Ref
}

var severities = []problem.Severity{problem.Error, problem.Warning, problem.Info}

func (s server) capture() *served {
	all := &served{
		problems: s.state.Problems(), listenersOf: map[model.HostSet][]*model.Listener{},
		worst: map[object.Ref]problem.Severity{}, declared: map[object.Ref][]string{},
		parents: map[object.Ref][]object.Ref{},
	}
	s.state.Read(func(m Model) {
		all.whole = m.Model()
		for _, p := range all.problems {
			if _, known := all.declared[p.Object]; !known {
				all.declared[p.Object] = declaredHosts(m.Object(p.Object))
			}
		}
		all.noteParents(m)
	})
	slices.SortStableFunc(all.problems, func(a, b problem.Problem) int {
		return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
	})
	for _, p := range slices.Backward(all.problems) {
		if p.Severity != problem.Info && !p.Object.IsZero() {
			all.worst[p.Object] = p.Severity
		}
	}
	all.hosts = slices.SortedFunc(maps.Values(all.whole.Hosts), compareHosts)
	all.listeners = model.SortedListeners(all.whole.Listeners)
	for _, l := range all.listeners {
		if l.Scheme() != "" {
			all.listenersOf[l.Hosts] = append(all.listenersOf[l.Hosts], l)
		}
	}
	all.certificates = certificatesOf(all.hosts, all.whole.DefaultCertificate)
	return all
}

func (s *served) noteParents(m Model) {
	for _, host := range s.whole.Hosts {
		for i := range host.Routes {
			if ref := host.Routes[i].Source.Object; ref.Kind.IsRoute() && s.parents[ref] == nil {
				s.parents[ref] = gatewayapi.Parents(m.Object(ref))
			}
		}
	}
}

func compareHosts(a, b *model.Host) int {
	sortName := func(h *model.Host) string {
		if h.Name == model.CatchAll {
			return "~"
		}
		return h.Name
	}
	return cmp.Or(cmp.Compare(sortName(a), sortName(b)), cmp.Compare(a.Set, b.Set))
}

// Edge implements simulate.Model.
func (s *served) Edge() *model.Edge { return s.whole.Edge }

// Host implements simulate.Model.
func (s *served) Host(id model.HostID) *model.Host { return s.whole.Hosts[id] }

// Listeners are sorted by name.
func (s *served) Listeners() []*model.Listener { return slices.Clone(s.listeners) }

func (s *served) totals() (t totals) {
	for _, host := range s.hosts {
		if host.Name != model.CatchAll {
			t.Hosts++
		}
	}
	if t.Certificates = len(s.certificates); t.Certificates > 0 {
		t.FirstExpiry = s.certificates[0].NotAfter
	}
	counts := map[problem.Severity]int{}
	for _, p := range s.problems {
		counts[p.Severity]++
		t.Blind = t.Blind || p.Code == problem.WatchBroken
	}
	t.Errors, t.Warnings, t.Notes = counts[problem.Error], counts[problem.Warning], counts[problem.Info]
	return t
}

func declaredHosts(o object.Object) (hosts []string) {
	add := func(names ...gatewayv1.Hostname) {
		for _, name := range names {
			hosts = append(hosts, string(name))
		}
	}
	addListener := func(name *gatewayv1.Hostname) { add(*cmp.Or(name, new(gatewayv1.Hostname(model.CatchAll)))) }
	switch o := o.(type) {
	case *networkingv1.Ingress:
		for _, rule := range o.Spec.Rules {
			hosts = append(hosts, cmp.Or(rule.Host, model.CatchAll))
		}
		for _, entry := range o.Spec.TLS {
			hosts = append(hosts, entry.Hosts...)
		}
	case *gatewayv1.HTTPRoute:
		add(o.Spec.Hostnames...)
	case *gatewayv1.GRPCRoute:
		add(o.Spec.Hostnames...)
	case *gatewayv1.TLSRoute:
		add(o.Spec.Hostnames...)
	case *gatewayv1.Gateway:
		for _, l := range o.Spec.Listeners {
			addListener(l.Hostname)
		}
	case *gatewayv1.ListenerSet:
		for _, l := range o.Spec.Listeners {
			addListener(l.Hostname)
		}
	}
	return hosts
}

type certificateView struct {
	Secret   string    `json:"secret"`
	Names    []string  `json:"names"`
	NotAfter time.Time `json:"notAfter"`
	Hosts    int       `json:"hosts"`
	Default  bool      `json:"default,omitempty"`

	ref object.Ref
}

// certificatesOf lists each Secret once, the first to expire first.
func certificatesOf(hosts []*model.Host, fallback *model.Certificate) []certificateView {
	var list []certificateView
	index := map[object.Ref]int{}
	add := func(c *model.Certificate, hosts int) {
		if c == nil || c.Source.Object.IsZero() {
			return
		}
		ref := c.Source.Object
		if _, known := index[ref]; !known {
			index[ref] = len(list)
			list = append(list, certificateView{
				ref: ref, Secret: ref.Key(), Names: c.Names, NotAfter: c.NotAfter, Default: c.Default,
			})
		}
		list[index[ref]].Hosts += hosts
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
