package routing

import (
	"cmp"
	"slices"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	rbacv3 "github.com/envoyproxy/go-control-plane/envoy/config/rbac/v3"
	bodysizev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/body_size_limit/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	chainv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/filter_chain/v3"
	httprbacv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/rbac/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/lib/agentpolicy"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

func (b *builder) guards() {
	g := b.in.Guards
	if b.in.MaxBody > 0 {
		// The body limit has no per-route form of its own.
		limit := pack.Extension("limit", &bodysizev3.BodySizeLimit{MaxRequestBytes: wrapperspb.UInt64(b.in.MaxBody)})
		b.enable(BodyLimitFilter, &chainv3.FilterChainConfigPerRoute{
			FilterChain: &chainv3.FilterChain{Filters: []*corev3.TypedExtensionConfig{limit}},
		})
	}
	if g.RateLimit != nil {
		b.enable(RateLimitFilter, b.rateLimit(g.RateLimit))
	}
	var required []*rbacv3.Principal
	if g.Subject != "" {
		b.lend(subjectHeader, operators[model.VarCertSubject])
		required = append(required, &rbacv3.Principal{Identifier: &rbacv3.Principal_Header{
			Header: headerMatch(model.HeaderMatch{Name: subjectHeader, Regex: g.Subject}),
		}})
	}
	if g.Addresses != nil {
		required = append(required, admitted(g.Addresses))
	}
	if len(required) > 0 {
		b.enable(AddressFilter, allowOnly(allOf(required...)))
	}
	if g.Auth != nil {
		b.enable(AuthFilter, auth(g.Auth))
	}
}

func auth(a *model.Auth) *authzv3.ExtAuthzPerRoute {
	context := map[string]string{rundir.PolicyKey: agentpolicy.EncodeAuth(a)}
	if a.Basic != nil {
		hashes := make([]string, len(a.Basic.Users))
		for i, user := range a.Basic.Users {
			hashes[i] = user.Hash
		}
		context[rundir.HashesKey] = strings.Join(hashes, "\n")
	}
	return &authzv3.ExtAuthzPerRoute{Override: &authzv3.ExtAuthzPerRoute_CheckSettings{
		CheckSettings: &authzv3.CheckSettings{ContextExtensions: context},
	}}
}

// island is a range that is admitted, but for its holes.
type island struct {
	within *rbacv3.Principal
	holes  []*rbacv3.Principal
}

// admitted has the same depth for any list, as Envoy refuses a deeply nested message.
func admitted(list *model.AddressList) *rbacv3.Principal {
	var ways []*rbacv3.Principal
	for _, i := range islands(list) {
		if len(i.holes) == 0 {
			ways = append(ways, i.within)
		} else {
			ways = append(ways, allOf(i.within, not(anyOf(i.holes...))))
		}
	}
	if len(ways) == 0 {
		return not(anyone())
	}
	return anyOf(ways...)
}

// islands relies on two ranges being either apart or one inside the other. A rule counts only if it
// comes before every rule around it.
func islands(list *model.AddressList) (all []*island) {
	type scope struct {
		rule int
		// island is nil where addresses are refused.
		island *island
	}
	around := []scope{{rule: len(list.Rules)}}
	if list.Otherwise {
		all = []*island{{within: anyone()}}
		around[0].island = all[0]
	}
	for _, i := range outsideIn(list.Rules) {
		rule := list.Rules[i]
		for len(around) > 1 && !list.Rules[around[len(around)-1].rule].Range.Overlaps(rule.Range) {
			around = around[:len(around)-1]
		}
		outer := around[len(around)-1]
		if outer.rule < i {
			continue
		}
		own := scope{i, outer.island}
		peers := &rbacv3.Principal{Identifier: &rbacv3.Principal_RemoteIp{RemoteIp: pack.CIDR(rule.Range)}}
		if rule.Allow && outer.island == nil {
			own.island = &island{within: peers}
			all = append(all, own.island)
		} else if !rule.Allow && outer.island != nil {
			own.island, outer.island.holes = nil, append(outer.island.holes, peers)
		}
		around = append(around, own)
	}
	return all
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

func allowOnly(principal *rbacv3.Principal) *httprbacv3.RBACPerRoute {
	return &httprbacv3.RBACPerRoute{Rbac: &httprbacv3.RBAC{Rules: &rbacv3.RBAC{
		Action: rbacv3.RBAC_ALLOW,
		Policies: map[string]*rbacv3.Policy{"admitted": {
			Permissions: []*rbacv3.Permission{{Rule: &rbacv3.Permission_Any{Any: true}}},
			Principals:  []*rbacv3.Principal{principal},
		}},
	}}}
}

func anyone() *rbacv3.Principal {
	return &rbacv3.Principal{Identifier: &rbacv3.Principal_Any{Any: true}}
}

func not(p *rbacv3.Principal) *rbacv3.Principal {
	return &rbacv3.Principal{Identifier: &rbacv3.Principal_NotId{NotId: p}}
}

func anyOf(ids ...*rbacv3.Principal) *rbacv3.Principal {
	return &rbacv3.Principal{Identifier: &rbacv3.Principal_OrIds{OrIds: &rbacv3.Principal_Set{Ids: ids}}}
}

func allOf(ids ...*rbacv3.Principal) *rbacv3.Principal {
	return &rbacv3.Principal{Identifier: &rbacv3.Principal_AndIds{AndIds: &rbacv3.Principal_Set{Ids: ids}}}
}
