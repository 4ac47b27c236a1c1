package routing

import (
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	metadatav3 "github.com/envoyproxy/go-control-plane/envoy/type/metadata/v3"

	"github.com/lintel-ingress/lintel/internal/lib/agentpolicy"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// limitKeyHeader carries a rate limit's key to its filter, whose descriptors take no format string.
const limitKeyHeader = "x-lintel-limit-key"

func rateLimit(limit *model.RateLimit, text *formatter) *ratelimitv3.RateLimitPerRoute {
	address := &routev3.RateLimit_Action_RemoteAddress{}
	perRoute, key := &ratelimitv3.RateLimitPerRoute{}, limitKey(limit.Key, text)
	for _, encoded := range agentpolicy.EncodeRateLimit(limit) {
		policy := &routev3.RateLimit_Action_GenericKey{DescriptorKey: rundir.PolicyKey, DescriptorValue: encoded}
		actions := []*routev3.RateLimit_Action{
			{ActionSpecifier: &routev3.RateLimit_Action_GenericKey_{GenericKey: policy}},
			{ActionSpecifier: &routev3.RateLimit_Action_RemoteAddress_{RemoteAddress: address}},
		}
		perRoute.RateLimits = append(perRoute.RateLimits, &routev3.RateLimit{Actions: append(actions, key...)})
	}
	return perRoute
}

// limitKey sends the parts of a key that are not empty. Variables that have to be extracted go as
// entries of their own, since they are not yet known when the header is set.
func limitKey(key model.Text, text *formatter) (actions []*routev3.RateLimit_Action) {
	var header strings.Builder
	for _, part := range key {
		v, ok := text.extraction(part)
		if !ok {
			header.WriteString(text.operator(part))
			continue
		}
		name := &metadatav3.MetadataKey_PathSegment_Key{Key: text.metadataKey(v)}
		actions = append(actions, &routev3.RateLimit_Action{ActionSpecifier: &routev3.RateLimit_Action_Metadata{
			Metadata: &routev3.RateLimit_Action_MetaData{
				DescriptorKey: rundir.LimitKey, SkipIfAbsent: true,
				MetadataKey: &metadatav3.MetadataKey{
					Key: Namespace, Path: []*metadatav3.MetadataKey_PathSegment{{Segment: name}},
				},
			},
		}})
	}
	if header.Len() == 0 {
		return actions
	}
	text.lend(limitKeyHeader, header.String())
	return append(actions, &routev3.RateLimit_Action{ActionSpecifier: &routev3.RateLimit_Action_RequestHeaders_{
		RequestHeaders: &routev3.RateLimit_Action_RequestHeaders{
			HeaderName: limitKeyHeader, DescriptorKey: rundir.LimitKey, SkipIfAbsent: true,
		},
	}})
}
