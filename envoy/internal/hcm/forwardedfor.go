package hcm

import (
	"fmt"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Envoy reads only bare addresses in X-Forwarded-For, and none of a list of more than twenty, which
// a client can bring about by sending a long one. These regexes put a list into the form that it
// reads. \C is any byte, so that no text of the client's keeps them from matching. Each is within
// the program size of 100 that Envoy's CEL allows.
const (
	// port and bracketed are the signs of a decorated entry. A mapped address counts as bracketed.
	port      = `[.][0-9]+:`
	bracketed = `]|(?i::ffff:)`
	mapped    = `[0:]*:ffff:`
	// twoPorts has, in its groups, the whole list but for the first two ports of IPv4 addresses.
	twoPorts = `^(\C*?[.][0-9]+):[0-9]+(?:(\C*?[.][0-9]+):[0-9]+)?(\C*)$`
	// lastDecorated has, in its groups, the whole list but for the decoration of one entry.
	lastDecorated = `(?i)^(\C*,|) *(?:([0-9.]+):[0-9]+|\[(?:` + mapped + `)?([.0-:a-f]+)](?::[0-9]+)?|` +
		mapped + `([.0-:a-f]+)) *(,\C*|)$|^(\C*)$`
)

// readableList is a CEL expression for a header's list as Envoy can read it, or the empty string if
// it is so already. re.extract compiles its regex at every call, which can cost more than the rest
// of the request, so the usual lists have shorter ways.
func readableList(header string) string {
	long := fmt.Sprintf(`(?:,\C*){%d}`, model.MaxForwardedEntries)
	has := func(regexes ...string) string { return header + ".matches(r'" + strings.Join(regexes, "|") + "')" }
	extract := func(list, regex string, groups int) string {
		return "re.extract(" + list + ", r'" + regex + "', r'" + `\1\2\3\4\5\6`[:2*groups] + "')"
	}
	// One byte is kept of what is cut off. It is no address, so a list of proxies alone names no client.
	thorough := extract(header, `^\C*(\C)(`+long+`)$|^(\C*)$`, 3)
	for range model.MaxForwardedPorts {
		thorough = extract(thorough, lastDecorated, 6)
	}
	return "!" + has(port, bracketed, long) + " ? '' : " +
		"!" + has(`(?:`+port+`\C*){3}`, bracketed, long) + " ? " + extract(header, twoPorts, 3) + " : " +
		"!" + header + ".contains(',') ? " + extract(header, lastDecorated, 6) + " : " + thorough
}
