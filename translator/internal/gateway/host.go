package gateway

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// hostBuilder gathers what the routes of one host name are made from.
//
// On each socket one listener owns the host. The host gets the owner's routes that cover its name, wider ones
// included, because Envoy never falls through to another host.
type hostBuilder struct {
	view   View
	report *resolve.Report
	name   string
	// entries are in the order in which they are tried.
	entries []entry
	// addresses are the allow and deny rules that an Ingress puts on the whole host.
	addresses []model.AddressRule
	// joined is set if an Ingress has the host too, and so has a say in the order.
	joined bool
}

// add takes routes in their order. What a host repeats from wider names is bounded, or one route that
// names no host could multiply the size of every table.
func (b *hostBuilder) add(attachments []*Attachment) {
	inherited, seen := limits.Cost{}, map[*Route]bool{}
	for next, a := range attachments {
		if seen[a.route] {
			continue // It has a more specific name for this host too.
		}
		seen[a.route] = true
		var own []entry
		for i := range a.route.rules {
			for j := range a.route.rules[i].matches {
				own = append(own, entry{a, &a.route.rules[i], &a.route.rules[i].matches[j]})
			}
		}
		if a.Host.Name != b.name {
			inherited = inherited.Plus(a.route.cost)
		}
		if inherited.Times(limits.UnderWildcardsShare).Excessive() {
			message := "the listener's routes for " + a.Host.Name +
				" are too large to repeat under each more specific host"
			b.report.Add(a.route.Ref, limits.Exceeded(message, "give the routes host names").
				At("spec.hostnames", "").
				Applying("on those hosts, what their own and the older routes do not take gets 503"))
			b.entries = append(b.entries, overflow(attachments[next:])...)
			return
		}
		b.entries = append(b.entries, own...)
	}
}

// overflow closes what the routes that a host has no room for might have taken. That is whatever is left over and,
// ahead of the wider routes that the host does have, the start that their guarded paths have in common.
func overflow(omitted []*Attachment) []entry {
	a := omitted[0]
	stub := &Attachment{Place: a.Place, listener: a.listener, declared: a.declared,
		route: &Route{Ref: a.route.Ref, age: a.route.age, guards: routeGuards{closed: problem.LimitExceeded}}}
	entries := []entry{{stub, &rule{field: "spec"}, &match{declared: "/", rank: [5]int{-1}}}}
	var guarded []string
	for _, other := range omitted {
		for _, r := range other.route.rules {
			for i := 0; i < len(r.matches) && (other.route.guards.any() || r.filters.auth != nil); i++ {
				guarded = append(guarded, regexp.QuoteMeta(cmp.Or(r.matches[i].path, "/")))
			}
		}
	}
	if guarded == nil {
		return entries
	}
	start := pattern.CommonPrefix(guarded)
	ahead := *stub
	ahead.declared = a.Host.Name
	first := match{kind: regexPath, path: start, declared: start, rank: [5]int{int(exactPath) + 1}}.widened()
	return append(entries, entry{&ahead, &rule{field: "spec"}, &first})
}

func (b *hostBuilder) guarded() bool {
	return slices.ContainsFunc(b.entries, func(e entry) bool { return e.guarded() })
}

func (b *hostBuilder) rules(addresses []model.AddressRule) []hosting.Rule {
	b.addresses = addresses
	slices.SortStableFunc(b.entries, compareEntries)
	if !b.joined {
		b.reportBypassed()
	}
	rules := make([]hosting.Rule, len(b.entries))
	for i := range b.entries {
		e := &b.entries[i]
		rules[i] = hosting.Rule{
			Source: e.source(), Path: pattern.Tidy(e.match.path),
			Exact: e.match.kind == exactPath, Regex: e.match.kind == regexPath,
			Routes: b.routes(e), Guards: &e.route.guards.settings, Checked: e.rule.filters.auth != nil,
		}
	}
	return rules
}

func certificateOf(view View, l *Listener) *model.Certificate {
	if l.certificate.IsZero() {
		return nil
	}
	pair, _ := resolve.KeyPair(view.Certificate(l.certificate))
	return pair
}

func listenerSource(l *Listener) model.Source {
	return model.Source{Object: l.ID.Parent, Field: l.field}
}

// streamOf is where the connections of a TLS listener's host go: to the oldest route with the most specific name.
func streamOf(view View, owner *Listener, attachments []*Attachment, r *resolve.Report) []model.Target {
	if len(attachments) == 0 || !owner.usable() {
		return []model.Target{{Invalid: true, Weight: 1}}
	}
	best := slices.MinFunc(attachments, func(a, b *Attachment) int {
		return cmp.Or(cmp.Compare(specificity(b.declared), specificity(a.declared)), a.Compare(b))
	})
	return best.streamTargets(view, r)
}

// BuildHost builds a host of a socket that is not the Ingress input's. It is nil for a name that nothing serves.
func BuildHost(view View, id model.HostID) (*model.Host, []problem.Problem) {
	owner := ownerAmong(view, rivalsFor(view, string(id.Set), id), covering(id.Name))
	if owner == nil || owner.socket.protocol == model.ListenTCP || owner.socket.udp() {
		return nil, nil
	}
	b := &hostBuilder{view: view, report: &resolve.Report{}, name: id.Name}
	host := &model.Host{Set: id.Set, Name: id.Name, Source: listenerSource(owner)}
	attachments := attachedUnder(view, owner, covering(id.Name))
	if owner.protocol == gatewayv1.TLSProtocolType {
		host.Certificate, host.TCP = certificateOf(view, owner), streamOf(view, owner, attachments, b.report)
		return host, b.report.Problems
	}
	switch {
	case owner.borrows:
		host.Certificate = view.DefaultCertificate()
	case owner.socket.shared:
		// A wider name may be another tenant's, so no host leaves its handshakes to one.
		host.Certificate = certificateOf(view, owner)
	case owner.terminates:
		// Only the listener's own name has the certificate, so a handshake tells which listener it was for.
		misdirected := model.Route{Match: model.Match{OtherHandshake: owner.Host.Name}}
		host.Routes = []model.Route{
			misdirected.Answering(http.StatusMisdirectedRequest, "the connection was opened for another listener"),
		}
		if owner.Host == id {
			host.Certificate = certificateOf(view, owner)
		}
	}
	b.add(attachments)
	policy := view.Policy()
	guarded := b.guarded() || len(policy.BlockedRanges) > 0 || policy.Snippets.Present
	host.Routes = slices.Concat(host.Routes, hosting.Preamble(guarded, policy.BlockedHeaders), policy.Snippets.Refusals)
	for _, rule := range b.rules(policy.Snippets.Addresses) {
		policy.Snippets.Admit(rule.Routes)
		host.Routes = append(host.Routes, rule.Routes...)
	}
	host.Routes = slices.Clip(host.Routes)
	hosting.UseBackends(view, host)
	return host, b.report.Problems
}
