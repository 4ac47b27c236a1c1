package xds_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

// lagging is a replica with an older table than that of the proxy, which has yet to subscribe.
// Each attempt to catch up takes its result from the channel.
func lagging(t *testing.T, holdDeadline time.Duration) (*fixture, proxy, chan<- error) {
	ahead := start(t, xds.Options{}).synced("a").Held
	results := make(chan error)
	f := replica(t, xds.Options{HoldDeadline: holdDeadline, CatchUp: func(ctx context.Context) error {
		select {
		case err := <-results:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}})
	f.put(append(everything(), spec(xds.Route, "https", "older"))...)
	p := f.dial("a")
	p.Held = ahead
	return f, p, results
}

func (f *fixture) awaitStatus(id string, want func(xds.Proxy) bool) {
	f.t.Helper()
	testenv.Eventually(f.t, func() error {
		for _, p := range f.Proxies() {
			if p.ID == id && want(p) {
				return nil
			}
		}
		return fmt.Errorf("proxies: %+v", f.Proxies())
	})
}

func TestReconnectedProxyIsHeldUntilTheReplicaCatchesUp(t *testing.T) {
	f, p, results := lagging(t, time.Hour)
	p.subscribeAll()
	results <- errors.New("no API server")
	f.awaitStatus("a", func(p xds.Proxy) bool { return p.Held && p.HoldFailure == "no API server" && !p.InSync })
	wantEqual(t, "waiting", f.status("a").Waiting, "held, as this replica cannot catch up: no API server")
	f.wantProblems(problem.ProxyHeld)

	if empty := f.synced("empty"); len(empty.Held) == 0 || !f.status("empty").Ready {
		t.Errorf("an empty proxy is not served meanwhile: %+v", f.status("empty"))
	}

	f.put(spec(xds.Route, "https", "newest"))
	results <- nil
	p.accept("route https=newest")
	f.wantProblems()
}

// Without clusters, a proxy's first request looks like that of an empty one.
func TestNoRouteIsSentFromBeforeTheHold(t *testing.T) {
	f, p, results := lagging(t, time.Hour)
	delete(p.Held, xds.Key{Type: xds.Cluster, Name: "blue"})
	delete(p.Held, xds.Key{Type: xds.Endpoints, Name: "blue"})
	p.Subscribe(xds.Cluster)
	p.Subscribe(xds.Endpoints, "blue")
	p.Ack(p.next("cluster blue"))
	p.Ack(p.next("endpoints blue"))
	p.Subscribe(xds.Route, "https")
	f.awaitStatus("a", func(p xds.Proxy) bool { return p.Held })

	f.retarget("blue", "green")
	results <- nil
	p.accept("cluster green")
	p.Subscribe(xds.Endpoints, "green")
	p.accept("endpoints green")
	p.expect("route https=to green")
}

func TestProxyThatHasNotPassedTheGateIsNotHeld(t *testing.T) {
	f, p, _ := lagging(t, time.Hour)
	delete(p.Held, xds.Key{Type: xds.Extension, Name: xds.Gate})
	p.subscribeAll().settle("")
	if status := f.status("a"); status.Held || !status.Ready {
		t.Errorf("status: %+v", status)
	}
}

func TestHeldProxyIsDisconnectedWhenCatchingUpFails(t *testing.T) {
	_, p, results := lagging(t, time.Millisecond)
	p.subscribeAll()
	results <- errors.New("no API server")
	if r, err := p.Receive(); err == nil {
		t.Errorf("got %q", r)
	}
}

func TestSubstituteFollowsTheSnapshot(t *testing.T) {
	table := xds.Key{Type: xds.Route, Name: "https"}
	f := start(t, xds.Options{Substitute: func(s *xds.Snapshot, k xds.Key) *xds.Resource {
		if k.Name != "private" {
			return nil
		}
		return s.Get(table).Renamed(k.Name)
	}})
	f.put(spec(xds.Route, "private", "its own"))
	p := f.dial("a").subscribeAll()
	p.Subscribe(xds.Route, "private")
	p.settle("")

	f.remove(xds.Route, "private")
	p.accept("route private=to blue")
	f.retarget("blue", "green")
	p.accept("cluster green")
	p.Subscribe(xds.Endpoints, "green")
	p.accept("endpoints green")
	p.accept("route https=to green", "route private=to green")

	p.Unsubscribe(xds.Route, "private")
	p.expect()
	f.put(spec(xds.Route, "https", "later"))
	p.accept("route https=later")
}
