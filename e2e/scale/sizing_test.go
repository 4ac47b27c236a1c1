package scale

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// chartSites is the size that docs/sizing.md says the chart's default requests fit.
const chartSites = 300

// chartRequests are the chart's default requests for memory, in MiB.
func chartRequests(t *testing.T) (envoy, controlPlane float64) {
	type pod struct{ Resources core.ResourceRequirements }
	var values struct{ Envoy, ControlPlane pod }
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), "deploy", "chart", "values.yaml"))
	testenv.Must(t, err)
	testenv.Must(t, yaml.Unmarshal(text, &values))
	mib := func(p pod) float64 { return float64(p.Resources.Requests.Memory().Value() >> 20) }
	return mib(values.Envoy), mib(values.ControlPlane)
}

func TestSteadyMemoryIsAsEstimated(t *testing.T) {
	for name, test := range map[string]struct {
		layout   settings.Layout
		workload h.Workload
		sites    int
	}{
		"annotated":          {settings.Standard, h.Annotated, h.Size(chartSites, 3000)},
		"annotated on large": {settings.Large, h.Annotated, h.Size(200, 3000)},
		"many paths":         {settings.Standard, h.ManyPaths, h.Size(100, 1000)},
	} {
		t.Run(name, func(t *testing.T) {
			// On the shared API server, the replica would also hold other tests' objects.
			stack := h.New(t, h.Options{Layout: test.layout, Cluster: apiserver.Start(t), Workers: 2, DrainTime: time.Minute})
			crowd := stack.Crowd(t, 5)
			crowd.Workload = test.workload
			crowd.Each(0, test.sites, h.Site.Create)
			estimate := stack.Estimate(t)
			stack.Start()
			crowd.Each(0, test.sites, h.Site.Served)
			compare := func(process string, estimated, peak, requested float64) {
				t.Logf("%s: estimated %.0f MiB, at most %.0f MiB", process, estimated, peak)
				if math.Abs(estimated-peak) > peak/4 {
					t.Errorf("the estimate for %s is off by more than a quarter", process)
				}
				if test.sites <= chartSites && max(estimated, peak) > requested {
					t.Errorf("the chart requests only %.0f MiB for %s", requested, process)
				}
			}
			envoy, controlPlane := chartRequests(t)
			compare("Envoy", estimate.Envoy, stack.Proxies[0].PeakMB(), envoy)
			compare("the control plane", estimate.ControlPlane, stack.ControlPlane.PeakMB(), controlPlane)
		})
	}
}

func TestPodsThatAreOutgrownAreTold(t *testing.T) {
	stack := h.Start(t, h.Options{Files: true, BootstrapFlags: []string{"--memory", "110Mi"}}, "--memory", "90Mi")
	awaitWarnings := func(n float64) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if got := stack.ControlPlane.Metric(t, "lintel_problems", `code="MemoryOutgrown"`); got != n {
				return fmt.Errorf("there are %v warnings, want %v: %s", got, n, stack.ControlPlane.Get(t, "/debug/problems"))
			}
			return nil
		})
	}
	awaitWarnings(0)

	// One host is enough, as it is cost that counts.
	app := stack.App(t)
	app.Service("web")
	long := "proxy_set_header X-Long " + strings.Repeat("v", 7000) + ";"
	heavy := app.Ingress("heavy").Annotate("configuration-snippet", long)
	for n := range 1000 {
		heavy.Specific(app.Host("www"), fmt.Sprint("/p", n, "/.+"), "web").Annotate("use-regex", "true")
	}
	heavy.Apply()
	awaitWarnings(2)
	heavy.Delete()
	awaitWarnings(0)
}
