package routing

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	customv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/custom_response/v3"
	localv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/custom_response/local_response_policy/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// fetchPrefix, on the private host of error pages, goes before the path of a model.Fetch.
const fetchPrefix = "/fetch"

// pageCases say when a page replaces a response.
func (b pageBuilder) pageCases(page *model.Page) (cases []*fieldMatcher) {
	action := b.pageAction(page)
	for i, statuses := range [][]int{page.ProxyStatuses, page.BackendStatuses} {
		if len(statuses) == 0 {
			continue
		}
		local := inputMatches(&matcherv3.HttpResponseLocalReplyMatchInput{}, strconv.FormatBool(i == 0))
		conditions := []*predicate{hasStatus(statuses), local}
		if page.Fetch != nil {
			conditions = append(conditions, isGet())
		}
		cases = append(cases, &fieldMatcher{Predicate: allOf(conditions), OnMatch: action})
	}
	return cases
}

func (b pageBuilder) pageAction(page *model.Page) *onMatch {
	var status *wrapperspb.UInt32Value
	if page.Status != 0 {
		status = wrapperspb.UInt32(uint32(page.Status))
	}
	_, headers := b.text.edits(model.HeaderEdits{Set: page.Headers})
	if fetch := page.Fetch; fetch != nil {
		policy := b.secondRound(fetch.Backend, fetchPrefix+fetch.Path)
		if fetch.Host != nil {
			host := pack.SetHeader("x-forwarded-host", b.text.format(fetch.Host))
			policy.RequestHeadersToAdd = append(policy.RequestHeadersToAdd, host)
		}
		if b.in.HSTS != "" && b.site.Listener.Scheme() == model.HTTPS {
			headers = append(headers, pack.SetHeader("Strict-Transport-Security", escape(b.in.HSTS)))
		}
		policy.StatusCode, policy.ResponseHeadersToAdd = status, headers
		return act("page", policy)
	}
	if page.Location != nil {
		headers = append(headers, pack.SetHeader("Location", b.text.format(page.Location)))
	}
	var body *corev3.DataSource
	if page.Body != "" {
		body = pack.Inline(page.Body)
	}
	return act("page", &localv3.LocalResponsePolicy{StatusCode: status, Body: body, ResponseHeadersToAdd: headers})
}

// fetchRoute is the route of error pages, for those whose status and headers the first route has chosen.
func fetchRoute() *routev3.Route {
	route := errorPagesRoute()
	route.Match.PathSpecifier = &routev3.RouteMatch_Prefix{Prefix: fetchPrefix + "/"}
	route.GetRoute().PrefixRewrite = "/"
	// The backend's status is replaced, so it must send the whole page.
	route.RequestHeadersToRemove = slices.Concat(route.RequestHeadersToRemove,
		[]string{"if-none-match", "if-modified-since", "if-match", "if-unmodified-since", "range"})
	setFilter(&route.TypedPerFilterConfig, ErrorPagesFilter, pack.Any(&customv3.CustomResponse{}))
	return route
}

// isGet is for pages from a backend, as an answer that is replaced so while a request body is unread hangs.
func isGet() *predicate {
	return inputMatches(&matcherv3.HttpRequestHeaderMatchInput{HeaderName: ":method"}, http.MethodGet)
}

func hasStatus(statuses []int) *predicate {
	texts := make([]string, len(statuses))
	for i, status := range statuses {
		texts[i] = strconv.Itoa(status)
	}
	return inputMatches(&matcherv3.HttpResponseStatusCodeMatchInput{}, strings.Join(texts, "|"))
}

func allOf(conditions []*predicate) *predicate {
	return &predicate{MatchType: &xdsmatcherv3.Matcher_MatcherList_Predicate_AndMatcher{
		AndMatcher: &xdsmatcherv3.Matcher_MatcherList_Predicate_PredicateList{Predicate: conditions},
	}}
}
