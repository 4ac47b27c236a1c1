// Package doctor examines an installation from outside, so that it works while the control plane does not.
package doctor

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/lib/access"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// Serve is the parsed arguments of serve.
type Serve struct {
	k8swatch.Options
	Needs        []access.Permission
	DebugAddress string
}

// Options say what to examine.
type Options struct {
	Cluster  *installation.Cluster
	Selector installation.Selector
	// Direct, unless empty, are asked in place of the installation's pods.
	Direct []installation.Replica
	// Parse reads the arguments of serve. With an error, it still returns what it understood.
	Parse func(args []string, namespace string) (Serve, error)
	// Flags apply when no pod or Deployment has arguments to read.
	Flags settings.Flags
}

// Report is the outcome for one installation.
type Report struct {
	Namespace string `json:"namespace,omitempty"`
	Release   string `json:"release,omitempty"`
	// Replicas counts those that answered, Envoys those that are up to date, and the rest what is served.
	Replicas  int               `json:"replicas"`
	Envoys    int               `json:"envoys"`
	Ingresses int               `json:"ingresses"`
	Gateways  int               `json:"gateways,omitempty"`
	Routes    int               `json:"routes,omitempty"`
	Problems  []problem.Problem `json:"problems"`
}

// Run examines every selected installation. An error means that it could not even look for them.
func Run(ctx context.Context, o Options) ([]Report, error) {
	found, err := installation.Find(ctx, o.Cluster.Client, o.Selector)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 && len(o.Direct) > 0 {
		return nil, installation.Ambiguous(found)
	}
	if len(found) == 0 {
		found = []*installation.Installation{{}}
	}
	checkers := make([]*checker, len(found))
	for n, i := range found {
		checkers[n] = &checker{Options: o, Installation: i, report: Report{Namespace: i.Namespace, Release: i.Release, Problems: []problem.Problem{}}}
		checkers[n].run(ctx)
	}
	reportUnserved(checkers)
	checkers[0].try("admission webhooks", checkers[0].checkWebhooks(ctx))

	reports := make([]Report, len(checkers))
	for n, e := range checkers {
		reports[n] = e.report
	}
	return reports, ctx.Err()
}

// checker runs the checks on one installation.
type checker struct {
	Options
	Installation *installation.Installation
	report       Report

	serve Serve
	// services are those through which clients reach the Envoys.
	services []corev1.Service
	// served are the objects that it serves. unserved has a problem for each whose class is missing or
	// unknown, which is reported unless another installation serves it.
	served   map[object.Ref]bool
	unserved []problem.Problem
}

// run goes from cause to effect, so that the first problem is the one to fix first.
func (e *checker) run(ctx context.Context) {
	if e.readArguments() {
		e.try("RBAC", e.checkAccess(ctx))
	}
	configMaps, err := e.readConfigMaps(ctx)
	e.try("the named ConfigMaps", err)
	e.checkControlPlane()
	if e.try("the Envoy Services", e.readServices(ctx)) {
		e.checkLoadBalancers(ctx)
		e.checkStreams(configMaps)
	}
	reported := e.checkProxies(ctx)
	e.try("Ingresses", e.checkIngresses(ctx))
	e.try("NetworkPolicies", e.checkNetworkPolicies(ctx))
	for _, p := range reported {
		if !slices.ContainsFunc(e.report.Problems, func(q problem.Problem) bool { return sameFault(p, q) }) {
			e.report.Problems = append(e.report.Problems, p)
		}
	}
}

// sameFault ignores the wording, which differs between releases and with the time.
func sameFault(a, b problem.Problem) bool {
	return a.Code == b.Code && a.Object == b.Object && a.Field == b.Field && (!a.Object.IsZero() || a.Message == b.Message && a.Value == b.Value)
}

func (e *checker) add(ref object.Ref, p problem.Problem) {
	e.report.Problems = append(e.report.Problems, p.On(ref))
}

// try turns a check that could not run into a problem, so that the others go on.
func (e *checker) try(what string, err error) bool {
	if err != nil {
		e.add(object.Ref{}, problem.Problem{
			Code: problem.CheckSkipped, Message: fmt.Sprintf("could not check %s: %v", what, err),
			Fix: "run doctor as a user who may read them, such as a cluster administrator",
		})
	}
	return err == nil
}

func (e *checker) ref(kind object.Kind, name string) object.Ref {
	return object.Ref{Kind: kind, Namespace: e.Installation.Namespace, Name: name}
}
