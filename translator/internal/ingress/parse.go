package ingress

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// parser reads one Ingress.
type parser struct {
	*Ingress
	view   View
	config *Config
	report *resolve.Report
	// namesOnly leaves out the paths.
	namesOnly bool
}

// newParser is nil for an Ingress that is gone or not ours.
func newParser(view View, ref object.Ref, in *networkingv1.Ingress) *parser {
	if in == nil {
		return nil
	}
	owner := Owner(view, in)
	if !owner.Ours {
		return nil
	}
	return &parser{view: view, config: view.Config(), report: &resolve.Report{}, Ingress: &Ingress{
		Ref: ref, Ownership: owner, created: in.CreationTimestamp.Time, hostIndex: map[string]int{},
		tls: in.Spec.TLS, tlsIndex: indexTLS(in.Spec.TLS),
	}}
}

// Parse is nil for an Ingress that is gone or not ours.
func Parse(view View, ref object.Ref) (*Ingress, []problem.Problem) {
	in := view.Ingress(ref)
	p := newParser(view, ref, in)
	if p == nil {
		return nil, nil
	}
	annotations, oversized := withinLimit(in.Annotations)
	p.annotations(annotations, oversized)
	p.rules(&in.Spec)
	p.dropNoteOnCaptures()
	p.otherNames()
	if !p.Canary() {
		p.followReferences()
		p.checkClientKnown()
		checkTLSHosts(view, p.Ingress, p.report)
	}
	p.enforceLimits(annotations, oversized)
	if fault := resolve.Rejection(view, ref); fault != nil {
		p.refuse(*fault)
	}
	return p.Ingress, abridged(p.report.Problems)
}

// ParseClosed reads only an Ingress's names and certificates, and closes its whole hosts, whatever the
// operator has waived. Its guards and regexes are unknown, so anything less could let a request reach
// a less guarded rule.
func ParseClosed(view View, ref object.Ref) *Ingress {
	in := view.Ingress(ref)
	p := newParser(view, ref, in)
	if p == nil {
		return nil
	}
	annotations, oversized := withinLimit(options.DecidingNames(in.Annotations))
	p.options, _ = p.config.global.Parse(p.Nginx, annotations)
	p.namesOnly, p.hasGuard = true, !p.Canary()
	p.rules(&in.Spec)
	p.otherNames()
	p.enforceLimits(annotations, oversized)
	p.closed.hosts = &problem.Problem{Code: problem.InternalError}
	p.refuse(*p.closed.hosts)
	return p.Ingress
}

func (p *parser) annotations(annotations map[string]string, oversized string) {
	var findings []annotation.Finding
	p.options, findings = p.config.global.Parse(p.Nginx, annotations)
	// No waiver can make Envoy speak FastCGI, so those paths always close. That is no guard, though.
	fastCGI := p.options.Upstream.Protocol == options.FastCGI && !p.Canary()
	for _, f := range findings {
		f.Closed = f.Closed || fastCGI && f.Annotation == annotation.Key("backend-protocol")
		p.fail(f.Closes, f.Problem)
	}
	asksForGuard := guardsPaths(p.options, withOperators) || restricts(p.options.ServerSnippet)
	p.hasGuard = !p.Canary() && (p.closed.paths || oversized != "" || asksForGuard)
	if fastCGI {
		p.closed.paths, p.closed.cause = true, cmp.Or(p.closed.cause, problem.AnnotationRefused)
	}
}

// dropNoteOnCaptures takes back the difference of a rewrite-target whose captures are always empty.
func (p *parser) dropNoteOnCaptures() {
	r := p.options.Rewriting
	hasGroup := func(declared path) bool { return strings.Contains(declared.text, "(") }
	if slices.Contains(slices.Concat(r.Target, r.ForwardedPrefix), model.Part{Variable: model.VarPath}) ||
		slices.ContainsFunc(p.hosts, func(h hostRules) bool { return slices.ContainsFunc(h.paths, hasGroup) }) {
		return
	}
	p.report.Problems = slices.DeleteFunc(p.report.Problems, func(found problem.Problem) bool {
		return found.Code == problem.AnnotationDiffers && found.Setting() == "rewrite-target"
	})
}

func (p *parser) followReferences() {
	o, global := p.options, p.config.global
	if f := o.Incomplete(); f != nil && !p.closed.paths {
		p.fail(f.Closes, f.Problem)
	}
	var findings []annotation.Finding
	scope := resolve.Scope{Namespace: p.Ref.Namespace, AnyNamespace: global.CrossNamespace}
	p.references, findings = readReferences(p.view, scope, o, global)
	for _, f := range findings {
		p.fail(f.Closes, f.Problem)
	}
	if o.Telemetry.Trace != nil && *o.Telemetry.Trace && p.config.Edge.Tracing == nil {
		p.report.Add(p.Ref, problem.Problem{
			Code: problem.AnnotationInactive, Annotation: annotation.Key("enable-opentelemetry"),
			Message: "there is no collector to send spans to",
			Fix:     "ask the operator to set --otlp-endpoint, or otlp-collector-host in the ConfigMap"})
	}
}

func (p *parser) enforceLimits(annotations map[string]string, oversized string) {
	if fault := checkLimits(p.Ingress, p.config.global, annotations, oversized); fault != nil {
		if oversized == annotation.Key("server-snippet") || oversized == annotation.Key("auth-tls-secret") {
			p.closed.hosts = fault // These guard the whole host, and have not been read.
		}
		p.refuse(*fault)
		shrink(p.Ingress)
	}
	for _, name := range p.Names {
		p.tables += limits.Copies(name)
	}
}

