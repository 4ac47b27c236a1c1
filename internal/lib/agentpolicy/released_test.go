package agentpolicy

import (
	"errors"
	"strings"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// releasedAgent starts the agent of the released commit, and connects to it as Envoy does.
func releasedAgent(t *testing.T) *grpc.ClientConn {
	dir := rundir.Dir(testenv.Dir(t))
	agent := testenv.Start(t, testenv.Released(t).Binary, "agent", "--run-dir", string(dir))
	agent.Await(func() error {
		if !strings.Contains(agent.Log(), "agent is serving") {
			return errors.New("the agent is not serving yet")
		}
		return nil
	})
	conn, err := grpc.NewClient("unix:"+dir.Agent(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	testenv.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestReleasedAgentRefusesALaterGuard(t *testing.T) {
	client := authv3.NewAuthorizationClient(releasedAgent(t))
	ctx := metadata.AppendToOutgoingContext(t.Context(), rundir.ClientKey, "192.0.2.7")
	headers := &corev3.HeaderMap{Headers: []*corev3.HeaderValue{
		{Key: "authorization", RawValue: []byte("Basic YW5uOmFwcGxl")}, // ann:apple
	}}
	// Sent bare, the new guard is ignored. That shows that the call is otherwise good.
	for policy, wantRefusal := range map[string]int{laterAuth: 0, encodeAuth(laterAuth): 500} {
		response, err := client.Check(ctx, &authv3.CheckRequest{Attributes: &authv3.AttributeContext{
			ContextExtensions: map[string]string{rundir.PolicyKey: policy, rundir.HashesKey: "{PLAIN}apple"},
			Request: &authv3.AttributeContext_Request{Http: &authv3.AttributeContext_HttpRequest{
				Method: "GET", Host: "shop.test", Path: "/", HeaderMap: headers,
			}},
		}})
		testenv.Must(t, err)
		if got := int(response.GetDeniedResponse().GetStatus().GetCode()); got != wantRefusal {
			t.Errorf("%s: refused with %d, want %d", policy, got, wantRefusal)
		}
	}
}

func TestReleasedAgentRefusesALaterRateLimit(t *testing.T) {
	client := ratelimitv3.NewRateLimitServiceClient(releasedAgent(t))
	ask := func(policies ...string) ratelimitv3.RateLimitResponse_Code {
		request := &ratelimitv3.RateLimitRequest{Domain: rundir.RateLimitDomain}
		for _, policy := range policies {
			request.Descriptors = append(request.Descriptors, &commonv3.RateLimitDescriptor{
				Entries: []*commonv3.RateLimitDescriptor_Entry{
					{Key: rundir.PolicyKey, Value: policy}, {Key: "remote_address", Value: "192.0.2.7"},
				},
			})
		}
		response, err := client.ShouldRateLimit(t.Context(), request)
		testenv.Must(t, err)
		return response.GetOverallCode()
	}
	for range 2 {
		if got := ask(encodeRateLimit(laterRateLimit)...); got != ratelimitv3.RateLimitResponse_OVER_LIMIT {
			t.Errorf("a later rate limit gives %s", got)
		}
	}
	if got := ask(laterRateLimit); got != ratelimitv3.RateLimitResponse_OK {
		t.Errorf("the same client gets %s from a limit that is sent bare", got)
	}
}
