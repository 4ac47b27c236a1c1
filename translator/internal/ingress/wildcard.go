package ingress

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/rewrite"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// keepToOneLabel gives the names below a wildcard rule's one label to the catch-all host.
func keepToOneLabel(h *host, built *model.Host, overruns *resolve.Report) {
	suffix, wildcard := strings.CutPrefix(h.name, "*.")
	if !wildcard || h.name != h.primary || len(h.ingresses) == 0 {
		return
	}
	deeper := model.HeaderMatch{Name: ":authority", Regex: `(?i:[-\w]+\.` + regexp.QuoteMeta(suffix) + `)(?::[0-9]*)?`, Invert: true}
	catchAll := findHost(h.view, model.CatchAll, nil)
	catchAll.ingresses = affordable(h, catchAll.ingresses)
	rest := newRouter(newServer(catchAll, false), overruns)
	rest.follower.Repeat = rewrite.Repeat{By: h.ingresses[0].Ref, Tables: h.ingresses[0].wildcardCopies}
	routes := rest.hostRoutes()
	for i := range routes {
		routes[i] = routes[i].When(deeper)
		routes[i].Borrowed = true
		routes[i].Why = strings.TrimSuffix(h.name+" stands for one label, so this name is unclaimed; "+routes[i].Why, "; ")
	}
	built.Routes = slices.Concat(routes, built.Routes)
	if built.ClientAuth != nil {
		elsewhere := model.Route{}.Answering(http.StatusMisdirectedRequest, h.name+" stands for one label").When(deeper)
		elsewhere.Borrowed = true
		built.ClientAuth.Routes = slices.Insert(built.ClientAuth.Routes, 0, elsewhere)
	}
}

// affordable picks the Ingresses whose rules without a host a wildcard host can repeat.
func affordable(h *host, hostless []*Ingress) (kept []*Ingress) {
	const outcome = ", so names two or more labels below a wildcard host do not get "
	var sum limits.Cost
	var paths int
	var guarded *Ingress
	for _, ing := range hostless {
		rules := ing.rulesFor(model.CatchAll)
		if next := sum.Plus(rules.cost); paths+len(rules.paths) <= limits.MaxUnderWildcards && !next.Times(limits.UnderWildcardsShare).Excessive() {
			kept, sum, paths = append(kept, ing), next, paths+len(rules.paths)
			continue
		}
		h.report.Add(ing.Ref, *exceeded(rules.field, "give the rules hosts",
			fmt.Sprintf("the paths without a host are over %d or too large%sthose of this Ingress", limits.MaxUnderWildcards, outcome)))
		if ing.hasGuard {
			guarded = ing
		}
	}
	if guarded != nil { // The others would serve its paths unguarded.
		for _, ing := range kept {
			h.report.Add(ing.Ref, *exceeded(ing.rulesFor(model.CatchAll).field, "give the rules hosts, or correct that Ingress",
				"the guarded paths of "+guarded.Ref.String()+" are over the limit"+outcome+"any rule without a host"))
		}
		return nil
	}
	if owner := h.ingresses[0]; sum.Times(owner.wildcardCopies).Excessive() {
		h.report.Add(owner.Ref, *exceeded("spec.rules", limits.Split, "its wildcard hosts are too many for each to repeat the rules without a host"+outcome+"them"))
		return nil
	}
	return kept
}
