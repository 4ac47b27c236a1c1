package translator

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// hostBuilder holds what building one host needs.
type hostBuilder struct {
	view   View
	config *Config
	report *report
	// name is the host being built, and primary the one whose rules serve it: another, for an alias.
	name, primary string
	// ingresses have rules for primary. They are oldest first, and none is a canary.
	ingresses []*Ingress
	losers    []model.Loser

	// secure is set when plain HTTP is redirected by default.
	secure bool
	rules  []*rule
	// places are the rules and the locations, in the order in which they are tried.
	places []place
	// server is the snippet of serverOwner, and empty if that is nil.
	server      *snippet.Snippet
	serverOwner *Ingress
	// shut have lost a guard to an older Ingress's setting, so their own paths are closed.
	shut []*Ingress
	// clientAuth, unless nil, asks for client certificates.
	clientAuth *Ingress
	// closedBy has a broken guard that covers the whole host.
	closedBy *Ingress

	hasGuards bool

	// repeatedBy is set where the rules without a host are built again, to the owner of the wildcard host.
	repeatedBy *Ingress
	// overruns hears of spent budgets. They differ from name to name, so it is set even where report is nil.
	overruns *report
	following
}

func withRules(view View, host string) []*Ingress {
	all := slices.DeleteFunc(slices.Clone(view.Claims(host)), func(ing *Ingress) bool { return ing.Canary() || ing.rulesFor(host) == nil })
	if !slices.ContainsFunc(all, func(ing *Ingress) bool { return !ing.rulesFor(host).dormant }) {
		return nil
	}
	return all
}

// newHostBuilder is nil unless the name is a rule's host or an alias.
func newHostBuilder(view View, name string, r *report) *hostBuilder {
	b := &hostBuilder{view: view, config: view.Config(), report: r, overruns: r, name: name, primary: name, ingresses: withRules(view, name)}
	for _, ing := range view.Claims(name) {
		switch {
		case !slices.Contains(ing.aliases, name) || ing.hosts[0].name == b.primary:
		case len(b.ingresses) > 0:
			b.lose(ing, options.Field("server-alias"), name, "the name", b.ingresses[0])
		default:
			b.primary = ing.hosts[0].name
			b.ingresses = withRules(view, b.primary)
		}
	}
	if len(b.ingresses) == 0 && name != model.CatchAll {
		return nil
	}
	return b
}

// BuildHost is nil for a name that nothing serves.
func BuildHost(view View, name string) (*model.Host, []problem.Problem) {
	r := &report{}
	b := newHostBuilder(view, name, r)
	if b == nil {
		return buildTwin(view, name, r), r.problems
	}
	host := &model.Host{Name: name, Certificate: b.ownCertificate()}
	if b.name != b.primary {
		b.report = nil // The primary reports the rest.
	}
	if len(b.ingresses) > 0 {
		host.Source = b.ingresses[0].source(b.ingresses[0].rulesFor(b.primary).field)
	}
	var borrowed *model.Certificate
	var apart bool
	if host.Certificate == nil {
		borrowed, apart = b.underWildcards()
	}
	b.secure = host.Certificate != nil || borrowed != nil
	b.prepare()
	host.TLS, host.Routes = b.tlsOptions(), b.routes()
	b.requireClientCertificates(host)
	if host.Certificate == nil && (apart || host.TLS != nil || host.ClientAuth != nil) {
		host.Certificate = cmp.Or(borrowed, view.DefaultCertificate())
	}
	b.passthrough(host)
	b.keepToOneLabel(host)
	b.keepProbe(host, r)
	if b.name == model.CatchAll && view.Config().Edge.Tracing != nil {
		view.UseBackend(view.Config().Edge.Tracing.Collector) // This host always exists.
	}
	useBackends(view, host)
	host.Losers = b.losers
	return host, r.problems
}

func useBackends(view View, host *model.Host) {
	routes := host.Routes
	if host.ClientAuth != nil {
		routes = slices.Concat(routes, host.ClientAuth.Routes)
	}
	for i := range routes {
		for _, id := range routes[i].Backends() {
			view.UseBackend(id)
		}
	}
}

