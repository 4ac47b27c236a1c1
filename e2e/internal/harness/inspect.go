package harness

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Get returns the body of a debug route.
func (c *ControlPlane) Get(t testenv.TB, path string) string {
	t.Helper()
	body, err := fetch(c.Debug, path)
	testenv.Must(t, err)
	return body
}

// Metric is the sum of a metric's series whose lines contain every one of the labels, such as `type="cds"`.
func (c *ControlPlane) Metric(t testenv.TB, name string, labels ...string) (sum float64) {
	t.Helper()
	body, err := fetch(c.Metrics, "/metrics")
	testenv.Must(t, err)
	for line := range strings.Lines(body) {
		if (strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")) && containsAll(line, labels) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			testenv.Must(t, err)
			sum += value
		}
	}
	return sum
}

// Version is the content hash of the replica's snapshot.
func (c *ControlPlane) Version(t testenv.TB) string {
	t.Helper()
	var snapshot struct{ Version string }
	testenv.Must(t, json.Unmarshal([]byte(c.Get(t, "/debug/snapshot?type=listener")), &snapshot))
	if snapshot.Version == "" {
		t.Fatalf("the snapshot has no version")
	}
	return snapshot.Version
}

// AwaitCurrent waits until every Envoy holds the whole of the control plane's snapshot.
func (s *Stack) AwaitCurrent(t testenv.TB) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if int(s.ControlPlane.Metric(t, "lintel_proxies", `state="current"`)) != len(s.Proxies) {
			return fmt.Errorf("not every Envoy is current: %.2000s", s.ControlPlane.Get(t, "/debug/proxies"))
		}
		return nil
	})
}

// WantNoRejection fails the test if an Envoy has rejected anything that the control plane sent.
func (s *Stack) WantNoRejection(t testenv.TB) {
	t.Helper()
	if n := s.ControlPlane.Metric(t, "lintel_xds_nacks_total"); n > 0 {
		t.Errorf("Envoy rejected %.0f responses: %.2000s", n, s.ControlPlane.Get(t, "/debug/proxies"))
	}
}

// WantSameAsFromNothing fails the test unless a new replica comes to the same snapshot.
func (s *Stack) WantSameAsFromNothing(t testenv.TB) {
	t.Helper()
	fresh := s.AddControlPlane()
	defer fresh.Kill()
	testenv.Eventually(t, func() error {
		if got, want := s.ControlPlane.Version(t), fresh.Version(t); got != want {
			return fmt.Errorf("the snapshot is %s, but a new replica's is %s", got, want)
		}
		return nil
	})
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}
