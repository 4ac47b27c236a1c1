package control

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/lib/sizing"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// sizeProblems measures what has been rendered, and tells if it has outgrown the layout or this replica.
// Only the loop's own goroutine may call it.
func (l *Loop) sizeProblems() []problem.Problem {
	load := l.renderer.Load()
	load.GatewayObjects = l.engine.CountGatewayObjects()
	l.load.Store(&load)
	return slices.Concat(l.renderer.Problems(), load.ControlPlaneProblems(l.input.Memory))
}

// proxyMemoryProblems names the connected proxies that the configuration has outgrown.
func (l *Loop) proxyMemoryProblems() (problems []problem.Problem) {
	load := l.load.Load()
	if load == nil {
		return nil
	}
	for _, proxy := range l.server.Proxies() {
		problems = append(problems, load.EnvoyProblems(proxy.ID, sizing.Bytes(proxy.MemoryBytes))...)
	}
	return problems
}
