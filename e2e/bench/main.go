// Command bench measures Lintel beside Traefik, nginx and a static Envoy, and prints Markdown tables.
// docs/performance.md has the method.
package main

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// The subjects that are not layouts of Lintel.
const (
	traefik     = "traefik"
	nginx       = "nginx"
	staticEnvoy = "static Envoy"
)

var (
	allParts    = []string{"changes", "fleet", instructionsPart, "limits", "requests", "routes"}
	allSubjects = []string{string(settings.Standard), string(settings.Large), traefik, nginx}
	workloads   = map[string]h.Workload{
		"annotated": h.Annotated, "bare": h.Bare, "many-paths": h.ManyPaths, listenerSetsWorkload: h.Bare,
	}
)

type options struct {
	parts, subjects, workloads []string
	hosts                      []int
	rounds                     int
	requestHosts               int
	duration                   time.Duration
	routes                     int
	shapes                     string
	mixes                      int
	seed                       uint64
	share                      float64
}

func main() {
	var o options
	pflag.StringSliceVar(&o.parts, "parts", []string{"changes", "requests"}, "what to measure: "+strings.Join(allParts, ", "))
	pflag.StringSliceVar(&o.workloads, "workloads", []string{"annotated"},
		"changes: annotated, bare, many-paths or listener-sets")
	pflag.StringSliceVar(&o.subjects, "subjects", allSubjects, "whom to measure")
	pflag.IntVar(&o.rounds, "rounds", 5, "changes of each kind, and rounds of requests")
	pflag.IntSliceVar(&o.hosts, "hosts", []int{1000}, "the sizes of the cluster; fleet has only 1000 and 5000")
	pflag.IntVar(&o.requestHosts, "request-hosts", 1000, "requests: how many other hosts each subject serves")
	pflag.DurationVar(&o.duration, "duration", time.Second, "requests: each subject's time in a round")
	pflag.IntVar(&o.routes, "routes", 3000, "routes: how many HTTPRoutes there are before a third as many are added")
	pflag.StringVar(&o.shapes, "shapes", "", "limits: only the shapes whose description has this text")
	pflag.IntVar(&o.mixes, "mixes", 8, "limits: how many random shapes follow the fixed ones")
	pflag.Uint64Var(&o.seed, "seed", 1, "limits: picks the random shapes")
	pflag.Float64Var(&o.share, "share", 1, "limits: serve only this share of each Ingress's paths, and scale the figures up")
	pflag.Parse()
	if err := o.validate(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if slices.Contains(o.parts, instructionsPart) {
		// No module can be downloaded for it once the run has its network namespace.
		var scope testenv.Scope
		if scope.Try(func() { testenv.Released(&scope) }) != nil {
			os.Exit(1)
		}
	}
	h.Main(o.run)
}

func (o options) validate() error {
	for _, flag := range []struct{ given, known []string }{
		{o.parts, allParts}, {o.subjects, allSubjects}, {o.workloads, slices.Sorted(maps.Keys(workloads))},
	} {
		for _, name := range flag.given {
			if !slices.Contains(flag.known, name) {
				return fmt.Errorf("%q is not one of %s", name, strings.Join(flag.known, ", "))
			}
		}
	}
	if o.rounds < 1 || o.duration <= 0 {
		return fmt.Errorf("--rounds and --duration must be above zero")
	}
	if o.routes < 3 || o.routes > 15000 {
		return fmt.Errorf("--routes must be from 3 to 15000")
	}
	if o.share <= 0 || o.share > 1 {
		return fmt.Errorf("--share must be above 0 and at most 1")
	}
	if least := bystanders + o.rounds*len(changeKinds); len(o.hosts) == 0 || slices.Min(o.hosts) < least || slices.Max(o.hosts) > 25000 {
		return fmt.Errorf("with %d rounds, --hosts must be from %d to 25000", o.rounds, least)
	}
	return nil
}

func (o options) settings() (all []setting) {
	for _, workload := range o.workloads {
		for _, hosts := range o.hosts {
			all = append(all, setting{workload, hosts})
		}
	}
	return all
}

func (o options) run() int {
	fmt.Printf("Measured on %s with %d cores, %s.\n", processor(), runtime.NumCPU(), runtime.Version())
	ok := true
	for _, part := range o.parts {
		switch part {
		case "changes":
			ok = benchChanges(o) && ok
		case "fleet":
			ok = inScope("fleet", func(t testenv.TB) { benchFleet(t, o) }) && ok
		case instructionsPart:
			ok = inScope(part, benchInstructions) && ok
		case "limits":
			ok = benchLimits(o) && ok
		case "routes":
			ok = benchRoutes(o) && ok
		case "requests":
			ok = inScope("requests", func(t testenv.TB) { benchRequests(t, o) }) && ok
		}
	}
	if !ok {
		return 1
	}
	return 0
}

// inScope runs one measurement and stops all that it started. A failure leaves the others to run.
func inScope(name string, measure func(testenv.TB)) (ok bool) {
	var scope testenv.Scope
	scope.Logf("%s measuring %s", time.Now().Format(time.TimeOnly), name)
	_ = scope.Try(func() { measure(&scope) }) // Try has logged the failure.
	scope.Close()
	return !scope.Failed()
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return runtime.GOARCH
}
