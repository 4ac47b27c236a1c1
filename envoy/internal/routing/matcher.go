package routing

import (
	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	"google.golang.org/protobuf/proto"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
)

// The parts of Envoy's generic matcher.
type (
	predicate    = xdsmatcherv3.Matcher_MatcherList_Predicate
	fieldMatcher = xdsmatcherv3.Matcher_MatcherList_FieldMatcher
	onMatch      = xdsmatcherv3.Matcher_OnMatch
)

func matcherExtension(name string, config proto.Message) *xdscorev3.TypedExtensionConfig {
	return &xdscorev3.TypedExtensionConfig{Name: name, TypedConfig: pack.Any(config)}
}

func act(name string, action proto.Message) *onMatch {
	return &onMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Action{Action: matcherExtension(name, action)}}
}

func descend(m *xdsmatcherv3.Matcher) *onMatch {
	return &onMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Matcher{Matcher: m}}
}

// firstMatch takes the first case that holds. otherwise may be nil.
func firstMatch(cases []*fieldMatcher, otherwise *onMatch) *xdsmatcherv3.Matcher {
	list := &xdsmatcherv3.Matcher_MatcherList{Matchers: cases}
	return &xdsmatcherv3.Matcher{MatcherType: &xdsmatcherv3.Matcher_MatcherList_{MatcherList: list}, OnNoMatch: otherwise}
}

// lookUp finds an input in a tree, whose own input it sets.
func lookUp(input proto.Message, tree *xdsmatcherv3.Matcher_MatcherTree, otherwise *onMatch) *xdsmatcherv3.Matcher {
	tree.Input = matcherExtension("input", input)
	return &xdsmatcherv3.Matcher{MatcherType: &xdsmatcherv3.Matcher_MatcherTree_{MatcherTree: tree}, OnNoMatch: otherwise}
}

func inputMatches(input proto.Message, regex string) *predicate {
	value := &xdsmatcherv3.StringMatcher{MatchPattern: &xdsmatcherv3.StringMatcher_SafeRegex{
		SafeRegex: &xdsmatcherv3.RegexMatcher{
			EngineType: &xdsmatcherv3.RegexMatcher_GoogleRe2{GoogleRe2: &xdsmatcherv3.RegexMatcher_GoogleRE2{}},
			Regex:      regex,
		},
	}}
	return &predicate{MatchType: &xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate_{
		SinglePredicate: &xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate{
			Input:   matcherExtension("input", input),
			Matcher: &xdsmatcherv3.Matcher_MatcherList_Predicate_SinglePredicate_ValueMatch{ValueMatch: value},
		},
	}}
}
