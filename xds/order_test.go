package xds_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

func TestNothingIsSentBeforeTheFirstSnapshot(t *testing.T) {
	f := startEmpty(t, xds.Options{})
	p := f.dial("a")
	p.Subscribe(xds.Cluster)
	testenv.Eventually(t, func() error {
		if len(f.Proxies()) == 0 {
			return errors.New("not connected")
		}
		return nil
	})
	if status := f.status("a"); status.InSync || f.Snapshot() != nil {
		t.Errorf("before the first snapshot: %+v", status)
	}
	f.put(everything()...)
	p.expect("cluster blue")
}

func TestEmptySnapshotIsAnswered(t *testing.T) {
	f := startEmpty(t, xds.Options{})
	f.put()
	p := f.dial("a")
	p.Subscribe(xds.Cluster)
	p.Subscribe(xds.Listener)
	p.accept("cluster", "listener")
	p.expect()
}

func TestStateOfTheWorldIsRefused(t *testing.T) {
	f := start(t, xds.Options{})
	conn, err := grpc.NewClient(f.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	testenv.Must(t, err)
	defer conn.Close()
	stream, err := discoveryv3.NewAggregatedDiscoveryServiceClient(conn).StreamAggregatedResources(t.Context())
	testenv.Must(t, err)
	if _, err := stream.Recv(); status.Code(err) != codes.Unimplemented || !strings.Contains(err.Error(), "DELTA_GRPC") {
		t.Errorf("got %v", err)
	}
}

func TestGateComesFirstAndOpensLast(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.dial("a")
	p.Subscribe(xds.Cluster)
	p.accept("cluster blue")
	p.Subscribe(xds.Endpoints, "blue")
	p.accept("endpoints blue")
	p.Subscribe(xds.Listener)
	p.accept("listener lintel/gate", "listener https")
	p.Subscribe(xds.Extension, xds.Gate, "manager-1")
	p.accept("extension manager-1")
	p.Subscribe(xds.Route, "https", xds.Trial)
	p.accept("route https", "route lintel/trial")
	p.Subscribe(xds.Secret, "tls/shop", xds.Trial)
	p.Ack(p.Drain()...)
	last := p.expect("secret tls/shop=first")
	if status := f.status("a"); status.Ready || status.InSync {
		t.Errorf("without its last secret: %+v", status)
	}

	// What was published after the proxy came does not keep it waiting.
	f.put(spec(xds.Secret, "ca/later", "1"))
	p.Ack(last...)
	p.accept("extension lintel/gate")
	p.expect()
	if status := f.status("a"); !status.Ready || status.InSync || status.Accepted != 1 {
		t.Errorf("with the first snapshot: %+v", status)
	}
}

func TestRouteWaitsForItsClusterAndEndpoints(t *testing.T) {
	f := start(t, xds.Options{RemovalGrace: time.Millisecond})
	p := f.synced("a")
	f.retarget("blue", "green")
	cluster := p.expect("cluster green")
	wantEqual(t, "waiting", f.status("a").Waiting,
		"cluster green: sent, not acknowledged", "endpoints green: not asked for yet", "route https: held until its clusters are acknowledged")

	// An unrelated rejection can release the cluster's ACK before it has endpoints.
	p.Ack(cluster...)
	p.expect()
	p.Subscribe(xds.Endpoints, "green")
	p.accept("endpoints green")
	table := p.expect("route https=to green")

	time.Sleep(20 * time.Millisecond)
	p.expect()
	p.Ack(table...)
	p.Ack(p.next("cluster -blue"))
}

func TestClusterThatReturnsInItsGraceIsKept(t *testing.T) {
	f := start(t, xds.Options{RemovalGrace: time.Hour})
	p := f.synced("a")
	f.retarget("blue", "green")
	p.Subscribe(xds.Endpoints, "green")
	p.settle("")
	if !f.status("a").InSync {
		t.Errorf("a cluster in its grace keeps the proxy behind: %+v", f.status("a"))
	}
	f.retarget("green", "blue")
	p.expect("route https=to blue")
}

func TestClusterStaysWhileARejectedTableLeavesTheOldOneInUse(t *testing.T) {
	f := start(t, xds.Options{RemovalGrace: time.Millisecond})
	p := f.synced("a")
	f.retarget("blue", "green")
	p.Subscribe(xds.Endpoints, "green")
	p.settle("to green")
	time.Sleep(20 * time.Millisecond)
	p.expect()
}

func TestChurnDoesNotStarveRoutes(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	f.retarget("blue", "green")
	green := p.expect("cluster green")
	f.retarget("green", "red")
	p.expect("cluster red")

	// Green has been deleted, but the table in hand names it.
	p.Subscribe(xds.Endpoints, "green")
	p.accept("endpoints green=1")
	p.Ack(green...)
	p.expect("route https=to green")
}

func TestChangedClusterGetsItsEndpointsUnasked(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	f.put(spec(xds.Endpoints, "blue", "2"))
	early := p.expect("endpoints blue=2")
	f.put(spec(xds.Cluster, "blue", "2"))
	p.expect("cluster blue")
	p.Ack(early...)
	p.expect("endpoints blue=2")
}

func TestRoutesGoOnWithoutAnOverdueCluster(t *testing.T) {
	f := start(t, xds.Options{GateDeadline: time.Second})
	p := f.synced("a")
	f.retarget("blue", "green")
	p.next("cluster green")
	p.Ack(p.next("route https"))
	wantEqual(t, "overdue", f.status("a").Overdue, "clusters")
	f.wantProblems(problem.ProxyStalled)

	f.put(spec(xds.Route, "https", "later"))
	p.expect("route https=later")
}

func TestExtensionIsNeverChangedOrRemoved(t *testing.T) {
	f := start(t, xds.Options{RemovalGrace: time.Millisecond})
	p := f.synced("a")
	f.put(spec(xds.Extension, "manager-1", "other bytes"))
	p.expect()
	f.remove(xds.Extension, "manager-1")
	p.Subscribe(xds.Extension, "never-heard-of")
	p.expect()
}

func TestListenerWaitsForItsProof(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	https := spec(xds.Listener, "https", "2")
	https.After = "proof"
	f.put(https, spec(xds.Listener, "proof", "bad"))
	p.Nack(p.expect("listener proof")[0], "no")
	p.expect()
	f.put(spec(xds.Listener, "proof", "good"))
	p.accept("listener proof")
	p.expect("listener https=2")
}

func TestListenerUpdatesArePacedAndMerged(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	heavy := func(version int) xds.Spec {
		s := spec(xds.Listener, "https", strconv.Itoa(version))
		s.DrainMemory = 0.25
		return s
	}
	for version := 2; version <= 4; version++ {
		f.put(heavy(version))
		p.accept("listener https")
	}
	f.put(heavy(5), spec(xds.Route, "https", "not paced"), spec(xds.Listener, "tcp_1", "nor this"))
	p.accept("route https", "listener tcp_1")

	// A proxy that drains sooner says so, and waits less.
	metadata := &structpb.Struct{Fields: map[string]*structpb.Value{xds.DrainSecondsKey: structpb.NewNumberValue(0.1)}}
	quick := f.dialNode(&corev3.Node{Id: "quick", Metadata: metadata}).subscribeAll()
	quick.settle("")
	for version := 6; version < 12; version++ {
		f.put(heavy(version))
		quick.Ack(quick.next("listener https"))
	}
	p.expect()
}

func TestRemovedListenerGoesAtOnce(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	f.remove(xds.Listener, "https")
	removal := p.expect("listener -https")
	if f.status("a").InSync {
		t.Error("in sync before the removal is acknowledged")
	}
	f.put(spec(xds.Listener, "https", "1"))
	p.Ack(removal...)
	p.accept("listener https")
}

func TestEverySubscriptionIsAnswered(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	p.Subscribe(xds.Endpoints, "deleted")
	p.accept("endpoints deleted=")
	p.Subscribe(xds.Secret, "tls/deleted")
	p.accept("secret -tls/deleted")
	p.Subscribe(xds.Secret, "tls/shop")
	p.accept("secret tls/shop=first")
}

func TestOnDemandSecretOutlivesTheListenerThatNamesIt(t *testing.T) {
	f := start(t, xds.Options{RemovalGrace: time.Millisecond})
	f.put(certificate("shop.test", "first"))
	p := f.dial("a").subscribeAll()
	p.Subscribe(xds.Secret, "shop.test")
	p.settle("")
	p.Subscribe(xds.Secret, "Shop.Test")
	p.accept("secret Shop.Test=first")

	u := update(spec(xds.Listener, "https", "without shop"))
	u[xds.Key{Type: xds.Secret, Name: "shop.test"}], u[xds.Key{Type: xds.Secret, Name: "tls/shop"}] = nil, nil
	f.Publish(u, time.Now())
	listener := p.expect("listener https")
	time.Sleep(20 * time.Millisecond)
	p.expect()
	p.Ack(listener...)
	p.next("secret -shop.test")
}

func TestOnDemandIsAFieldAndNotAName(t *testing.T) {
	f := start(t, xds.Options{RemovalGrace: time.Millisecond})
	secret := certificate("other/shop.test", "first")
	secret.OnDemand = true
	f.put(secret)
	p := f.dial("a").subscribeAll()
	p.Subscribe(xds.Secret, "other/shop.test")
	p.settle("")
	p.Subscribe(xds.Secret, "other/Shop.Test", "tls/Shop")
	p.accept("secret other/Shop.Test=first", "secret -tls/Shop")
	f.remove(xds.Secret, "other/shop.test")
	p.next("secret -other/shop.test")
}
