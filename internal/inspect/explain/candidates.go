package explain

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// maxMismatches keeps a host with hundreds of paths readable.
const maxMismatches = 20

// ruleID identifies a path that an Ingress declares. Several routes can come from one.
type ruleID struct {
	ingress object.Ref
	rule    string
	// field tells a route's rules apart, as several may have one path.
	field string
}

func ruleOf(r *model.Route) ruleID {
	id := ruleID{ingress: r.Source.Object, rule: describe.Rule(r)}
	if id.ingress.Kind.IsRoute() {
		id.field = r.Source.Field
	}
	return id
}

// candidates says why the host's other rules lost, and why a wildcard host's rule for the path did.
func (w *explainer) candidates() {
	hosts, host, routes, winner := w.x.Hosts, w.x.Host, w.x.Routes, w.x.Route
	told := map[ruleID]bool{}
	if winner != nil {
		told[ruleOf(winner)] = true
	}
	tell := func(h *model.Host, r *model.Route, reason string) {
		told[ruleOf(r)] = true
		w.Candidates = append(w.Candidates, Candidate{Origin: w.origin(r.Source), Host: h.Name, Rule: describe.Rule(r), Reason: reason})
	}
	each := func(routes []model.Route, visit func(*model.Route)) {
		for i := range routes {
			if r := &routes[i]; r.Path != "" && !told[ruleOf(r)] && (!r.Borrowed || w.x.Unmet(r.Match) == nil) {
				visit(r)
			}
		}
	}
	each(routes, func(r *model.Route) {
		if winner != nil && w.x.Matches(r.Match) {
			tell(host, r, "it matches too, but "+precedence(winner, r))
		}
	})
	// A rule on both ports has a route for each, and the one for this port has the reason.
	for _, otherPort := range []bool{false, true} {
		each(routes, func(r *model.Route) {
			unmet := w.x.Unmet(r.Match)
			if unmet != nil && (unmet.Port != "") == otherPort && simulate.Whole(r.Match.Regex, w.x.Path) {
				tell(host, r, "it applies only when "+describe.Conditions(*unmet)[0])
			}
		})
	}
	for _, loser := range host.Losers {
		shown := func(c Candidate) bool { return c.Source == loser.Source && c.Object.Kind.IsRoute() }
		if simulate.Whole(loser.Regex, w.x.Path) {
			w.Candidates = slices.DeleteFunc(w.Candidates, shown)
			w.Candidates = append(w.Candidates, Candidate{Origin: w.origin(loser.Source), Host: host.Name, Rule: loser.Path, Reason: loser.Reason})
		}
	}
	for _, wider := range hosts {
		if r := w.x.First(wider.Routes); wider != host && r != nil && r.Path != "" && !told[ruleOf(r)] {
			tell(wider, r, "the host "+host.Name+" is more specific, and a request never falls through to another host")
		}
	}
	listed := len(w.Candidates)
	each(routes, func(r *model.Route) {
		if len(w.Candidates)-listed < maxMismatches {
			tell(host, r, mismatch(r, w.x.Path))
		} else {
			told[ruleOf(r)] = true
			w.MoreCandidates++
		}
	})
}

// canary names the rule's canary as a winner, or says what would choose it.
func (w *explainer) canary(routes []model.Route, winner *model.Route) {
	chosen := func(r *model.Route) bool {
		return r.Forward != nil && slices.ContainsFunc(r.Forward.Targets, func(t model.Target) bool { return t.Canary })
	}
	if winner.Canary.IsZero() || chosen(winner) {
		w.Rule.Canary = winner.Canary
		return
	}
	var ways []string
	for i := range routes {
		if r := &routes[i]; ruleOf(r) == ruleOf(winner) && chosen(r) && w.x.Unmet(r.Match) != nil {
			ways = append(ways, strings.Join(describe.Conditions(model.Match{Headers: r.Match.Headers, Cookie: r.Match.Cookie}), " and "))
		}
	}
	reason := "this canary has no share by weight"
	if ways = slices.DeleteFunc(slices.Compact(ways), func(way string) bool { return way == "" }); winner.Why != "" {
		reason = winner.Why
	} else if len(ways) > 0 {
		reason = "this canary is chosen only when " + strings.Join(ways, ", or ")
	}
	lost := Candidate{Origin: w.origin(model.Source{Object: winner.Canary}), Host: w.Host, Rule: describe.Rule(winner), Reason: reason}
	w.Candidates = slices.Insert(w.Candidates, 0, lost)
}

