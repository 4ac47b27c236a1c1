package simulate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// UsualPort is the port that a URL of the scheme implies.
func UsualPort(scheme model.Scheme) uint16 {
	if scheme == model.HTTPS {
		return 443
	}
	return 80
}

// HostSetFor picks the hosts that a URL is meant for. Gateways with addresses of their own can share a port,
// and a URL does not say which it leads to, so the most specific host decides, and then the Ingresses' own set.
// A port that no listener has is taken for the usual one, as a load balancer may map it.
func HostSetFor(m Model, listeners []*model.Listener, scheme model.Scheme, authority string) model.HostSet {
	if sets := HostSetsFor(m, listeners, scheme, authority); len(sets) > 0 {
		return sets[0]
	}
	return ""
}

// HostSetsFor is the choice of HostSetFor, followed by the other sets in which a host takes the URL.
// It is empty if no listener has the port.
func HostSetsFor(m Model, listeners []*model.Listener, scheme model.Scheme, authority string) []model.HostSet {
	host, portText := SplitAuthority(authority)
	port, _ := strconv.ParseUint(strings.TrimPrefix(portText, ":"), 10, 16) // It is zero if there is none.
	var sets []model.HostSet
	for _, wanted := range []uint16{uint16(port), UsualPort(scheme)} {
		for _, l := range listeners {
			if l.PublicPort == wanted && l.Scheme() == scheme {
				sets = append(sets, l.Hosts)
			}
		}
		if len(sets) > 0 {
			break
		}
	}
	if slices.Sort(sets); len(sets) < 2 {
		return sets
	}
	var claiming []model.HostSet
	for _, name := range HostNames(strings.ToLower(strings.TrimSuffix(host, "."))) {
		for _, set := range sets {
			if h := m.Host(model.HostID{Set: set, Name: name}); h != nil && !Unclaimed(h) && !slices.Contains(claiming, set) {
				claiming = append(claiming, set)
			}
		}
	}
	if len(claiming) == 0 {
		return sets[:1]
	}
	return claiming
}

// ListenerOf is the one listener that serves a set. It is nil for the Ingresses' set, which has two.
func ListenerOf(m Model, set model.HostSet) *model.Listener {
	if set == "" {
		return nil
	}
	for _, l := range m.Listeners() {
		if l.Hosts == set {
			return l
		}
	}
	return nil
}

// Unclaimed is true of a catch-all that no object has a rule for.
func Unclaimed(h *model.Host) bool {
	hasSource := func(r model.Route) bool { return !r.Source.Object.IsZero() }
	return h.Name == model.CatchAll && len(h.TCP) == 0 && !slices.ContainsFunc(h.Routes, hasSource)
}

// SampleHost makes up a host that a name of the model takes.
func SampleHost(name string) string {
	if name == model.CatchAll {
		return ProbeName + ".invalid"
	}
	return strings.Replace(name, "*", ProbeName, 1)
}
