package routing

import (
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	sessionv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/stateful_session/v3"
	cookiev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/stateful_session/cookie/v3"
	sessionheaderv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/stateful_session/header/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/type/http/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// hashedHeaders holds, for each variable, the header that has it and the part of it to leave out.
var hashedHeaders = map[model.Variable]variable{
	model.VarAuthority: {header: ":authority"},
	model.VarHostname:  extracted[model.VarHostname],
	model.VarScheme:    {header: "x-forwarded-proto"},
	model.VarMethod:    {header: ":method"},
	model.VarURI:       {header: ":path"},
	model.VarPath:      {header: ":path", pattern: `\?.*`},
	model.VarQuery:     extracted[model.VarQuery],
	model.VarRequestID: {header: "x-request-id"},
}

func balance(out *routev3.Route, f *model.Forward, port model.Scheme) {
	action := out.GetRoute()
	switch a := f.Affinity; {
	case a != nil && a.Header:
		keepSession(out, "envoy.http.stateful_session.header", &sessionheaderv3.HeaderBasedSessionState{Name: a.Name})
	case a != nil && a.Persistent:
		cookie := &httpv3.Cookie{Name: a.Name, Path: a.Path, Ttl: durationpb.New(a.MaxAge), Attributes: cookieAttributes(a, port)}
		keepSession(out, "envoy.http.stateful_session.cookie", &cookiev3.CookieBasedSessionState{Cookie: cookie})
	case a != nil:
		cookie := &routev3.RouteAction_HashPolicy_Cookie{Name: a.Name, Path: a.Path, Ttl: durationpb.New(a.MaxAge)}
		for _, attribute := range cookieAttributes(a, port) {
			cookie.Attributes = append(cookie.Attributes,
				&routev3.RouteAction_HashPolicy_CookieAttribute{Name: attribute.GetName(), Value: attribute.GetValue()})
		}
		action.HashPolicy = []*routev3.RouteAction_HashPolicy{{PolicySpecifier: &routev3.RouteAction_HashPolicy_Cookie_{Cookie: cookie}}}
	case len(f.HashBy) > 0:
		for _, p := range f.HashBy {
			if policy := hashPolicy(p); policy != nil {
				action.HashPolicy = append(action.HashPolicy, policy)
			}
		}
	}
}

func keepSession(out *routev3.Route, extension string, state proto.Message) {
	enable(out, SessionFilter, &sessionv3.StatefulSessionPerRoute{Override: &sessionv3.StatefulSessionPerRoute_StatefulSession{
		StatefulSession: &sessionv3.StatefulSession{SessionState: pack.Extension(extension, state)},
	}})
}

func cookieAttributes(a *model.Affinity, port model.Scheme) []*httpv3.CookieAttribute {
	var attributes []*httpv3.CookieAttribute
	if a.Domain != "" {
		attributes = append(attributes, &httpv3.CookieAttribute{Name: "Domain", Value: a.Domain})
	}
	if a.SameSite != "" {
		attributes = append(attributes, &httpv3.CookieAttribute{Name: "SameSite", Value: a.SameSite})
	}
	if a.Secure || port == model.HTTPS {
		attributes = append(attributes, &httpv3.CookieAttribute{Name: "Secure"})
	}
	return attributes
}

// hashPolicy is nil for a literal, which cannot tell two requests apart.
func hashPolicy(p model.Part) *routev3.RouteAction_HashPolicy {
	v := hashedHeaders[p.Variable]
	switch p.Variable {
	case model.VarClient:
		return &routev3.RouteAction_HashPolicy{PolicySpecifier: &routev3.RouteAction_HashPolicy_ConnectionProperties_{
			ConnectionProperties: &routev3.RouteAction_HashPolicy_ConnectionProperties{SourceIp: true},
		}}
	case model.VarCookie:
		return &routev3.RouteAction_HashPolicy{PolicySpecifier: &routev3.RouteAction_HashPolicy_Cookie_{
			Cookie: &routev3.RouteAction_HashPolicy_Cookie{Name: p.Name},
		}}
	case model.VarArgument:
		return &routev3.RouteAction_HashPolicy{PolicySpecifier: &routev3.RouteAction_HashPolicy_QueryParameter_{
			QueryParameter: &routev3.RouteAction_HashPolicy_QueryParameter{Name: p.Name},
		}}
	case model.VarHeader:
		v.header = p.Name
	default:
	}
	if v.header == "" {
		return nil
	}
	header := &routev3.RouteAction_HashPolicy_Header{HeaderName: v.header}
	if v.pattern != "" {
		header.RegexRewrite = substitute(v.pattern, "")
	}
	return &routev3.RouteAction_HashPolicy{PolicySpecifier: &routev3.RouteAction_HashPolicy_Header_{Header: header}}
}
