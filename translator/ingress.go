package translator

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Ingress is one of ours, parsed and with its references resolved.
type Ingress struct {
	Ref object.Ref
	Ownership
	// Names are the hosts that it has rules for, its aliases and its www twins.
	Names []string

	created  time.Time
	options  *options.Options
	hosts    []hostRules
	tls      []networkingv1.IngressTLS
	fallback *path
	// hostIndex has the position of each of hosts.
	hostIndex map[string]int
	tlsIndex
	// aliases are more names for the first of hosts.
	aliases []string
	references
	// routeSize is roughly the bytes that each of its routes repeats.
	routeSize int
	// serverSize is the bytes that its server snippet adds to each route of its hosts.
	serverSize int
	// wildcardCopies is how many times its wildcard hosts repeat the rules without a host.
	wildcardCopies int
	// hasGuard is set if it asks, or may have asked, for any guard.
	hasGuard bool

	closed closure
	// unsafe is set when not even the Ingress's regexes may be sent to a proxy.
	unsafe bool
}

// closure is what an Ingress's broken guards have closed.
type closure struct {
	paths, challenges bool
	// hosts is the problem that closes the Ingress's whole hosts.
	hosts *problem.Problem
}

type hostRules struct {
	name, field string
	paths       []path
	cost        cost
	// dormant rules, of a refused Ingress, count only on a host that another Ingress serves.
	dormant bool
}

type path struct {
	field, text, pathType string
	// service is nil for a resource backend.
	service *networkingv1.IngressServiceBackend
	// standalone marks the defaultBackend of an Ingress without rules.
	standalone bool
	// closedUnder is set on what stands for guarded paths that cannot be served, to the prefix that answers 503.
	closedUnder string
}

func (p *path) exact() bool { return p.pathType == string(networkingv1.PathTypeExact) }

// CompareAge puts the Ingress that wins a conflict first: the oldest, then the greater name.
func CompareAge(a, b *Ingress) int {
	if a.created.IsZero() != b.created.IsZero() {
		return b.created.Compare(a.created) // One with no time is the newest.
	}
	return cmp.Or(a.created.Compare(b.created), strings.Compare(b.Ref.Key(), a.Ref.Key()))
}

// Canary reports whether the Ingress only offers alternatives to the rules of others.
func (ing *Ingress) Canary() bool { return ing.options.Canary.Enabled }

func (ing *Ingress) rulesFor(host string) *hostRules {
	if i, ok := ing.hostIndex[host]; ok {
		return &ing.hosts[i]
	}
	return nil
}

func (ing *Ingress) addHost(host hostRules) {
	ing.hostIndex[host.name] = len(ing.hosts)
	ing.hosts, ing.Names = append(ing.hosts, host), append(ing.Names, host.name)
}

func (ing *Ingress) source(field string) model.Source {
	return model.Source{Object: ing.Ref, Field: field}
}

// waived reports whether the operator has accepted a problem for the Ingress.
func (ing *Ingress) waived(flags *settings.Flags, code problem.Code) bool {
	return slices.Contains(flags.Waivers, settings.Waiver{Ingress: ing.Ref, Code: code})
}

// ingressParser holds what parsing one Ingress needs.
type ingressParser struct {
	*Ingress
	view   View
	config *Config
	report *report
}

// ParseIngress is nil for an Ingress that is gone or not ours.
func ParseIngress(view View, ref object.Ref) (*Ingress, []problem.Problem) {
	in := view.Ingress(ref)
	if in == nil {
		return nil, nil
	}
	owner := Owner(view, in)
	if !owner.Ours {
		return nil, nil
	}
	p := &ingressParser{view: view, config: view.Config(), report: &report{},
		Ingress: &Ingress{Ref: ref, Ownership: owner, created: in.CreationTimestamp.Time, tls: in.Spec.TLS,
			hostIndex: map[string]int{}, tlsIndex: indexTLS(in.Spec.TLS)}}

	annotations, oversized := withinLimit(in.Annotations)
	var findings []options.Finding
	p.options, findings = p.config.global.Parse(owner.Nginx, annotations)
	for _, f := range findings {
		p.fail(f.Closes, f.Problem)
	}
	p.hasGuard = !p.Canary() && (p.closed.paths || oversized != "" || guardsPaths(p.options) || restricts(p.options.ServerSnippet))
	p.rules(&in.Spec)
	p.otherNames()
	if !p.Canary() {
		p.resolve()
		p.checkClientKnown()
		p.checkTLSHosts()
	}
	p.checkLimits(annotations, oversized)
	if reason := view.Rejection(ref); reason != "" {
		p.refuse(*rejected(ref, reason))
	}
	return p.Ingress, abridged(p.report.problems)
}

// abridged keeps an Ingress with thousands of like mistakes from raising as many Events.
func abridged(problems []problem.Problem) (kept []problem.Problem) {
	const each = 100
	counts := map[problem.Code]int{}
	for _, p := range problems {
		if counts[p.Code]++; counts[p.Code] == each {
			p.Message += "; any more with this code are not listed"
		}
		if counts[p.Code] <= each {
			kept = append(kept, p)
		}
	}
	return kept
}

