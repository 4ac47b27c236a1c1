package e2e

import (
	"errors"
	"testing"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

const loadPause = 40 * time.Millisecond

// holdEveryProtocol makes a host that the test leaves alone, and keeps a connection of each
// protocol open to it on every Envoy.
func holdEveryProtocol(app *h.App, load *h.Load) {
	host, plain := app.Host("bystander"), app.Host("plain-bystander")
	app.Service("bystander")
	app.ServiceWith("bystander-rpc", h.Backend{AppProtocol: "kubernetes.io/h2c"})
	app.Ingress("bystander").Secure(host).Prefix(host, "/", "bystander").Prefix(host, "/echo.Echo", "bystander-rpc").
		Prefix(plain, "/", "bystander").Apply()

	page, web := h.Get("https://"+host+"/"), h.Want{Service: "bystander", Cert: "bystander"}
	for _, held := range []struct {
		request h.Request
		want    h.Want
	}{
		{page, web},
		{page.Over(h.HTTP2), web},
		{page.Over(h.WebSocket), web},
		{h.Get("https://" + host + "/echo.Echo/Say").Over(h.GRPCStream), h.Want{Service: "bystander-rpc"}},
		{h.Get("http://" + plain + "/"), h.Want{Service: "bystander"}},
		{h.Get("https://" + plain + "/"), h.Want{Service: "bystander"}},
	} {
		app.Await(held.request, held.want)
		for _, p := range app.Stack.Proxies {
			load.Hold(p.Client, held.request, held.want)
		}
	}
}

// awaitDrained waits until no Envoy holds a superseded listener or chain. A connection that a
// change has doomed is closed by then.
func awaitDrained(t *testing.T, stack *h.Stack) {
	t.Helper()
	stack.AwaitCurrent(t)
	for _, p := range stack.Proxies {
		testenv.Eventually(t, func() error {
			if p.Stat(t, `^listener_manager\.total_(listeners_(warming|draining)|filter_chains_draining)$`) > 0 {
				return errors.New("a listener is still draining")
			}
			return nil
		})
	}
}

func TestChangesLoseNoRequest(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.Start(t, h.Options{Layout: layout, Envoys: 2, DrainTime: 2 * time.Second})
		app, load := stack.App(t), h.NewLoad(t, loadPause)
		holdEveryProtocol(app, load)

		host := app.Host("shop")
		shop := h.Get("https://" + host + "/")
		app.Service("blue")
		green := app.ServiceWith("green", h.Backend{Pods: 2})
		app.Ingress("shop").Secure(host).Prefix(host, "/", "blue").Apply()
		app.Await(shop, h.Want{Service: "blue", Cert: "shop"})
		for _, p := range stack.Proxies {
			load.Hold(p.Client, shop, h.Want{Status: 200})
			load.Hold(p.Client, shop.Over(h.HTTP2), h.Want{Status: 200})
			load.Fresh(p.Client, shop, h.Want{Status: 200})
		}

		t.Log("add an Ingress")
		blog := h.Get("https://" + app.Host("blog") + "/")
		added := app.Ingress("blog").Secure(app.Host("blog")).Prefix(app.Host("blog"), "/", "blue").Apply()
		app.Await(blog, h.Want{Service: "blue", Cert: "blog"})

		t.Log("edit one")
		app.Ingress("shop").TLS("shop", host).Prefix(host, "/", "blue").Annotate("upstream-vhost", "edited.test").Apply()
		app.Await(shop, h.Want{Service: "blue", Host: "edited.test"})

		t.Log("switch the backend to a Service that Envoy has not seen")
		app.Ingress("shop").TLS("shop", host).Prefix(host, "/", "green").Apply()
		app.Await(shop, h.Want{Service: "green"})

		t.Log("roll the pods")
		for _, old := range green.Pods {
			next := green.NewPods(1)[0]
			green.SetPods(green.Pods[1], next)
			app.Await(shop, h.Want{Pod: next.IP.String()})
			old.Stop()
		}

		t.Log("renew the certificate")
		app.TLSSecret("shop", testenv.NewCertificate(testenv.CertificateSpec{Name: "renewed", Hosts: []string{host}, Key: testenv.RSAKey()}))
		app.Await(shop, h.Want{Service: "green", Cert: "renewed"})

		t.Log("delete an Ingress")
		added.Delete()
		app.Await(blog, h.Want{Status: 404})
		stack.WantNoRejection(t)

		t.Log("restart the control plane, with a change in between")
		if status := stack.ControlPlane.Stop(); status != 0 {
			t.Errorf("serve ended with status %d on SIGTERM", status)
		}
		app.Ingress("shop").TLS("shop", host).Prefix(host, "/", "blue").Apply()
		stack.ControlPlane.Resume()
		app.Await(shop, h.Want{Service: "blue", Cert: "renewed"})

		awaitDrained(t, stack)
		load.Stop().WantUndisturbed(t)
		stack.WantNoRejection(t)
	})
}

// Envoy crashes if an ECDS resource changes after a listener update has finished draining.
func TestAChangedConnectionManagerLosesNoRequest(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout, Envoys: 2, DrainTime: 5 * time.Second})
		app, load := stack.App(t), h.NewLoad(t, loadPause)
		app.ConfigMap("settings", nil)
		app.Service("web")
		stack.Start("--configmap", app.Namespace+"/settings")

		var requests []h.Request
		for _, name := range []string{"a", "b"} {
			app.Ingress(name).Secure(app.Host(name)).Prefix(app.Host(name), "/", "web").Annotate("ssl-redirect", "false").Apply()
			app.Await(h.Get("https://"+app.Host(name)+"/"), h.Want{Service: "web", Cert: name})
			requests = append(requests, h.Get("https://"+app.Host(name)+"/"))
		}
		requests = append(requests, h.Get("http://"+app.Host("a")+"/"))
		awaitDrained(t, stack)

		for _, r := range requests {
			app.Check(r.With("Snake_Case", "kept"), h.Want{Service: "web", RequestHeader: h.Header{"Snake_Case": ""}})
			for _, p := range stack.Proxies {
				load.Hold(p.Client, r, h.Want{Service: "web"})
			}
		}
		for _, p := range stack.Proxies {
			load.Fresh(p.Client, requests[0], h.Want{Service: "web", Cert: "a"})
		}
		app.ConfigMap("settings", map[string]string{"enable-underscores-in-headers": "true"})
		for _, r := range requests {
			app.Await(r.With("Snake_Case", "kept"), h.Want{Service: "web", RequestHeader: h.Header{"Snake_Case": "kept"}})
		}
		awaitDrained(t, stack)
		load.Stop().WantNoFailure(t)
		stack.WantNoRejection(t)
	})
}
