package ingress

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// ruleOfBlock makes a rule of a server snippet's location that has a backend. As under ingress-nginx, it has
// none of its Ingress's annotations.
func ruleOfBlock(s *server, b *snippet.Block) *rule {
	ing, global := *s.snippetOwner, s.config.global
	var findings, unloaded []annotation.Finding
	ing.options, findings = global.ForLocation(ing.Nginx, s.snippet, b.Own)
	scope := resolve.Scope{Namespace: ing.Ref.Namespace, AnyNamespace: global.CrossNamespace}
	ing.references = references{}
	ing.loaded, unloaded = guard.Load(s.view, scope, &ing.options.Settings)
	r := &rule{ing: &ing, block: b, isRegex: true, match: model.Match{Regex: b.Regex},
		path: &path{field: annotation.Field("server-snippet"), text: b.Prefix}, broken: s.unguarded[s.snippetOwner]}
	for _, f := range append(findings, unloaded...) {
		if f.Closes != annotation.Nothing {
			if f.Problem = resolve.FailClosed(s.view.Flags(), ing.Ref, f.Problem); f.Closed {
				r.broken = f.Code
			}
		}
		s.report.Add(ing.Ref, f.Problem)
	}
	return r
}

// snippetName is the annotation that holds the rule's snippet.
func (r *rule) snippetName() string {
	if r.block != nil {
		return "server-snippet"
	}
	return "configuration-snippet"
}

// divertsBackend reports whether the snippet has chosen another backend than the rule's.
func (l *location) divertsBackend() bool { return l.edits.Upstream != snippet.Upstream{} }

// speakingTo gives the options the scheme of a proxy_pass, which takes the place of backend-protocol.
func speakingTo(o *options.Options, to snippet.Upstream) *options.Options {
	if to.Origin == "" {
		return o
	}
	changed := *o
	if changed.Upstream.Protocol = options.HTTP; strings.HasPrefix(to.Origin, "https:") {
		changed.Upstream.Protocol = options.HTTPS
	}
	return &changed
}

// backendPort finds the Service of the rule, or the one that its snippet names. field is where it is named.
func backendPort(l *location) (port resolve.Port, field string, unusable problem.Code) {
	if !l.divertsBackend() {
		port, unusable = l.server.service(l.ing, l.path)
		return port, l.path.backendField() + ".service.name", unusable
	}
	view, to, name := l.server.view, l.edits.Upstream, l.snippetName()
	scope := resolve.Scope{Namespace: l.ing.Ref.Namespace, AnyNamespace: l.server.config.global.CrossNamespace}
	if to.ByOperator {
		scope = resolve.Scope{Namespace: view.Flags().ConfigMap.Namespace, AnyNamespace: true}
	}
	var target namedService
	var fault *problem.Problem
	if to.Origin != "" {
		target, fault = serviceOfOrigin(view, scope.Namespace, to.Origin)
	} else {
		target = serviceOfName(view, l.ing.Ref.Namespace, to.Name)
	}
	port.Namespace = l.ing.Ref.Namespace
	if fault == nil {
		fault = scope.Read(object.Service, target.ref.Key(), func(ref object.Ref) (fault *problem.Problem) {
			port, fault = resolve.ServicePort(view, ref, target.port, false)
			return fault
		})
	}
	if fault == nil {
		return port, annotation.Field(name), ""
	}
	fault.Indirect = to.ByOperator || fault.Indirect && scope.AnyNamespace
	fault.Closed = fault.Code == problem.SnippetRefused || fault.Code == problem.ReferenceRefused
	l.server.report.Add(l.ing.Ref, fault.AtAnnotation(annotation.Key(name), cmp.Or(to.Origin, to.Name)).
		Applying("the requests that the snippet sends there answer 503"))
	return port, annotation.Field(name), fault.Code
}

type namedService struct {
	ref  object.Ref
	port resolve.PortName
}

// serviceOfOrigin reads a Service's name in the cluster's DNS.
func serviceOfOrigin(view View, own, text string) (namedService, *problem.Problem) {
	origin, ok := resolve.ParseOrigin(text)
	name := strings.TrimSuffix(strings.TrimSuffix(origin.Host, ".svc."+view.Flags().ClusterDomain), ".svc")
	service, namespace, _ := strings.Cut(name, ".")
	ref := resolve.ServiceRef(cmp.Or(namespace, own), service)
	// Without .svc, two labels are more likely a public domain than another namespace.
	public := name == origin.Host && ref.Namespace != own && view.Service(ref) == nil
	if never := !ok || strings.Contains(namespace, ".") || resolve.Local(origin.Host); never || public {
		return namedService{}, &problem.Problem{Code: problem.SnippetRefused, Indirect: !never,
			Message: "in proxy_pass, the host is no Service of the cluster",
			Fix:     "write NAME.NAMESPACE.svc, with a Service of type ExternalName for a host outside the cluster"}
	}
	return namedService{ref, resolve.PortName{Number: int32(origin.Port)}}, nil
}

// serviceOfName reads NAMESPACE-SERVICE-PORT, of which each part may have hyphens too. It prefers a Service that
// exists, and then the Ingress's own namespace.
func serviceOfName(view View, own, name string) (best namedService) {
	words, bestRank := strings.Split(name, "-"), -1
	for i := 1; i < len(words); i++ {
		for j := len(words) - 1; j > i; j-- {
			ref := resolve.ServiceRef(strings.Join(words[:i], "-"), strings.Join(words[i:j], "-"))
			rank := 0
			if view.Service(ref) != nil {
				rank += 2
			}
			if ref.Namespace == own {
				rank++
			}
			if rank > bestRank {
				best, bestRank = namedService{ref, portNamed(strings.Join(words[j:], "-"))}, rank
			}
		}
	}
	return best
}

func portNamed(text string) resolve.PortName {
	if number, err := strconv.ParseUint(text, 10, 16); err == nil && number > 0 {
		return resolve.PortName{Number: int32(number)}
	}
	return resolve.PortName{Name: text}
}