// fail reports a problem and closes what it leaves unguarded, unless the operator has waived it.
func (p *ingressParser) fail(reach options.Reach, fault problem.Problem) {
	switch {
	case reach == options.Nothing || p.Canary(): // A canary's traffic has its primary's guards.
	case p.waived(p.view.Flags(), fault.Code):
		fault.Waived = true
	default:
		fault.Closed, p.closed.paths = true, true
		p.closed.challenges = p.closed.challenges || reach == options.AllPaths
		if reach == options.Hosts && p.closed.hosts == nil {
			p.closed.hosts = &fault
		}
	}
	p.report.add(p.Ref, fault)
}

// refuse closes the whole Ingress, and the hosts on which others rely on its guards. No waiver applies.
func (p *ingressParser) refuse(fault problem.Problem) {
	fault.Closed, p.unsafe = true, true
	p.closed.paths, p.closed.challenges = true, true
	if p.closed.hosts == nil && (p.options.Client.Enabled() || restricts(p.options.ServerSnippet)) {
		p.closed.hosts = &fault
	}
	p.report.add(p.Ref, fault)
}

func (p *ingressParser) rules(spec *networkingv1.IngressSpec) {
	if backend := spec.DefaultBackend; backend != nil {
		p.fallback = &path{field: "spec.defaultBackend", text: "/", service: backend.Service, standalone: len(spec.Rules) == 0}
		if p.fallback.standalone && p.mayUse(model.CatchAll, p.fallback.field) {
			p.addHost(hostRules{name: model.CatchAll, field: p.fallback.field})
		}
	}
	for i, rule := range spec.Rules {
		field := fmt.Sprintf("spec.rules[%d]", i)
		name, ok := p.hostName(rule.Host, field+".host")
		if !ok {
			continue
		}
		if p.rulesFor(name) == nil {
			p.addHost(hostRules{name: name, field: field + ".host"})
		}
		if rule.HTTP == nil {
			continue
		}
		host := p.rulesFor(name)
		for j, declared := range rule.HTTP.Paths {
			if parsed, ok := p.path(declared, fmt.Sprintf("%s.http.paths[%d]", field, j)); ok {
				host.paths = append(host.paths, parsed)
			}
		}
	}
}

func canonicalHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

func (p *ingressParser) hostName(declared, field string) (string, bool) {
	if declared == "" {
		return model.CatchAll, p.mayUse(model.CatchAll, field)
	}
	name := canonicalHost(declared)
	_, malformed := syntax.Hostname.Parse(strings.TrimPrefix(name, "*."))
	if _, notAddress := netip.ParseAddr(name); malformed != nil || notAddress == nil || len(name) > 253 {
		p.report.add(p.Ref, problem.Problem{Code: problem.HostInvalid, Field: field, Value: declared,
			Message: "it is not a DNS name", Fix: "write a name such as shop.example.com or *.example.com, with no scheme, port or path"})
		return "", false
	}
	return name, p.mayUse(name, field)
}

func (p *ingressParser) mayUse(host, field string) bool {
	reserved, refused := reservedBy(p.view.Flags().HostOwners, p.Ref.Namespace, host)
	if refused {
		p.report.add(p.Ref, problem.Problem{Code: problem.HostNotAllowed, Field: field, Value: host,
			Message: reserved + " is reserved for other namespaces", Fix: "use another host, or ask the operator to add this namespace to --host-owner"})
	}
	return !refused
}

var pathTypes = []networkingv1.PathType{networkingv1.PathTypeExact, networkingv1.PathTypePrefix, networkingv1.PathTypeImplementationSpecific}

func (p *ingressParser) path(declared networkingv1.HTTPIngressPath, field string) (path, bool) {
	pathType := valueOr(declared.PathType, networkingv1.PathTypeImplementationSpecific)
	parsed := path{field: field, text: cmp.Or(declared.Path, "/"), pathType: string(pathType), service: declared.Backend.Service}
	fault := problem.Problem{Code: problem.PathInvalid, Field: field + ".path", Value: declared.Path}
	switch {
	case !slices.Contains(pathTypes, pathType):
		fault.Field, fault.Value = field+".pathType", parsed.pathType
		fault.Message, fault.Fix = "there is no such path type", "write Exact, Prefix or ImplementationSpecific"
	case parsed.text[0] != '/':
		fault.Message, fault.Fix = "it does not start with a slash", "start it with /"
	case len(parsed.text) > pattern.MaxLength:
		fault.Message, fault.Fix = fmt.Sprintf("it is longer than %d characters", pattern.MaxLength), "shorten it"
	default:
		return parsed, true
	}
	fault.Closed = p.hasGuard
	p.report.add(p.Ref, fault)
	return inPlaceOf(parsed), p.hasGuard
}

func exactHost(name string) bool { return !strings.Contains(name, "*") }

func wwwTwin(host string) string {
	if bare, ok := strings.CutPrefix(host, "www."); ok {
		return bare
	}
	return "www." + host
}

func (p *ingressParser) otherNames() {
	if p.Canary() || len(p.hosts) == 0 {
		return
	}
	taken := map[string]bool{}
	claim := func(name, annotation string) bool {
		if taken[name] || p.rulesFor(name) != nil || !p.mayUse(name, options.Field(annotation)) {
			return false
		}
		taken[name], p.Names = true, append(p.Names, name)
		return true
	}
	for _, alias := range p.options.Redirects.Aliases {
		if claim(alias, "server-alias") {
			p.aliases = append(p.aliases, alias)
		}
	}
	for _, host := range p.hosts {
		if p.options.Redirects.WWW && exactHost(host.name) && len(wwwTwin(host.name)) <= 253 {
			claim(wwwTwin(host.name), "from-to-www-redirect")
		}
	}
}
