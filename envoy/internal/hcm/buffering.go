package hcm

import (
	"time"

	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	compositev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/composite/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	chainv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/filter_chain/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

// markBody leaves BodyHeader at routing.BodyPending only if a body is still to come and has no length.
// Nothing else shows that: HTTP/2 has no Transfer-Encoding, and any method may have a body. What follows an
// upgrade is no body.
func markBody() *corev3.HeaderValueOption {
	return pack.SetHeader(rundir.BodyHeader, routing.BodyPending+routing.OnceReceived+"%REQ(content-length?upgrade)%")
}

// buffering gives a body its length, with two filters. The first holds its start and asks the agent.
// The second hands it to the agent if that asked for it, and otherwise measures it if it has ended.
func buffering() *hcmv3.HttpFilter {
	holdUnlessGRPC := byHeader("content-type", nil)
	holdUnlessGRPC.GetMatcherTree().TreeType = &xdsmatcherv3.Matcher_MatcherTree_PrefixMatchMap{
		PrefixMatchMap: &xdsmatcherv3.Matcher_MatcherTree_MatchMap{Map: choices{
			"application/grpc": execute("stream", editRequest(nil)),
		}},
	}
	holdUnlessGRPC.OnNoMatch = execute("hold", hold())
	both := &chainv3.FilterChain{Filters: []*corev3.TypedExtensionConfig{
		pack.Extension("hold", &compositev3.Composite{Matcher: byHeader(rundir.BodyHeader, choices{
			routing.BodyPending: {OnMatch: &xdsmatcherv3.Matcher_OnMatch_Matcher{Matcher: holdUnlessGRPC}},
		})}),
		pack.Extension("buffer", &compositev3.Composite{Matcher: byHeader(rundir.BodyHeader, choices{
			routing.BodyPending: execute("measure", measure()),
			rundir.SpoolBody:    execute("spool", spool()),
		})}),
	}}
	off := filter(routing.BufferingFilter, &chainv3.FilterChainConfig{DefaultFilterChain: both})
	off.Disabled = true
	return off
}

func spoolService() *corev3.GrpcService {
	service := grpcService(rundir.SpoolCluster)
	service.InitialMetadata = []*corev3.HeaderValue{
		{Key: rundir.NamespaceKey, Value: "%UPSTREAM_CLUSTER%"}, {Key: rundir.IngressKey, Value: routing.IngressLabel},
		{Key: rundir.PacedKey, Value: routing.PacedLabel},
	}
	return service
}

// onlyBodyHeader spares the spool the request's headers, of which it reads none.
func onlyBodyHeader() *matcherv3.ListStringMatcher {
	return &matcherv3.ListStringMatcher{Patterns: []*matcherv3.StringMatcher{pack.Exact(rundir.BodyHeader)}}
}

// hold guards nothing. ext_authz is the one filter that can hold the start of a body and then go on
// when its server is away, whereas ext_proc loses what it has sent.
func hold() *authzv3.ExtAuthz {
	service := spoolService()
	service.Timeout = durationpb.New(5 * time.Second)
	return &authzv3.ExtAuthz{
		StatPrefix:          "hold",
		Services:            &authzv3.ExtAuthz_GrpcService{GrpcService: service},
		TransportApiVersion: corev3.ApiVersion_V3,
		FailureModeAllow:    true,
		EncodeRawHeaders:    true,
		AllowedHeaders:      onlyBodyHeader(),
		WithRequestBody: &authzv3.BufferSettings{
			MaxRequestBytes: rundir.HeldBytes, AllowPartialMessage: true, PackAsBytes: true,
		},
	}
}

// measure sets the length only if the whole body is in. Envoy sets no header to an empty value, which
// stands in for the condition that a header mutation lacks.
func measure() proto.Message {
	return editRequest([]string{rundir.BodyHeader},
		pack.SetHeader(rundir.BodyHeader, routing.OnceReceived),
		pack.Header(rundir.BodyHeader, "%BYTES_RECEIVED%", corev3.HeaderValueOption_OVERWRITE_IF_EXISTS),
		pack.SetHeader("content-length", "%REQ("+rundir.BodyHeader+")%"),
	)
}

func spool() *procv3.ExternalProcessor {
	return &procv3.ExternalProcessor{
		GrpcService: spoolService(),
		ProcessingMode: &procv3.ProcessingMode{
			RequestHeaderMode:  procv3.ProcessingMode_SEND,
			RequestBodyMode:    procv3.ProcessingMode_FULL_DUPLEX_STREAMED,
			RequestTrailerMode: procv3.ProcessingMode_SEND,
			ResponseHeaderMode: procv3.ProcessingMode_SKIP,
			// This keeps the call open until the response ends, so the agent knows what Envoy may still hold.
			ResponseTrailerMode: procv3.ProcessingMode_SEND,
		},
		ForwardRules:             &procv3.HeaderForwardingRules{AllowedHeaders: onlyBodyHeader()},
		AllowContentLengthHeader: true,
		RouteCacheAction:         procv3.ExternalProcessor_RETAIN,
		// The route's idle timeout is the one that counts.
		MessageTimeout: durationpb.New(time.Hour),
	}
}
