package envoy_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/xds"
)

// ballast is a host that is cheap for Envoy, and large enough to make its listeners have so many tables.
func ballast(tables int) *model.Host {
	host := &model.Host{Name: "ballast.test"}
	for i := range 6 * tables {
		route := respond(fmt.Sprint("/", i), http.StatusOK)
		route.Respond.Body = strings.Repeat("x", 4000)
		host.Routes = append(host.Routes, route)
	}
	return host
}

// tablesOf counts a listener's tables.
func tablesOf(update xds.Update, listener string) (count int) {
	for key, r := range update {
		if r != nil && key.Type == xds.Route && (key.Name == listener || strings.HasPrefix(key.Name, listener+"@")) {
			count++
		}
	}
	return count
}

func TestEnvoyFindsEveryHostInItsShard(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue, wild := r.backend("blue"), r.backend("wild")
		const characters = "0123456789abcdefghijklmnopqrstuvwxyz-"
		var names []string
		for i, c := range characters {
			names = append(names, fmt.Sprintf("a%cb.test", c), fmt.Sprintf("x%s.%c0.example", characters[i/2:i], c))
		}
		for _, name := range names {
			r.put(&model.Host{Name: name, Routes: []model.Route{forward("shop", "", blue)}})
		}
		r.put(&model.Host{Name: "*.wild.test", Routes: []model.Route{forward("wild", "", wild)}}, ballast(64))
		r.readyEnvoy()

		client := r.visitor(true)
		for _, name := range names {
			// A Host that equals the SNI takes the shortcut.
			r.want("https://"+name+"/", "200 blue cert=default")
			for host, want := range map[string]string{
				name: "200 blue", strings.ToUpper(name): "200 blue", name + ".": "200 blue", name + ":8443": "200 blue",
				name + ".:81": "200 blue", name + ".wild.test": "200 wild", "no" + name: "404",
			} {
				for url, cert := range map[string]string{"http://any.test/": "", "https://a0b.test/": " cert=default"} {
					if got := ask(client, url, host); got != want+cert {
						t.Errorf("%s as %s: got %q, want %q", url, host, got, want+cert)
					}
				}
			}
		}
		r.want("https://A1B.test/", "200 blue cert=default")
		if got := ask(client, "https://127.0.0.1/", "a1b.test"); got != "200 blue cert=default" {
			t.Errorf("without SNI: %q", got)
		}
	})
}

func TestSplittingAndJoiningTablesLosesNothing(t *testing.T) {
	onBothLayouts(t, splitAndJoinUnderLoad)
}

func splitAndJoinUnderLoad(t *testing.T, r *rig) {
	blue := r.backend("blue")
	r.put(site("shop", blue), site("blog", blue))
	r.readyEnvoy()

	var stop atomic.Bool
	var clients sync.WaitGroup
	for url, want := range map[string]string{"http://shop.test/": "200 blue", "https://blog.test/": "200 blue cert=blog"} {
		client := r.visitor(true)
		r.awaitWith(client, url, want)
		client.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
			return nil, net.ErrClosed
		}
		for name, client := range map[string]*http.Client{"its first connection": client, "a new one": r.client(nil)} {
			clients.Go(func() {
				for ; !stop.Load(); time.Sleep(time.Millisecond) {
					if got := ask(client, url); got != want {
						t.Errorf("%s on %s: %q", url, name, got)
						return
					}
				}
			})
		}
	}
	for _, tables := range []int{2, 8, 0, 4, 2, 0, 8} {
		r.put(ballast(tables))
		if tables != 4 { // One change overtakes another.
			r.awaitSync()
		}
	}
	stop.Store(true)
	clients.Wait()
	if r.server.Snapshot().Get(xds.Key{Type: xds.Route, Name: "https@7-of-8"}) == nil || r.nacks.Load() > 0 {
		t.Errorf("the tables were not split, or were rejected %d times", r.nacks.Load())
	}
}

func TestTablesFollowTheirHosts(t *testing.T) {
	t.Parallel()
	render := func(renderer *envoy.Renderer, hosts ...*model.Host) xds.Update {
		d := delta(hosts)
		d.Edge = &model.Edge{Address: newEdge().Address, HTTPPort: 80, HTTPSPort: 443}
		d.Listeners = listeners(d.Edge)
		update, _ := renderer.Render(d)
		return update
	}
	heavyWildcard := ballast(8)
	heavyWildcard.Name = "*.wild.test"
	for name, c := range map[string]struct {
		hosts []*model.Host
		want  int
	}{
		"a small listener":         {[]*model.Host{ballast(1)}, 1},
		"a large one":              {[]*model.Host{ballast(128)}, 32},
		"wildcards alone":          {[]*model.Host{heavyWildcard}, 1},
		"wildcards beside a large": {[]*model.Host{heavyWildcard, ballast(40)}, 4},
	} {
		if got := tablesOf(render(envoy.NewRenderer(settings.Standard), c.hosts...), "http"); got != c.want {
			t.Errorf("%s has %d tables, want %d", name, got, c.want)
		}
	}

	renderer := envoy.NewRenderer(settings.Standard)
	render(renderer, ballast(16))
	update, _ := renderer.Render(delta([]*model.Host{{Name: "new.test", Routes: []model.Route{respond("", 200)}}}))
	if len(update) != 2 {
		t.Errorf("a new host changes %d resources, want one table for each port", len(update))
	}
}
