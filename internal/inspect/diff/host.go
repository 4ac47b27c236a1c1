package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
)

// host compares one name. Where a side lacks it, its requests go to a wildcard or the catch-all there.
func (r *Report) host(id model.HostID, before, after *State) {
	name, hostname := id.Name, strings.Replace(id.Name, "*", simulate.ProbeName, 1)
	was, is := simulate.Hosts(before, id.Set, hostname)[0], simulate.Hosts(after, id.Set, hostname)[0]
	count := len(r.Changes)
	switch {
	case before.Host(id) == nil:
		r.Changes = append(r.Changes, Change{Kind: HostAdded, Host: name, Ingress: is.Source.Object})
	case after.Host(id) == nil:
		r.Changes = append(r.Changes, Change{Kind: HostRemoved, Host: name, From: was.Source.Object})
	}
	if after.Host(id) != nil {
		r.handshake(name, simulate.Handshake(before, id.Set, hostname), simulate.Handshake(after, id.Set, hostname))
	}
	if len(differingFields(was, is)) == 0 {
		return
	}
	if was.Name == is.Name {
		if len(r.Changes) == count {
			r.details(Change{Host: name}, differingFields(withoutRoutes(was, is), withoutRoutes(is, was)))
		}
		r.changed(Change{Host: name, Subject: "names of several labels"}, deeperNames(was), deeperNames(is))
	}
	routes := &routeComparison{Report: r, set: id.Set, name: name, hostname: hostname, before: before, after: after}
	routes.compare(was, is, len(r.Changes) > count)
	if len(r.Changes) > count {
		return
	}
	// A wildcard host holds copies of the catch-all's routes, whose changes are reported under the catch-all.
	if slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Host == model.CatchAll }) {
		was, is = withoutBorrowed(*was), withoutBorrowed(*is)
	}
	r.details(Change{Host: name}, differingFields(was, is))
}

func (r *Report) handshake(name string, was, is *model.Host) {
	was, is = cmp.Or(was, &model.Host{}), cmp.Or(is, &model.Host{})
	passthrough := func(h *model.Host) string {
		if h.Passthrough == nil {
			return ""
		}
		return describe.Backend(*h.Passthrough)
	}
	r.changed(Change{Host: name, Subject: "certificate"}, certificate(was.Certificate), certificate(is.Certificate))
	r.changed(Change{Host: name, Subject: "TLS options"}, string(encode(was.TLS)), string(encode(is.TLS)))
	r.changed(Change{Host: name, Subject: "TLS passthrough"}, passthrough(was), passthrough(is))
	r.changed(Change{Host: name, Subject: "TLS connections"}, describe.Targets(was.TCP), describe.Targets(is.TCP))
	if a, b := was.ClientAuth, is.ClientAuth; a != nil && b != nil && len(differingFields(a.Trust, b.Trust)) > 0 {
		r.changed(Change{Kind: GuardChanged, Host: name, Subject: "trusted client certificates"}, "one set", "another")
	}
}

// withoutRoutes is a host's own settings. Client certificates that only one side asks for show on each path.
func withoutRoutes(host, other *model.Host) model.Host {
	h := *host
	h.Routes, h.ClientAuth = nil, nil
	if host.ClientAuth != nil && other.ClientAuth != nil {
		auth := *host.ClientAuth
		auth.Routes, h.ClientAuth = nil, &auth
	}
	return h
}

func borrowed(r model.Route) bool { return r.Borrowed }

func withoutBorrowed(h model.Host) *model.Host {
	h.Routes = slices.DeleteFunc(slices.Clone(h.Routes), borrowed)
	return &h
}

// deeperNames says who has a.b.example when the host is *.example.
func deeperNames(h *model.Host) string {
	if strings.HasPrefix(h.Name, "*.") && slices.ContainsFunc(h.Routes, borrowed) {
		return "unclaimed"
	}
	return "served by this host"
}
