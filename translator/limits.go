package translator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// withinLimit leaves out the annotations that are too large to read, and names one of them.
func withinLimit(annotations map[string]string) (kept map[string]string, oversized string) {
	tooLarge := func(key, value string) bool { return len(value) > options.MaxAnnotation && options.Relevant(key) }
	for key, value := range annotations {
		if tooLarge(key, value) {
			oversized = max(oversized, key)
		}
	}
	if oversized == "" {
		return annotations, ""
	}
	kept = maps.Clone(annotations)
	maps.DeleteFunc(kept, tooLarge)
	for _, key := range []string{options.Prefix + "rewrite-target", options.Prefix + "use-regex"} {
		if tooLarge(key, annotations[key]) {
			kept[options.Prefix+"use-regex"] = "true" // So that all that the paths might match is closed.
		}
	}
	return kept, oversized
}

func (p *ingressParser) checkLimits(annotations map[string]string, oversized string) {
	o := p.options
	l := loads{o.Snippet.Load(), o.ServerSnippet.Load(), o.AuthSnippet.Load()}
	p.serverSize = l.server.SharedBytes
	p.routeSize = p.size + o.Snippet.Growth + o.AuthSnippet.Growth + p.serverSize
	for key, value := range annotations {
		if options.Relevant(key) && key != options.Prefix+"server-snippet" {
			p.routeSize += len(value)
		}
	}
	var fault *problem.Problem
	if oversized != "" {
		fault = exceeded("metadata.annotations["+oversized+"]", "shorten it", fmt.Sprintf("it is over the limit of %d KiB", options.MaxAnnotation>>10))
		if fault.Field == options.Field("server-snippet") || fault.Field == options.Field("auth-tls-secret") {
			p.closed.hosts = fault
		}
	} else if fault = cmp.Or(p.checkPaths(), p.checkHeaders(l), p.checkAuthorities()); fault == nil {
		fault = p.checkCost(p.measure(l))
	}
	if fault != nil {
		p.refuse(*fault)
		p.shrink()
	}
}

func exceeded(field, fix, message string) *problem.Problem {
	return &problem.Problem{Code: problem.LimitExceeded, Field: field, Message: message, Fix: fix}
}

const split = "split it into several Ingresses"

func (p *ingressParser) checkPaths() *problem.Problem {
	paths := 0
	for i, host := range p.hosts {
		if paths += max(len(host.paths), 1); i == 0 {
			paths *= 1 + len(p.aliases)
		}
	}
	if paths <= options.MaxPaths {
		return nil
	}
	return exceeded("spec.rules", split, fmt.Sprintf("its %d paths, counted again for each alias, are over the limit of %d", paths, options.MaxPaths))
}

// checkHeaders blames the annotation that adds the most.
func (p *ingressParser) checkHeaders(l loads) *problem.Problem {
	listed := snippet.Load{Headers: len(p.authHeaders)}
	for _, h := range p.authHeaders {
		listed.Variables += syntax.Variables(h.Value)
	}
	names := [...]string{"configuration-snippet", "server-snippet", "auth-snippet", "auth-proxy-set-headers", "custom-headers"}
	check := func(what string, limit int, counts ...int) *problem.Problem {
		sum := 0
		for _, n := range counts {
			sum += n
		}
		if sum <= limit {
			return nil
		}
		return exceeded(options.Field(names[slices.Index(counts, slices.Max(counts))]), "use fewer",
			fmt.Sprintf("the Ingress's %d %s are over the limit of %d", sum, what, limit))
	}
	return cmp.Or(
		check("headers", options.MaxHeaders, l.location.Headers, l.server.Headers, l.auth.Headers, listed.Headers, len(p.customHeaders)),
		check("variables in headers", options.MaxVariables, l.location.Variables, l.server.Variables, l.auth.Variables, listed.Variables))
}

func (p *ingressParser) checkAuthorities() *problem.Problem {
	clients, backends := p.authorityBytes()
	if clients+backends <= options.MaxAuthorities {
		return nil
	}
	annotation := "auth-tls-secret"
	if backends > clients {
		annotation = "proxy-ssl-secret"
	}
	return exceeded(options.Field(annotation), "keep only the CAs that are needed in the Secret, or "+split,
		fmt.Sprintf("its CAs and revocation lists, copied for each host or backend, are over the limit of %d MiB", options.MaxAuthorities>>20))
}

func (p *ingressParser) checkCost(total cost) *problem.Problem {
	if !total.excessive() {
		return nil
	}
	counted, fix := "counted for each host and alias", split
	if slices.ContainsFunc(p.Names, func(name string) bool { return copies(p.view.Flags(), name) > 1 }) {
		counted += fmt.Sprintf(" and %d times for a wildcard or no host", options.WildcardCopies)
		fix = "name its hosts in full, or " + fix
	}
	switch {
	case total.routes > options.MaxRoutes:
		return exceeded("spec.rules", fix, fmt.Sprintf("its %d paths and steps of snippets, %s, are over the limit of %d", total.routes, counted, options.MaxRoutes))
	case total.bytes > options.MaxRepeated:
		return exceeded("spec.rules", fix, fmt.Sprintf("its %d paths and steps of snippets times %d bytes of annotations, users and headers, %s, are over the limit of %d MiB",
			total.routes, p.routeSize, counted, options.MaxRepeated>>20))
	default:
		return exceeded("spec.rules", "shorten repetitions such as {500}, or "+fix,
			fmt.Sprintf("its paths and regexes, %s, are over the limit of %d instructions", counted, options.MaxInstructions))
	}
}

// shrink keeps what is refused small. Of a guarded Ingress, the paths that find no room are still
// closed, so that no other rule serves them.
func (p *ingressParser) shrink() {
	declared, spent := p.hosts, cost{}
	full := func() bool {
		return spent.routes >= options.MaxPaths || spent.instructions >= options.MaxInstructions/4
	}
	p.hosts, p.hostIndex, p.aliases, p.Names, p.wildcardCopies = nil, map[string]int{}, nil, nil, 0
	for _, host := range declared {
		if host.dormant = full(); host.dormant && !p.hasGuard {
			break
		}
		n, kept, before := copies(p.view.Flags(), host.name), 0, spent
		for host.cost = (cost{}); kept < len(host.paths) && !full(); kept++ {
			host.cost = host.cost.plus(cost{routes: 1, instructions: pattern.PlainSize(host.paths[kept].text)})
			spent = before.plus(host.cost.times(n))
		}
		spent.routes = max(spent.routes, before.routes+n)
		cut := host.paths[kept:]
		if host.paths = slices.Clone(host.paths[:kept]); len(cut) > 0 && p.hasGuard {
			host.paths = append(host.paths, inPlaceOf(cut...))
		}
		if !exactHost(host.name) && host.name != model.CatchAll {
			p.wildcardCopies += n
		}
		p.addHost(host)
	}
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
