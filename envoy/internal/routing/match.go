package routing

import (
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

func matchesAll(m model.Match) bool {
	return m.Regex == "" && m.Scheme == "" && len(m.Headers)+len(m.Query) == 0 &&
		m.Cookie == nil && m.ClientCert == "" && m.OtherHandshake == ""
}

func routeMatch(m model.Match) *routev3.RouteMatch {
	match := pathMatch(m.Regex)
	if m.Scheme != "" {
		// Whatever a proxy in front calls anything but https is taken for http.
		secure := model.HeaderMatch{Name: "x-forwarded-proto", Exact: "https", Invert: m.Scheme == model.HTTP}
		match.Headers = append(match.Headers, headerMatch(secure))
	}
	for _, h := range m.Headers {
		match.Headers = append(match.Headers, headerMatch(h))
	}
	if m.OtherHandshake != "" {
		other := model.HeaderMatch{Name: ChainHeader, Exact: m.OtherHandshake, Invert: true}
		match.Headers = append(match.Headers, headerMatch(other))
	}
	for _, q := range m.Query {
		match.QueryParameters = append(match.QueryParameters, &routev3.QueryParameterMatcher{
			Name: q.Name, QueryParameterMatchSpecifier: &routev3.QueryParameterMatcher_StringMatch{StringMatch: pack.Regex(q.Regex)},
		})
	}
	if m.Cookie != nil {
		match.Cookies = []*routev3.CookieMatcher{{Name: m.Cookie.Name, StringMatch: pack.Exact(m.Cookie.Value)}}
	}
	if m.ClientCert != "" {
		match.TlsContext = &routev3.RouteMatch_TlsContextMatchOptions{Presented: wrapperspb.Bool(m.ClientCert != model.CertAbsent)}
		if m.ClientCert != model.CertAbsent {
			match.TlsContext.Validated = wrapperspb.Bool(m.ClientCert == model.CertTrusted)
		}
	}
	return match
}

func headerMatch(h model.HeaderMatch) *routev3.HeaderMatcher {
	value := pack.Exact(h.Exact)
	if h.Regex != "" {
		value = pack.Regex(h.Regex)
	}
	if h.Exact+h.Regex != "" && strings.EqualFold(h.Name, "upgrade") {
		h.Name = UpgradeHeader
	}
	return &routev3.HeaderMatcher{
		Name:                      h.Name,
		HeaderMatchSpecifier:      &routev3.HeaderMatcher_StringMatch{StringMatch: value},
		InvertMatch:               h.Invert,
		TreatMissingHeaderAsEmpty: h.Name[0] != ':',
	}
}
