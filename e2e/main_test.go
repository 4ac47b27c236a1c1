// Package e2e tests the controlplane binary from outside, on a real API server and real Envoys.
package e2e

import (
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
)

func TestMain(m *testing.M) { h.Main(m.Run) }
