package e2e

import (
	"fmt"
	"maps"
	"net"
	"strconv"
	"testing"

	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// awaitPods waits until a run of requests reaches all of the pods and no other.
func awaitPods(t *testing.T, app *h.App, r h.Request, pods ...*h.Pod) {
	t.Helper()
	want := map[string]bool{}
	for _, pod := range pods {
		want[pod.IP.String()] = true
	}
	testenv.Eventually(t, func() error {
		got := map[string]bool{}
		for range 20 {
			response, err := app.Stack.Expect(r, h.Want{Status: 200})
			if err != nil {
				return err
			}
			got[response.Echo.Pod] = true
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("pods %v answered, want %v", got, want)
		}
		return nil
	})
}

func TestEverySliceOfAServiceIsUsed(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host, web := app.Host("www"), app.Service("web")
		request := h.Get("http://" + host + "/")
		app.Ingress("site").Prefix(host, "/", "web").Apply()
		first, second := web.Pods[0], web.NewPods(1)[0]

		// A pod is in two slices while it moves between them.
		more := web.Slice("more", first, second)
		app.Apply(more)
		awaitPods(t, app, request, first, second)
		web.SetPods()
		app.Apply(web.Slice("more", first))
		awaitPods(t, app, request, first)
		app.Delete(more)
		app.Await(request, h.Want{Status: 503})

		six := web.NewPodAt(testenv.PodIPv6(t))
		app.Apply(web.Slice("six", six))
		awaitPods(t, app, request, six)
	})
}

func TestOnlyReadyPodsGetRequests(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host, web := app.Host("www"), app.ServiceWith("web", h.Backend{Pods: 4})
		request := h.Get("http://" + host + "/")
		app.Ingress("site").Prefix(host, "/", "web").Apply()
		awaitPods(t, app, request, web.Pods...)

		unready := discovery.EndpointConditions{Ready: new(false), Serving: new(false)}
		slice := web.Slice("web", web.Pods...)
		slice.Endpoints[1].Conditions = discovery.EndpointConditions{} // Unknown counts as ready.
		slice.Endpoints[2].Conditions = unready
		slice.Endpoints[3].Conditions = discovery.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)}
		app.Apply(slice)
		awaitPods(t, app, request, web.Pods[:2]...)

		for i := range slice.Endpoints {
			slice.Endpoints[i].Conditions = unready
		}
		app.Apply(slice)
		app.Await(request, h.Want{Status: 503})
	})
}

func TestAServiceMayComeAfterItsIngressAndGoAgain(t *testing.T) {
	h.OnShared(t, func(_ *testing.T, app *h.App) {
		host := app.Host("www")
		request := h.Get("http://" + host + "/")
		app.Ingress("site").Prefix(host, "/", "late").Apply()
		app.Await(request, h.Want{Status: 503})
		app.AwaitWarning("site", "late")

		late := app.Service("late")
		app.Await(request, h.Want{Service: "late"})
		app.Delete(late.Service)
		app.Await(request, h.Want{Status: 503})
	})
}

// addExternalName routes a host to an ExternalName Service. Its name is a pod's address, which
// resolves where there is no DNS.
func addExternalName(t *testing.T, app *h.App) h.Request {
	ip, port, err := net.SplitHostPort(app.Service("outside").Pods[0].Address)
	testenv.Must(t, err)
	number, err := strconv.ParseInt(port, 10, 32)
	testenv.Must(t, err)
	app.Apply(&core.Service{ObjectMeta: app.Meta("alias"), Spec: core.ServiceSpec{
		Type: core.ServiceTypeExternalName, ExternalName: ip, Ports: []core.ServicePort{{Port: int32(number)}},
	}})
	app.Ingress("external").Prefix(app.Host("external"), "/", "alias:"+port).Apply()
	return h.Get("http://" + app.Host("external") + "/")
}

func TestExternalNamesAreOptIn(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		off := h.Shared(t, layout).App(t)
		off.Await(addExternalName(t, off), h.Want{Status: 503})
		off.AwaitWarning("external", "--enable-external-names")

		on := h.Start(t, h.Options{Layout: layout}, "--enable-external-names").App(t)
		r := addExternalName(t, on).With("User-Agent", "test")
		on.Await(r, h.Want{Service: "outside"})
		logged := accessLogLine{Host: on.Host("external"), Path: "/", Status: 200, Namespace: on.Namespace, Ingress: "external", Service: "alias", UserAgent: "test"}
		testenv.Eventually(t, func() error { return findLogLine(on.Stack.Proxies[0].AccessLog(t), logged) })
	})
}
