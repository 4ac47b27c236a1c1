package xds_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lintel-ingress/lintel/internal/testenv/adstest"
	"github.com/lintel-ingress/lintel/xds"
)

// moved is the same proxy, connected to a new replica that has these changes besides everything().
func moved(t *testing.T, changes ...xds.Spec) (*fixture, proxy) {
	held := start(t, xds.Options{}).synced("a").Held
	f := replica(t, xds.Options{})
	f.put(append(everything(), changes...)...)
	p := f.dial("a")
	p.Held = held
	return f, p
}

func TestReconnectSendsNothing(t *testing.T) {
	f, p := moved(t)
	p.subscribeAll().expect()
	if status := f.status("a"); !status.InSync || !status.Ready {
		t.Errorf("status: %+v", status)
	}
}

func TestReconnectHoldsRoutesUntilClustersAreKnown(t *testing.T) {
	_, p := moved(t, spec(xds.Route, "https", "changed"))
	p.Subscribe(xds.Route, "https")
	p.expect()
	p.Subscribe(xds.Cluster)
	p.Subscribe(xds.Endpoints, "blue")
	p.expect("route https=changed")
}

func TestReconnectResendsEndpointsOfAChangedCluster(t *testing.T) {
	_, p := moved(t, spec(xds.Cluster, "blue", "2"))
	p.Subscribe(xds.Cluster)
	p.expect("cluster blue")
	p.Subscribe(xds.Endpoints, "blue")
	p.expect("endpoints blue")
}

func TestReconnectOfAWarmingProxyResendsEndpoints(t *testing.T) {
	_, p := moved(t)
	p.Subscribe(xds.Endpoints, "blue")
	p.expect("endpoints blue")
}

func TestStalledProxyDelaysNobodyAndCostsOneVersion(t *testing.T) {
	var accepted atomic.Int32
	f := start(t, xds.Options{Hooks: xds.Hooks{Accepted: func(time.Duration) { accepted.Add(1) }}})
	stalled, lively := f.synced("stalled"), f.synced("lively")
	// More than the history holds, and than gRPC's windows do.
	const changes = 200
	for i := range changes {
		f.put(spec(xds.Route, "https", strings.Repeat("x", 1<<17)+strconv.Itoa(i)))
		lively.Ack(lively.next("route https"))
	}
	last := f.put(spec(xds.Route, "https", "last"))
	lively.accept("route https=last")
	lively.expect()
	if a, b := f.status("lively"), f.status("stalled"); a.Accepted != last.Seq || b.Accepted != 1 || b.InSync {
		t.Errorf("lively: %+v\nstalled: %+v", a, b)
	}
	if n := accepted.Load(); n != changes+1 {
		t.Errorf("%d latencies for %d changes", n, changes+1)
	}
	stalled.accept("route https")
	stalled.accept("route https=last")
}

func TestSilentProxyIsDisconnected(t *testing.T) {
	f := start(t, xds.Options{AnswerDeadline: 50 * time.Millisecond})
	p := f.dial("a")
	p.Subscribe(xds.Cluster)
	_, err := p.Receive()
	if err == nil { // On a busy machine the deadline may come before the response is written.
		_, err = p.Receive()
	}
	if status.Code(err) != codes.DeadlineExceeded {
		t.Errorf("got %v", err)
	}
	if proxies := f.Proxies(); len(proxies) > 0 {
		t.Errorf("still listed: %+v", proxies)
	}
}

// However changes and answers interleave, a table arrives only after the cluster and endpoints that
// it names were acknowledged, that cluster stays while a table may name it, and the proxy ends up
// with the last snapshot.
func TestAnyInterleavingMakesBeforeItBreaks(t *testing.T) {
	t.Parallel()
	// The last two found faults that the first few miss.
	for _, seed := range []uint64{0, 1, 2, 3, 4, 5, 6, 7, 11, 136} {
		random := rand.New(rand.NewPCG(seed, 0))
		f := replica(t, xds.Options{RemovalGrace: time.Nanosecond})
		f.put(everything()...)
		p := f.synced("a")
		current, inUse := "blue", []string{"blue"}
		var unanswered []adstest.Response
		take := func() {
			for _, r := range p.Drain() {
				unanswered = append(unanswered, r)
				switch target := strings.TrimPrefix(content(r), "to "); r.Type {
				case xds.Route:
					if p.Held[xds.Key{Type: xds.Cluster, Name: target}] == "" || p.Held[xds.Key{Type: xds.Endpoints, Name: target}] == "" {
						t.Fatalf("seed %d: a table names %s too soon", seed, target)
					}
					inUse = append(inUse, target)
				case xds.Cluster:
					for _, name := range r.GetRemovedResources() {
						if slices.Contains(inUse, name) {
							t.Fatalf("seed %d: %s is removed while in use", seed, name)
						}
					}
				}
			}
		}
		answer := func() {
			r := unanswered[0]
			unanswered = unanswered[1:]
			switch r.Type {
			case xds.Route:
				inUse = inUse[1:]
			case xds.Cluster:
				for _, cluster := range r.GetResources() {
					p.Subscribe(xds.Endpoints, cluster.GetName())
				}
				p.Unsubscribe(xds.Endpoints, r.GetRemovedResources()...)
			}
			p.Ack(r)
		}
		for range 120 {
			switch next := fmt.Sprint("c", random.IntN(5)); {
			case random.IntN(3) == 0 && next != current:
				f.retarget(current, next)
				current = next
			case random.IntN(5) == 0:
				f.put(spec(xds.Endpoints, current, next))
			case len(unanswered) > 0:
				answer()
			}
			if random.IntN(2) == 0 {
				take()
			}
		}
		for take(); len(unanswered) > 0; take() {
			answer()
		}
		for _, kind := range []xds.Type{xds.Cluster, xds.Endpoints, xds.Route} {
			for r := range f.Snapshot().All(kind) {
				if r.Name != xds.Trial && p.Held[r.Key] != r.Digest.String() {
					t.Errorf("seed %d: %s is stale", seed, r.Key)
				}
			}
		}
		if status := f.status("a"); !status.InSync || p.Held[xds.Key{Type: xds.Cluster, Name: "blue"}] != "" {
			t.Errorf("seed %d: %+v holds %v", seed, status, p.Held)
		}
	}
}