// prepare settles what holds for all of the host's rules.
func (b *hostBuilder) prepare() {
	b.server, b.clientAuth = &snippet.Snippet{}, b.clientAuthOwner()
	if b.serverOwner = b.serverSnippetOwner(); b.serverOwner != nil {
		b.server = b.serverOwner.options.ServerSnippet
	}
	for _, ing := range b.ingresses {
		if ing.clientTrust == nil || ing.unsafe {
			continue
		}
		if annotation := unmetBy(ing, b.clientAuth); annotation != "" {
			b.loseGuard(ing, annotation, b.clientAuth)
		}
	}
	if i := slices.IndexFunc(b.ingresses, func(ing *Ingress) bool { return ing.closed.hosts != nil }); i >= 0 {
		b.closedBy = b.ingresses[i]
	} else if ing := b.clientAuth; ing != nil && !b.hasSNI() {
		b.closedBy = ing
		b.report.add(ing.Ref, problem.Problem{Code: problem.AnnotationRefused, Field: options.Field("auth-tls-secret"), Closed: true,
			Message: "a client certificate can be asked for only on a named host", Fix: "give every rule a host"})
	}
	b.limitSpread()
	for _, ing := range b.ingresses {
		if b.closedBy != nil && ing != b.closedBy && ing.closed.hosts == nil {
			b.report.add(ing.Ref, problem.Problem{Code: problem.SettingConflict, Field: ing.rulesFor(b.primary).field, Value: b.primary, Closed: true,
				Message: b.closedBy.Ref.String() + " has an unusable guard for this whole host", Fix: "correct that Ingress"})
		}
	}
	b.rules = b.orderedRules()
	b.places = b.orderedPlaces()
}

// oldest finds the Ingress that decides a setting of the whole host, and tells those that differ.
func (b *hostBuilder) oldest(annotation string, value func(*Ingress) string) (winner *Ingress) {
	for _, ing := range b.ingresses {
		switch own := value(ing); {
		case own == "" || ing.unsafe:
		case winner == nil:
			winner = ing
		case own != value(winner):
			b.lose(ing, options.Field(annotation), "", "this setting", winner)
		}
	}
	return winner
}

func (b *hostBuilder) lose(ing *Ingress, field, value, what string, winner *Ingress) {
	reason := winner.Ref.String() + " decides " + what + " for " + b.name
	loser := model.Loser{Source: ing.source(field), Reason: reason}
	if !slices.Contains(b.losers, loser) {
		b.losers = append(b.losers, loser)
		b.report.add(ing.Ref, problem.Problem{Code: problem.SettingConflict, Field: field, Value: value, Message: reason,
			Fix: "make the two agree, or remove this one"})
	}
}

// loseGuard closes the paths of an Ingress whose guard for the host is not in force.
func (b *hostBuilder) loseGuard(ing *Ingress, annotation string, winner *Ingress) {
	waived := ing.waived(b.view.Flags(), problem.SettingConflict)
	if !waived {
		b.shut = append(b.shut, ing)
	}
	b.report.add(ing.Ref, problem.Problem{Code: problem.SettingConflict, Field: options.Field(annotation), Closed: !waived, Waived: waived,
		Message: "this guard is not in force on " + b.name, Fix: "move it to " + winner.Ref.String()})
}

// known is what a text on this host can know without a request.
func (b *hostBuilder) known(ing *Ingress) syntax.Route {
	route := syntax.Route{Namespace: ing.Ref.Namespace, Ingress: ing.Ref.Name, ClientAuth: b.clientAuth != nil}
	if exactHost(b.name) {
		route.Host = b.name
	}
	return route
}

