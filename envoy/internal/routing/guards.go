package routing

import (
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	rbacv3 "github.com/envoyproxy/go-control-plane/envoy/config/rbac/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	bodysizev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/body_size_limit/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	chainv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/filter_chain/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	httprbacv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/rbac/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/rundir"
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
		b.enable(RateLimitFilter, rateLimit(g.RateLimit))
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

func rateLimit(limit *model.RateLimit) *ratelimitv3.RateLimitPerRoute {
	return &ratelimitv3.RateLimitPerRoute{RateLimits: []*routev3.RateLimit{{Actions: []*routev3.RateLimit_Action{
		{ActionSpecifier: &routev3.RateLimit_Action_GenericKey_{GenericKey: &routev3.RateLimit_Action_GenericKey{
			DescriptorKey: rundir.PolicyKey, DescriptorValue: model.JSON(limit),
		}}},
		{ActionSpecifier: &routev3.RateLimit_Action_RemoteAddress_{RemoteAddress: &routev3.RateLimit_Action_RemoteAddress{}}},
	}}}}
}

func auth(a *model.Auth) *authzv3.ExtAuthzPerRoute {
	context := map[string]string{rundir.PolicyKey: model.JSON(a)}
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

// admitted folds first-match rules from the last run of like verdicts to the first: an allowing run
// widens what follows it, and a refusing run narrows it.
func admitted(list *model.AddressList) *rbacv3.Principal {
	rest := anyone()
	if !list.Otherwise {
		rest = not(rest)
	}
	for end := len(list.Rules); end > 0; {
		allow := list.Rules[end-1].Allow
		var run []*rbacv3.Principal
		for ; end > 0 && list.Rules[end-1].Allow == allow; end-- {
			run = append(run, &rbacv3.Principal{Identifier: &rbacv3.Principal_RemoteIp{RemoteIp: pack.CIDR(list.Rules[end-1].Range)}})
		}
		if allow {
			rest = anyOf(append(run, rest)...)
		} else {
			rest = allOf(not(anyOf(run...)), rest)
		}
	}
	return rest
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
