package hcm

import (
	_ "embed"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/config/ratelimit/v3"
	bandwidthv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/bandwidth_limit/v3"
	customv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/custom_response/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	chainv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/filter_chain/v3"
	headermutationv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	tometadatav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_to_metadata/v3"
	luav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/lua/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	rbacv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/rbac/v3"
	routerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	sessionv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/stateful_session/v3"
	codecv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/upstream_codec/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/logformat"
	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

//go:embed rewrites.lua
var rewritesScript string

//go:embed substitutions.lua
var substitutionsScript string

// filters is the fixed list. None of them may choose the route again: the first route decides which
// are on, so a second would run without its guards.
func filters(edge *model.Edge, upgrade bool) []*hcmv3.HttpFilter {
	optional := []struct {
		name   string
		config proto.Message
		// These would cut or hang an upgraded connection, or have nothing to do on one.
		notOnUpgrades bool
	}{
		{routing.LogFilter, routing.KeepForLog(), false},
		{routing.ErrorPagesFilter, &customv3.CustomResponse{}, true},
		{routing.EarlyFilter, &headermutationv3.HeaderMutation{}, false},
		{routing.VariablesFilter, &tometadatav3.Config{}, false},
		{routing.BodyLimitFilter, &chainv3.FilterChainConfig{}, true},
		{routing.RateLimitFilter, rateLimit(edge), false},
		{routing.ConcurrencyFilter, concurrency(), false},
		{routing.AddressFilter, &rbacv3.RBAC{}, false},
		{routing.BlockFilter, block(), true},
		{routing.DetectFilter, detect(), true},
		{routing.AuthFilter, auth(), false},
		{routing.CheckFilter, &chainv3.FilterChainConfig{}, false},
		{routing.SessionFilter, &sessionv3.StatefulSession{}, false},
		{routing.BandwidthFilter, &bandwidthv3.BandwidthLimit{StatPrefix: routing.BandwidthFilter}, true},
		{routing.RewritesFilter, &luav3.Lua{
			DefaultSourceCode: pack.Inline(rewritesScript), ClearRouteCache: wrapperspb.Bool(false), SharedVmId: routing.RewritesFilter,
		}, false},
	}
	var list []*hcmv3.HttpFilter
	if notes := logformat.RequestNotes(edge); notes != nil {
		list = append(list, filter("log-notes", notes))
	}
	if edge.Forwarded != nil && edge.Forwarded.Append {
		list = append(list, hopsFilter())
	}
	for _, f := range optional {
		if !upgrade || !f.notOnUpgrades {
			off := filter(f.name, f.config)
			off.Disabled = true
			list = append(list, off)
		}
	}
	if upgrade {
		return upgradeFilters(list)
	}
	// A body is buffered only once the guards have admitted its request.
	list = append(list, buffering())
	list = append(list, compressionFilters(edge)...)
	list = append(list, substitutions()) // A response meets it before it is compressed.
	last := router()
	last.UpstreamHttpFilters = []*hcmv3.HttpFilter{stopIfAnswered(), filter("codec", &codecv3.UpstreamCodec{})}
	return append(list, filter("router", last))
}

func substitutions() *hcmv3.HttpFilter {
	off := filter(routing.SubstitutionsFilter, &luav3.Lua{
		DefaultSourceCode: pack.Inline(substitutionsScript), ClearRouteCache: wrapperspb.Bool(false),
		SharedVmId: routing.SubstitutionsFilter,
	})
	off.Disabled = true
	return off
}

func router() *routerv3.Router {
	// The bootstrap drops clusters' statistics, but the router would still compose their names.
	return &routerv3.Router{SuppressEnvoyHeaders: true, DynamicStats: wrapperspb.Bool(false)}
}

func filter(name string, config proto.Message) *hcmv3.HttpFilter {
	return &hcmv3.HttpFilter{Name: name, ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: pack.Any(config)}}
}

func grpcService(cluster string) *corev3.GrpcService {
	return &corev3.GrpcService{TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{
		EnvoyGrpc: &corev3.GrpcService_EnvoyGrpc{ClusterName: cluster, Authority: "lintel"},
	}}
}

// rateLimit fails open.
func rateLimit(edge *model.Edge) *ratelimitv3.RateLimit {
	return &ratelimitv3.RateLimit{
		Domain:                         rundir.RateLimitDomain,
		Timeout:                        durationpb.New(time.Second),
		RateLimitedStatus:              &typev3.HttpStatus{Code: typev3.StatusCode(edge.RateLimitStatus)},
		DisableXEnvoyRatelimitedHeader: true,
		RateLimitService: &rlsv3.RateLimitServiceConfig{
			GrpcService: grpcService(rundir.AgentCluster), TransportApiVersion: corev3.ApiVersion_V3,
		},
	}
}

// auth fails closed.
func auth() *authzv3.ExtAuthz {
	agent := grpcService(rundir.AgentCluster)
	// Just short of a stream's idle timeout, so that a silent auth server gives 500 and not 408.
	agent.Timeout = durationpb.New(routing.DefaultIdleTimeout - time.Second)
	agent.InitialMetadata = []*corev3.HeaderValue{
		{Key: rundir.ClientKey, Value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"},
		{Key: rundir.CertSubjectKey, Value: "%DOWNSTREAM_PEER_SUBJECT%"},
		{Key: rundir.CertIssuerKey, Value: "%DOWNSTREAM_PEER_ISSUER%"},
		{Key: rundir.CertPEMKey, Value: "%DOWNSTREAM_PEER_CERT%"},
	}
	return &authzv3.ExtAuthz{
		Services:            &authzv3.ExtAuthz_GrpcService{GrpcService: agent},
		TransportApiVersion: corev3.ApiVersion_V3,
		EncodeRawHeaders:    true,
		StatusOnError:       &typev3.HttpStatus{Code: typev3.StatusCode_InternalServerError},
	}
}
