package syntax

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	label = `[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?`
	// Domain is the pattern of a DNS name in lower case.
	Domain = label + `(?:\.` + label + `)*`
)

// Kinds of name.
var (
	Hostname  = Map(Matching("a host name", `(?i)`+Domain), strings.ToLower)
	Name      = Matching("a name in the Ingress's namespace", `[a-z0-9][-a-z0-9.]{0,252}`)
	Reference = Matching("name or namespace/name", `(?:`+label+`/)?[a-z0-9][-a-z0-9.]{0,252}`)
	Token     = Matching("a name of letters, digits and -._~", `[-A-Za-z0-9._~]{1,256}`)
	Printable = Matching("printable ASCII text", `[ -~]*`)
)

// Header is the name of a header that users may set, copy or remove.
var Header = Kind[string]{"a header name", func(s string) (string, error) {
	name := strings.ToLower(s)
	if !httpguts.ValidHeaderFieldName(s) || len(s) > 256 {
		return "", fmt.Errorf("%.80q is not a header name", s)
	}
	framing := []string{"host", "content-length", "transfer-encoding", "connection", "upgrade"}
	if slices.Contains(framing, name) || strings.HasPrefix(name, "x-envoy-") || strings.HasPrefix(name, "x-lintel-") {
		return "", fmt.Errorf("the header %s belongs to the proxy", s)
	}
	return s, nil
}}
