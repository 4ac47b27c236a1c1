package routing

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	rbacv3 "github.com/envoyproxy/go-control-plane/envoy/config/rbac/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	httprbacv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/rbac/v3"
	inputsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/common_inputs/network/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// admissionHeader tells AddressFilter which of a host's admissions is the route's.
const admissionHeader = "x-lintel-admission"

// admission is what AddressFilter asks of a request. The zero value asks nothing.
type admission struct {
	subject   string
	addresses *model.AddressList
}

func admissionOf(r *model.Route) admission { return admission{r.Guards.Subject, r.Guards.Addresses} }

func (a admission) equal(b admission) bool {
	return a.subject == b.subject && a.addresses.Equal(b.addresses)
}

// size is about that of the encoded configuration.
func (a admission) size() int {
	size := 400 + len(a.subject)
	if a.addresses != nil {
		size += 20 * len(a.addresses.Rules)
	}
	return size
}

// admissions holds each address list of a host once: on the table if it is the table's, else on the host,
// unless so few routes have one that they had better hold it themselves.
type admissions struct {
	distinct []admission
	// onTable and onHost say who holds them. With neither, the routes do.
	onTable, onHost bool
}

func newAdmissions(routes []*model.Route, table *model.AddressList) *admissions {
	all, repeated, open := &admissions{}, 0, 0
	for _, r := range routes {
		switch a := admissionOf(r); {
		case a == admission{}:
			open++
		case all.index(a) < 0:
			all.distinct = append(all.distinct, a)
			if r.Forward != nil {
				repeated += a.size() / 2 // It may have a twin.
			}
		default:
			repeated += a.size()
		}
	}
	all.onTable = len(all.distinct) == 1 && all.distinct[0].equal(admission{addresses: table})
	all.onHost = !all.onTable && savesBytes(repeated, open)
	return all
}

// index starts at the end, as neighbouring routes mostly have the same.
func (all *admissions) index(a admission) int {
	for i, known := range slices.Backward(all.distinct) {
		if known.equal(a) {
			return i
		}
	}
	return -1
}

// configureHost takes the list of the table, which may be nil.
func (all *admissions) configureHost(vhost *routev3.VirtualHost, table *model.AddressList) {
	switch {
	case all.onHost && len(all.distinct) == 1:
		setFilter(&vhost.TypedPerFilterConfig, AddressFilter, all.distinct[0].config())
	case all.onHost:
		byIndex := &xdsmatcherv3.Matcher_MatcherTree_MatchMap{Map: map[string]*onMatch{}}
		for i, a := range all.distinct {
			byIndex.Map[strconv.Itoa(i)] = descend(a.matcher())
		}
		tree := &xdsmatcherv3.Matcher_MatcherTree{
			TreeType: &xdsmatcherv3.Matcher_MatcherTree_ExactMatchMap{ExactMatchMap: byIndex},
		}
		header := &matcherv3.HttpRequestHeaderMatchInput{HeaderName: admissionHeader}
		setFilter(&vhost.TypedPerFilterConfig, AddressFilter, addressFilter(lookUp(header, tree, verdict(false))))
	case !all.onTable && table != nil:
		setFilter(&vhost.TypedPerFilterConfig, AddressFilter, filterOff)
	}
}

// configureRoute has a route ask for its admission, wherever that is held.
func (all *admissions) configureRoute(out *routev3.Route, a admission, text *formatter) {
	if a.subject != "" {
		text.lend(subjectHeader, operators[model.VarCertSubject])
	}
	switch inherits := all.onHost || all.onTable; {
	case a == admission{}:
		if inherits {
			setFilter(&out.TypedPerFilterConfig, AddressFilter, filterOff)
		}
	case !inherits:
		setFilter(&out.TypedPerFilterConfig, AddressFilter, a.config())
	case len(all.distinct) > 1:
		text.lend(admissionHeader, strconv.Itoa(all.index(a)))
	}
}

func (a admission) config() *anypb.Any { return addressFilter(a.matcher()) }

