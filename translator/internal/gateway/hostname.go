package gateway

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// A host name here is in lower case. A wildcard covers any number of labels, and model.CatchAll stands
// for a listener or a route that names no host.

// covering lists the names that cover a name, the most specific first. It starts with the name itself.
func covering(name string) []string {
	if name == model.CatchAll {
		return []string{name}
	}
	names := []string{name}
	for rest := strings.TrimPrefix(name, "*."); strings.Contains(rest, "."); {
		_, rest, _ = strings.Cut(rest, ".")
		names = append(names, "*."+rest)
	}
	return append(names, model.CatchAll)
}

// intersection is the narrower of two names, if one covers the other.
func intersection(a, b string) (string, bool) {
	if slices.Contains(covering(a), b) {
		return a, true
	}
	return b, slices.Contains(covering(b), a)
}

// hostname is false for a name that an API server would have refused.
func hostname[T ~string](declared T) (string, bool) {
	name := resolve.CanonicalHost(string(declared))
	_, malformed := syntax.Hostname.Parse(strings.TrimPrefix(name, "*."))
	_, notAddress := netip.ParseAddr(name)
	return name, malformed == nil && notAddress != nil && len(name) <= 253
}

const hostnameFix = "write a name such as shop.example.com or *.example.com, with no scheme, port or path"

// specificity is greater for a name that wins over another: an exact one, then a longer one.
func specificity(name string) int {
	if strings.HasPrefix(name, "*") {
		return len(name)
	}
	return 256 + len(name)
}
