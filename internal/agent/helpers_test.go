package agent

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"google.golang.org/grpc/metadata"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const client = "192.0.2.7"

// ann's password is apple.
var ann = &model.BasicAuth{Realm: "Staff", Users: []model.User{{Name: "ann", Hash: "$apr1$Qm3vXk7a$SyoFfe4m3H/GXTaMP2ybP1"}}}

func basic(credentials string) string {
	return "authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

// shortDir stands in for t.TempDir, whose paths can be too long for a socket.
func shortDir(t *testing.T) rundir.Dir {
	t.Helper()
	dir, err := os.MkdirTemp("", "agent")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return rundir.Dir(dir)
}

func testAuthorizer(t *testing.T, dir rundir.Dir) *authorizer {
	a := newAuthorizer(dir, zap.NewNop())
	t.Cleanup(a.external.close)
	return a
}

// authServer starts a server, and returns the policy that asks it.
func authServer(t *testing.T, handler http.HandlerFunc) *model.ExternalAuth {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &model.ExternalAuth{URL: model.Literal(server.URL + "/verify"), Loopback: true}
}

// checkRequest is Envoy's call for POST https://App.test:8443/a?b=1 with headers, each "name: value".
// A :path or :authority among them replaces that one.
func checkRequest(policy model.Auth, headers ...string) *authv3.CheckRequest {
	req := &authv3.AttributeContext_HttpRequest{Method: "POST", Host: "App.test:8443", Path: "/a?b=1", HeaderMap: &corev3.HeaderMap{}}
	for _, line := range append([]string{":method: POST", "x-forwarded-proto: https"}, headers...) {
		name, value, _ := strings.Cut(line, ": ")
		req.HeaderMap.Headers = append(req.HeaderMap.Headers, &corev3.HeaderValue{Key: name, RawValue: []byte(value)})
		switch name {
		case ":path":
			req.Path = value
		case ":authority":
			req.Host = value
		}
	}
	var hashes []string
	if policy.Basic != nil {
		for _, user := range policy.Basic.Users {
			hashes = append(hashes, user.Hash)
		}
	}
	return &authv3.CheckRequest{Attributes: &authv3.AttributeContext{
		Request:           &authv3.AttributeContext_Request{Http: req},
		ContextExtensions: map[string]string{rundir.PolicyKey: model.JSON(&policy), rundir.HashesKey: strings.Join(hashes, "\n")},
	}}
}

// outcome is a CheckResponse with its headers as "name: value".
type outcome struct {
	Status                       int
	ToClient, ToBackend, Removed []string
}

func ask(t *testing.T, a *authorizer, policy model.Auth, headers ...string) outcome {
	t.Helper()
	return send(t.Context(), t, a, checkRequest(policy, headers...))
}

func send(ctx context.Context, t *testing.T, a *authorizer, req *authv3.CheckRequest) outcome {
	t.Helper()
	resp, err := a.Check(metadata.NewIncomingContext(ctx, metadata.Pairs(rundir.ClientKey, client, rundir.CertSubjectKey, "CN=api")), req)
	if err != nil {
		t.Errorf("Check: %v", err)
		return outcome{}
	}
	return outcomeOf(resp)
}

func outcomeOf(resp *authv3.CheckResponse) outcome {
	lines := func(options []*corev3.HeaderValueOption) (lines []string) {
		for _, o := range options {
			lines = append(lines, o.GetHeader().GetKey()+": "+o.GetHeader().GetValue())
		}
		return lines
	}
	if resp.GetStatus().GetCode() != 0 {
		denied := resp.GetDeniedResponse()
		return outcome{Status: int(denied.GetStatus().GetCode()), ToClient: lines(denied.GetHeaders())}
	}
	ok := resp.GetOkResponse()
	return outcome{http.StatusOK, lines(ok.GetResponseHeadersToAdd()), lines(ok.GetHeaders()), ok.GetHeadersToRemove()}
}
