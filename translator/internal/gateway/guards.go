package gateway

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// routeGuards are the guards that annotations and the operator's ConfigMap put on all of a route's rules.
type routeGuards struct {
	settings guard.Settings
	loaded   guard.Loaded
	// closed, unless empty, is the problem for which the whole route answers 503.
	closed problem.Code
	// fault is that problem, where it is a guard that is unusable.
	fault *fault
}

func (g *routeGuards) any() bool {
	return g.closed != "" || g.settings.Asks() || g.settings.Filters() || g.settings.TestsAddress()
}

func readGuards(view View, ref object.Ref, annotations map[string]string, r *resolve.Report) routeGuards {
	policy := view.Policy()
	var g routeGuards
	var findings []annotation.Finding
	if speaksHTTP(ref.Kind) {
		g.settings, findings = policy.Guards(annotations)
		if f := g.settings.Incomplete(); f != nil {
			findings = append(findings, *f)
		}
		var more []annotation.Finding
		g.loaded, more = guard.Load(view, resolve.Scope{Namespace: ref.Namespace, AnyNamespace: policy.AnyNamespace},
			&g.settings)
		findings = append(findings, more...)
	} else {
		findings = unguardable(annotations)
	}
	for _, f := range findings {
		if f.Closes != annotation.Nothing {
			if f.Problem = resolve.FailClosed(view.Flags(), ref, f.Problem); f.Closed {
				g.closed = cmp.Or(g.closed, f.Code)
				g.fault = cmp.Or(g.fault, because("GuardUnusable", f.On(ref)))
			}
		}
		r.Add(ref, f.Problem)
	}
	return g
}

// reportMisplaced tells a Gateway or a ListenerSet that its guard annotations guard nothing.
func reportMisplaced(r *resolve.Report, ref object.Ref, annotations map[string]string) {
	for _, f := range unguardable(annotations) {
		f.Fix = "move it to each route that it is meant for"
		r.Add(ref, f.Problem)
	}
}

// unguardable closes a route that takes whole connections if it has an annotation, which may be a guard's.
func unguardable(annotations map[string]string) (findings []annotation.Finding) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if strings.HasPrefix(key, annotation.Prefix) {
			findings = append(findings, annotation.Finding{Closes: annotation.Paths, Problem: problem.Problem{
				Code: problem.AnnotationRefused, Annotation: key, Value: annotations[key],
				Message: "only an HTTPRoute or a GRPCRoute can have these annotations", Fix: "remove it",
			}})
		}
	}
	return findings
}
