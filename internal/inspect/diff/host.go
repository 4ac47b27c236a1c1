package diff

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/match"
	"github.com/lintel-ingress/lintel/internal/model"
)

// otherPaths stands for the rule of requests that no declared path takes.
const otherPaths = "other paths"

// host compares one name. Where a side lacks it, its requests go to a wider host there.
func (r *Report) host(name string, before, after *State) {
	hostname := strings.Replace(name, "*", unclaimed, 1)
	was, is := match.Hosts(hostname, before.host)[0], match.Hosts(hostname, after.host)[0]
	switch {
	case before.hosts[name] == nil:
		r.Changes = append(r.Changes, Change{Kind: HostAdded, Host: name, Ingress: is.Source.Object})
	case after.hosts[name] == nil:
		r.Changes = append(r.Changes, Change{Kind: HostRemoved, Host: name, From: was.Source.Object})
	}
	if after.hosts[name] != nil {
		r.handshake(name, match.Handshake(hostname, before.host), match.Handshake(hostname, after.host))
	}
	if was == is || sameRoutes(pointers(allRoutes(was)), pointers(allRoutes(is))) {
		return
	}
	wasRules, isRules := rules(was), rules(is)
	all := union(wasRules, isRules)
	for _, rule := range all {
		old, next := wasRules[rule], isRules[rule]
		// Probing every rule costs the square of their number, so on a crowded host only the changed ones are.
		if len(all) <= 200 || !sameRoutes(old, next) {
			path := samplePath(slices.Concat(next, old)[0])
			r.path(Change{Host: name, Rule: rule}, treat(was, hostname, path), treat(is, hostname, path))
		}
	}
	b, a := treat(was, hostname, "/"+unclaimed), treat(is, hostname, "/"+unclaimed)
	if b.main.Path == "" && a.main.Path == "" {
		r.path(Change{Host: name, Rule: otherPaths}, b, a)
	}
	// Routes that no rule declares, such as app-root's, show at the root.
	if b, a = treat(was, hostname, "/"), treat(is, hostname, "/"); (b.main.Redirect != nil && b.main.Path == "") || (a.main.Redirect != nil && a.main.Path == "") {
		r.changed(Change{Host: name, Rule: "/", Subject: "answer", Ingress: a.main.Source.Object}, describe.Action(b.main), describe.Action(a.main))
	}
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
	if was.ClientAuth != nil && is.ClientAuth != nil && !sameTrust(was.ClientAuth.Trust, is.ClientAuth.Trust) {
		r.Changes = append(r.Changes, Change{Kind: GuardChanged, Host: name, Subject: "trusted client certificates", Before: "one set", After: "another"})
	}
}

func sameTrust(a, b model.Authority) bool {
	return a.Depth == b.Depth && bytes.Equal(a.CA, b.CA) && bytes.Equal(a.CRL, b.CRL)
}

func pointers(routes []model.Route) []*model.Route {
	list := make([]*model.Route, len(routes))
	for i := range routes {
		list[i] = &routes[i]
	}
	return list
}

// rules groups a host's routes by the path that they were declared with.
func rules(h *model.Host) map[string][]*model.Route {
	grouped := map[string][]*model.Route{}
	for _, route := range pointers(allRoutes(h)) {
		if route.Path != "" && !match.Borrowed(route) {
			grouped[describe.Rule(route)] = append(grouped[describe.Rule(route)], route)
		}
	}
	return grouped
}

// sameRoutes ignores where in its Ingress a rule stands.
func sameRoutes(a, b []*model.Route) bool {
	return slices.EqualFunc(a, b, func(a, b *model.Route) bool {
		x, y := *a, *b
		x.Source.Field, y.Source.Field, x.Why, y.Why = "", "", "", ""
		return reflect.DeepEqual(x, y)
	})
}

// path compares what the requests of one rule get.
func (r *Report) path(c Change, was, is *treatment) {
	count := len(r.Changes)
	before, after := describe.Action(was.main), describe.Action(is.main)
	from, to := was.main.Source.Object, is.main.Source.Object
	own := func(t *treatment) bool {
		return t.claimed() && (describe.Rule(t.main) == c.Rule || c.Rule == otherPaths)
	}
	if is.claimed() {
		c.Ingress = to
	}
	moved := c
	moved.Before, moved.After = before, after
	switch {
	case own(was) && !own(is) && (from == to || !is.claimed() || len(is.main.Path) < len(was.main.Path)):
		moved.Kind, moved.From = PathRemoved, from
	case was.claimed() && is.claimed() && from != to && (own(was) || own(is)):
		moved.Kind, moved.From = PathTaken, from
	case own(is) && !own(was):
		moved.Kind = PathAdded
	case !own(is) && c.Rule != otherPaths:
		return // Another rule has these requests on both sides, and speaks for them.
	case before != after:
		moved.Kind, moved.Subject = Changed, "destination"
	}
	if moved.Kind != "" {
		r.Changes = append(r.Changes, moved)
	}
	// A path that no longer reaches a backend has lost its guards, but has not been opened.
	if is.main.Forward != nil && was.claimed() {
		r.facts(c, was.guards, is.guards, true)
	}
	if (is.main.Forward != nil) == (was.main.Forward != nil) && was.claimed() && is.claimed() {
		r.facts(c, was.facts, is.facts, false)
	}
	if len(r.Changes) == count && was.claimed() && !sameRoutes(was.routes, is.routes) {
		c.Subject = "details"
		r.changed(c, "", "something that is not shown here, such as how the path is matched, a header's value or a password")
	}
}

func (r *Report) facts(c Change, before, after []describe.Fact, guards bool) {
	index := func(facts []describe.Fact) map[string]string {
		details := map[string]string{}
		for _, f := range facts {
			details[f.Name] = strings.TrimPrefix(details[f.Name]+"; "+f.Detail, "; ")
		}
		return details
	}
	was, is := index(before), index(after)
	for _, name := range union(was, is) {
		switch c.Subject = name; {
		case !guards:
		case is[name] == "":
			c.Kind = GuardRemoved
		case was[name] == "":
			c.Kind = GuardAdded
		default:
			c.Kind = GuardChanged
		}
		r.changed(c, was[name], is[name])
	}
}
