package routing

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	headermutationv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	tometadatav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_to_metadata/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// variable is a part of the request that no format string can name. A filter cuts it out of a
// header or cookie with a regex, which keeps tenants' patterns out of format strings and scripts.
type variable struct{ header, cookie, pattern, substitution string }

var operators = map[model.Variable]string{
	model.VarAuthority:   "%REQ(:authority)%",
	model.VarScheme:      "%REQ(x-forwarded-proto)%",
	model.VarMethod:      "%REQ(:method)%",
	model.VarURI:         "%REQ(:path)%",
	model.VarPath:        "%PATH(NQ:PATH)%",
	model.VarClient:      clientAddress,
	model.VarRequestID:   "%REQ(x-request-id)%",
	model.VarCertSubject: "%DOWNSTREAM_PEER_SUBJECT%",
	model.VarCertIssuer:  "%DOWNSTREAM_PEER_ISSUER%",
	model.VarCertPEM:     "%DOWNSTREAM_PEER_CERT%",
	model.VarCertSHA1:    "%DOWNSTREAM_PEER_FINGERPRINT_1%",
	model.VarTLSVersion:  "%DOWNSTREAM_TLS_VERSION%",
	model.VarTime:        "%START_TIME(%s.%3f)%",
	model.VarClientPort:  "%DOWNSTREAM_REMOTE_PORT%",
	model.VarPod:         "%UPSTREAM_REMOTE_ADDRESS%",
}

var extracted = map[model.Variable]variable{
	model.VarHostname:    {header: ":authority", pattern: `:[0-9]*$`},
	model.VarTrimmedURI:  {header: ":path", pattern: `/$`},
	model.VarQuery:       {header: ":path", pattern: `^[^?]*\??`},
	model.VarQuerySuffix: {header: ":path", pattern: `^[^?]*`},
}

// formatter writes one route's format strings, and notes what the early filters must prepare for them.
type formatter struct {
	// captures is as in model.Route.
	captures     string
	queryChanged bool
	variables    []variable
	// early are the headers that later filters need. lent names those that the backend does not see.
	early []*corev3.HeaderValueOption
	lent  []string
}

func newFormatter(r *model.Route) *formatter {
	return &formatter{captures: r.Captures, queryChanged: r.Forward != nil && !r.Forward.Query.IsZero()}
}

func escape(literal string) string { return strings.ReplaceAll(literal, "%", "%%") }

// format turns a Text into Envoy's format string.
func (f *formatter) format(t model.Text) string {
	var s strings.Builder
	for _, p := range t {
		s.WriteString(f.operator(p))
	}
	return s.String()
}

func (f *formatter) operator(p model.Part) string {
	if v, ok := f.extraction(p); ok {
		return f.extract(v)
	}
	switch p.Variable {
	case "":
		return escape(p.Literal)
	case model.VarHeader:
		if strings.EqualFold(p.Name, "upgrade") {
			return "%REQ(" + UpgradeHeader + "?" + UpstreamUpgradeHeader + ")%"
		}
		return "%REQ(" + p.Name + ")%"
	default:
		return operators[p.Variable]
	}
}

