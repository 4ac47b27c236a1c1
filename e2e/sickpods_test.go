package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// serveFailing serves a host from two pods. Those that the request's X-Sick header names, by
// address or as "all", call fail instead of answering.
func serveFailing(app *h.App, name string, fail http.HandlerFunc) (h.Request, []*h.Pod) {
	service := app.ServiceWith(name, h.Backend{Pods: 2, Handler: func(w http.ResponseWriter, r *http.Request) {
		if sick := r.Header.Get("X-Sick"); sick == "all" || sick == h.EchoOf(r).Pod {
			fail(w, r)
			return
		}
		h.EchoHandler(w, r)
	}})
	app.Ingress(name).Prefix(app.Host(name), "/", name).Apply()
	// A POST is not retried, so each failure shows.
	r := withMethod(h.Get("http://"+app.Host(name)+"/"), http.MethodPost)
	for _, pod := range service.Pods {
		app.Await(r, h.Want{Pod: pod.IP.String()})
	}
	return r, service.Pods
}

func podResetting(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func podFailing(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusInternalServerError)
}

// sendMany sends a request 20 times, whatever the answers.
func sendMany(app *h.App, r h.Request) {
	for range 20 {
		app.Check(r, h.Want{})
	}
}

func TestAPodThatKeepsResettingIsLeftOut(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		r, pods := serveFailing(app, "resets", podResetting)
		awaitPods(t, app, r.With("X-Sick", pods[0].IP.String()), pods[1])

		// The other fails too, and is kept as the last.
		sendMany(app, r.With("X-Sick", "all"))
		app.Check(r, h.Want{Pod: pods[1].IP.String()})

		r, pods = serveFailing(app, "fails", podFailing)
		sendMany(app, r.With("X-Sick", pods[0].IP.String()))
		awaitPods(t, app, r, pods...)
	})
}

func TestAPodThatWasLeftOutServesOnceItIsTheLast(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		var recovered atomic.Bool
		var sick atomic.Value
		web := app.ServiceWith("web", h.Backend{Pods: 2, Handler: func(w http.ResponseWriter, r *http.Request) {
			if h.EchoOf(r).Pod == sick.Load() && !recovered.Load() {
				podResetting(w, r)
			}
			h.EchoHandler(w, r)
		}})
		app.Ingress("site").Prefix(app.Host("www"), "/", "web").Apply()
		r := withMethod(h.Get("http://"+app.Host("www")+"/"), http.MethodPost)
		sick.Store(web.Pods[0].IP.String())
		awaitPods(t, app, r, web.Pods[1])
		recovered.Store(true)
		web.SetPods(web.Pods[0])
		testenv.Eventually(t, func() error {
			if got := app.Check(r, h.Want{Service: "web"}); got.Echo.Pod != sick.Load() {
				return fmt.Errorf("pod %s answered", got.Echo.Pod)
			}
			return nil
		})
	})
}

func TestTheOperatorCanLeaveOutPodsThatAnswer5xx(t *testing.T) {
	t.Parallel()
	app := h.Start(t, h.Options{Files: true}, "--eject-on-5xx").App(t)
	r, pods := serveFailing(app, "fails", podFailing)
	awaitPods(t, app, r.With("X-Sick", pods[0].IP.String()), pods[1])
}

func TestTerminatingPodsAreTheLastResort(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		web := app.ServiceWith("web", h.Backend{Pods: 3})
		r := h.Get("http://" + app.Host("www") + "/")
		app.Ingress("site").Prefix(app.Host("www"), "/", "web").Apply()
		stopping := func(serving bool) discovery.EndpointConditions {
			return discovery.EndpointConditions{Ready: new(false), Serving: &serving, Terminating: new(true)}
		}
		slice := web.Slice("web", web.Pods[:2]...)
		slice.Endpoints[0].Conditions, slice.Endpoints[1].Conditions = stopping(true), stopping(false)
		app.Apply(slice)
		awaitPods(t, app, r, web.Pods[0])
		app.Apply(web.Slice("fresh", web.Pods[2]))
		awaitPods(t, app, r, web.Pods[2])
	})
}

