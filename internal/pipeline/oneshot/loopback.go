package oneshot

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// OnlyInFiles warns of each auth server, mirror and ExternalName on the proxy's own machine, which
// files may name and a cluster may not. It finds them by translating again, by a cluster's rules.
func (t *Translation) OnlyInFiles() ([]problem.Problem, error) {
	if !dialsByName(t.Model()) {
		return nil, nil
	}
	var changes []object.Change
	for _, kind := range []object.Kind{object.Ingress, object.IngressClass, object.ConfigMap, object.Secret, object.Service} {
		for ref, o := range t.Objects(kind) {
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

// dialsByName reports whether a proxy or its agent is to dial anything other than a Service's pods.
func dialsByName(whole model.Delta) bool {
	for _, backend := range whole.Backends {
		if backend.DNS != nil {
			return true
		}
	}
	asksByName := func(r model.Route) bool {
		return r.Guards.Auth != nil && r.Guards.Auth.External != nil && r.Guards.Auth.External.Via == nil
	}
	for _, host := range whole.Hosts {
		if slices.ContainsFunc(host.Routes, asksByName) ||
			host.ClientAuth != nil && slices.ContainsFunc(host.ClientAuth.Routes, asksByName) {
			return true
		}
	}
	return false
}
