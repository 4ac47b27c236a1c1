package xds

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
)

// Options configure a Server. The zero value is usable.
type Options struct {
	Log *zap.Logger
	// GRPC is applied after the server's own options.
	GRPC  []grpc.ServerOption
	Hooks Hooks

	// CatchUp, unless nil, returns nil once the server has published all that its source held when
	// the call began. A proxy that reconnects with configuration is sent nothing until then.
	CatchUp func(context.Context) error
	// Substitute, unless nil, gives what to send for a table, a secret or endpoints that a proxy
	// subscribes to and the snapshot lacks, or nil to leave the proxy with what it has. A listener
	// whose update is paced goes on using such names. The result must depend on the arguments alone.
	Substitute func(*Snapshot, Key) *Resource

	// HoldDeadline is how long CatchUp may keep failing before the proxy's connection is closed, so
	// that it can reach another replica.
	HoldDeadline time.Duration
	// GateDeadline is how long routes wait for their clusters, and a new proxy for its whole
	// configuration, before that is reported. A rejected listener is offered again as often.
	GateDeadline time.Duration
	// AnswerDeadline is how long a proxy may take over a response before its stream is closed.
	AnswerDeadline time.Duration
	// RemovalGrace is how long a cluster outlives the last route to it, for requests under way.
	RemovalGrace time.Duration
}

// Hooks feed metrics. Each may be nil, and must not block or call the Server.
type Hooks struct {
	Pushed func(t Type, resources int)
	Nacked func(t Type)
	// Accepted is called for each proxy and each snapshot published while it was connected.
	Accepted func(latency time.Duration)
}

// Server publishes snapshots to proxies. It is safe for concurrent use and never waits for one.
type Server struct {
	options    Options
	verdicts   verdicts
	rejections rejectionInbox

	mu       sync.Mutex
	snapshot *Snapshot
	// superseded is closed when snapshot is replaced.
	superseded chan struct{}
	streams    map[*stream]struct{}
	departures []Departure
}

// NewServer returns a server that sends nothing until the first Publish.
func NewServer(o Options) *Server {
	o.Log = cmp.Or(o.Log, zap.NewNop())
	o.HoldDeadline = cmp.Or(o.HoldDeadline, 3*time.Second)
	o.GateDeadline = cmp.Or(o.GateDeadline, time.Minute)
	o.AnswerDeadline = cmp.Or(o.AnswerDeadline, 3*time.Minute)
	o.RemovalGrace = cmp.Or(o.RemovalGrace, 5*time.Minute)
	return &Server{
		options: o, verdicts: verdicts{byDigest: map[Digest]secretContent{}},
		rejections: rejectionInbox{signal: make(chan struct{}, 1)},
		snapshot:   emptySnapshot(), superseded: make(chan struct{}), streams: map[*stream]struct{}{},
	}
}

// Serve answers proxies until the context ends.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	server := grpc.NewServer(append([]grpc.ServerOption{
		grpc.ForceServerCodecV2(newCodec()),
		grpc.WaitForHandlers(true),
		// A reconnecting proxy lists all that it holds in one request.
		grpc.MaxRecvMsgSize(64 << 20),
		// A proxy needs one stream. The limit bounds what abandoned ones can hold.
		grpc.MaxConcurrentStreams(16),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
		// Envoy answers pings on the thread that a large update keeps busy. The age limit spreads
		// proxies over replicas again after a restart.
		grpc.KeepaliveParams(keepalive.ServerParameters{
			Time: 30 * time.Second, Timeout: 2 * time.Minute,
			MaxConnectionAge: 6 * time.Hour, MaxConnectionAgeGrace: time.Second,
		}),
	}, s.options.GRPC...)...)
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(server, service{server: s})
	defer server.Stop()
	defer context.AfterFunc(ctx, server.Stop)()
	if err := server.Serve(closableListener{l}); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Publish applies an update and returns the resulting snapshot. began is when its cause was seen.
func (s *Server) Publish(u Update, began time.Time) *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if next := s.snapshot.with(u, began); next != s.snapshot {
		s.verdicts.follow(u, s.snapshot, next)
		s.snapshot = next
		close(s.superseded)
		s.superseded = make(chan struct{})
	}
	return s.snapshot
}

// Snapshot returns the latest, or nil before the first Publish.
func (s *Server) Snapshot() *Snapshot {
	if snapshot, _ := s.current(); snapshot.Seq > 0 {
		return snapshot
	}
	return nil
}

func (s *Server) current() (*Snapshot, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.snapshot, s.superseded
}

func (s *Server) register(st *stream) (unregister func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[st] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.streams, st)
		s.noteDeparture(st.node)
	}
}

type service struct {
	discoveryv3.UnimplementedAggregatedDiscoveryServiceServer
	server *Server
}

func (service) StreamAggregatedResources(discoveryv3.AggregatedDiscoveryService_StreamAggregatedResourcesServer) error {
	return status.Error(codes.Unimplemented,
		"Lintel speaks delta xDS only: set api_type to DELTA_GRPC, as `controlplane bootstrap` does")
}

func (v service) DeltaAggregatedResources(conn grpcStream) error {
	first, err := conn.Recv()
	if err != nil {
		return err
	}
	st := newStream(v.server, identify(conn.Context(), first.GetNode()))
	defer v.server.register(st)()
	st.log.Info("proxy connected", zap.String("address", st.node.address), zap.String("version", st.node.version))
	if !st.node.supported {
		st.log.Warn("this Envoy is too old", zap.String("version", st.node.version), zap.String("needed", oldestEnvoy))
	}
	if err = newConnection(v.server, conn, st).run(first); errors.Is(err, errHeld) {
		closeConnection(conn.Context())
	}
	st.log.Info("proxy disconnected", zap.String("cause", status.Convert(err).Message()))
	return err
}
