package harness

import (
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

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}
