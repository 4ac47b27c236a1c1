package hcm

import (
	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	compositev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/composite/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
)

// choices are what a composite filter does, by the value of a header.
type choices = map[string]*xdsmatcherv3.Matcher_OnMatch

func byHeader(name string, exact choices) *xdsmatcherv3.Matcher {
	input := pack.Any(&matcherv3.HttpRequestHeaderMatchInput{HeaderName: name})
	return &xdsmatcherv3.Matcher{MatcherType: &xdsmatcherv3.Matcher_MatcherTree_{
		MatcherTree: &xdsmatcherv3.Matcher_MatcherTree{
			Input: &xdscorev3.TypedExtensionConfig{Name: name, TypedConfig: input},
			TreeType: &xdsmatcherv3.Matcher_MatcherTree_ExactMatchMap{
				ExactMatchMap: &xdsmatcherv3.Matcher_MatcherTree_MatchMap{Map: exact},
			},
		},
	}}
}

func execute(name string, config proto.Message) *xdsmatcherv3.Matcher_OnMatch {
	return run(name, &compositev3.ExecuteFilterAction{TypedConfig: pack.Extension(name, config)})
}

func run(name string, action *compositev3.ExecuteFilterAction) *xdsmatcherv3.Matcher_OnMatch {
	return &xdsmatcherv3.Matcher_OnMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Action{
		Action: &xdscorev3.TypedExtensionConfig{Name: name, TypedConfig: pack.Any(action)},
	}}
}
