// Package agent runs beside one Envoy. It answers what Envoy cannot decide alone (passwords,
// external auth, rate limits and large bodies) and drains Envoy on shutdown. Every call carries its policy, so
// the agent needs neither Kubernetes nor the control plane.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

// A call holds the request's headers and the users of a Secret, which may be a megabyte, or
// a body for ModSecurity.
const maxCallBytes = 16 << 20

// Options are the agent's flags.
type Options struct {
	Dir rundir.Dir
	// SpoolDir holds request bodies. Empty means the folder for temporary files.
	SpoolDir string
	// ShutdownDelay is how long Envoy serves on, and stays ready, after its health check fails.
	ShutdownDelay time.Duration
	// DrainTimeout is how long its connections are then waited for.
	DrainTimeout time.Duration
}

// Run serves until ctx ends, and then for as long as it takes to drain Envoy.
func Run(ctx context.Context, opts Options, log *zap.Logger) error {
	// Clients can cause a line with each request.
	sampled := log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Second, 5, 0)
	}))
	// The spool comes first, so that an agent which answers is whole.
	stopSpool := startSpool(ctx, opts, sampled)
	defer stopSpool()
	listener, err := listen(ctx, opts.Dir, opts.Dir.Agent())
	if err != nil {
		return err
	}
	auth := newAuthorizer(opts.Dir, sampled)
	auth.inspector.auditTo(log)
	defer auth.external.close()
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxCallBytes))
	defer server.Stop()
	authv3.RegisterAuthorizationServer(server, auth)
	ratelimitv3.RegisterRateLimitServiceServer(server, newLimiter(time.Now, sampled))
	procv3.RegisterExternalProcessorServer(server, newCounter(sampled))
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Info("agent is serving", zap.String("socket", opts.Dir.Agent()))

	envoy := newAdmin(opts.Dir, log)
	envoy.undrain(ctx)
	select {
	case err := <-failed:
		return fmt.Errorf("serving on %s: %w", opts.Dir.Agent(), err)
	case <-ctx.Done():
		envoy.drain(context.WithoutCancel(ctx), opts.ShutdownDelay, opts.DrainTimeout)
		return nil
	}
}

// listen takes over the socket of an agent that was killed, but not of one that still answers.
func listen(ctx context.Context, dir rundir.Dir, path string) (net.Listener, error) {
	if err := os.MkdirAll(string(dir), 0o750); err != nil {
		return nil, fmt.Errorf("--run-dir: %w", err)
	}
	if conn, err := dialSocket(path)(ctx, "", ""); err == nil {
		_ = conn.Close()
		return nil, fmt.Errorf("another agent is serving on %s: give each Envoy and its agent a --run-dir of their own", path)
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("--run-dir must be writable: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, fmt.Errorf("--run-dir must be writable, and short enough for a socket's path of about 100 bytes: %w", err)
	}
	// Envoy may run as another user of the same group.
	if err := os.Chmod(path, 0o660); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// dialSocket reaches one Unix socket, whatever address it is asked for.
func dialSocket(path string) dialFunc {
	return func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
}
