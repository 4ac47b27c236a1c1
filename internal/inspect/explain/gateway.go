package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
)

// PickListener sends a request to the listener that its URL leads to: one of its Gateway's, if it names one.
func (r *Request) PickListener(m Model) error {
	listeners := m.Listeners()
	if !r.gateway.IsZero() {
		status := m.Status(r.gateway)
		if status == nil {
			return fmt.Errorf("%s is not served: %s", r.gateway, m.Ownership(r.gateway).Reason)
		}
		listeners = slices.DeleteFunc(listeners, func(l *model.Listener) bool {
			return !slices.ContainsFunc(status.Gateway.Ports, func(p gatewayapi.Port) bool { return p.Listener == l.Name })
		})
	}
	sets := simulate.HostSetsFor(m, listeners, r.Port, r.Authority)
	if len(sets) == 0 && !r.gateway.IsZero() {
		return fmt.Errorf("%s has no usable %s listener on the URL's port", r.gateway, strings.ToUpper(string(r.Port)))
	}
	if r.Hosts, r.rivals = "", nil; len(sets) > 0 {
		r.Hosts, r.rivals = sets[0], sets[1:]
	}
	return nil
}

// listeners names a listener that is not the Ingresses', and the others that have the host.
func (w *explainer) listeners(r *Request) {
	if l := simulate.ListenerOf(w.model, r.Hosts); l != nil {
		w.Listener = describe.Listener(l)
	}
	for _, set := range r.rivals {
		if l := simulate.ListenerOf(w.model, set); l != nil {
			w.OtherListeners = append(w.OtherListeners, describe.Listener(l))
		}
	}
}

// stream is the answer for a host whose connections a TLSRoute takes.
func (w *explainer) stream() {
	host := w.x.TLSHost
	w.Host, w.Rule = host.Name, &Rule{Origin: w.origin(host.Source)}
	summary, reachable := w.targets(host.TCP, "its connections are closed")
	switch {
	case !reachable:
		w.Outcome = Outcome{Action: Respond, Summary: "No answer: no TLSRoute gives " + host.Name + " a ready pod"}
	case host.Certificate != nil:
		w.Outcome = Outcome{Action: Passthrough, Summary: "Decrypted, and passed as TCP to " + summary}
	default:
		w.Outcome = Outcome{Action: Passthrough, Summary: "Passed unopened to " + summary}
	}
}

// otherRoutes adds the routes that are for the host but have no rule on it, and says why.
func (w *explainer) otherRoutes() {
	names := simulate.HostNames(strings.ToLower(w.x.Hostname()))
	present := map[object.Ref]bool{}
	for i := range w.x.Routes {
		present[w.x.Routes[i].Source.Object] = true
	}
	var others []Candidate
	for _, kind := range []object.Kind{object.HTTPRoute, object.GRPCRoute, object.TLSRoute} {
		for ref, o := range w.model.Objects(kind) {
			name := nameAmong(hostnamesOf(o), names)
			// A route with no host name is for every URL, which is worth saying only if nothing else is.
			if name == "" || present[ref] || w.mentions(ref) || name == model.CatchAll && w.claimed() {
				continue
			}
			origin := w.origin(model.Source{Object: ref, Field: "spec.parentRefs"})
			others = append(others, Candidate{Origin: origin, Host: name, Reason: w.whyAbsent(ref, o)})
		}
	}
	slices.SortFunc(others, func(a, b Candidate) int { return a.Object.Compare(b.Object) })
	others = slices.DeleteFunc(others, func(c Candidate) bool { return c.Reason == "" })
	shown := min(len(others), maxMismatches)
	w.Candidates, w.MoreCandidates = append(w.Candidates, others[:shown]...), w.MoreCandidates+len(others)-shown
}

func (w *explainer) claimed() bool {
	return w.Rule != nil && !w.Rule.Unmatched && !w.Rule.Object.IsZero()
}

func hostnamesOf(o object.Object) []gatewayv1.Hostname {
	switch o := o.(type) {
	case *gatewayv1.HTTPRoute:
		return o.Spec.Hostnames
	case *gatewayv1.GRPCRoute:
		return o.Spec.Hostnames
	case *gatewayv1.TLSRoute:
		return o.Spec.Hostnames
	default:
		return nil
	}
}

