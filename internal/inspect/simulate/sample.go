package simulate

import (
	"cmp"
	"net/http"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// ProbeName is a host label and a path segment that no Ingress is likely to name.
const ProbeName = "lintel-probe"

// SampleURI makes up a request URI that meets a route's conditions on the path and query. For a declared
// rule it goes below the path if it can, so that an Exact rule for the same path does not take it.
// Where it finds none, it returns a URI that misses the route, and false.
func SampleURI(r *model.Route) (string, bool) {
	var candidates []string
	if r.Path != "" {
		candidates = []string{strings.TrimSuffix(r.Path, "/") + "/" + ProbeName, r.Path}
	}
	text := Example(r.Match.Regex)
	if r.Path != "" {
		candidates = append(candidates, text+ProbeName)
	}
	candidates = append(candidates, text, "/"+ProbeName+text, "/"+ProbeName+"/"+text)
	notOnURI := func(h model.HeaderMatch) bool { return h.Name != ":path" }
	onURI := slices.DeleteFunc(slices.Clone(r.Match.Headers), notOnURI)
	for _, h := range onURI {
		candidates = append(candidates, h.Exact+Example(h.Regex), "/"+h.Exact+Example(h.Regex))
	}
	// A snippet's condition holds within a rule, so its text must follow the rule's path.
	below := strings.TrimSuffix(candidates[0], "/")
	for _, h := range onURI {
		wanted := h.Exact + Example(h.Regex)
		candidates = append(candidates, below+wanted, below+"/"+wanted, below+"?"+wanted)
	}
	for _, uri := range candidates {
		if URIMatches(model.Match{Regex: r.Match.Regex, Headers: onURI}, uri) {
			return uri, true
		}
	}
	return candidates[0], false
}

// Meeting is a request for a URI that meets the other conditions of a match, as far as it can. Its Port is
// empty if either will do, and it has no host.
func Meeting(m model.Match, uri string) Request {
	r := Request{Port: cmp.Or(m.Port, m.Scheme), Method: http.MethodGet, URI: uri, Header: http.Header{}}
	for _, h := range m.Headers {
		switch value := h.Exact + Example(h.Regex); {
		case h.Name == ":method" && !h.Invert:
			r.Method = value
		case strings.HasPrefix(h.Name, ":"):
		case h.Invert && h.Exact+h.Regex == "" && r.Header.Get(h.Name) == "":
			r.Header.Set(h.Name, ProbeName) // The header must be present.
		case !h.Invert && value != "":
			r.Header.Set(h.Name, value)
		}
	}
	if m.Cookie != nil {
		r.Header.Add("Cookie", m.Cookie.Name+"="+m.Cookie.Value)
	}
	for _, q := range m.Query {
		separator := "?"
		if strings.Contains(r.URI, "?") {
			separator = "&"
		}
		r.URI += separator + q.Name + "=" + Example(q.Regex)
	}
	return r
}

// Example makes up a short text that a regex is likely to match.
func Example(regex string) string {
	parsed, err := syntax.Parse(regex, syntax.Perl)
	if err != nil {
		return ""
	}
	return shortest(parsed)
}

// shortest makes up a text that a regex is likely to match.
func shortest(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return strings.ToLower(string(re.Rune))
		}
		return string(re.Rune)
	case syntax.OpCharClass:
		for _, r := range "a0/" {
			for bounds := range slices.Chunk(re.Rune, 2) {
				if bounds[0] <= r && r <= bounds[1] {
					return string(r)
				}
			}
		}
		return string(re.Rune[:min(1, len(re.Rune))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return shortest(re.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(shortest(re.Sub[0]), re.Min)
	case syntax.OpConcat:
		var b strings.Builder
		for _, sub := range re.Sub {
			b.WriteString(shortest(sub))
		}
		return b.String()
	default:
		return ""
	}
}
