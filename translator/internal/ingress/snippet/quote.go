package snippet

import (
	"regexp"
	"strings"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// confidential matches the start of a directive whose rest may be a token: the value of a header or
// a variable, what a part of the request is compared with, or a secret by its name.
var confidential = regexp.MustCompile(`^["']?(?:` +
	`\w*(?:secret|key|token|password|_lua|_param|_rules)\w*|` +
	`(?:\w*header\w*|set\w*)\s+["']?[^\s:"']+:?|` +
	`if\s*\(\s*\$\{?(?i:http_|arg|cookie_|query_string)\w*\}?\s*[!=~*]*` +
	`)`)

// quoted is the directive as it was written, without its block, for a problem to show.
func quoted(source string) string {
	const longest = 200
	kept := source
	if start := confidential.FindString(source); start != "" {
		kept = start
	}
	if kept = problem.Quotable(kept); kept == problem.Quotable(source) && len(kept) <= longest {
		return kept
	}
	return strings.ToValidUTF8(kept[:min(len(kept), longest)], "") + " ..."
}
