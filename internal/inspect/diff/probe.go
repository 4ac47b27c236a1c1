package diff

import (
	"net/http"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/match"
	"github.com/lintel-ingress/lintel/internal/model"
)

// treatment is what a host does with the requests for one path.
type treatment struct {
	// main takes a plain GET over HTTPS. It is a 404 if no route does.
	main *model.Route
	// routes are all that some request for the path can reach.
	routes        []*model.Route
	guards, facts []describe.Fact
}

var notFound = &model.Route{Respond: &model.Respond{Status: http.StatusNotFound}}

// claimed reports whether an Ingress has asked for what the path gets.
func (t *treatment) claimed() bool {
	return !t.main.Source.Object.IsZero() && (t.main.Path != "" || t.main.Forward != nil)
}

func treat(host *model.Host, hostname, path string) *treatment {
	t, secure := &treatment{}, host.Routes
	if auth := host.ClientAuth; auth != nil {
		secure = auth.Routes
	}
	t.main = t.walk(secure, model.HTTPS, hostname, path)
	t.guards = describe.Guards(t.main)
	t.facts = append(t.facts, describe.Settings(t.main)...)
	if auth := host.ClientAuth; auth != nil {
		need := "optional"
		if slices.ContainsFunc(t.routes, func(r *model.Route) bool { return r.Match.ClientCert == model.CertAbsent && r.Forward == nil }) {
			need = "required"
		}
		t.guards = append(t.guards, describe.Fact{Name: "client certificate", Detail: need + ", trusting " + auth.Trust.Source.Object.String()})
	}
	plain := t.walk(host.Routes, model.HTTP, hostname, path)
	switch action := describe.Action(plain); {
	case action == describe.Action(t.main):
	case plain.Redirect != nil && strings.HasPrefix(plain.Redirect.Location.String(), "https://"):
		t.guards = append(t.guards, describe.Fact{Name: "HTTPS redirect", Detail: describe.Status(plain.Redirect.Status)})
	default:
		t.facts = append(t.facts, describe.Fact{Name: "over HTTP", Detail: action})
	}
	return t
}

// walk finds the route of a plain GET, and notes those before it that other requests would take.
func (t *treatment) walk(routes []model.Route, scheme model.Scheme, hostname, path string) *model.Route {
	for i := range routes {
		r := &routes[i]
		rest, possible, plain := narrow(r.Match, scheme, hostname, path)
		if !possible {
			continue
		}
		t.routes = append(t.routes, r)
		if plain {
			return r
		}
		fact := describe.Fact{Name: "when " + strings.Join(describe.Conditions(rest), " and "), Detail: describe.Action(r)}
		if scheme == model.HTTPS && rest.ClientCert == "" {
			t.facts = append(t.facts, fact)
		}
	}
	return notFound
}

// narrow settles the parts of a match that a scheme, host and path decide, and returns the rest.
func narrow(m model.Match, scheme model.Scheme, hostname, path string) (rest model.Match, possible, plain bool) {
	if m.Scheme != "" && m.Scheme != scheme || m.Port != "" && m.Port != scheme || !match.Whole(m.Regex, path) {
		return rest, false, false
	}
	rest = model.Match{Cookie: m.Cookie, ClientCert: m.ClientCert}
	plain = m.Cookie == nil && (m.ClientCert == "" || m.ClientCert == model.CertTrusted)
	for _, h := range m.Headers {
		passes := match.Header(h, map[string]string{":authority": hostname, ":path": path, ":method": http.MethodGet}[h.Name])
		if h.Name != ":authority" && h.Name != ":path" {
			rest.Headers, plain = append(rest.Headers, h), plain && passes
		} else if !passes {
			return rest, false, false
		}
	}
	return rest, true, plain
}

// unclaimed is a label and a segment that no Ingress is likely to name.
const unclaimed = "lintel-probe"

// samplePath is a request path that stands for a rule, and not for a longer or an Exact one.
func samplePath(r *model.Route) string {
	candidates := []string{strings.TrimSuffix(r.Path, "/") + "/" + unclaimed, r.Path}
	if parsed, err := syntax.Parse(r.Match.Regex, syntax.Perl); err == nil {
		text := shortest(parsed)
		candidates = append(candidates, text+unclaimed, text)
	}
	for _, path := range candidates {
		if match.Whole(r.Match.Regex, path) {
			return path
		}
	}
	return r.Path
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
