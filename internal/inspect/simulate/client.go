package simulate

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

var secureScheme = regexp.MustCompile(`(?i)^(?:https|wss) *(?:,|$)`)

// trust takes the client's address, scheme and host from a proxy in front, as far as that is believed.
func (x *Exchange) trust(edge *model.Edge) {
	forwarded := edge.Forwarded
	proxy := forwarded != nil && Within(forwarded.From, x.Request.Peer)
	if list := x.Field(cmp.Or(edge.ForwardedForHeader, "x-forwarded-for")); proxy && list != "" {
		x.Client = forwardedClient(list, forwarded.From)
	}
	believed := proxy && forwarded.Scheme && x.Request.Port == model.HTTP
	if believed && secureScheme.MatchString(x.Field("x-forwarded-proto")) {
		x.scheme = model.HTTPS
	}
	x.Header.Set("X-Forwarded-Proto", string(x.scheme))
	if !believed || x.Field("x-forwarded-host") == "" {
		x.Header.Set("X-Forwarded-Host", x.Authority)
	}
}

// forwardedClient is the last entry of a list that is not a proxy, or else the first.
func forwardedClient(list string, proxies []netip.Prefix) (client netip.Addr) {
	entries, decorated := strings.Split(list, ","), 0
	for i, entry := range slices.Backward(entries) {
		entry = strings.Trim(entry, " \t")
		address, ok := forwardedAddress(entry)
		if plain, err := netip.ParseAddr(entry); err != nil || plain.Is4In6() {
			decorated++
		}
		if !ok || decorated > model.MaxForwardedPorts || len(entries)-i > model.MaxForwardedEntries {
			return netip.MustParseAddr(model.UnknownClient)
		}
		if client = address; !Within(proxies, address) {
			break
		}
	}
	return client
}

var forwardedEntry = regexp.MustCompile(`^(?:([0-9.]+):[0-9]+|\[(.+)](?::[0-9]+)?|(.*))$`)

// forwardedAddress reads one entry. A mapped address is read only if its IPv4 part is dotted.
func forwardedAddress(entry string) (netip.Addr, bool) {
	text := forwardedEntry.ReplaceAllString(entry, "$1$2$3")
	address, err := netip.ParseAddr(text)
	return address.Unmap().WithZone(""), err == nil && (!address.Is4In6() || strings.Contains(text, "."))
}
