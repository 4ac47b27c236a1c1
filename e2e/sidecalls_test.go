package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// silentPod reads whatever it is sent and never answers.
type silentPod struct{ accepted, open atomic.Int64 }

func (p *silentPod) serve(conn net.Conn) {
	p.accepted.Add(1)
	p.open.Add(1)
	defer p.open.Add(-1)
	_, _ = io.Copy(io.Discard, conn)
}

// mirrored serves a host whose requests are copied to the Service mirror.
func mirrored(app *h.App, annotations ...string) h.Request {
	app.Service("web")
	app.Ingress("site").Prefix(app.Host("www"), "/", "web").Annotate(annotations...).
		Annotate("mirror-target", "http://mirror."+app.Namespace+".svc$request_uri").Apply()
	r := h.Get("http://" + app.Host("www") + "/")
	app.Await(r, h.Want{Service: "web"})
	return r
}

func awaitCount(t *testing.T, what string, count *atomic.Int64, want int64) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := count.Load(); got != want {
			return fmt.Errorf("%d %s, want %d", got, what, want)
		}
		return nil
	})
}

// inParallel sends 100 requests from four clients, so that they upset the order of round robin.
func inParallel(app *h.App, r h.Request, want h.Want) {
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for range 25 {
				app.Check(r, want)
			}
		})
	}
	clients.Wait()
}

// beforeEnvoy returns an App whose objects are all in the first snapshot of a Stack that is not started yet.
func beforeEnvoy(t *testing.T) *h.App {
	t.Parallel()
	return h.New(t, h.Options{Files: true}).App(t)
}

func TestCallsToASilentMirrorEnd(t *testing.T) {
	app := beforeEnvoy(t)
	var mirror silentPod
	app.ServiceWith("mirror", h.Backend{Raw: mirror.serve})
	app.Stack.Start()
	r := mirrored(app, "proxy-read-timeout", "1")
	for range 9 {
		app.Check(r, h.Want{Service: "web"})
	}
	awaitCount(t, "copies", &mirror.accepted, 10)
	awaitCount(t, "open connections", &mirror.open, 0)
}

func TestCallsToASilentMirrorAreBoundedInNumber(t *testing.T) {
	app := beforeEnvoy(t)
	var copies atomic.Int64
	app.ServiceWith("mirror", h.Backend{Handler: func(_ http.ResponseWriter, r *http.Request) {
		copies.Add(1)
		<-r.Context().Done()
	}})
	app.Stack.Start()
	r := mirrored(app)
	for range 7 {
		inParallel(app, r, h.Want{Service: "web"})
	}
	awaitCount(t, "copies", &copies, 512)
}

func TestAMirrorThatDoesNotReadLetsUploadsThrough(t *testing.T) {
	app := beforeEnvoy(t)
	app.ServiceWith("mirror", h.Backend{Raw: func(net.Conn) { <-t.Context().Done() }})
	app.Stack.Start()
	const size = 24 << 20
	got := app.Check(withBody(withMethod(mirrored(app), http.MethodPost), size, false), h.Want{Service: "web"})
	if got.Echo.BodyBytes != size {
		t.Errorf("the backend got %d bytes", got.Echo.BodyBytes)
	}
}

func TestSideCallsSurviveABadPod(t *testing.T) {
	app := beforeEnvoy(t)
	// Each has a pod that refuses. Those whose calls may be repeated also have one that hangs up.
	sick := func(name string, resets bool) *h.Pod {
		var hangsUp atomic.Value
		hangsUp.Store("")
		service := app.ServiceWith(name, h.Backend{Pods: 3, Handler: func(w http.ResponseWriter, r *http.Request) {
			if h.EchoOf(r).Pod == hangsUp.Load() {
				panic(http.ErrAbortHandler)
			}
			h.EchoHandler(w, r)
		}})
		if service.Pods[1].Kill(); resets {
			hangsUp.Store(service.Pods[2].IP.String())
		} else {
			service.SetPods(service.Pods[:2]...)
		}
		return service.Pods[0]
	}
	mirror := sick("mirror", false)
	sick("auth", true)
	sick("pages", true)
	app.ServiceWith("failing", h.Backend{Handler: http.NotFound})
	app.Ingress("guarded").Prefix(app.Host("guarded"), "/", "failing").
		Annotate("auth-url", "http://auth."+app.Namespace+".svc/").Apply()
	app.Ingress("paged").Prefix(app.Host("paged"), "/", "failing").
		Annotate("custom-http-errors", "404", "default-backend", "pages").Apply()
	app.Stack.Start()

	inParallel(app, h.Get("http://"+app.Host("guarded")+"/"), h.Want{Status: 404})
	inParallel(app, h.Get("http://"+app.Host("paged")+"/"), h.Want{Service: "pages"})
	inParallel(app, withBody(withMethod(mirrored(app), http.MethodPost), 100, false), h.Want{Service: "web"})
	awaitCount(t, "copies", &mirror.Requests, 101)
}

func TestSpansAreSentAgainAfterAReset(t *testing.T) {
	app := beforeEnvoy(t)
	var spans collector
	var calls atomic.Int64
	pod := app.ServiceWith("collector", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		spans.export(w, r)
	}}).Pods[0]
	app.Stack.Start("--otlp-endpoint="+pod.Address, "--trace-sample-ratio=1")
	app.Check(h.Get("http://nobody.test/first"), h.Want{Status: 404})
	testenv.Eventually(t, func() error {
		if !spans.has([]byte("/first")) {
			return fmt.Errorf("the span is in none of %d exports", calls.Load())
		}
		return nil
	})
	clusters := app.Stack.ControlPlane.Get(t, "/debug/snapshot?type=cluster&name=dns:")
	if !strings.Contains(clusters, "max_stream_duration") {
		t.Errorf("an export has no deadline: %s", clusters)
	}
}
