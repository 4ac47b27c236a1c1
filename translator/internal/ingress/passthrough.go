package ingress

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
)

// passThrough hands the host's TLS connections to its backend, unless that would skip a guard.
func passThrough(s *server, host *model.Host) {
	at := slices.IndexFunc(s.ingresses, func(ing *Ingress) bool { return ing.options.TLS.Passthrough })
	if at < 0 || s.name != s.primary {
		return
	}
	fault := problem.Problem{Code: problem.AnnotationRefused, Annotation: annotation.Key("ssl-passthrough")}
	root := slices.IndexFunc(s.rules, func(r *rule) bool { return r.path.text == "/" && !r.path.exact() && r.path.service != nil })
	switch {
	case !s.view.Flags().SSLPassthrough:
		fault.Code, fault.Message, fault.Fix = problem.AnnotationInactive, "passthrough is switched off", "ask the operator for --enable-ssl-passthrough"
	case !exactHost(s.name):
		fault.Message, fault.Fix = "passthrough needs a host without a wildcard", "name the host in full"
	// As under ingress-nginx, the ConfigMap's snippets are only for hosts whose TLS ends here.
	case s.hasGuard((*snippet.Snippet).OfIngress) || s.guests.Guarded:
		fault.Message, fault.Fix = "passthrough would skip the guards on "+s.name, "remove either the passthrough or the guards"
	case root < 0:
		fault.Message, fault.Fix = "there is no rule for / to take the backend from", "add a Prefix rule for /"
	default:
		// A missing backend closes the connection, as nobody else may answer in its name.
		r := s.rules[root]
		id, _ := s.service(r.ing, r.path)
		id.Variant = model.Variant{Protocol: model.Opaque, ClusterIP: r.ing.options.Upstream.ClusterIP}
		s.view.UseBackend(id.BackendID)
		host.Passthrough, host.Certificate, host.TLS = &id.BackendID, nil, nil
		return
	}
	s.report.Add(s.ingresses[at].Ref, fault.Applying("TLS ends at the proxy"))
}
