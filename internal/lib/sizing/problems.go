package sizing

import (
	"fmt"
	"time"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// slowChange is the time for a change at which a layout is outgrown.
const slowChange = 500 * time.Millisecond

// LayoutProblems tells of changes that have become slow. No message has the estimate, so that a problem
// stays the same one while the cluster grows.
func (l Load) LayoutProblems(layout settings.Layout) []problem.Problem {
	const split = "divide the Ingresses between two installations, by class"
	var problems []problem.Problem
	add := func(change, cause, fix string) {
		problems = append(problems, problem.Problem{
			Code: problem.LayoutOutgrown, Field: "--layout", Value: string(layout), Fix: fix,
			Message: fmt.Sprintf("%s takes Envoy an estimated %v or more, as it reads %s again", change, slowChange, cause),
		}.On(object.Ref{}))
	}
	if l.NewHost() >= slowChange {
		fix := "use --layout large"
		if layout == settings.Large || l.ChainBytes > l.ManagerBytes/2 {
			// Such chains have their managers inline, and stay on the large layout.
			fix = "use fewer hosts with client certificates, TLS options or wildcards, or " + split
		}
		add("a new TLS host", "every filter chain", fix)
	}
	if l.RouteChange() >= slowChange {
		fix := "give wildcard hosts and rules without a host fewer paths, or " + split
		if layout != settings.Large {
			fix = "use --layout large, which has twice the tables; or " + fix
		}
		add("a route change", "a large route table", fix)
	}
	return problems
}

// EnvoyProblems tells of an Envoy that has too little memory. Zero stands for an unknown amount.
func (l Load) EnvoyProblems(proxy string, has Bytes) []problem.Problem {
	return shortOfMemory(problem.Problem{Field: "proxy", Value: proxy,
		Fix: "raise envoy.resources and envoy.maxHeap in the chart; `controlplane check` gives the estimate"}, l.Envoy(), has)
}

// ControlPlaneProblems is the same for a replica.
func (l Load) ControlPlaneProblems(has Bytes) []problem.Problem {
	return shortOfMemory(problem.Problem{Field: "--memory",
		Fix: "raise controlplane.resources in the chart; `controlplane check` gives the estimate"}, l.ControlPlane(), has)
}

func shortOfMemory(p problem.Problem, needs, has Bytes) []problem.Problem {
	if has == 0 || needs <= has {
		return nil
	}
	p.Code = problem.MemoryOutgrown
	p.Message = fmt.Sprintf("the configuration is estimated to need more than its %d MiB", has.MiB())
	return []problem.Problem{p.On(object.Ref{})}
}
