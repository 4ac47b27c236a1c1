package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// start runs an agent until stop, and waits for it to answer.
func start(t *testing.T, opts Options) (stop context.CancelFunc, done <-chan error) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- Run(ctx, opts, zap.NewNop()) }()
	wantAnswer(t, opts.Dir)
	return stop, result
}

func wantAnswer(t *testing.T, dir rundir.Dir) {
	t.Helper()
	eventually(t, "the socket", func() bool {
		conn, err := dialSocket(dir.Agent())(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	})
	conn, err := grpc.NewClient("unix:"+dir.Agent(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	ctx := metadata.AppendToOutgoingContext(t.Context(), rundir.ClientKey, client)
	resp, err := authv3.NewAuthorizationClient(conn).Check(ctx, checkRequest(model.Auth{Basic: ann}, basic("ann:apple")))
	if err != nil || outcomeOf(resp).Status != 200 {
		t.Fatalf("Check = %v, %v", resp, err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func wantExit(t *testing.T, done <-chan error) {
	t.Helper()
	select {
	case err := <-done:
		if err != nil {
			t.Errorf("Run: %v", err)
		}
	case <-time.After(time.Minute):
		t.Fatal("the agent has not stopped")
	}
}

// fakeAdmin lets a test set the timing. The tests in e2e drain a real Envoy.
type fakeAdmin struct {
	failed              atomic.Bool
	connections, counts atomic.Int32
}

func (f *fakeAdmin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/runtime_modify" { // As with the bootstrap of release 0.1.0.
		http.Error(w, "No admin layer specified", http.StatusServiceUnavailable)
		return
	}
	if r.Method == http.MethodPost {
		f.failed.Store(r.URL.Path == "/healthcheck/fail")
		return
	}
	f.counts.Add(1)
	_, _ = fmt.Fprintf(w, `{"stats":[{"name":"listener.https.downstream_cx_active","value":%d},
		{"name":"listener.admin.downstream_cx_active","value":1},{"name":"listener.probe.downstream_cx_active","value":1},
		{"name":"listener.egress.downstream_cx_active","value":1}]}`, f.connections.Load())
}

func TestStartsOverAStaleSocketButNotALiveOne(t *testing.T) {
	opts := Options{Dir: shortDir(t), ShutdownDelay: time.Hour}
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: opts.Dir.Agent()})
	if err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false)
	_ = stale.Close()

	stop, done := start(t, opts)
	if err := Run(t.Context(), opts, zap.NewNop()); err == nil || !strings.Contains(err.Error(), "another agent") {
		t.Errorf("a second agent: %v", err)
	}
	wantAnswer(t, opts.Dir)
	stop()
	wantExit(t, done) // With no Envoy there is no delay.
	if _, err := os.Stat(opts.Dir.Agent()); !os.IsNotExist(err) {
		t.Errorf("the socket is left behind: %v", err)
	}
}

func TestDrainAnswersUntilTheLastConnectionEnds(t *testing.T) {
	opts, envoy := Options{Dir: shortDir(t), DrainTimeout: time.Hour}, &fakeAdmin{}
	envoy.failed.Store(true)
	envoy.connections.Store(1)
	serveSocket(t, opts.Dir.Admin(), envoy)
	stop, done := start(t, opts)
	eventually(t, "the previous agent's drain to be undone", func() bool { return !envoy.failed.Load() })
	stop()
	eventually(t, "connections to be counted twice", func() bool { return envoy.counts.Load() > 1 })
	envoy.failed.Store(false)
	eventually(t, "a restarted Envoy to be drained too", envoy.failed.Load)
	wantAnswer(t, opts.Dir)
	envoy.connections.Store(0)
	wantExit(t, done)
}

func TestDrainWaitsOutTheDelayAndEndsAtTheTimeout(t *testing.T) {
	for connections := range int32(2) {
		opts, envoy := Options{Dir: shortDir(t), ShutdownDelay: 300 * time.Millisecond, DrainTimeout: time.Millisecond}, &fakeAdmin{}
		envoy.connections.Store(connections)
		serveSocket(t, opts.Dir.Admin(), envoy)
		stop, done := start(t, opts)
		earliest := time.Now().Add(opts.ShutdownDelay)
		stop()
		wantExit(t, done)
		if time.Now().Before(earliest) {
			t.Errorf("with %d connections the agent left before the delay had passed", connections)
		}
	}
}
