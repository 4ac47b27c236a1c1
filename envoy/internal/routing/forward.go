package routing

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	bandwidthv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/bandwidth_limit/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/internal/model"
)

func (b *builder) forward(f *model.Forward) {
	// A zero timeout lifts Envoy's limit of 15 s on the whole exchange.
	action := &routev3.RouteAction{Timeout: durationpb.New(f.Timeout)}
	b.out.Action = &routev3.Route_Route{Route: action}
	// nginx keeps TRACE from backends, which would echo the request's credentials. The manager answers it.
	notTrace := model.HeaderMatch{Name: ":method", Exact: http.MethodTrace, Invert: true}
	b.out.Match.Headers = append(b.out.Match.Headers, headerMatch(notTrace))
	b.out.RequestHeadersToRemove, b.out.RequestHeadersToAdd = b.text.edits(f.Request)
	if f.IdleTimeout != DefaultIdleTimeout {
		action.IdleTimeout = durationpb.New(f.IdleTimeout)
	}
	setTargets(action, b.in, b.text)
	b.rewrite(action, f)
	balance(b.out, f, b.site.Listener.Scheme())
	resendAfterAnswers(b.out, f)
	action.RequestMirrorPolicies = mirrors(f)
	buffer(b.out, f, b.text)
	if f.KiBPerSecond > 0 {
		enable(b.out, BandwidthFilter, &bandwidthv3.BandwidthLimit{
			StatPrefix: BandwidthFilter, EnableMode: bandwidthv3.BandwidthLimit_RESPONSE, LimitKbps: wrapperspb.UInt64(f.KiBPerSecond),
		})
	}
	editHeaders(b.out, f, b.decoding, b.text)
	editBody(b.out, f.Body, b.text)
}

func (b *builder) rewrite(action *routev3.RouteAction, f *model.Forward) {
	if host, constant := f.Host.Constant(); !constant {
		action.HostRewriteSpecifier = &routev3.RouteAction_HostRewrite{HostRewrite: b.text.format(f.Host)}
	} else if host != "" {
		action.HostRewriteSpecifier = &routev3.RouteAction_HostRewriteLiteral{HostRewriteLiteral: host}
	}
	if len(f.Rewrite) == 0 {
		return
	}
	if b.decoding {
		action.PathRewrite = rewrittenPath
		return
	}
	needsFormat := func(p model.Part) bool { return p.Variable != "" && p.Variable != model.VarCapture || p.Regex != "" }
	if b.in.Captures == "" || slices.ContainsFunc(f.Rewrite, needsFormat) {
		action.PathRewrite = b.text.format(f.Rewrite)
		return
	}
	var substitution strings.Builder
	for _, p := range f.Rewrite {
		substitution.WriteString(strings.ReplaceAll(p.Literal, `\`, `\\`))
		if p.Variable == model.VarCapture {
			substitution.WriteString(`\` + strconv.Itoa(p.Group))
		}
	}
	action.RegexRewrite = substitute(b.in.Captures, substitution.String())
}

// scriptInput is the data that the constant Lua script works from.
func scriptInput(r *model.ResponseRewrites) *structpb.Struct {
	pair := func(a, b string) *structpb.Value {
		return structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{structpb.NewStringValue(a), structpb.NewStringValue(b)}})
	}
	fields := map[string]*structpb.Value{}
	for key, replacement := range map[string]*model.Replacement{"location": r.Location, "domain": r.CookieDomain, "path": r.CookiePath} {
		if replacement != nil {
			fields[key] = pair(replacement.From, replacement.To)
		}
	}
	addCookieFlags(fields, r.CookieFlags)
	if r.Charset != "" {
		fields["charset"] = structpb.NewStringValue(r.Charset)
	}
	if len(r.OnSuccess) > 0 {
		headers := &structpb.ListValue{}
		for _, h := range r.OnSuccess {
			value, _ := h.Value.Constant()
			headers.Values = append(headers.Values, pair(h.Name, value))
		}
		fields["success"] = structpb.NewListValue(headers)
	}
	return &structpb.Struct{Fields: fields}
}
