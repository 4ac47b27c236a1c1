// Package spool keeps request bodies on disk for Envoy until their length is known.
//
// Envoy makes two calls for a body. The first, by ext_authz, fails open and asks only whether the
// spool wants it. The second, by ext_proc, hands the body over and gets it back behind its length.
package spool

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"go.uber.org/zap"
	rpcstatus "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/lintel-ingress/lintel/internal/lib/contain"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

const (
	maxUnpaced = rundir.MaxUnpacedBytes
	// diskBytes is the most that all bodies take on disk. It is handed out in steps of diskStep, which
	// also bounds their number, and so the agent's memory.
	diskBytes = 4 << 30
	diskStep  = 2 << 20
	// largeBytes is how much of the disk may go to what bodies have beyond maxUnpaced. The rest is kept for
	// smaller bodies, which are refused when there is no room, whereas a large one streams.
	largeBytes = 3 << 30
	// replayBytes is the most that Envoy is given to hold for backends. Envoy takes a body back at
	// once, however slowly the backend reads, so only this bounds its memory.
	replayBytes = 128 << 20
	// replayWait is below the default idle timeout, after which Envoy would blame the client.
	replayWait = 55 * time.Second
)

type service struct {
	authv3.UnimplementedAuthorizationServer
	procv3.UnimplementedExternalProcessorServer

	dir                 string
	disk, large, replay *quota
	pacer               *pacer
	log                 *zap.Logger
}

// NewServer returns a spool whose files are in dir, or an error if none can be made there.
func NewServer(dir string, backlog BacklogReader, log *zap.Logger) (*grpc.Server, error) {
	file, err := createUnnamed(dir)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	s := &service{
		dir: dir, disk: newQuota(diskBytes), large: newQuota(largeBytes), replay: newQuota(replayBytes),
		pacer: newPacer(backlog), log: log,
	}
	// Left to itself, gRPC widens a stream's window to megabytes.
	server := grpc.NewServer(grpc.StaticStreamWindowSize(64<<10), grpc.StaticConnWindowSize(4<<20),
		grpc.MaxRecvMsgSize(maxUnpaced)) // A body that Envoy has held for ModSecurity comes in one piece.
	authv3.RegisterAuthorizationServer(server, s)
	procv3.RegisterExternalProcessorServer(server, s)
	return server, nil
}

// createUnnamed makes a file that is gone once it is closed, even if the agent is killed.
func createUnnamed(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "lintel-body-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func callValue(ctx context.Context, key string) string {
	return strings.Join(metadata.ValueFromIncomingContext(ctx, key), "")
}

func tenantOf(ctx context.Context) tenant {
	return tenant{namespace: callValue(ctx, rundir.NamespaceKey), ingress: callValue(ctx, rundir.IngressKey)}
}

// Check admits every request, and asks for a body that Envoy cannot hold and a backend will get.
func (*service) Check(ctx context.Context, call *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	ok := &authv3.OkHttpResponse{}
	held := call.GetAttributes().GetRequest().GetHttp().GetRawBody()
	if len(held) >= rundir.HeldBytes && tenantOf(ctx).namespace != "" {
		ok.Headers = []*corev3.HeaderValueOption{{
			Header:       &corev3.HeaderValue{Key: rundir.BodyHeader, Value: rundir.SpoolBody},
			AppendAction: corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD,
		}}
	}
	return &authv3.CheckResponse{
		Status: &rpcstatus.Status{}, HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: ok},
	}, nil
}

// Process serves one request, until its response has ended.
func (s *service) Process(stream procv3.ExternalProcessor_ProcessServer) error {
	u := &upload{service: s, stream: stream, tenant: tenantOf(stream.Context())}
	u.gauged = callValue(stream.Context(), rundir.PacedKey) == "true"
	defer u.close()
	err, panicked := contain.Call(u.run)
	if panicked != nil {
		panicked.Log(s.log, "a request body is lost")
		return errors.New(panicked.Cause)
	}
	var refused *noRoomError
	if !errors.As(err, &refused) {
		return err
	}
	ingress := u.tenant.namespace + "/" + u.tenant.ingress
	s.log.Warn("a request body is refused", zap.String("ingress", ingress), zap.Error(err))
	return stream.Send(&procv3.ProcessingResponse{Response: &procv3.ProcessingResponse_ImmediateResponse{
		ImmediateResponse: &procv3.ImmediateResponse{
			Status:  &typev3.HttpStatus{Code: typev3.StatusCode_ServiceUnavailable},
			Body:    []byte("Service Unavailable\n"),
			Details: "request_body_spool_full",
		},
	}})
}

// noRoomError ends a request with 503. Sending its body on without a length could lose it silently.
type noRoomError struct{ cause string }

func (e *noRoomError) Error() string { return "there is no room for it: " + e.cause }
