package oneshot

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// OnlyInFiles warns of each auth server, mirror and ExternalName on the proxy's own machine, which
// files may name and a cluster may not. It finds them by translating again, by a cluster's rules.
func (t *Translation) OnlyInFiles() ([]problem.Problem, error) {
	if !t.mayDialByName() {
		return nil, nil
	}
	var changes []object.Change
	if class := t.Flags.SharedGatewayClass; class != "" {
		changes = append(changes, ourClass(class)) // A cluster has it, even if the files do not.
	}
	for _, kind := range kinds.All() {
		for ref, o := range t.Objects(kind.Name) {
			changes = append(changes, object.Change{Ref: ref, Object: o})
		}
	}
	found, err := t.refusals(changes, false)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	// The same objects under a file's rules: what differs is the rule's doing alone.
	anyway, err := t.refusals(changes, true)
	var warnings []problem.Problem
	for _, p := range problem.Without(found, anyway) {
		warnings = append(warnings, problem.Problem{
			Code: problem.OnlyInFiles, Field: p.Field, Value: p.Value, Waived: p.Waived, Fix: p.Fix,
			Message: "it leads to the proxy's own machine, which serve --manifests allows and a cluster refuses",
		}.On(p.Object))
	}
	return warnings, err
}

// refusals are the problems of the kinds with which a host is refused, and not those that follow from them.
func (t *Translation) refusals(changes []object.Change, loopback bool) ([]problem.Problem, error) {
	flags := t.Flags
	flags.Loopback = loopback
	again, err := start(flags, changes, nil)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(again.Problems(), func(p problem.Problem) bool {
		return p.Code != problem.AnnotationInvalid && p.Code != problem.ExternalNameRefused
	}), nil
}

// mayDialByName reports whether a proxy or its agent may be asked to dial anything other than a Service's
// pods. The model does not show every auth server, as a route whose Service is absent has no guards.
func (t *Translation) mayDialByName() bool {
	for _, backend := range t.Model().Backends {
		if backend.DNS != nil {
			return true
		}
	}
	for _, kind := range []object.Kind{object.Ingress, object.HTTPRoute, object.GRPCRoute} {
		for _, o := range t.Objects(kind) {
			if holdsURL(o.(kinds.Object).GetAnnotations()) {
				return true
			}
		}
	}
	configMap, ok := t.Object(t.Flags.ConfigMap).(*corev1.ConfigMap)
	return ok && holdsURL(configMap.Data)
}

func holdsURL(settings map[string]string) bool {
	for _, value := range settings {
		if strings.Contains(value, "://") {
			return true
		}
	}
	return false
}
