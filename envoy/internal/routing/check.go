package routing

import (
	"cmp"
	"strings"
	"time"

	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	chainv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/filter_chain/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// CheckFilter holds the whole filter of a model.AuthCheck, as Envoy lets a route override too little of one.
const CheckFilter = "check"

const checkTimeout = 10 * time.Second

// ofTheAnswer are the headers that describe an HTTP server's own answer, and would break the client's request.
const ofTheAnswer = "content-(?:length|type|encoding)|transfer-encoding|connection|keep-alive|upgrade|date|server"

// check fails closed.
func check(out *routev3.Route, c *model.AuthCheck) {
	if c == nil {
		return
	}
	authz := &authzv3.ExtAuthz{
		TransportApiVersion: corev3.ApiVersion_V3,
		StatusOnError:       &typev3.HttpStatus{Code: typev3.StatusCode_InternalServerError},
		AllowedHeaders:      headerNames(c.RequestHeaders),
		ValidateMutations:   true,
	}
	if c.MaxBody > 0 {
		authz.WithRequestBody = &authzv3.BufferSettings{MaxRequestBytes: uint32(c.MaxBody), PackAsBytes: true}
	}
	if c.GRPC {
		server := &corev3.GrpcService_EnvoyGrpc{ClusterName: c.Backend.Name(), Authority: c.Backend.Service}
		authz.Services = &authzv3.ExtAuthz_GrpcService{GrpcService: &corev3.GrpcService{
			TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{EnvoyGrpc: server}, Timeout: durationpb.New(checkTimeout),
		}}
	} else {
		authz.Services = &authzv3.ExtAuthz_HttpService{HttpService: httpCheck(c)}
		authz.DecoderHeaderMutationRules = &mutationv3.HeaderMutationRules{
			DisallowSystem: wrapperspb.Bool(true), DisallowExpression: &matcherv3.RegexMatcher{Regex: ofTheAnswer},
		}
	}
	enable(out, CheckFilter, &chainv3.FilterChainConfigPerRoute{
		FilterChain: &chainv3.FilterChain{Filters: []*corev3.TypedExtensionConfig{pack.Extension("authz", authz)}},
	})
}

func httpCheck(c *model.AuthCheck) *authzv3.HttpService {
	all := &matcherv3.ListStringMatcher{Patterns: []*matcherv3.StringMatcher{pack.Regex("[^:].*")}}
	return &authzv3.HttpService{
		ServerUri: &corev3.HttpUri{
			Uri: "http://" + c.Backend.Service, Timeout: durationpb.New(checkTimeout),
			HttpUpstreamType: &corev3.HttpUri_Cluster{Cluster: c.Backend.Name()},
		},
		PathPrefix:            c.PathPrefix,
		AuthorizationResponse: &authzv3.AuthorizationResponse{AllowedUpstreamHeaders: cmp.Or(headerNames(c.ResponseHeaders), all)},
	}
}

// headerNames is nil for none.
func headerNames(names []string) *matcherv3.ListStringMatcher {
	if len(names) == 0 {
		return nil
	}
	list := &matcherv3.ListStringMatcher{}
	for _, name := range names {
		list.Patterns = append(list.Patterns, pack.Exact(strings.ToLower(name)))
	}
	return list
}
