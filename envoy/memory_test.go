package envoy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// heap is the bytes that Envoy has allocated, once it has all of the configuration.
func (r *rig) heap(e *testenv.Envoy) int {
	r.t.Helper()
	r.awaitSync()
	answer, err := e.Admin(http.MethodGet, "/memory")
	testenv.Must(r.t, err)
	var memory struct {
		Allocated int `json:"allocated,string"`
	}
	testenv.Must(r.t, json.Unmarshal([]byte(answer), &memory))
	return memory.Allocated
}

// awaitHeap polls, because Envoy frees what it has replaced some time after its ACK.
func (r *rig) awaitHeap(e *testenv.Envoy, atMost int) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		if got := r.heap(e); got > atMost {
			return fmt.Errorf("Envoy holds %d bytes, want at most %d", got, atMost)
		}
		return nil
	})
}

// numberedHosts have five paths each, which share no route.
func numberedHosts(nameFormat string, count int, to *model.Backend) (hosts []*model.Host) {
	for n := range count {
		host := &model.Host{Name: fmt.Sprintf(nameFormat, n)}
		for path := range 5 {
			host.Routes = append(host.Routes, forward(fmt.Sprint("ingress", path), below(fmt.Sprint("/p", path)), to))
		}
		hosts = append(hosts, host)
	}
	return hosts
}

func TestALongPollHoldsOnlyItsOwnOldTable(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	arrived, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived <- struct{}{}
		<-release
		_, _ = io.WriteString(w, "news")
	}))
	t.Cleanup(server.Close)
	chat := backendAt("chat", netip.MustParseAddrPort(server.Listener.Addr().String()))
	r.apply(delta(nil, chat))
	e := r.readyEnvoy()
	empty := r.heap(e)
	r.put(numberedHosts("site%d.test", 400, chat)...)
	loaded := r.heap(e)

	var polls sync.WaitGroup
	defer polls.Wait()
	defer close(release)
	for n := range 10 {
		// Each change replaces the very table that the last poll was routed by.
		r.put(&model.Host{Name: "chat.test", Routes: []model.Route{forward(fmt.Sprint("version", n), "", chat)}})
		r.awaitSync()
		answered := make(chan struct{})
		polls.Go(func() {
			defer close(answered)
			client := r.client(nil)
			client.Timeout = 0
			if got := ask(client, "http://chat.test/"); got != "200 news" {
				t.Errorf("poll %d: %q", n, got)
			}
		})
		select {
		case <-arrived:
		case <-answered:
			return
		}
	}
	// With one table for each port, the polls would hold over four times what the hosts take.
	r.awaitHeap(e, loaded+(loaded-empty)/2)
}

func TestWildcardsAreNotHeldOnceForEachShard(t *testing.T) {
	onBothLayouts(t, func(_ *testing.T, r *rig) {
		blue, wild := r.backend("blue"), r.backend("wild")
		e := r.readyEnvoy()
		empty := r.heap(e)
		r.put(numberedHosts("www.site%d.test", 200, blue)...)
		exact := r.heap(e) - empty

		// In each of 32 tables, these would take four times what the others do.
		r.put(numberedHosts("*.site%d.test", 25, wild)...)
		r.awaitHeap(e, empty+exact+exact*3/2)
		for n := range 25 {
			r.want(fmt.Sprintf("http://www.site%d.test/p4", n), "200 blue")
			r.want(fmt.Sprintf("http://other%d.site%d.test/p4", n, n), "200 wild")
		}

		r.apply(model.Delta{Hosts: map[model.HostID]*model.Host{{Name: "*.site0.test"}: nil}})
		for n := range 16 {
			r.await(fmt.Sprintf("http://other%d.site0.test/p4", n), "404")
		}
	})
}
