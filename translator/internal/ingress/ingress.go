package ingress

import (
	"cmp"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/rewrite"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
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
	// tables is how many times its routes count, over all of its Names.
	tables int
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
	// cause is the code of a problem that closes all of those.
	cause problem.Code
	// hosts is the problem that closes the Ingress's whole hosts.
	hosts *problem.Problem
}

type hostRules struct {
	name, field string
	paths       []path
	cost        limits.Cost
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

// challenge reports whether the path is for ACME challenges.
func (p *path) challenge() bool {
	return p.closedUnder == "" && strings.HasPrefix(p.text, options.ACMEPath) &&
		!pattern.LooksLikeRegex(p.text) && !strings.Contains(pattern.Tidy(p.text), "..")
}

func (p *path) port() resolve.PortName { return resolve.PortName(p.service.Port) }

func (p *path) backendField() string {
	if p.pathType == "" {
		return p.field // It is the defaultBackend.
	}
	return p.field + ".backend"
}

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

// owner describes the Ingress to those who follow rewrites.
func (ing *Ingress) owner() rewrite.Owner {
	return rewrite.Owner{Ref: ing.Ref, RouteBytes: ing.routeSize, Names: len(ing.Names), Tables: ing.tables,
		RelativeRedirects: ing.options.Redirects.Relative}
}

func (ing *Ingress) source(field string) model.Source {
	if ing.Ref.Kind == object.ConfigMap {
		field = problem.DataField(snippet.ServerKey) // See operatorSnippet.
	}
	return model.Source{Object: ing.Ref, Field: field}
}

func exactHost(name string) bool { return !strings.Contains(name, "*") }

func wwwTwin(host string) string {
	if bare, ok := strings.CutPrefix(host, "www."); ok {
		return bare
	}
	return "www." + host
}

func guardsPaths(o *options.Options, part func(*snippet.Snippet) *snippet.Snippet) bool {
	return o.TestsAddress() || o.Asks() || o.Filters() || o.Client.Enabled() || restricts(part(o.Snippet))
}

// restricts reports whether a snippet can refuse a request.
func restricts(s *snippet.Snippet) bool {
	refuses := snippet.Step.Refuses
	return len(s.Addresses) > 0 || s.Admitted != nil || slices.ContainsFunc(s.Steps, refuses) ||
		slices.ContainsFunc(s.Locations, func(l snippet.Block) bool { return slices.ContainsFunc(l.Steps, refuses) })
}

// inPlaceOf is one closed path that takes whatever the others might have.
func inPlaceOf(paths ...path) path {
	texts := make([]string, len(paths))
	for i, p := range paths {
		texts[i] = cmp.Or(p.closedUnder, p.text)
	}
	longest := slices.MaxFunc(paths, func(a, b path) int { return len(a.text) - len(b.text) })
	return path{field: longest.field, text: strings.ToValidUTF8(longest.text[:min(len(longest.text), pattern.MaxLength)], "?"),
		pathType: string(networkingv1.PathTypeImplementationSpecific), closedUnder: pattern.CommonPrefix(texts)}
}
