package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/pipeline/progress"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/xds"
)

// catchUp is how long an Envoy gets to make progress before it counts as behind.
const catchUp = 2 * time.Second

// fleet is what the replicas report of the Envoys at one moment.
type fleet struct {
	connected   []xds.Proxy
	absent      []corev1.Pod
	unreachable []installation.Answer[[]xds.Proxy]
}

// checkProxies returns the problems that the replicas themselves know of.
func (e *checker) checkProxies(ctx context.Context) []problem.Problem {
	replicas := e.Direct
	if len(replicas) == 0 {
		replicas = e.Cluster.Forwarded(e.Installation, func(args []string) string {
			serve, _ := e.Parse(args, e.Installation.Namespace) // readArguments reports the error.
			return serve.DebugAddress
		})
	}
	first := e.poll(ctx, replicas)
	now := first
	if slices.ContainsFunc(first.connected, func(p xds.Proxy) bool { return progress.StandingOf(p) == progress.Behind }) {
		select {
		case <-time.After(catchUp):
		case <-ctx.Done():
		}
		now = e.poll(ctx, replicas)
	}
	e.report.Replicas = len(replicas) - len(now.unreachable)
	e.reportUnreachable(now)
	e.reportAbsent(now)
	for _, proxy := range now.connected {
		e.reportProgress(proxy, first.connected)
	}

	var reported []problem.Problem
	for _, answer := range installation.Ask[[]problem.Problem](ctx, replicas, "/debug/problems") {
		reported = append(reported, slices.DeleteFunc(answer.Value, func(p problem.Problem) bool {
			// checkLoadBalancers and readServices say more about a missing address.
			return p.Severity == problem.Info || p.Code == problem.PublishedAddressNone && len(e.services) > 0
		})...)
	}
	return reported
}

func (e *checker) poll(ctx context.Context, replicas []installation.Replica) (f fleet) {
	var all []xds.Proxy
	for _, answer := range installation.Ask[[]xds.Proxy](ctx, replicas, "/debug/proxies") {
		if all = append(all, answer.Value...); answer.Err != nil {
			f.unreachable = append(f.unreachable, answer)
		}
	}
	f.connected, f.absent = installation.Fleet(e.Installation, all, func(p xds.Proxy) xds.Proxy { return p })
	return f
}

// running reports whether a replica that does not answer may have Envoys all the same.
func (e *checker) running(replica string) bool {
	return !slices.ContainsFunc(e.Installation.Replicas, func(pod corev1.Pod) bool {
		return pod.Name == replica && installation.Trouble(&pod) != ""
	})
}

func (e *checker) reportUnreachable(f fleet) {
	for _, answer := range f.unreachable {
		if e.running(answer.Replica) {
			e.add(object.Ref{}, problem.Problem{
				Code: problem.ReplicaUnreachable, Field: "replica", Value: answer.Replica, Message: fmt.Sprintf("it does not answer: %v", answer.Err),
				Fix: "check that you may create pods/portforward in its namespace, or give a --debug-address that you can reach",
			})
		}
	}
}

func (e *checker) reportAbsent(f fleet) {
	unsure := slices.ContainsFunc(f.unreachable, func(a installation.Answer[[]xds.Proxy]) bool { return e.running(a.Replica) })
	if len(f.connected)+len(f.absent) == 0 && (e.Installation.Name() != "" || e.report.Replicas > 0 && !unsure) {
		e.add(object.Ref{}, problem.Problem{
			Code: problem.ProxyMissing, Message: "there is no Envoy pod, and no other Envoy is connected",
			Fix: "start an Envoy, or see why its Deployment or DaemonSet has no pod (kubectl describe)",
		})
	}
	for _, pod := range f.absent {
		trouble := installation.Trouble(&pod)
		if unsure && trouble == "" {
			continue
		}
		e.add(e.ref("Pod", pod.Name), problem.Problem{
			Code: problem.ProxyDisconnected, Message: strings.TrimSuffix("this Envoy is connected to no replica: "+trouble, ": "),
			Fix: fmt.Sprintf("see that a replica is ready and that no NetworkPolicy blocks its xDS port, then read kubectl -n %s logs %s -c envoy",
				pod.Namespace, pod.Name),
		})
	}
}

// reportProgress reports an Envoy that is behind and has accepted nothing since the earlier poll. One that
// rejects its configuration is skipped, because its replica reports that as a problem.
func (e *checker) reportProgress(proxy xds.Proxy, earlier []xds.Proxy) {
	stuck := slices.ContainsFunc(earlier, func(p xds.Proxy) bool {
		return p.ID == proxy.ID && p.Since.Equal(proxy.Since) && !p.InSync && p.Accepted == proxy.Accepted
	})
	switch standing := progress.StandingOf(proxy); {
	case standing == progress.Rejecting:
	case standing == progress.Behind && stuck:
		e.add(object.Ref{}, problem.Problem{
			Code: problem.ProxyBehind, Field: "proxy", Value: proxy.ID,
			Message: strings.TrimSuffix(fmt.Sprintf("it has accepted no snapshot for %s: %s", catchUp, strings.Join(proxy.Waiting, "; ")), ": "),
			Fix:     "check the pod's processor and memory limits and its log; delete the pod if it stays behind",
		})
	default:
		e.report.Envoys++
	}
}
