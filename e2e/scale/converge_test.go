package scale

import (
	"fmt"
	"testing"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

func TestSteadyAfterABurstOfChanges(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		// Each site gets ten changes, and one more site stands by.
		sites := h.Size(40, 500)
		stack, crowd := startWithSites(t, h.Options{Layout: layout}, 1)
		load := h.NewLoad(t, 20*time.Millisecond)
		load.Hold(stack.Client, crowd.Site(0).Request(), crowd.Site(0).Want())

		crowd.Each(1, sites+1, h.Site.Create)
		crowd.Each(1, sites+1, func(s h.Site) error {
			return s.Put(s.Pods(s.Name), s.Certificate("interim"), s.Service(s.Name+"-next"), s.Pods(s.Name+"-next"))
		})
		crowd.Each(1, sites+1, func(s h.Site) error { return s.Put(s.Route(s.Name+"-next").Ingress, s.Certificate("last")) })

		for n := 1; n <= sites; n++ {
			site := crowd.Site(n)
			site.Await(site.Request(), h.Want{Service: site.Name + "-next", Cert: "last"})
		}
		stack.AwaitCurrent(t)
		load.Stop().WantUndisturbed(t)
		stack.WantNoRejection(t)
		stack.WantSameAsFromNothing(t)
	})
}

// The Envoys' first replica built its snapshot change by change, and the second builds it at once.
func TestSteadyReconnectionResendsNothing(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		sites := h.Size(20, 1000)
		stack, crowd := startWithSites(t, h.Options{Layout: layout, Envoys: 2}, sites/2)
		crowd.Each(sites/2, sites, h.Site.Create)
		for n := range sites {
			crowd.Site(n).Await(crowd.Site(n).Request(), crowd.Site(n).Want())
		}
		stack.AwaitCurrent(t)
		const applied = `^(cluster_manager\.cluster|listener_manager\.listener)_(added|modified|removed)$`
		before := stack.Proxies[0].Stat(t, applied)

		stack.ControlPlane.Kill()
		stack.ControlPlane.Resume()
		stack.AwaitCurrent(t)
		if sent := stack.ControlPlane.Metric(t, "lintel_xds_pushed_resources_total"); sent != 0 {
			t.Errorf("the new replica sent %.0f resources, want none", sent)
		}
		if after := stack.Proxies[0].Stat(t, applied); before == 0 || after != before {
			t.Errorf("Envoy's count of changed clusters and listeners went from %d to %d", before, after)
		}

		site := crowd.Site(0)
		site.Apply(site.Certificate("renewed"))
		site.Await(site.Request(), h.Want{Service: site.Name, Cert: "renewed"})
		if stack.ControlPlane.Metric(t, "lintel_xds_pushed_resources_total") == 0 {
			t.Error("the count of sent resources missed a renewal")
		}
	})
}

func TestSteadyWithoutTheControlPlane(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		sites := h.Size(20, 1000)
		stack, crowd := startWithSites(t, h.Options{Layout: layout}, sites-1)
		renewed, late := crowd.Site(0), crowd.Site(sites-1)
		testenv.Must(t, late.Create())
		renewed.Apply(renewed.Certificate("renewed"))
		// Nobody visits those two, so a later change of each kind shows when they have arrived.
		marker := crowd.Site(sites)
		testenv.Must(t, marker.Create())
		marker.Await(marker.Request(), marker.Want())
		stack.AwaitCurrent(t)

		stack.ControlPlane.Kill()
		crowd.Each(1, sites, h.Site.Served)
		renewed.Check(renewed.Request(), h.Want{Service: renewed.Name, Cert: "renewed"})
		late.Check(h.Get("https://unknown.test/"), h.Want{Status: 404})
		testenv.Must(t, stack.Proxies[0].Ready())
	})
}

func TestSteadyStatusOfManyIngresses(t *testing.T) {
	t.Parallel()
	sites := h.Size(200, 5000)
	stack := h.New(t, h.Options{Envoys: h.NoEnvoy})
	crowd := stack.Crowd(t, 1)
	crowd.Each(0, sites, func(s h.Site) error {
		return s.Put(s.Ingress(s.Name).Prefix(s.Host(s.Name), "/", "web").Ingress)
	})
	crowd.Site(0).App.Service("web")
	began := time.Now()
	stack.Start("--publish-address", "lb.example.test")

	testenv.Eventually(t, func() error {
		if written := stack.ControlPlane.Metric(t, "lintel_kubernetes_writes_total", `kind="status"`, `result="ok"`); int(written) < sites {
			return fmt.Errorf("%.0f of %d statuses are written", written, sites)
		}
		return nil
	})
	t.Logf("%d statuses took %s from the start of serve", sites, time.Since(began).Round(time.Second/10))
	list, err := apiserver.Shared(t).NetworkingV1().Ingresses(crowd.Site(0).Namespace).List(t.Context(), meta.ListOptions{})
	testenv.Must(t, err)
	for _, ingress := range list.Items {
		if got := ingress.Status.LoadBalancer.Ingress; len(got) != 1 || got[0].Hostname != "lb.example.test" {
			t.Fatalf("Ingress %s has the status %v", ingress.Name, got)
		}
	}
}
