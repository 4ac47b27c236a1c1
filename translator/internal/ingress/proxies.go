package ingress

import (
	"net/netip"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

var (
	// noPeer is a range that no connection comes from, where an empty list would stand for all.
	noPeer  = netip.PrefixFrom(netip.IPv4Unspecified(), 32)
	allIPv4 = netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	allIPv6 = netip.PrefixFrom(netip.IPv6Unspecified(), 0)
)

// trustProxies settles which proxies in front are believed, and about what.
func (c *Config) trustProxies(flags *settings.Flags, r *resolve.Report) {
	edge, global := c.Edge, c.global
	from, broken, byFlag := global.TrustedProxies, global.TrustBroken, len(flags.TrustedProxies) > 0
	if byFlag {
		from, broken = flags.TrustedProxies, false
	}
	// A listener refuses a range that it is given twice.
	from = slices.Compact(slices.SortedFunc(slices.Values(from), netip.Prefix.Compare))
	edge.ProxyProtocol = resolve.Or(flags.ProxyProtocol, global.ProxyProtocol)
	c.trustProxyProtocol(from, broken, byFlag)

	scheme := resolve.Or(flags.ForwardedHeaders, global.ForwardedHeaders || byFlag && !edge.ProxyProtocol)
	if !scheme && (!global.RealIP || edge.ProxyProtocol) {
		return
	}
	switch {
	case broken:
		c.brokenClientKey = "proxy-real-ip-cidr"
	case global.HeaderBroken:
		c.brokenClientKey = "forwarded-for-header"
	}
	if len(from) == 0 && !broken {
		from = []netip.Prefix{allIPv4, allIPv6}
		r.Add(flags.ConfigMap, problem.Problem{Code: problem.TrustTooWide,
			Message: "forwarded headers are believed from every peer, so a client can choose its own address",
			Fix:     "list the proxies in front in --trusted-proxies, or in the ConfigMap's proxy-real-ip-cidr"})
	}
	if len(from) > 0 {
		edge.Forwarded = &model.Forwarded{From: from, Scheme: scheme, Append: scheme && global.FullForwardedFor}
	}
}

// trustProxyProtocol serves other peers as themselves, as nginx does. The flag refuses them, and so
// does a malformed list, which may have lost the load balancer: address lists would judge it as a client.
func (c *Config) trustProxyProtocol(from []netip.Prefix, broken, byFlag bool) {
	edge := c.Edge
	if broken && len(from) == 0 {
		from = []netip.Prefix{noPeer}
	}
	everyone := slices.Contains(from, allIPv4) && (edge.Address.Is4() || slices.Contains(from, allIPv6))
	switch {
	case edge.ProxyProtocol && (broken || byFlag):
		edge.ProxyProtocolFrom = from
	case !everyone:
		edge.ProxyProtocolTrusted = from
	}
}