// nameAmong is the first of the names that a route has, or empty.
func nameAmong(declared []gatewayv1.Hostname, names []string) string {
	if len(declared) == 0 {
		return model.CatchAll
	}
	for _, name := range names {
		if slices.ContainsFunc(declared, func(h gatewayv1.Hostname) bool { return strings.EqualFold(string(h), name) }) {
			return name
		}
	}
	return ""
}

// whyAbsent is empty for the TLSRoute that has the connection, which it names as the rule.
func (w *explainer) whyAbsent(ref object.Ref, o object.Object) string {
	status := w.model.Status(ref)
	if status == nil {
		return "Lintel does not serve it: " + w.model.Ownership(ref).Reason
	}
	if accepted, faults := status.Faults(); !accepted {
		return "it is not attached: " + strings.Join(faults, "; ")
	}
	if route, ok := o.(*gatewayv1.TLSRoute); ok && w.x.PassedThrough() && sendsTo(route, w.x.TLSHost.TCP) {
		w.Rule.Origin = w.origin(model.Source{Object: ref, Field: "spec.rules"})
		return ""
	}
	var parents []string
	for _, to := range gatewayapi.ParentRefs(o) {
		name := gatewayapi.Parent(ref.Namespace, to).String()
		if to.SectionName != nil {
			name += " (" + string(*to.SectionName) + ")"
		}
		parents = append(parents, name)
	}
	return "it is attached to " + strings.Join(parents, " and ") + ", but not for this host on this listener"
}

func sendsTo(route *gatewayv1.TLSRoute, targets []model.Target) bool {
	for _, rule := range route.Spec.Rules {
		for _, to := range rule.BackendRefs {
			namespace := string(*cmp.Or(to.Namespace, new(gatewayv1.Namespace(route.Namespace))))
			if slices.ContainsFunc(targets, func(t model.Target) bool {
				return t.Backend.Namespace == namespace && t.Backend.Service == string(to.Name)
			}) {
				return true
			}
		}
	}
	return false
}

// parentsNamed are the Gateways and ListenerSets of the routes that the answer names.
func (a *Answer) parentsNamed(m Model) (parents []object.Ref) {
	if a.Rule != nil {
		parents = gatewayapi.Parents(m.Object(a.Rule.Object))
	}
	for _, c := range a.Candidates {
		parents = append(parents, gatewayapi.Parents(m.Object(c.Object))...)
	}
	return parents
}

// routePrecedence says why one rule of a route is tried before another.
func routePrecedence(winner, loser *model.Route) string {
	tests := func(r *model.Route) (method bool, headers int) {
		names := map[string]bool{}
		for _, h := range r.Match.Headers {
			names[h.Name] = true
		}
		method = names[":method"]
		delete(names, ":method")
		return method, len(names)
	}
	method, headers := tests(winner)
	loserMethod, loserHeaders := tests(loser)
	same := winner.PathType == loser.PathType
	length := func(r *model.Route) int { return len(strings.TrimRight(r.Path, "/")) }
	byRank := slices.Compare(
		[]int{pathRank[winner.PathType], length(winner), rankOf(method), headers, len(winner.Match.Query)},
		[]int{pathRank[loser.PathType], length(loser), rankOf(loserMethod), loserHeaders, len(loser.Match.Query)})
	switch {
	case byRank < 0:
		return winner.Source.Object.String() + " has a more specific host name"
	case !same:
		return "a path of the type " + winner.PathType + " comes first"
	case length(winner) > length(loser):
		return describe.Rule(winner) + " is longer"
	case method != loserMethod:
		return "a match on the method comes first"
	case headers != loserHeaders:
		return "a match on more headers comes first"
	case byRank > 0:
		return "a match on more query parameters comes first"
	case winner.Source.Object == loser.Source.Object:
		return "an earlier rule comes first"
	default:
		return winner.Source.Object.String() + " has a more specific host name, is older, or sorts first"
	}
}

var pathRank = map[string]int{string(gatewayv1.PathMatchExact): 2, string(gatewayv1.PathMatchRegularExpression): 1}

func rankOf(has bool) int {
	if has {
		return 1
	}
	return 0
}
