// Package scale tests Lintel with many objects. Its sizes are small, except under `make soak`.
package scale

import (
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
)

func TestMain(m *testing.M) { h.Main(m.Run) }

// startWithSites starts a Stack whose first sites exist already.
func startWithSites(t *testing.T, o h.Options, sites int, flags ...string) (*h.Stack, *h.Crowd) {
	t.Helper()
	stack := h.New(t, o)
	crowd := stack.Crowd(t, 5)
	crowd.Each(0, sites, h.Site.Create)
	return stack.Start(flags...), crowd
}

// inTurn runs a test on one layout after the other, and beside no other test.
func inTurn(t *testing.T, test func(*testing.T, settings.Layout)) {
	t.Helper()
	for _, layout := range []settings.Layout{settings.Standard, settings.Large} {
		t.Run(string(layout), func(t *testing.T) { test(t, layout) })
	}
}
