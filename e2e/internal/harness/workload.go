package harness

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Workload says what the Ingress of each Site is like. The zero value is Bare.
type Workload struct {
	// Paths is the number of paths besides "/".
	Paths int
	// Annotated puts the Ingresses in ingress-nginx's class, and gives them usual annotations.
	Annotated bool
}

// The benchmark's workloads.
var (
	Bare      = Workload{}
	Annotated = Workload{Paths: 6, Annotated: true}
	ManyPaths = Workload{Paths: 49}
)

// Route returns the site's Ingress, sending everything to a Service.
func (s Site) Route(service string) *Ingress {
	host, workload := s.Host(s.Name), s.crowd.Workload
	ingress := s.Ingress(s.Name).TLS(s.Name, host)
	if workload.Annotated {
		ingress.Nginx().Annotate(s.usualAnnotations()...)
	}
	if ingress.Annotations["nginx.ingress.kubernetes.io/rewrite-target"] != "" {
		for n := range workload.Paths {
			ingress.Specific(host, fmt.Sprintf("/p%d(/|$)(.*)", n), service)
		}
		return ingress.Specific(host, "/()()$", service)
	}
	for n := range workload.Paths {
		ingress.Prefix(host, fmt.Sprint("/p", n), service)
	}
	if workload.Paths > 0 {
		// A prefix would cover the other paths, and Envoy would be sent none of them.
		return ingress.Exact(host, "/", service)
	}
	return ingress.Prefix(host, "/", service)
}

// usualAnnotations are one of five sets, each of which admits the harness's client.
func (s Site) usualAnnotations() []string {
	sets := [][]string{
		{"auth-url", "http://" + s.Name + "." + s.Namespace + ".svc.cluster.local/auth", "auth-response-headers", "X-User"},
		{"enable-cors", "true", "cors-allow-origin", "https://app.test"},
		{"allowlist-source-range", Ranges(20)},
		{"rewrite-target", "/$2"},
		{"proxy-body-size", "50m", "proxy-read-timeout", "300"},
	}
	return sets[s.number%len(sets)]
}

// Ranges is a list of address ranges that cannot be merged. The first holds the harness's client.
func Ranges(n int) string {
	ranges := []string{"127.0.0.0/8"}
	for i := range n - 1 {
		ranges = append(ranges, fmt.Sprintf("10.%d.%d.0/24", i/128, i%128*2))
	}
	return strings.Join(ranges, ",")
}

// Estimate is the memory that check expects the Stack's objects to take, in MiB.
type Estimate struct {
	Envoy        float64 `json:"envoyMiB"`
	ControlPlane float64 `json:"controlPlaneMiB"`
}

// Estimate runs check, with further flags.
func (s *Stack) Estimate(t testenv.TB, flags ...string) Estimate {
	t.Helper()
	args := []string{"check", "-o", "json", "--layout", string(s.Layout)}
	result := Run(t, slices.Concat(args, s.SourceFlags(), flags)...)
	var report struct{ Sizing Estimate }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("check: %v: %s", err, result.Stderr)
	}
	return report.Sizing
}
