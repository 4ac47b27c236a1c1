package gateway

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// pathKind is how a path is matched. A greater kind is tried first.
type pathKind int

const (
	prefixPath pathKind = iota
	regexPath
	exactPath
)

var pathTypes = map[pathKind]gatewayv1.PathMatchType{
	prefixPath: gatewayv1.PathMatchPathPrefix, regexPath: gatewayv1.PathMatchRegularExpression,
	exactPath: gatewayv1.PathMatchExact,
}

// match is one match of a rule.
type match struct {
	kind pathKind
	// path is as Envoy sees it, and a prefix has no final slash.
	// Of a regex it is the text that every match starts with, in lower case.
	path string
	// declared is the path as it was written, and regex the compiled form of a regexPath.
	declared, regex string
	method          string
	headers         []model.HeaderMatch
	query           []model.QueryMatch
	// rank orders the matches of routes that have the same host name. The greater comes first.
	rank [5]int
}

// widened is a match that takes at least the same requests, and holds no regex of the user's.
func (m match) widened() match {
	if m.kind == regexPath {
		m.regex = pattern.StartsWith(m.path)
	}
	m.headers = slices.DeleteFunc(slices.Clone(m.headers), func(h model.HeaderMatch) bool { return h.Regex != "" })
	m.query = nil
	return m
}

// model is the match without its method. With anySpelling, a path also matches where its slashes are
// doubled or its characters escaped, so that no such request slips past a guard to a wider rule.
func (m *match) model(anySpelling bool) model.Match {
	out := model.Match{Regex: m.regex, Headers: m.headers, Query: m.query}
	switch {
	case m.kind == regexPath:
	case m.kind == exactPath && anySpelling:
		out.Regex = pattern.Exact(m.path)
	case m.kind == exactPath:
		out.Regex = regexp.QuoteMeta(m.path)
	case anySpelling:
		out.Regex = pattern.Prefix(m.path)
	case m.path != "":
		out.Regex = regexp.QuoteMeta(m.path) + `(?:/.*)?`
	}
	return out
}

var (
	plainPath = regexp.MustCompile(`^/(?:[-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})*$`)
	escape    = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
)

// normalised decodes the escapes that Envoy decodes before it matches.
func normalised(path string) string {
	return escape.ReplaceAllStringFunc(path, func(escaped string) string {
		if plain, _ := url.PathUnescape(escaped); model.Unreserved(plain[0]) {
			return plain
		}
		return escaped
	})
}

// wholeRegex compiles a user's regex, which must match a whole value.
func wholeRegex(expr string, subject pattern.Subject) (string, error) {
	if _, err := pattern.Compile(expr, pattern.Mode{Subject: subject}); err != nil {
		return "", err // Checked alone, so that a stray bracket cannot break out of the group below.
	}
	compiled, err := pattern.Compile("(?:"+expr+")$", pattern.Mode{Subject: subject, Anchored: true})
	return compiled.Regex, err
}

func unsupportedValue(field, value, message, fix string) *fault {
	return newFault(gatewayv1.RouteReasonUnsupportedValue, problem.RuleInvalid, field, value, message, fix)
}

func badRegex(field, value string, err error) *fault {
	return unsupportedValue(field, value, "the regex is unusable ("+err.Error()+")",
		"write it in RE2 syntax, with no lookaround or backreference")
}

var methods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"}

// httpMatch reads a match. With a fault, the result lacks the part that is at fault, but ranks as if it had it.
func httpMatch(in gatewayv1.HTTPRouteMatch, field string) (match, *fault) {
	m := match{method: string(resolve.Or(in.Method, ""))}
	f := m.readPath(cmp.Or(in.Path, &gatewayv1.HTTPPathMatch{}), field+".path")
	headers, headerFault := m.readHeaders(in.Headers, field+".headers")
	parameters, queryFault := m.readQuery(in.QueryParams, field+".queryParams")
	f = cmp.Or(f, headerFault, queryFault)
	m.rank = [...]int{int(m.kind), len(m.path), min(len(m.method), 1), headers, parameters}
	if m.method != "" && !slices.Contains(methods, m.method) {
		f = cmp.Or(f, unsupportedValue(field+".method", m.method, "there is no such method",
			"write one of "+strings.Join(methods, ", ")))
		m.method = ""
	}
	return m, f
}

func (m *match) readPath(in *gatewayv1.HTTPPathMatch, field string) *fault {
	m.declared = resolve.Or(in.Value, "/")
	switch kind := resolve.Or(in.Type, gatewayv1.PathMatchPathPrefix); {
	case kind == gatewayv1.PathMatchRegularExpression:
		var err error
		m.kind, m.path = regexPath, pattern.CommonPrefix([]string{cmp.Or(m.declared, "/")})
		if m.regex, err = wholeRegex(m.declared, pattern.Path); err != nil {
			return badRegex(field+".value", m.declared, err)
		}
	case kind != gatewayv1.PathMatchExact && kind != gatewayv1.PathMatchPathPrefix:
		m.guessPath()
		return unsupportedValue(field+".type", string(kind), "there is no such type",
			"write Exact, PathPrefix or RegularExpression")
	case len(m.declared) > pattern.MaxLength || !plainPath.MatchString(m.declared):
		m.guessPath()
		return unsupportedValue(field+".value", m.declared, "it is not a path",
			"start it with /, and escape every character that a URL cannot hold")
	case kind == gatewayv1.PathMatchExact:
		m.kind, m.path = exactPath, normalised(m.declared)
	default:
		m.path = strings.TrimRight(normalised(m.declared), "/")
	}
	return nil
}

var plainStart = regexp.MustCompile(`^[-\w/~]*`)