func TestTrafficStaysInTheZoneOfAServiceThatAsks(t *testing.T) {
	t.Parallel()
	stack := h.Start(t, h.Options{BootstrapFlags: []string{"--zone", "east"}})
	app := stack.App(t)
	web := app.ServiceWith("web", h.Backend{Pods: 4})
	slice := web.Slice("web", web.Pods...)
	for i, zone := range []string{"east", "west", "west", "north"} {
		slice.Endpoints[i].Zone = &zone
	}
	app.Apply(slice)
	r, least := h.Get("http://"+app.Host("www")+"/"), h.Get("http://"+app.Host("least")+"/")
	app.Ingress("site").Prefix(app.Host("www"), "/", "web").Apply()
	app.Ingress("least").Prefix(app.Host("least"), "/", "web").Annotate("load-balance", "ewma").Apply()
	awaitPods(t, app, r, web.Pods...)

	web.Spec.TrafficDistribution = new(core.ServiceTrafficDistributionPreferClose)
	app.Apply(web.Service)
	awaitPods(t, app, r, web.Pods[0])
	awaitPods(t, app, least, web.Pods[0])

	// With no ready pod of its own, the zone uses all the others.
	slice.Endpoints[0].Conditions.Ready = new(false)
	app.Apply(slice)
	awaitPods(t, app, r, web.Pods[1:]...)

	// Hints can lend a pod to another zone, and need nothing of the Service.
	web.Spec.TrafficDistribution, slice.Endpoints[0].Conditions.Ready = nil, new(true)
	for i, zone := range []string{"east", "east", "west", "north"} {
		slice.Endpoints[i].Hints = &discovery.EndpointHints{ForZones: []discovery.ForZone{{Name: zone}}}
	}
	app.Apply(web.Service, slice)
	awaitPods(t, app, r, web.Pods[:2]...)

	// The zone also spills over when its pods are ready but dead, even if they are most of the Service.
	slice.Endpoints = slice.Endpoints[:3]
	app.Apply(slice)
	stack.AwaitCurrent(t)
	web.Pods[0].Kill()
	web.Pods[1].Kill()
	awaitPods(t, app, r, web.Pods[2])
	stack.WantNoRejection(t)
}

func TestAnEnvoyWithoutAZoneUsesEveryPod(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		app := h.Start(t, h.Options{Layout: layout, Files: true}).App(t)
		web := app.ServiceWith("web", h.Backend{Pods: 2})
		slice := web.Slice("web", web.Pods...)
		slice.Endpoints[0].Zone, slice.Endpoints[1].Zone = new("east"), new("west")
		web.Spec.TrafficDistribution = new(core.ServiceTrafficDistributionPreferClose)
		app.Apply(web.Service, slice)
		app.Ingress("site").Prefix(app.Host("www"), "/", "web").Apply()
		awaitPods(t, app, h.Get("http://"+app.Host("www")+"/"), web.Pods...)
		problems := app.Stack.ControlPlane.Get(t, "/debug/problems")
		if !strings.Contains(problems, "ProxyZoneUnknown") {
			t.Errorf("the Envoy is not reported: %.500s", problems)
		}
	})
}

func TestBootstrapReadsTheZoneOfANode(t *testing.T) {
	t.Parallel()
	cluster := apiserver.Shared(t)
	labels := map[string]string{core.LabelTopologyZone: "east"}
	node := &core.Node{ObjectMeta: meta.ObjectMeta{Name: "zoned", Labels: labels}}
	_, err := cluster.CoreV1().Nodes().Create(t.Context(), node, meta.CreateOptions{})
	testenv.Must(t, err)
	for name, want := range map[string]string{"zoned": `"zone": "east"`, "gone": "will use the pods of every zone"} {
		cmd := exec.Command(h.Binary(), "bootstrap", "--run-dir", "/run/lintel", "--zone=", "--zone-of-node", name)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("the Node %s: %v, and no %s in %.300s", name, err, want, out)
		}
	}
}
