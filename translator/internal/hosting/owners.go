package hosting

import (
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// ReservedBy is the --host-owner pattern that decides who may have a host, and whether it keeps the
// namespace out. It is empty for a host that nobody owns.
func ReservedBy(owners []settings.HostOwner, namespace, host string) (pattern string, reserved bool) {
	var best *settings.HostOwner
	for i, o := range owners {
		if covers(o.Pattern, host) && (best == nil || covers(best.Pattern, o.Pattern)) {
			best = &owners[i]
		}
	}
	if best != nil && (best.Pattern != model.CatchAll || !strings.HasSuffix(host, ".*")) {
		return best.Pattern, !slices.Contains(best.Namespaces, namespace)
	}
	// A wildcard that nobody owns must not take the hosts of others while they are unclaimed.
	for _, o := range owners {
		overlaps := host != model.CatchAll && covers(host, o.Pattern) || strings.HasSuffix(host, ".*")
		if overlaps && !slices.Contains(o.Namespaces, namespace) {
			return o.Pattern, true
		}
	}
	return "", false
}

func covers(pattern, host string) bool {
	suffix, wildcard := strings.CutPrefix(pattern, "*")
	return pattern == host || wildcard && strings.HasSuffix(host, suffix)
}
