package ingress

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// host is a name, and the Ingresses that have rules for it.
type host struct {
	view   View
	config *Config
	report *resolve.Report
	// name is the host being built, and primary the one whose rules serve it. They differ for an alias.
	name, primary string
	// ingresses have rules for primary. They are oldest first, and none is a canary.
	ingresses []*Ingress
	// losers are the rules and settings that an older Ingress has displaced.
	losers []model.Loser
	// guests are what another input brings to the name. Their problems go to guestReport, even on an alias.
	guests      hosting.Guests
	guestReport *resolve.Report
}

// withRules lists the Ingresses that have rules for a host, oldest first.
func withRules(view View, host string) []*Ingress {
	all := slices.DeleteFunc(slices.Clone(view.Claims(host)), func(ing *Ingress) bool { return ing.Canary() || ing.rulesFor(host) == nil })
	if !slices.ContainsFunc(all, func(ing *Ingress) bool { return !ing.rulesFor(host).dormant }) {
		return nil
	}
	return all
}

// findHost is nil unless the name is a rule's host or an alias.
func findHost(view View, name string, r *resolve.Report) *host {
	h := &host{view: view, config: view.Config(), report: r, name: name, primary: name, ingresses: withRules(view, name)}
	for _, ing := range view.Claims(name) {
		switch {
		case !slices.Contains(ing.aliases, name) || ing.hosts[0].name == h.primary:
		case len(h.ingresses) > 0:
			h.lose(ing, problem.Problem{Annotation: annotation.Key("server-alias"), Value: name}, "the name", h.ingresses[0])
		default:
			h.primary = ing.hosts[0].name
			h.ingresses = withRules(view, h.primary)
		}
	}
	if len(h.ingresses) == 0 && name != model.CatchAll {
		return nil
	}
	return h
}

// oldest finds the Ingress that decides a setting of the whole host, and tells those that differ.
func (h *host) oldest(name string, value func(*Ingress) string) (winner *Ingress) {
	for _, ing := range h.ingresses {
		switch own := value(ing); {
		case own == "" || ing.unsafe:
		case winner == nil:
			winner = ing
		case own != value(winner):
			h.lose(ing, problem.Problem{Annotation: annotation.Key(name)}, "this setting", winner)
		}
	}
	return winner
}

func (h *host) clientAuthOwner() *Ingress {
	return h.oldest("auth-tls-secret", func(ing *Ingress) string {
		if ing.clientTrust == nil {
			return ""
		}
		return fmt.Sprint(ing.clientTrust.Source.Object.Key(), ing.options.Client.Depth, ing.options.Client.Verify, " ", ing.options.Client.Subject)
	})
}

// hasSNI reports whether a handshake can be told apart by the host's name.
func (h *host) hasSNI() bool {
	return h.name != model.CatchAll && !strings.HasSuffix(h.name, ".*")
}

// mustBeKnown reports whether the host needs a certificate so that its handshakes are not rejected.
// nginx accepts those of every host that has a rule, with or without a tls entry.
func (h *host) mustBeKnown() bool { return h.config.Edge.RejectUnknownSNI && h.hasSNI() }

// declares reports whether any Ingress has this very path on the host, whether or not it won.
func (h *host) declares(text string) bool {
	return slices.ContainsFunc(h.ingresses, func(ing *Ingress) bool {
		return slices.ContainsFunc(ing.rulesFor(h.primary).paths, func(p path) bool { return p.text == text })
	})
}

// lose tells an Ingress that an older one decides something for the host. where has the field and its value.
func (h *host) lose(ing *Ingress, where problem.Problem, what string, winner *Ingress) {
	where.Code, where.Fix = problem.SettingConflict, "make the two agree, or remove this one"
	where.Message = winner.Ref.String() + " decides " + what + " for " + h.name
	loser := model.Loser{Source: ing.source(where.On(ing.Ref).Field), Reason: where.Message}
	if !slices.Contains(h.losers, loser) {
		h.losers = append(h.losers, loser)
		h.report.Add(ing.Ref, where)
	}
}

// service resolves a path's backend, and reports on its Ingress what is wrong with it.
func (h *host) service(ing *Ingress, p *path) (_ resolve.Port, unusable problem.Code) {
	field := p.backendField()
	if p.service == nil {
		h.report.Add(ing.Ref, problem.Problem{Code: problem.BackendUnsupported, Field: field,
			Message: "it names no Service", Fix: "give it service.name and service.port"})
		return resolve.Port{BackendID: model.BackendID{Namespace: ing.Ref.Namespace}}, problem.BackendUnsupported
	}
	port, fault := resolve.ServicePort(h.view, resolve.ServiceRef(ing.Ref.Namespace, p.service.Name), p.port(), false)
	switch {
	case fault == nil:
		return port, ""
	case fault.Code == problem.PortNotFound:
		h.report.Add(ing.Ref, fault.At(field+".service.port", p.port().String()).Applying(insteadOfBackend(ing)))
	default:
		h.report.Add(ing.Ref, fault.At(field+".service.name", p.service.Name).Applying(insteadOfBackend(ing)))
	}
	return port, fault.Code
}

// reachable reports whether a backend has pods, and says so on the Ingress if it has none.
func (h *host) reachable(ing *Ingress, field string, id model.BackendID) bool {
	if h.view.UseBackend(id) {
		return true
	}
	h.report.Add(ing.Ref, resolve.NoEndpoints(id).At(field, id.Service).Applying(insteadOfBackend(ing)))
	return false
}

// insteadOfBackend is empty where a problem's code says what answers for an unusable backend.
func insteadOfBackend(ing *Ingress) string {
	if ing.options.Errors.Service == "" {
		return ""
	}
	return "the Ingress's default-backend answers, if it has pods"
}
