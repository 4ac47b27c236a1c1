package routing

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	customv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/custom_response/v3"
	redirectv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/custom_response/redirect_policy/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// pageBuilder renders the error pages of one route.
type pageBuilder struct {
	in   *model.Route
	site Site
	text *formatter
}

// enable has responses replaced by their status.
func (b pageBuilder) enable(out *routev3.Route) {
	var cases []*fieldMatcher
	for i := range b.in.Pages {
		cases = append(cases, b.pageCases(&b.in.Pages[i])...)
	}
	if pages := b.in.ErrorPages; pages != nil {
		cases = append(cases, b.defaultBackendCase(pages))
	}
	if len(cases) > 0 {
		enable(out, ErrorPagesFilter, &customv3.CustomResponse{CustomResponseMatcher: firstMatch(cases, nil)})
	}
}

func (b pageBuilder) defaultBackendCase(pages *model.ErrorPages) *fieldMatcher {
	// The second round has another path, so the first must be noted now.
	b.text.early = append(b.text.early, pack.SetHeader("X-Original-URI", "%REQ(:path)%"))
	policy := b.secondRound(pages.Backend, "/")
	policy.RequestHeadersToAdd = append(policy.RequestHeadersToAdd, pack.SetHeader("X-Code", "%RESPONSE_CODE%"))
	for _, h := range pages.Headers {
		policy.RequestHeadersToAdd = append(policy.RequestHeadersToAdd, pack.SetHeader(h.Name, b.text.format(h.Value)))
	}
	conditions := []*predicate{isGet(), hasStatus(pages.Statuses)}
	if pages.LocalOnly {
		conditions = append(conditions, inputMatches(&matcherv3.HttpResponseLocalReplyMatchInput{}, "true"))
	}
	return &fieldMatcher{Predicate: allOf(conditions), OnMatch: act("page", policy)}
}

// secondRound sends the request round again, to a private host that passes it to a backend.
func (b pageBuilder) secondRound(backend model.BackendID, path string) *redirectv3.RedirectPolicy {
	return &redirectv3.RedirectPolicy{
		RedirectActionSpecifier: &redirectv3.RedirectPolicy_Uri{Uri: string(b.site.Listener.Scheme()) + "://" + errorHost + path},
		RequestHeadersToAdd: append([]*corev3.HeaderValueOption{
			pack.SetHeader(ErrorBackendHeader, escape(backend.Name())),
			// The request has lost that header by now. Every table has the private host.
			pack.SetHeader(ShardHeader, ShardPrefix(b.site.Listener.Name)+"0"),
		}, loggedHeaders()...),
	}
}

func errorPagesHost() *routev3.VirtualHost {
	return &routev3.VirtualHost{Name: errorHost, Domains: []string{errorHost},
		Routes: []*routev3.Route{fetchRoute(), errorPagesRoute()}}
}

func errorPagesRoute() *routev3.Route {
	return logFromHeaders(&routev3.Route{
		Match: &routev3.RouteMatch{
			PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"},
			Headers: []*routev3.HeaderMatcher{{
				Name: ErrorBackendHeader, HeaderMatchSpecifier: &routev3.HeaderMatcher_PresentMatch{PresentMatch: true},
			}},
		},
		RequestHeadersToRemove: []string{ErrorBackendHeader, ShardHeader},
		Action: &routev3.Route_Route{Route: &routev3.RouteAction{
			ClusterSpecifier:     &routev3.RouteAction_ClusterHeader{ClusterHeader: ErrorBackendHeader},
			HostRewriteSpecifier: &routev3.RouteAction_HostRewriteHeader{HostRewriteHeader: "x-forwarded-host"},
		}},
	})
}