// guessPath takes an unusable path for a regex, so that once it is widened it goes ahead of the prefixes above it.
func (m *match) guessPath() {
	start := "/" + plainStart.FindString(strings.TrimPrefix(m.declared, "/"))
	m.kind, m.path = regexPath, pattern.CommonPrefix([]string{start})
}

// readHeaders returns how many headers are tested. Of several tests of one name only the first counts.
func (m *match) readHeaders(tests []gatewayv1.HTTPHeaderMatch, field string) (count int, f *fault) {
	seen := map[string]bool{}
	for i, in := range tests {
		name, at := strings.ToLower(string(in.Name)), fmt.Sprintf("%s[%d]", field, i)
		if seen[name] {
			continue
		}
		if seen[name] = true; name == "host" {
			name = ":authority"
		}
		switch kind := resolve.Or(in.Type, gatewayv1.HeaderMatchExact); {
		case !httpguts.ValidHeaderFieldName(string(in.Name)) || in.Value == "" ||
			syntax.CheckHeaderValue(in.Value) != nil:
			f = cmp.Or(f, unsupportedValue(at, string(in.Name), "it is not a header's name and value", "correct it"))
		case kind == gatewayv1.HeaderMatchExact:
			m.headers = append(m.headers, model.HeaderMatch{Name: name, Exact: in.Value})
		case kind == gatewayv1.HeaderMatchRegularExpression:
			regex, err := wholeRegex(in.Value, pattern.Text)
			if err != nil {
				f = cmp.Or(f, badRegex(at+".value", in.Value, err))
				continue
			}
			// A missing header reads as empty, which the regex may match.
			m.headers = append(m.headers, model.HeaderMatch{Name: name, Invert: true},
				model.HeaderMatch{Name: name, Regex: regex})
		default:
			f = cmp.Or(f, unsupportedValue(at+".type", string(kind), "there is no such type",
				"write Exact or RegularExpression"))
		}
	}
	return len(seen), f
}

// readQuery returns how many parameters are tested. Of several tests of one name only the first counts.
func (m *match) readQuery(tests []gatewayv1.HTTPQueryParamMatch, field string) (count int, f *fault) {
	seen := map[gatewayv1.HTTPHeaderName]bool{}
	for i, in := range tests {
		if seen[in.Name] {
			continue
		}
		seen[in.Name] = true
		test, at := model.QueryMatch{Name: string(in.Name)}, fmt.Sprintf("%s[%d]", field, i)
		var err error
		switch kind := resolve.Or(in.Type, gatewayv1.QueryParamMatchExact); {
		case !httpguts.ValidHeaderFieldName(test.Name) || in.Value == "" || len(in.Value) > pattern.MaxLength:
			f = cmp.Or(f, unsupportedValue(at, test.Name, "it is not a parameter's name and value", "correct it"))
		case kind == gatewayv1.QueryParamMatchExact:
			test.Regex = querySpellings(in.Value)
			m.query = append(m.query, test)
		case kind != gatewayv1.QueryParamMatchRegularExpression:
			f = cmp.Or(f, unsupportedValue(at+".type", string(kind), "there is no such type",
				"write Exact or RegularExpression"))
		default:
			if test.Regex, err = wholeRegex(in.Value, pattern.Text); err != nil {
				f = cmp.Or(f, badRegex(at+".value", in.Value, err))
			} else {
				m.query = append(m.query, test)
			}
		}
	}
	return len(seen), f
}

// querySpellings matches a value however a client has escaped it, as Envoy does not decode a query.
func querySpellings(value string) string {
	var b strings.Builder
	for _, c := range []byte(value) {
		escaped := fmt.Sprintf("(?i:%%%02x)", c)
		switch {
		case c == ' ':
			b.WriteString(`(?:\+|` + escaped + `)`)
		case c < ' ' || c > '~' || c == '%':
			b.WriteString(escaped)
		default:
			b.WriteString(`(?:` + regexp.QuoteMeta(string(c)) + `|` + escaped + `)`)
		}
	}
	return b.String()
}

// grpcMatch reads a match of a service and a method, which together are the path of a call.
func grpcMatch(in gatewayv1.GRPCRouteMatch, field string) (match, *fault) {
	tests := make([]gatewayv1.HTTPHeaderMatch, len(in.Headers))
	for i, h := range in.Headers {
		tests[i] = gatewayv1.HTTPHeaderMatch{Type: (*gatewayv1.HeaderMatchType)(h.Type),
			Name: gatewayv1.HTTPHeaderName(h.Name), Value: h.Value}
	}
	call := cmp.Or(in.Method, &gatewayv1.GRPCMethodMatch{})
	service, method := resolve.Or(call.Service, ""), resolve.Or(call.Method, "")
	path := gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchRegularExpression)}
	switch {
	case resolve.Or(call.Type, gatewayv1.GRPCMethodMatchExact) != gatewayv1.GRPCMethodMatchExact:
		path.Value = new("/(?:" + cmp.Or(service, "[^/]+") + ")/(?:" + cmp.Or(method, "[^/]+") + ")")
	case method == "":
		path = gatewayv1.HTTPPathMatch{Value: new("/" + strings.TrimPrefix(service, "."))}
	case service == "":
		path.Value = new("/[^/]+/" + regexp.QuoteMeta(method))
	default:
		path = gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchExact),
			Value: new("/" + strings.TrimPrefix(service, ".") + "/" + method)}
	}
	var m match
	f := m.readPath(&path, field+".method")
	headers, headerFault := m.readHeaders(tests, field+".headers")
	m.rank = [...]int{0, len(service), len(method), headers, 0}
	return m, cmp.Or(f, headerFault)
}