// extraction is false for a part that a format string can name by itself.
func (f *formatter) extraction(p model.Part) (variable, bool) {
	switch p.Variable {
	case model.VarCookie:
		return variable{cookie: p.Name}, true
	case model.VarArgument:
		return variable{header: ":path", substitution: `\1`,
			pattern: `^[^?]*(?:\?(?:[^&]*&)*?` + regexp.QuoteMeta(p.Name) + `=([^&]*))?.*$`}, true
	case model.VarCapture:
		group := `\` + strconv.Itoa(p.Group)
		return variable{header: cmp.Or(p.Name, pathHeader), pattern: cmp.Or(p.Regex, f.captures), substitution: group}, true
	case model.VarURI:
		// The router would see the query that a rewrite has changed.
		return variable{header: ":path"}, f.queryChanged
	default:
		v, ok := extracted[p.Variable]
		return v, ok
	}
}

func (f *formatter) extract(v variable) string {
	return "%DYNAMIC_METADATA(" + Namespace + ":" + f.metadataKey(v) + ")%"
}

// metadataKey has the variable put into the request's metadata.
func (f *formatter) metadataKey(v variable) string {
	i := slices.Index(f.variables, v)
	if i < 0 {
		i = len(f.variables)
		f.variables = append(f.variables, v)
	}
	return variableKey(i)
}

func variableKey(i int) string { return "v" + strconv.Itoa(i) }

func substitute(pattern, substitution string) *matcherv3.RegexMatchAndSubstitute {
	return &matcherv3.RegexMatchAndSubstitute{Pattern: &matcherv3.RegexMatcher{Regex: pattern}, Substitution: substitution}
}

func (f *formatter) edits(e model.HeaderEdits) (remove []string, add []*corev3.HeaderValueOption) {
	remove = slices.Clone(e.Remove)
	for _, h := range e.Set {
		// Overwriting with an empty value would leave the client's copy in place.
		self := model.Part{Variable: model.VarHeader, Name: strings.ToLower(h.Name)}
		if !slices.ContainsFunc(h.Value, neverEmpty) && !slices.Contains(h.Value, self) {
			remove = append(remove, h.Name)
		}
		add = append(add, pack.SetHeader(h.Name, f.format(h.Value)))
	}
	for _, h := range e.Add {
		add = append(add, pack.Header(h.Name, f.format(h.Value), corev3.HeaderValueOption_APPEND_IF_EXISTS_OR_ADD))
	}
	return remove, add
}

func neverEmpty(p model.Part) bool {
	// A request id can be empty, but only if the client sent none to leave in place.
	always := []model.Variable{model.VarAuthority, model.VarScheme, model.VarMethod, model.VarURI, model.VarPath, model.VarClient, model.VarRequestID}
	return p.Literal != "" || slices.Contains(always, p.Variable)
}

// lend gives later filters a header that the backend does not see.
func (f *formatter) lend(name, format string) {
	f.early, f.lent = append(f.early, pack.SetHeader(name, format)), append(f.lent, name)
}

// enableEarlyFilters runs last, once the rest of the route has said what it needs of them.
func (f *formatter) enableEarlyFilters(out *routev3.Route, r *model.Route) {
	remove, add := f.edits(r.Early)
	if slices.ContainsFunc(f.variables, func(v variable) bool { return v.header == pathHeader }) {
		f.lend(pathHeader, operators[model.VarPath])
	}
	out.RequestHeadersToRemove = append(out.RequestHeadersToRemove, f.lent...)
	for _, h := range f.early {
		remove, add = append(remove, h.GetHeader().GetKey()), append(add, h)
	}
	if len(remove)+len(add) > 0 {
		enable(out, EarlyFilter, &headermutationv3.HeaderMutationPerRoute{
			Mutations: &headermutationv3.Mutations{RequestMutations: Mutations(remove, add)},
		})
	}

	var rules []*tometadatav3.Config_Rule
	for i, v := range f.variables {
		value := &tometadatav3.Config_KeyValuePair{MetadataNamespace: Namespace, Key: variableKey(i)}
		if v.pattern != "" {
			value.RegexValueRewrite = substitute(v.pattern, v.substitution)
		}
		rules = append(rules, &tometadatav3.Config_Rule{Header: v.header, Cookie: v.cookie, OnHeaderPresent: value})
	}
	if r.NoAccessLog {
		rules = append(rules, &tometadatav3.Config_Rule{Header: ":method",
			OnHeaderPresent: &tometadatav3.Config_KeyValuePair{MetadataNamespace: Namespace, Key: QuietKey, Value: "true"}})
	}
	if len(rules) > 0 {
		enable(out, VariablesFilter, &tometadatav3.Config{RequestRules: rules})
	}
}

// Mutations removes some headers and then adds others.
func Mutations(remove []string, add []*corev3.HeaderValueOption) []*mutationv3.HeaderMutation {
	var mutations []*mutationv3.HeaderMutation
	for _, name := range remove {
		mutations = append(mutations, &mutationv3.HeaderMutation{Action: &mutationv3.HeaderMutation_Remove{Remove: name}})
	}
	for _, h := range add {
		mutations = append(mutations, &mutationv3.HeaderMutation{Action: &mutationv3.HeaderMutation_Append{Append: h}})
	}
	return mutations
}
