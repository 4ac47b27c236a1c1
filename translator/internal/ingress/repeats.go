package ingress

import (
	"net/netip"
	"slices"

	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// repeats is what settings add to each route and to each host of an Ingress. Envoy often holds a route's
// settings once for its host, but not beside another Ingress that differs, so they count for each route.
// An address list is always held once.
type repeats struct {
	// eachRoute is in bytes.
	eachRoute int
	eachHost  limits.Cost
}

// ownRepeats come from the Ingress's annotations and the objects that they name.
func ownRepeats(ing *Ingress, global *options.Global, l loads, annotations map[string]string) repeats {
	o := ing.options
	entries := l.location.Headers + l.server.Headers + l.auth.Headers + len(ing.customHeaders) +
		len(o.Errors.Statuses) + len(o.External.ResponseHeaders)
	r := repeats{eachRoute: ing.referencedBytes + o.Snippet.Growth + o.AuthSnippet.Growth + l.server.SharedBytes +
		l.location.PageBytes + entries*limits.EntryBytes}
	for key, value := range annotations {
		if annotation.Relevant(key) && key != annotation.Key("server-snippet") && !options.IsAddressList(key) {
			r.eachRoute += len(value)
		}
	}
	own, _ := addressRanges(ing, global)
	r.addRanges(o, own)
	return r
}

// configMapRepeats come from the controller's ConfigMap.
func configMapRepeats(ing *Ingress, global *options.Global) (r repeats) {
	o := ing.options
	headers := slices.Concat(o.Request.Set, o.Response.Set)
	r.eachRoute = resolve.HeaderBytes(headers) + len(headers)*limits.EntryBytes + global.RouteBytes
	r.eachHost = global.HostCost
	_, inherited := addressRanges(ing, global)
	r.addRanges(o, inherited)
	return r
}

func (r *repeats) addRanges(o *options.Options, ranges int) {
	if o.Access.Any && o.Asks() {
		// The agent judges such a list, which travels in each route's policy.
		r.eachRoute += ranges * limits.RangeBytes
	} else {
		r.eachHost.Bytes += ranges * limits.RangeBytes
	}
}

// addressRanges counts those in the Ingress's address list, by where they were written. The ConfigMap's list
// costs nothing while it is unchanged, as the route tables hold it.
func addressRanges(ing *Ingress, global *options.Global) (own, inherited int) {
	o, defaults := ing.options, global.Defaults(ing.Nginx).Access
	own, inherited = len(o.Snippet.Addresses)+len(o.ServerSnippet.Addresses), len(global.BlockedRanges)
	count := func(list, standard []netip.Prefix) {
		if slices.Equal(list, standard) {
			inherited += len(list)
		} else {
			own += max(len(list), 1)
		}
	}
	count(o.Access.Allow, defaults.Allow)
	count(o.Access.Deny, defaults.Deny)
	if own == 0 && (!o.Access.Any || !o.Asks()) {
		return 0, 0
	}
	return own, inherited
}
