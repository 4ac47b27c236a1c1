package options

import (
	"net/netip"

	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Access is who may ask, by address.
type Access struct {
	Allow, Deny []netip.Prefix
	// Any lets one passed guard suffice.
	Any bool
}

// Limits are how much one client may ask.
type Limits struct {
	PerSecond, PerMinute, BurstMultiplier uint32
	Exempt                                []netip.Prefix
	KiBPerSecond                          uint32
}

var (
	allowList = store(syntax.Ranges, func(o *Options) *[]netip.Prefix { return &o.Access.Allow })
	exempt    = store(syntax.Ranges, func(o *Options) *[]netip.Prefix { return &o.Limits.Exempt })
	withRate  = condition{"limit-rps or limit-rpm", func(o *Options) bool { return o.Limits.PerSecond+o.Limits.PerMinute > 0 }}
)

var access = []Annotation{
	{Name: "allowlist-source-range", Does: "Answers 403 to every other address.", Guard: AllPaths, Global: true, value: allowList},
	{Name: "whitelist-source-range", Does: "The older name of allowlist-source-range.", Guard: AllPaths, Global: true,
		aliasOf: "allowlist-source-range", value: allowList},
	{Name: "denylist-source-range", Does: "Answers 403 to these addresses, even if they are allowed.", Guard: AllPaths, Global: true,
		value: store(syntax.Ranges, func(o *Options) *[]netip.Prefix { return &o.Access.Deny })},
	{Name: "satisfy", Does: "With any, passing one of the address list, the password and the auth server is enough.",
		value: store(is("any", "all"), func(o *Options) *bool { return &o.Access.Any })},
	{Name: "limit-rps", Does: "Requests per second from one address, counted for each Ingress on each Envoy.",
		value: store(syntax.Count, func(o *Options) *uint32 { return &o.Limits.PerSecond })},
	{Name: "limit-rpm", Does: "The same per minute.",
		value: store(syntax.Count, func(o *Options) *uint32 { return &o.Limits.PerMinute })},
	{Name: "limit-burst-multiplier", Does: "The burst is the limit times this; 5 by default.", needs: withRate,
		value: store(syntax.Int(1, 1e9), func(o *Options) *uint32 { return &o.Limits.BurstMultiplier })},
	{Name: "limit-allowlist", Does: "Addresses that the rate limits spare.", needs: withRate, value: exempt},
	{Name: "limit-whitelist", Does: "The older name of limit-allowlist.", aliasOf: "limit-allowlist", needs: withRate, value: exempt},
	refused("limit-connections", "Envoy does not count one client's concurrent requests, so this is not enforced", "use limit-rps", Nothing, "0"),
	{Name: "limit-rate", Does: "The speed of responses, in KiB per second.", Global: true,
		Difference: "the responses of a path share the limit",
		value:      store(syntax.Count, func(o *Options) *uint32 { return &o.Limits.KiBPerSecond })},
	global(refused("limit-rate-after", "Envoy limits a response from its first byte", "remove it", Nothing, "0")),
}
