package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestLargeBodyIsLimitedAsByNginx(t *testing.T) {
	t.Parallel()
	const limit = 20 << 20
	app := h.Shared(t, settings.Standard).App(t)
	host := app.Host("www")
	var posts atomic.Int32
	web := app.ServiceWith("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
		}
		digestBody(w, r)
	}})
	app.Service("copy")
	app.Ingress("site").Nginx().Prefix(host, "/", "web").Annotate("proxy-body-size", "20m").Apply()
	app.Ingress("mirrored").Nginx().Prefix(app.Host("mirrored"), "/", "web").
		Annotate("proxy-body-size", "20m", "mirror-target", "http://copy."+web.Namespace+".svc$request_uri").Apply()
	url, mirrored := "http://"+host+"/", "http://"+app.Host("mirrored")+"/"
	app.Await(h.Get(url), h.Want{Status: http.StatusOK})
	app.Await(h.Get(mirrored), h.Want{Status: http.StatusOK})
	nginx := h.StartNginx(t, h.NginxOptions{Servers: []h.NginxServer{{Host: host, Locations: []h.NginxLocation{
		{Match: "/", Service: web, Snippet: "client_max_body_size 20m;"},
	}}}})

	for name, client := range map[string]h.Client{"nginx": nginx.Client, "Lintel": app.Stack.Client} {
		posts.Store(0)
		if _, err := client.Expect(unsized(url, limit+1), h.Want{Status: http.StatusRequestEntityTooLarge}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		wantArrivalBy(t, client, unsized(url, limit), limit)
		if n := posts.Load(); n != 1 {
			t.Errorf("%s: the pod has seen %d uploads, want only the one within the limit", name, n)
		}
	}
	wantArrival(t, app.Stack, unsized(mirrored, limit), unknownLength)
}

func TestLargeBodiesWaitOnDiskForASlowPod(t *testing.T) {
	t.Parallel()
	const uploads, size = 5, 40 << 20
	stack := h.Start(t, h.Options{Files: true})
	proxy, slow, quick := stack.Proxies[0], stack.App(t), stack.App(t)
	var waiting atomic.Int32
	resume := make(chan struct{})
	slow.ServiceWith("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			waiting.Add(1)
			<-resume
		}
		digestBody(w, r)
	}})
	quick.ServiceWith("web", h.Backend{Handler: digestBody})
	url := func(app *h.App) string { return "http://" + app.Host("www") + "/" }
	for _, app := range []*h.App{slow, quick} {
		app.Ingress("site").Nginx().Prefix(app.Host("www"), "/", "web").
			Annotate("proxy-body-size", "1g", "proxy-read-timeout", "300").Apply()
		app.Await(h.Get(url(app)), h.Want{Status: http.StatusOK})
	}

	before := proxy.PeakMB()
	var running sync.WaitGroup
	for range uploads {
		running.Go(func() { wantArrival(t, stack, unsized(url(slow), size), size) })
	}
	testenv.Eventually(t, func() error {
		if n := waiting.Load(); n < uploads {
			return fmt.Errorf("%d uploads have reached the pod", n)
		}
		return nil
	})
	// Another namespace is not held up. Unpaced, the other bodies would be in Envoy by the time this one is through.
	wantArrival(t, stack, unsized(url(quick), size), size)
	close(resume)
	running.Wait()
	grown := proxy.PeakMB() - before
	t.Logf("240 MiB of uploads grew Envoy by %.0f MB; the agent has %.0f MB", grown, proxy.Agent.OwnMB())
	if grown > 80 {
		t.Error("Envoy's memory follows the size of the uploads")
	}
}
