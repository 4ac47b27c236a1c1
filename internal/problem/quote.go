package problem

import "strings"

// Quotable is a value as it was written, less the user and password of a URL in it.
func Quotable(value string) string {
	if scheme, rest, ok := strings.Cut(value, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		if at := strings.LastIndex(authority, "@"); at >= 0 {
			return scheme + "://..." + rest[at:]
		}
	}
	return value
}

// Confidential reports whether the whole value of an annotation or a ConfigMap key must not be
// quoted. A snippet can hold a token, and a session ticket key is one.
func Confidential(name string) bool {
	// A part of each word is enough, as the name may be misspelt.
	return strings.Contains(name, "snip") || strings.Contains(name, "ticket-k")
}
