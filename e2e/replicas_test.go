package e2e

import (
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// balance passes each new connection to the address that target holds by then, as a Service does.
func balance(t *testing.T, target *atomic.Pointer[string]) (address string) {
	listener := testenv.Listen(t, testenv.Address())
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", *target.Load())
			if err != nil {
				near.Close()
				continue
			}
			go func() { _, _ = io.Copy(near, far); near.Close() }()
			go func() { _, _ = io.Copy(far, near); far.Close() }()
		}
	}()
	return listener.Addr().String()
}

func TestAStaleReplicaRollsNoEnvoyBack(t *testing.T) {
	t.Parallel()
	var target atomic.Pointer[string]
	stack := h.New(t, h.Options{Envoys: h.NoEnvoy})
	stack.BootstrapFlags = []string{"--xds-address", balance(t, &target)}
	app, link := stack.App(t), newCable(t, stack.Cluster)
	admin := h.Get("http://" + app.Host("admin") + "/")
	app.Service("web")
	ingress := app.Ingress("admin").Prefix(app.Host("admin"), "/", "web").Apply()
	stack.Start("--watch-namespace", app.Namespace)
	fresh, stale := stack.ControlPlane, stack.AddControlPlane()
	link.plug(t)
	stale.Restart("--kubeconfig", link.kubeconfig)
	link.cut()

	// An empty Envoy has nothing to lose.
	target.Store(&stale.XDS)
	first := stack.AddProxy()
	first.AwaitReady()
	app.Check(admin, h.Want{Service: "web"})
	first.Kill()

	target.Store(&fresh.XDS)
	stack.AddProxy().AwaitReady()
	ingress.Annotate("allowlist-source-range", "192.0.2.0/24").Apply()
	app.Await(admin, h.Want{Status: 403})
	moveToStale := func() {
		target.Store(&stale.XDS)
		fresh.Kill()
		awaitMetric(t, stale, 1, "lintel_problems", "ProxyHeld")
		awaitMetric(t, stale, 1, "lintel_proxies_waiting", "held")
		app.Check(admin, h.Want{Status: 403})
	}
	serves := func(replica *h.ControlPlane, round int) {
		host := app.Host(fmt.Sprint("new", round))
		app.Ingress(fmt.Sprint("new", round)).Prefix(host, "/", "web").Apply()
		app.Await(h.Get("http://"+host+"/"), h.Want{Service: "web"})
		awaitMetric(t, replica, 1, "lintel_proxies", "current")
		app.Check(admin, h.Want{Status: 403})
	}

	moveToStale()
	fresh.Resume()
	target.Store(&fresh.XDS)
	serves(fresh, 1)

	// This time the API server is silent, where before it refused.
	silent := testenv.Listen(t, testenv.Address())
	defer silent.Close()
	link.connect(t, silent.Addr().String())
	moveToStale()
	link.plug(t)
	serves(stale, 2)
}

// Files have no versions, so going back to older content is a change like any other.
func TestARestartOnOlderManifestsIsServed(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Files: true})
	app := stack.App(t)
	app.Service("web")
	ingress := app.Ingress("a").Prefix(app.Host("a"), "/", "web").Apply()
	stack.Start()
	app.Check(h.Get("http://"+app.Host("a")+"/"), h.Want{Service: "web"})
	stack.ControlPlane.Kill()
	ingress.Delete()
	stack.ControlPlane.Resume()
	app.Await(h.Get("http://"+app.Host("a")+"/"), h.Want{Status: 404})
}
