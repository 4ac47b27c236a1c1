package routing

import (
	"strconv"
	"strings"

	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	customv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/custom_response/v3"
	redirectv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/custom_response/redirect_policy/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
)

// errorPages sends the request round again, to a private host that passes it to the error backend.
func (b *builder) errorPages() {
	pages := b.in.ErrorPages
	if pages == nil {
		return
	}
	// The second round has another path, so the first must be noted now.
	b.early = append(b.early, pack.SetHeader("X-Original-URI", "%REQ(:path)%"))
	policy := &redirectv3.RedirectPolicy{
		RedirectActionSpecifier: &redirectv3.RedirectPolicy_Uri{Uri: string(b.port) + "://" + errorHost + "/"},
		RequestHeadersToAdd: []*corev3.HeaderValueOption{
			pack.SetHeader(ErrorBackendHeader, escape(pages.Backend.Name())),
			pack.SetHeader("X-Code", "%RESPONSE_CODE%"),
			// The request has lost that header by now. Every table has the private host.
			pack.SetHeader(ShardHeader, ShardPrefix(b.listener)+"0"),
		},
	}
	policy.RequestHeadersToAdd = append(policy.RequestHeadersToAdd, loggedHeaders()...)
	for _, h := range pages.Headers {
		policy.RequestHeadersToAdd = append(policy.RequestHeadersToAdd, pack.SetHeader(h.Name, b.format(h.Value)))
	}
	statuses := make([]string, len(pages.Statuses))
	for i, status := range pages.Statuses {
		statuses[i] = strconv.Itoa(status)
	}
	// An answer that is replaced while a request body is unread hangs, so only GET qualifies.
	conditions := []*predicate{
		inputMatches(&matcherv3.HttpRequestHeaderMatchInput{HeaderName: ":method"}, "GET"),
		inputMatches(&matcherv3.HttpResponseStatusCodeMatchInput{}, strings.Join(statuses, "|")),
	}
	if pages.LocalOnly {
		conditions = append(conditions, inputMatches(&matcherv3.HttpResponseLocalReplyMatchInput{}, "true"))
	}
	all := &predicate{MatchType: &xdsmatcherv3.Matcher_MatcherList_Predicate_AndMatcher{
		AndMatcher: &xdsmatcherv3.Matcher_MatcherList_Predicate_PredicateList{Predicate: conditions},
	}}
	page := firstMatch([]*fieldMatcher{{Predicate: all, OnMatch: act("page", policy)}}, nil)
	b.enable(ErrorPagesFilter, &customv3.CustomResponse{CustomResponseMatcher: page})
}

func errorPagesHost() *routev3.VirtualHost {
	return &routev3.VirtualHost{Name: errorHost, Domains: []string{errorHost}, Routes: []*routev3.Route{logFromHeaders(&routev3.Route{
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
	})}}
}
