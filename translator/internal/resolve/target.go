package resolve

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// CanonicalHost is a name in lower case, without a final dot.
func CanonicalHost(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

// ValidTarget reports whether a proxy can be told to dial a host.
func ValidTarget(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Zone() == ""
	}
	_, err := syntax.Hostname.Parse(strings.ReplaceAll(host, "_", "x"))
	return err == nil && len(host) <= 253 && !numericEnd.MatchString(host)
}

// numericEnd matches what a resolver may read as an address in an old notation, such as 127.1 or 0x7f000001.
var numericEnd = regexp.MustCompile(`(?:^|\.)(?:[0-9]+|0x[0-9a-f]*)$`)

// localNames are in the hosts file of a pod or of its node.
var localNames = []string{"localhost", "localhost.localdomain", "localhost4", "localhost6", "ip6-localhost", "ip6-loopback"}

// Local reports whether a host is the proxy's own machine, or the cloud's metadata server beside it.
func Local(host string) bool {
	address, err := netip.ParseAddr(host)
	if err != nil {
		return slices.Contains(localNames, host) || strings.HasSuffix(host, ".localhost")
	}
	return localAddress(address)
}

func localAddress(a netip.Addr) bool {
	a = a.Unmap()
	return a.IsLoopback() || a.IsLinkLocalUnicast() || a.IsUnspecified()
}

// ServerName is the host as SNI, which cannot be an address.
func ServerName(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return ""
	}
	return host
}