func addressFilter(m *xdsmatcherv3.Matcher) *anypb.Any {
	return pack.Any(&httprbacv3.RBACPerRoute{Rbac: &httprbacv3.RBAC{Matcher: m}})
}

// matcher always comes to a verdict.
func (a admission) matcher() *xdsmatcherv3.Matcher {
	addresses := addressTrie(cmp.Or(a.addresses, &model.AddressList{Otherwise: true}))
	if a.subject == "" {
		return addresses
	}
	subject := &matcherv3.HttpRequestHeaderMatchInput{HeaderName: subjectHeader}
	cases := []*fieldMatcher{{Predicate: inputMatches(subject, a.subject), OnMatch: descend(addresses)}}
	if admitsEmpty, _ := regexp.MatchString("^(?:"+a.subject+")$", ""); admitsEmpty {
		// An empty subject leaves no header, and no regex matches one that is missing.
		missing := &xdsmatcherv3.Matcher_MatcherList_Predicate_NotMatcher{NotMatcher: inputMatches(subject, "(?s).*")}
		cases = append(cases, &fieldMatcher{Predicate: &predicate{MatchType: missing}, OnMatch: descend(addresses)})
	}
	return firstMatch(cases, verdict(false))
}

func verdict(allow bool) *onMatch {
	if allow {
		return act("allow", &rbacv3.Action{Name: "allow", Action: rbacv3.RBAC_ALLOW})
	}
	return act("deny", &rbacv3.Action{Name: "deny", Action: rbacv3.RBAC_DENY})
}

// addressTrie judges the client as Envoy has detected it, by the narrowest range that holds it.
func addressTrie(list *model.AddressList) *xdsmatcherv3.Matcher {
	ranges := map[bool][]*xdscorev3.CidrRange{}
	for _, rule := range decisive(list) {
		ranges[rule.Allow] = append(ranges[rule.Allow], &xdscorev3.CidrRange{
			AddressPrefix: rule.Range.Masked().Addr().String(), PrefixLen: wrapperspb.UInt32(uint32(rule.Range.Bits())),
		})
	}
	if len(ranges) == 0 {
		return &xdsmatcherv3.Matcher{OnNoMatch: verdict(list.Otherwise)}
	}
	trie := &xdsmatcherv3.IPMatcher{}
	for _, allow := range []bool{false, true} {
		if len(ranges[allow]) > 0 {
			group := &xdsmatcherv3.IPMatcher_IPRangeMatcher{Ranges: ranges[allow], OnMatch: verdict(allow)}
			trie.RangeMatchers = append(trie.RangeMatchers, group)
		}
	}
	tree := &xdsmatcherv3.Matcher_MatcherTree{
		TreeType: &xdsmatcherv3.Matcher_MatcherTree_CustomMatch{CustomMatch: matcherExtension("ranges", trie)},
	}
	return lookUp(&inputsv3.SourceIPInput{}, tree, verdict(list.Otherwise))
}

// decisive turns a list in which the first rule wins into one in which the narrowest does, with no range
// twice. Two ranges are either apart or one inside the other. A rule counts only if it comes before
// every rule around it, and differs from the nearest of those.
func decisive(list *model.AddressList) (kept []model.AddressRule) {
	var around []int
	for _, i := range outsideIn(list.Rules) {
		rule := list.Rules[i]
		for len(around) > 0 && !list.Rules[around[len(around)-1]].Range.Overlaps(rule.Range) {
			around = around[:len(around)-1]
		}
		outer, allowed := len(list.Rules), list.Otherwise
		if len(around) > 0 {
			outer = around[len(around)-1]
			allowed = list.Rules[outer].Allow
		}
		if outer < i {
			continue
		}
		if around = append(around, i); rule.Allow != allowed {
			kept = append(kept, rule)
		}
	}
	return kept
}

// outsideIn lists the rules' positions by address, with each range ahead of those inside it.
func outsideIn(rules []model.AddressRule) []int {
	order := make([]int, len(rules))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := rules[i].Range.Masked(), rules[j].Range.Masked()
		return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits(), i-j)
	})
	return order
}
