// Package upgrade tests the present tree beside the released commit, which it builds from git's history.
package upgrade

import (
	"os"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

var released testenv.Release

func TestMain(m *testing.M) {
	// The first call comes before the network namespace, in which no module could be downloaded.
	var scope testenv.Scope
	if scope.Try(func() { released = testenv.Released(&scope) }) != nil {
		os.Exit(1)
	}
	h.Main(m.Run)
}