// fail reports a problem and closes what it leaves unguarded, unless the operator has waived it.
func (p *parser) fail(reach annotation.Reach, fault problem.Problem) {
	// A canary's traffic has its primary's guards, so its own close nothing.
	if reach != annotation.Nothing && !p.Canary() {
		if fault = resolve.FailClosed(p.view.Flags(), p.Ref, fault); fault.Closed {
			if !p.closed.paths || reach == annotation.AllPaths && !p.closed.challenges {
				p.closed.cause = fault.Code
			}
			p.closed.paths = true
			p.closed.challenges = p.closed.challenges || reach == annotation.AllPaths
			if reach == annotation.Hosts && p.closed.hosts == nil {
				p.closed.hosts = &fault
			}
		}
	}
	p.report.Add(p.Ref, fault)
}

// refuse closes the whole Ingress, and the hosts on which others rely on its guards. No waiver applies.
func (p *parser) refuse(fault problem.Problem) {
	fault.Closed, p.unsafe = true, true
	p.closed.paths, p.closed.challenges, p.closed.cause = true, true, fault.Code
	if p.closed.hosts == nil && (p.options.Client.Enabled() || restricts(p.options.ServerSnippet.OfIngress())) {
		p.closed.hosts = &fault
	}
	p.report.Add(p.Ref, fault)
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

func (p *parser) rules(spec *networkingv1.IngressSpec) {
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
		if rule.HTTP == nil || p.namesOnly {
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

func (p *parser) hostName(declared, field string) (string, bool) {
	if declared == "" {
		return model.CatchAll, p.mayUse(model.CatchAll, field)
	}
	name := resolve.CanonicalHost(declared)
	_, malformed := syntax.Hostname.Parse(strings.TrimPrefix(name, "*."))
	if _, notAddress := netip.ParseAddr(name); malformed != nil || notAddress == nil || len(name) > 253 {
		p.report.Add(p.Ref, problem.Problem{Code: problem.HostInvalid, Field: field, Value: declared,
			Message: "it is not a DNS name", Fix: "write a name such as shop.example.com or *.example.com, with no scheme, port or path"})
		return "", false
	}
	return name, p.mayUse(name, field)
}

func (p *parser) mayUse(host, field string) bool {
	reserved, refused := hosting.ReservedBy(p.view.Flags().HostOwners, p.Ref.Namespace, host)
	if refused {
		p.report.Add(p.Ref, problem.Problem{Code: problem.HostNotAllowed, Field: field, Value: host,
			Message: reserved + " is reserved for other namespaces", Fix: "use another host, or ask the operator to add this namespace to --host-owner"})
	}
	return !refused
}

var pathTypes = []networkingv1.PathType{networkingv1.PathTypeExact, networkingv1.PathTypePrefix, networkingv1.PathTypeImplementationSpecific}

func (p *parser) path(declared networkingv1.HTTPIngressPath, field string) (path, bool) {
	pathType := resolve.Or(declared.PathType, networkingv1.PathTypeImplementationSpecific)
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
	case pathType != networkingv1.PathTypeImplementationSpecific && !p.config.global.SuitsPlainType(parsed.text):
		fault.Code, fault.Fix = problem.PathTypeMismatch, "use the pathType ImplementationSpecific"
		fault.Message = "strict-validate-path-type allows only letters, digits and -_./ in a path of this type"
		p.report.Add(p.Ref, fault)
		return parsed, true
	default:
		return parsed, true
	}
	fault.Closed = p.hasGuard
	p.report.Add(p.Ref, fault)
	return inPlaceOf(parsed), p.hasGuard
}

func (p *parser) otherNames() {
	if p.Canary() || len(p.hosts) == 0 {
		return
	}
	taken := map[string]bool{}
	addName := func(name, source string) bool {
		if taken[name] || p.rulesFor(name) != nil || !p.mayUse(name, annotation.Field(source)) {
			return false
		}
		taken[name], p.Names = true, append(p.Names, name)
		return true
	}
	for _, alias := range p.options.Redirects.Aliases {
		if addName(alias, "server-alias") {
			p.aliases = append(p.aliases, alias)
		}
	}
	for _, host := range p.hosts {
		if p.options.Redirects.WWW && exactHost(host.name) && len(wwwTwin(host.name)) <= 253 {
			addName(wwwTwin(host.name), "from-to-www-redirect")
		}
	}
}

// checkClientKnown closes the address lists that might judge a proxy in front in the client's place.
func (p *parser) checkClientKnown() {
	key := p.config.brokenClientKey
	if key == "" {
		return
	}
	o, fault := p.options, clientUnknown(key)
	if o.ServerSnippet.TestsAddress() {
		p.fail(annotation.Hosts, fault)
	} else if o.TestsAddress() || len(p.config.global.BlockedRanges) > 0 || o.Snippet.TestsAddress() {
		p.fail(annotation.AllPaths, fault)
	}
}

// clientUnknown is the problem of an address list while a key that tells who the client is, is malformed.
func clientUnknown(key string) problem.Problem {
	return problem.Problem{Code: problem.SettingInvalid, Fix: "ask the operator to correct that key",
		Message: "its address list needs the client's address, and " + key + " in the controller's ConfigMap is malformed"}
}
