package oneshot

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// OnlyInFiles warns of each auth server, mirror and ExternalName on the proxy's own machine, which
// files may name and a cluster may not. It translates again, by a cluster's rules, what can name one.
func (t *Translation) OnlyInFiles() ([]problem.Problem, error) {
	var changes []object.Change
	everyIngress := false
	for _, kind := range []object.Kind{object.IngressClass, object.ConfigMap, object.Secret, object.Service} {
		for ref, o := range t.Objects(kind) {
			changes = append(changes, object.Change{Ref: ref, Object: o})
			everyIngress = everyIngress || namesServer(o)
		}
	}
	others := len(changes)
	for ref, o := range t.Objects(object.Ingress) {
		if everyIngress || namesServer(o) {
			changes = append(changes, object.Change{Ref: ref, Object: o})
		}
	}
	if !everyIngress && len(changes) == others {
		return nil, nil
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

// namesServer reports whether an object can make a proxy dial a host by name.
func namesServer(o object.Object) bool {
	var settings map[string]string
	switch o := o.(type) {
	case *corev1.Service:
		return o.Spec.Type == corev1.ServiceTypeExternalName
	case *corev1.ConfigMap:
		settings = o.Data
	case *networkingv1.Ingress:
		settings = o.Annotations
	}
	for key := range settings {
		if strings.HasSuffix(key, "auth-url") || strings.HasSuffix(key, "mirror-target") {
			return true
		}
	}
	return false
}
