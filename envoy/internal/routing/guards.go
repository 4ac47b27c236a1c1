package routing

import (
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	bodysizev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/body_size_limit/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	chainv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/filter_chain/v3"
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
		enable(b.out, BodyLimitFilter, &chainv3.FilterChainConfigPerRoute{
			FilterChain: &chainv3.FilterChain{Filters: []*corev3.TypedExtensionConfig{limit}},
		})
	}
	if g.RateLimit != nil {
		enable(b.out, RateLimitFilter, rateLimit(g.RateLimit, b.text))
	}
	limitConcurrency(b.out, g.Concurrency, b.text)
	b.admissions.configureRoute(b.out, admissionOf(b.in), b.text)
	inspect(b.out, g.WAF)
	check(b.out, g.Check)
	if g.Auth != nil {
		enable(b.out, AuthFilter, auth(g.Auth))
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
