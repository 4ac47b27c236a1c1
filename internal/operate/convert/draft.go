package convert

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
)

// draft is the objects that would take the place of the Ingresses that do not stay.
type draft struct {
	Objects
	// replaced are those Ingresses, and origins the one behind each object.
	replaced []object.Ref
	origins  map[object.Ref]object.Ref
}

// part is the rules that an Ingress has on one listener, either those that forward or the others.
type part struct {
	host   *model.Host
	scheme model.Scheme
	rules  []gatewayv1.HTTPRouteRule
	// forwards is set for the rules that need the guards. An Ingress redirects before it asks any.
	forwards bool
	maxBody  uint64
}

// draftOf also notes in the verdicts why an Ingress cannot be written.
func draftOf(t *oneshot.Translation, class string, verdicts map[object.Ref]*Verdict) *draft {
	d := &draft{origins: map[object.Ref]object.Ref{}, Objects: Objects{Gateways: []*Gateway{}, Routes: []*Route{}}}
	canaries := map[object.Ref][]object.Ref{}
	for _, ref := range slices.SortedFunc(maps.Keys(verdicts), object.Ref.Compare) {
		v, ingress := verdicts[ref], t.Object(ref).(*networkingv1.Ingress)
		parts, err := partsOf(t, ref, ingress, canaries)
		switch {
		case err != nil:
			v.Stays = cmp.Or(v.Stays, err.Error())
		case len(parts) > 0 && v.Stays == "":
			d.replaced = append(d.replaced, ref)
			d.add(class, ingress, parts)
		}
	}
	// A canary has no routes of its own, and goes once all of its primaries have.
	primaries := slices.Clone(d.replaced)
	stays := func(ref object.Ref) bool { return !slices.Contains(primaries, ref) }
	for ref, v := range verdicts {
		switch {
		case v.Stays != "" || !stays(ref):
		case len(canaries[ref]) == 0:
			v.Stays = "it gets no traffic"
		case slices.ContainsFunc(canaries[ref], stays):
			v.Stays = "it is the canary of an Ingress that stays"
		default:
			d.replaced = append(d.replaced, ref)
		}
	}
	return d
}

// partsOf also lists the Ingress under each of its canaries.
func partsOf(t *oneshot.Translation, ref object.Ref, ingress *networkingv1.Ingress, canaries map[object.Ref][]object.Ref) (parts []part, first error) {
	for _, name := range slices.Sorted(slices.Values(t.Served(ref).Hosts)) {
		host := t.Host(model.HostID{Name: name})
		if host == nil {
			continue
		}
		var own []*model.Route
		for i := range host.Routes {
			if r := &host.Routes[i]; r.Source.Object == ref && !r.Borrowed {
				own, canaries[r.Canary] = append(own, r), append(canaries[r.Canary], ref)
			}
		}
		first = cmp.Or(first, checkHost(host, own))
		for _, scheme := range []model.Scheme{model.HTTP, model.HTTPS} {
			more, err := partsOn(host, scheme, own, ingress.Annotations[annotationPrefix+"cors-allow-origin"])
			parts, first = append(parts, more...), cmp.Or(first, err)
		}
	}
	return parts, first
}

func checkHost(host *model.Host, own []*model.Route) error {
	switch {
	case host.ClientAuth != nil:
		return obstacle(host.Name + " asks for client certificates, which the shared class cannot")
	case host.Passthrough != nil:
		return obstacle(host.Name + " is passed through; write its TLSRoute by hand")
	case host.TLS != nil:
		return obstacle(host.Name + " has TLS options of its own, which a listener cannot have")
	case strings.HasSuffix(host.Name, ".*"):
		return obstacle(host.Name + " ends in a wildcard, which a route's host name cannot")
	case slices.ContainsFunc(own, func(r *model.Route) bool { return strings.HasPrefix(r.Path, "/.well-known/acme-challenge") }):
		return obstacle("it answers ACME challenges, which must pass ahead of every guard and redirect")
	default:
		return nil
	}
}

func partsOn(host *model.Host, scheme model.Scheme, routes []*model.Route, corsOrigins string) ([]part, error) {
	forwarding, others := part{host: host, scheme: scheme, forwards: true}, part{host: host, scheme: scheme}
	var cors []gatewayv1.HTTPRouteFilter
	for _, r := range routes {
		if isPreflight(r) {
			cors = []gatewayv1.HTTPRouteFilter{corsOf(r, corsOrigins)}
			continue
		} else if cors != nil {
			r = withoutCORS(*r)
		}
		if r == nil || cmp.Or(r.Match.Scheme, r.Match.Port, scheme) != scheme || r.Unmatched {
			continue
		}
		rule, err := ruleOf(r, scheme, simulate.SampleHost(host.Name))
		if err != nil {
			return nil, fmt.Errorf("%s on %s %w", cmp.Or(r.Path, "a path"), host.Name, err)
		}
		to := &others
		if rule.Filters = append(rule.Filters, cors...); r.Forward != nil {
			to = &forwarding
		}
		to.maxBody = max(to.maxBody, r.MaxBody)
		to.append(rule)
		if r.Match.Regex == "" && len(r.Match.Headers) == 0 && r.Match.Cookie == nil {
			break // No request gets further.
		}
	}
	return slices.DeleteFunc([]part{forwarding, others}, func(p part) bool { return len(p.rules) == 0 }), nil
}

// append leaves out the rules before a last one that takes every path and does the same.
func (p *part) append(rule gatewayv1.HTTPRouteRule) {
	takesAll := reflect.DeepEqual(rule.Matches[0], gatewayv1.HTTPRouteMatch{Path: pathMatch(gatewayv1.PathMatchPathPrefix, "/")})
	differs := func(other gatewayv1.HTTPRouteRule) bool {
		other.Matches = rule.Matches
		return !reflect.DeepEqual(other, rule)
	}
	if takesAll && !p.forwards && !slices.ContainsFunc(p.rules, differs) {
		p.rules = nil
	}
	p.rules = append(p.rules, rule)
}

// changes replace the Ingresses with the objects.
func (d *draft) changes() (changes []object.Change) {
	for _, ref := range d.replaced {
		changes = append(changes, object.Change{Ref: ref})
	}
	for _, g := range d.Gateways {
		changes = append(changes, object.Change{Ref: g.ref(), Object: &gatewayv1.Gateway{ObjectMeta: g.Metadata, Spec: g.Spec}})
	}
	for _, r := range d.Routes {
		changes = append(changes, object.Change{Ref: r.ref(), Object: &gatewayv1.HTTPRoute{ObjectMeta: r.Metadata, Spec: r.Spec}})
	}
	return changes
}
