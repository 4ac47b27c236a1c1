package guard

import (
	"net/netip"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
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
	// Connections bounds the requests under way, and ConnectionStatus is the answer beyond that.
	Connections      uint32
	ConnectionStatus int
	// Key, unless empty, tells clients apart in place of their address.
	Key model.Text
}

var (
	allowList = annotation.Store(syntax.Ranges, func(o *Settings) *[]netip.Prefix { return &o.Access.Allow })
	exempt    = annotation.Store(syntax.Ranges, func(o *Settings) *[]netip.Prefix { return &o.Limits.Exempt })
	withRate  = annotation.Given("limit-rps or limit-rpm", func(o *Settings) bool { return o.Limits.PerSecond+o.Limits.PerMinute > 0 })
	withLimit = annotation.Given("limit-rps, limit-rpm or limit-connections", func(o *Settings) bool {
		return o.Limits.PerSecond+o.Limits.PerMinute+o.Limits.Connections > 0
	})
)

// AddressAnnotations are the address lists and the rate limits.
var AddressAnnotations = []row{
	{Name: "allowlist-source-range", Does: "Answers 403 to every other address.", Guard: annotation.AllPaths, Global: true, Value: allowList},
	{Name: "whitelist-source-range", Does: "The older name of allowlist-source-range.", Guard: annotation.AllPaths, Global: true,
		AliasOf: "allowlist-source-range", Value: allowList},
	{Name: "denylist-source-range", Does: "Answers 403 to these addresses, even if they are allowed.", Guard: annotation.AllPaths, Global: true,
		Value: annotation.Store(syntax.Ranges, func(o *Settings) *[]netip.Prefix { return &o.Access.Deny })},
	{Name: "satisfy", Does: "With any, passing one of the address list, the password and the auth server is enough.",
		Value: annotation.Store(syntax.Is("any", "all"), func(o *Settings) *bool { return &o.Access.Any })},
	{Name: "limit-rps", Does: "Requests per second from one address, counted for each Ingress on each Envoy.",
		Value: annotation.Store(syntax.Count, func(o *Settings) *uint32 { return &o.Limits.PerSecond })},
	{Name: "limit-rpm", Does: "The same per minute.",
		Value: annotation.Store(syntax.Count, func(o *Settings) *uint32 { return &o.Limits.PerMinute })},
	{Name: "limit-burst-multiplier", Does: "The burst is the limit times this; 5 by default.", Needs: withRate,
		Value: annotation.Store(syntax.Int(1, 1e9), func(o *Settings) *uint32 { return &o.Limits.BurstMultiplier })},
	{Name: "limit-allowlist", Does: "Addresses that the limits on rates and connections spare.", Needs: withLimit, Value: exempt},
	{Name: "limit-whitelist", Does: "The older name of limit-allowlist.", AliasOf: "limit-allowlist", Needs: withLimit, Value: exempt},
	{Name: "limit-connections", Does: "Requests under way at once from one address, WebSockets included, counted likewise.",
		Value: annotation.Store(syntax.Count, func(o *Settings) *uint32 { return &o.Limits.Connections })},
	{Name: "limit-rate", Does: "The speed of responses, in KiB per second.", Global: true,
		Difference: "the responses of a path share the limit",
		DiffersIf:  func(o *Settings) bool { return o.Limits.KiBPerSecond > 0 },
		Value:      annotation.Store(syntax.Count, func(o *Settings) *uint32 { return &o.Limits.KiBPerSecond })},
	annotation.Unsupported[Settings]("limit-rate-after", "Envoy limits a response from its first byte", "remove it", annotation.Nothing, "0").WithGlobalDefault(),
}