// keepToOneLabel gives the names below a wildcard rule's one label to the catch-all host.
func (b *hostBuilder) keepToOneLabel(host *model.Host) {
	suffix, wildcard := strings.CutPrefix(b.name, "*.")
	if !wildcard || b.name != b.primary {
		return
	}
	deeper := model.HeaderMatch{Name: ":authority", Regex: `(?i:[-\w]+\.` + regexp.QuoteMeta(suffix) + `)(?::[0-9]*)?`, Invert: true}
	rest := newHostBuilder(b.view, model.CatchAll, nil)
	rest.ingresses = b.affordable(rest.ingresses)
	rest.repeatedBy, rest.overruns = b.ingresses[0], b.overruns
	rest.prepare()
	routes := rest.routes()
	for i := range routes {
		routes[i] = when(routes[i], deeper)
		routes[i].Why = strings.TrimSuffix(b.name+" stands for one label, so this name is unclaimed; "+routes[i].Why, "; ")
	}
	host.Routes = slices.Concat(routes, host.Routes)
	if host.ClientAuth != nil {
		elsewhere := when(answer(model.Route{}, http.StatusMisdirectedRequest, b.name+" stands for one label"), deeper)
		host.ClientAuth.Routes = slices.Insert(host.ClientAuth.Routes, 0, elsewhere)
	}
}

// affordable picks the Ingresses whose rules without a host a wildcard host can repeat.
func (b *hostBuilder) affordable(hostless []*Ingress) (kept []*Ingress) {
	const outcome = ", so names two or more labels below a wildcard host do not get "
	var sum cost
	var paths int
	var guard *Ingress
	for _, ing := range hostless {
		rules := ing.rulesFor(model.CatchAll)
		if next := sum.plus(rules.cost); paths+len(rules.paths) <= options.MaxUnderWildcards && !next.times(options.UnderWildcardsShare).excessive() {
			kept, sum, paths = append(kept, ing), next, paths+len(rules.paths)
			continue
		}
		b.report.add(ing.Ref, *exceeded(rules.field, "give the rules hosts",
			fmt.Sprintf("the paths without a host are over %d or too large%sthose of this Ingress", options.MaxUnderWildcards, outcome)))
		if ing.hasGuard {
			guard = ing
		}
	}
	if guard != nil { // The others would serve its paths unguarded.
		for _, ing := range kept {
			b.report.add(ing.Ref, *exceeded(ing.rulesFor(model.CatchAll).field, "give the rules hosts, or correct that Ingress",
				"the guarded paths of "+guard.Ref.String()+" are over the limit"+outcome+"any rule without a host"))
		}
		return nil
	}
	if owner := b.ingresses[0]; sum.times(owner.wildcardCopies).excessive() {
		b.report.add(owner.Ref, *exceeded("spec.rules", split, "its wildcard hosts are too many for each to repeat the rules without a host"+outcome+"them"))
		return nil
	}
	return kept
}

// buildTwin is the name with or without www that redirects to a rule's host.
func buildTwin(view View, name string, r *report) *model.Host {
	for _, ing := range view.Claims(name) {
		primaries := []string{"www." + name, wwwTwin(name)}
		at := slices.IndexFunc(primaries, func(h string) bool { return exactHost(h) && wwwTwin(h) == name && ing.rulesFor(h) != nil })
		if at < 0 || !ing.options.Redirects.WWW || ing.Canary() || ing.rulesFor(name) != nil {
			continue
		}
		primary := primaries[at]
		b := &hostBuilder{view: view, config: view.Config(), report: r, name: name, primary: primary, ingresses: withRules(view, primary)}
		source := ing.source(options.Field("from-to-www-redirect"))
		host := &model.Host{Name: name, Source: source, Certificate: b.ownCertificate()}
		if host.Certificate == nil {
			if borrowed, apart := b.underWildcards(); apart {
				host.Certificate = cmp.Or(borrowed, view.DefaultCertificate())
			}
		}
		location := model.Text{{Variable: model.VarScheme}, {Literal: "://" + primary}, requestURI(ing.options)}
		host.Routes = []model.Route{redirect(model.Route{Source: source}, ing.options.Redirects.Status, location, "from-to-www-redirect")}
		return host
	}
	return nil
}
