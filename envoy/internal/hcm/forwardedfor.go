package hcm

import (
	"fmt"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Envoy reads only bare addresses in X-Forwarded-For, and none of a list of more than twenty, which
// a client can bring about by sending a long one. These regexes put a list into the form that it
// reads. \C is any byte, so that no text of the client's keeps them from matching. Each is within
// the program size of 100 that Envoy's CEL allows.
const (
	// decorated is a sign of an entry with a port, with brackets or with an IPv4-mapped address.
	decorated = `(?i:[.][0-9]+:|]|:ffff:)`
	mapped    = `[0:]*:ffff:`
	// lastDecorated has, in its groups, the whole list but for the decoration of one entry.
	lastDecorated = `(?i)^(\C*,|) *(?:([0-9.]+):[0-9]+|\[(?:` + mapped + `)?([.0-:a-f]+)](?::[0-9]+)?|` +
		mapped + `([.0-:a-f]+)) *(,\C*|)$|^(\C*)$`
)

// readableList is a CEL expression for a header's list as Envoy can read it, or the empty string if
// it is so already. re.extract compiles its regex at every call, which costs about half a request,
// so a list pays only for what it needs.
func readableList(header string) string {
	long := fmt.Sprintf(`(?:,\C*){%d}`, model.MaxForwardedEntries)
	bare := func(list string) string { return `re.extract(` + list + `, r'` + lastDecorated + `', r'\1\2\3\4\5\6')` }

	// One byte is kept of what is cut off. It is no address, so a list of proxies alone names no client.
	thorough := `re.extract(` + header + `, r'^\C*(\C)(` + long + `)$|^(\C*)$', r'\1\2\3')`
	for range model.MaxForwardedPorts {
		thorough = bare(thorough)
	}
	return fmt.Sprintf(`!%[1]s.matches(r'%[2]s|%[3]s') ? '' : %[1]s.matches(r'%[2]s\C*,\C*%[2]s|%[3]s') ? %[4]s : %[5]s`,
		header, decorated, long, thorough, bare(header))
}