func precedence(winner, loser *model.Route) string {
	switch {
	case winner.Path == "":
		return "this comes first: " + cmp.Or(winner.Why, describe.Action(winner))
	case winner.Source.Object.Kind.IsRoute() && loser.Source.Object.Kind.IsRoute():
		return routePrecedence(winner, loser)
	case len(winner.Path) > len(loser.Path):
		return describe.Rule(winner) + " is longer"
	case winner.PathType == string(networkingv1.PathTypeExact):
		return "an exact match comes first"
	case loser.Source.Object.Kind.IsRoute():
		return "an Ingress wins a tie"
	default:
		return describe.Rule(winner) + " sorts first"
	}
}

// mismatch points out the near misses that people overlook.
func mismatch(r *model.Route, path string) string {
	reason := "the path does not match"
	switch {
	case simulate.Whole("(?i)"+r.Match.Regex, path):
		reason += ": case matters"
	case simulate.Whole(r.Match.Regex, path+"/"), simulate.Whole(r.Match.Regex, strings.TrimSuffix(path, "/")):
		reason += ": the final slash matters"
	case strings.HasPrefix(path, r.Path) && r.PathType == string(networkingv1.PathTypeExact):
		reason += ": Exact takes nothing below it"
	case r.PathType == string(gatewayv1.PathMatchRegularExpression):
		reason += ": a regex must match all of it"
	case strings.HasPrefix(path, r.Path):
		reason += ": a prefix matches whole segments"
	case strings.ContainsAny(r.Path, "*(") && simulate.Whole(r.Path+".*", path):
		reason += ": it would as a regex, but is plain text"
	}
	return reason
}

// otherIngresses adds the Ingresses that name the host but have no route on it, such as those of another class.
func (w *explainer) otherIngresses() {
	hostname := strings.ToLower(w.x.Hostname())
	names := simulate.HostNames(hostname)
	var others []Candidate
	for ref, o := range w.model.Objects(object.Ingress) {
		rules := o.(*networkingv1.Ingress).Spec.Rules
		i := slices.IndexFunc(rules, func(r networkingv1.IngressRule) bool {
			return slices.Contains(names, strings.ToLower(r.Host)) || r.Host == "" && w.Host == model.CatchAll
		})
		if i < 0 || w.mentions(ref) {
			continue
		}
		c := Candidate{Origin: w.origin(model.Source{Object: ref, Field: fmt.Sprintf("spec.rules[%d]", i)}), Host: cmp.Or(rules[i].Host, model.CatchAll)}
		switch owner := w.model.Ownership(ref); {
		case !owner.Ours:
			c.Reason = "Lintel does not serve it: " + owner.Reason
		case c.Host == w.Host && w.MoreCandidates > 0, c.Host != w.Host && w.model.Host(model.HostID{Set: w.x.Request.Hosts, Name: c.Host}) != nil:
			continue // It is among the rules whose paths do not match.
		default:
			c.Reason = "none of its rules takes this request"
		}
		others = append(others, c)
	}
	slices.SortFunc(others, func(a, b Candidate) int { return a.Object.Compare(b.Object) })
	w.Candidates = append(w.Candidates, others...)
}

func (w *explainer) mentions(ref object.Ref) bool {
	return w.Rule != nil && (w.Rule.Object == ref || w.Rule.Canary == ref) || slices.ContainsFunc(w.Candidates, func(c Candidate) bool { return c.Object == ref })
}

// problems are the errors and warnings of every object that the answer names.
func (w *explainer) problems() {
	// A Gateway may have many listeners, so its problems are shown only when they may be the cause.
	var parents []object.Ref
	if w.Outcome.Action == Respond {
		parents = w.parentsNamed(w.model)
	}
	for _, p := range w.model.Problems() {
		named := w.mentions(p.Object) || slices.Contains(parents, p.Object) || w.TLS != nil && w.TLS.Secret.Object == p.Object ||
			p.Object.Kind == object.ConfigMap && (p.Closed || p.Unenforced)
		if named && !p.Object.IsZero() && p.Severity != problem.Info {
			w.Problems = append(w.Problems, w.locate(p))
		}
	}
	if w.Outcome.Action != Respond || w.Outcome.Status != http.StatusServiceUnavailable || w.Rule == nil {
		return
	}
	// The route knows only that it is closed. The problem knows why.
	if i := slices.IndexFunc(w.Problems, func(p problem.Problem) bool {
		return p.Object == w.Rule.Object && (p.Closed || p.Severity == problem.Error && p.Within(w.Rule.Field))
	}); i >= 0 {
		cause := w.Problems[i]
		w.respond(http.StatusServiceUnavailable, strings.TrimPrefix(cause.Setting()+": "+cause.Message, ": "))
	}
}
