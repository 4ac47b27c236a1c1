package options

import (
	"strings"

	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// IsAddressList reports whether an annotation or a key of the ConfigMap is an allow list or a deny list.
func IsAddressList(name string) bool { return strings.HasSuffix(name, "list-source-range") }

// measure finds what the keys add to every Ingress, apart from header edits and address lists.
func (g *Global) measure() {
	for name, value := range g.accepted {
		if table.Row(strings.TrimPrefix(name, "global-")) != nil && !IsAddressList(name) {
			g.RouteBytes += len(value)
		}
	}
	for _, name := range g.hidden {
		g.RouteBytes += len(name) + limits.EntryBytes
	}
	for _, blocked := range g.BlockedHeaders {
		g.HostCost = g.HostCost.Plus(limits.Cost{
			Routes: 1, Bytes: len(blocked.Regex) + len(blocked.Exact), Instructions: pattern.Size(blocked.Regex),
		})
	}
}
