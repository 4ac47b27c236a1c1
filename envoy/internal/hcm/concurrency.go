package hcm

import (
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

// concurrency keeps a call to the agent open for as long as its request is under way. However the
// request ends, so does the call, and no count can leak. Like a rate limit, it fails open.
func concurrency() *procv3.ExternalProcessor {
	agent := grpcService(rundir.AgentCluster)
	agent.InitialMetadata = []*corev3.HeaderValue{
		{Key: rundir.ClientKey, Value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"},
	}
	return &procv3.ExternalProcessor{
		GrpcService: agent,
		ProcessingMode: &procv3.ProcessingMode{
			RequestHeaderMode:  procv3.ProcessingMode_SEND,
			ResponseHeaderMode: procv3.ProcessingMode_SKIP,
			// Envoy would end the call as soon as it had nothing more to send.
			ResponseTrailerMode: procv3.ProcessingMode_SEND,
		},
		ForwardRules:     &procv3.HeaderForwardingRules{AllowedHeaders: onlyBodyHeader()},
		FailureModeAllow: true,
		RouteCacheAction: procv3.ExternalProcessor_RETAIN,
		MessageTimeout:   durationpb.New(time.Second),
	}
}
