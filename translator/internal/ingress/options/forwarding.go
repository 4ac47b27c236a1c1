package options

import (
	"net/netip"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Forwarding is what the ConfigMap says about proxies in front. Flags can override it.
type Forwarding struct {
	ProxyProtocol, ForwardedHeaders, RealIP, FullForwardedFor bool
	// TrustedProxies are the well-formed ranges, and TrustBroken is set if there were others.
	TrustedProxies []netip.Prefix
	TrustBroken    bool
	// HeaderBroken is set if forwarded-for-header is malformed.
	HeaderBroken bool
}

// forwardingHeader is narrower than a header's name may be, as it becomes part of a format string.
var forwardingHeader = syntax.Map(syntax.Matching("the name of a header", `[-\w]+`), strings.ToLower)

var forwardingKeys = map[string]key{
	"use-forwarded-headers":      flag(func(g *Global) *bool { return &g.ForwardedHeaders }),
	"enable-real-ip":             flag(func(g *Global) *bool { return &g.RealIP }),
	"compute-full-forwarded-for": flag(func(g *Global) *bool { return &g.FullForwardedFor }),
	"use-proxy-protocol":         flag(func(g *Global) *bool { return &g.ProxyProtocol }),
	"proxy-real-ip-cidr":         {value: annotation.Parsed(syntax.Ranges.Accepts, parseTrusted)},
	"forwarded-for-header":       {value: annotation.Parsed(forwardingHeader.Accepts, parseForwardedFor)},
	"forwarded-host-header": setting(forwardingHeader,
		func(g *Global) *string { return &g.Edge.ForwardedHostHeader }),
	"proxy-protocol-header-timeout": setting(syntax.Time,
		func(g *Global) *time.Duration { return &g.Edge.ProxyProtocolTimeout }),
}

// parseTrusted keeps the good ranges beside a bad one, which can only narrow the trust.
func parseTrusted(g *Global, s string) error {
	for _, entry := range syntax.Words(s) {
		if prefix, err := syntax.Range.Parse(entry); err == nil {
			g.TrustedProxies = append(g.TrustedProxies, prefix)
		}
	}
	_, err := syntax.Entries(syntax.Range).Parse(s)
	g.TrustBroken = err != nil
	return err
}

func parseForwardedFor(g *Global, s string) error {
	name, err := forwardingHeader.Parse(s)
	if g.HeaderBroken = err != nil; g.HeaderBroken {
		return err
	}
	if name != "x-forwarded-for" {
		g.Edge.ForwardedForHeader = name
	}
	return nil
}
