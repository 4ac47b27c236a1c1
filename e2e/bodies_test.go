package e2e

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

const unknownLength = -1

var randomBytes = sync.OnceValue(func() []byte {
	data := make([]byte, 40<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It cannot fail.
	return data
})

// digestBody answers with the length that the request declared and a digest of its body.
func digestBody(w http.ResponseWriter, r *http.Request) {
	digest := sha256.New()
	_, err := io.Copy(digest, r.Body)
	_, _ = fmt.Fprintf(w, "%d %x %v %s", r.ContentLength, digest.Sum(nil), err, r.Header.Get("X-Lintel-Body"))
}

func unsized(url string, size int) h.Request {
	return h.Request{URL: url, Method: http.MethodPost, Body: randomBytes()[:size], Chunked: true}
}

// wantArrival checks that digestBody gets the whole body, with the given Content-Length.
func wantArrival(t *testing.T, stack *h.Stack, r h.Request, length int) {
	t.Helper()
	wantArrivalBy(t, stack.Client, r, length)
}

func wantArrivalBy(t *testing.T, client h.Client, r h.Request, length int) {
	t.Helper()
	got, err := client.Expect(r, h.Want{Status: http.StatusOK})
	if want := fmt.Sprintf("%d %x <nil> ", length, sha256.Sum256(r.Body)); err != nil || string(got.Body) != want {
		t.Errorf("%s with %d bytes: the pod says %q, want %q (%v)", r, len(r.Body), got.Body, want, err)
	}
}

func TestBodyWithoutALengthArrivesWithOne(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host := app.Host("www")
		base := "http://" + host
		app.ServiceWith("web", h.Backend{Handler: digestBody})
		app.Service("rpc")
		rule := func(name string, annotations ...string) {
			app.Ingress(name).Nginx().Prefix(host, "/"+name, "web").Annotate(annotations...).Apply()
			app.Await(h.Get(base+"/"+name), h.Want{Status: http.StatusOK})
		}
		rule("default")
		rule("any", "proxy-body-size", "0")
		rule("off", "proxy-request-buffering", "off")
		rule("on", "proxy-request-buffering", "on", "proxy-body-size", "0")
		app.Ingress("rpc").Nginx().Prefix(host, "/echo.Echo", "rpc").Annotate("backend-protocol", "GRPC").Apply()
		app.Await(h.Get(base+"/echo.Echo/Say").Over(h.GRPCStream), h.Want{Service: "rpc"})

		for _, protocol := range []h.Protocol{h.HTTP1, h.HTTP2} {
			send := func(path string, size int) h.Request { return unsized(base+path, size).Over(protocol) }
			for _, method := range []string{"POST", "PUT", "DELETE", "GET", "PROPFIND"} {
				for _, size := range []int{1, 32<<10 - 1, 32 << 10, 32<<10 + 1, 200_000} {
					r := send("/default", size).With("X-Lintel-Body", "forged")
					r.Method = method
					wantArrival(t, app.Stack, r, size)
				}
			}
			wantArrival(t, app.Stack, send("/default", 1<<20), 1<<20)
			app.Check(send("/default", 1<<20+1), h.Want{Status: http.StatusRequestEntityTooLarge})
			wantArrival(t, app.Stack, send("/off", 200_000), unknownLength)
			wantArrival(t, app.Stack, send("/any", 200_000).With("Content-Type", "application/grpc"), unknownLength)
			if app.Stack.Layout != settings.Standard {
				continue // What follows is costly, and no layout has a part in it.
			}
			wantArrival(t, app.Stack, send("/any", 16<<20), 16<<20)
			wantArrival(t, app.Stack, send("/any", 17<<20), 17<<20)
			for _, size := range []int{10, 200_000, 17 << 20} {
				sized := send("/on", size)
				sized.Chunked = false
				wantArrival(t, app.Stack, sized, size)
			}
		}
	})
}

func TestBodyWithTrailersOrNoBytesArrivesWithALength(t *testing.T) {
	t.Parallel()
	app := h.Shared(t, settings.Standard).App(t)
	host := app.Host("www")
	app.ServiceWith("web", h.Backend{Handler: digestBody})
	app.Ingress("site").Nginx().Prefix(host, "/", "web").Apply()
	app.Await(h.Get("http://"+host+"/"), h.Want{Status: http.StatusOK})

	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	for _, transport := range []*http.Transport{{}, {Protocols: &protocols}} {
		for _, size := range []int{0, 10, 200_000} {
			body := io.MultiReader(strings.NewReader(strings.Repeat("b", size))) // This hides the length.
			r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+app.Stack.HTTPAddress, body)
			testenv.Must(t, err)
			r.Host, r.Trailer = host, http.Header{"Checksum": {"1"}}
			response, err := transport.RoundTrip(r)
			testenv.Must(t, err)
			got, _ := bufio.NewReader(response.Body).ReadString(' ')
			testenv.Must(t, response.Body.Close())
			if got != fmt.Sprint(size, " ") {
				t.Errorf("%s: %d bytes arrived with the length %q", response.Proto, size, got)
			}
		}
		transport.CloseIdleConnections()
	}
}

func TestUploadsBoundEnvoysMemoryAndOutliveTheAgent(t *testing.T) {
	t.Parallel()
	stack := h.Start(t, h.Options{Files: true})
	proxy, greedy, small := stack.Proxies[0], stack.App(t), stack.App(t)
	var waiting atomic.Int32
	resume := make(chan struct{})
	greedy.ServiceWith("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			waiting.Add(1)
			<-resume
		}
		digestBody(w, r)
	}})
	small.ServiceWith("web", h.Backend{Handler: digestBody})
	url := func(app *h.App) string { return "http://" + app.Host("www") + "/" }
	for _, app := range []*h.App{greedy, small} {
		app.Ingress("site").Nginx().Prefix(app.Host("www"), "/", "web").Annotate("proxy-body-size", "0").Apply()
		app.Await(h.Get(url(app)), h.Want{Status: http.StatusOK})
	}

	before := proxy.PeakMB()
	var uploads sync.WaitGroup
	for range 14 {
		uploads.Go(func() { wantArrival(t, stack, unsized(url(greedy), 16<<20), 16<<20) })
	}
	testenv.Eventually(t, func() error {
		if n := waiting.Load(); n < 4 {
			return fmt.Errorf("%d uploads have reached the pod", n)
		}
		return nil
	})
	wantArrival(t, stack, unsized(url(small), 10), 10)
	wantArrival(t, stack, unsized(url(small), 16<<20), 16<<20)
	if n := waiting.Load(); n != 4 {
		t.Errorf("Envoy holds %d bodies of 16 MiB for a pod that reads none, want 4", n)
	}
	close(resume)
	uploads.Wait()
	grown := proxy.PeakMB() - before
	t.Logf("224 MiB of uploads grew Envoy by %.0f MB; the agent has %.0f MB", grown, proxy.Agent.OwnMB())
	if grown > 160 {
		t.Error("Envoy's memory follows the size of the uploads")
	}

	proxy.Agent.Kill()
	for _, protocol := range []h.Protocol{h.HTTP1, h.HTTP2} {
		wantArrival(t, stack, unsized(url(small), 30_000).Over(protocol), 30_000)
		wantArrival(t, stack, unsized(url(small), 1<<20).Over(protocol), unknownLength)
	}
	proxy.StartAgent()
	wantArrival(t, stack, unsized(url(small), 1<<20), 1<<20)
}
