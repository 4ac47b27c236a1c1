package admission

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// edit is a write to one object. Before is nil if it creates the object.
type edit struct {
	ref           object.Ref
	before, after kinds.Object
}

// verdict splits the problems that an edit leaves into those that refuse it and the rest.
type verdict struct{ refusals, warnings []problem.Problem }

// dependOnOthers are the errors that another object can cause or mend. Objects are applied in any order,
// and cert-manager renews a certificate only after its Ingress has changed, so these never refuse an edit.
var dependOnOthers = []problem.Code{
	problem.ServiceNotFound, problem.PortNotFound, problem.ExternalNameRefused, problem.ConfigMapNotFound,
	problem.SecretNotFound, problem.SecretInvalid, problem.CertificateExpired, problem.CertificateMismatch,
	problem.PathConflict, problem.SettingConflict, problem.RouteUnattached, problem.GuardBypassed,
	problem.InternalError,
}

// dependOnParent are the problems that describe the listeners of a route's or a ListenerSet's parent.
var dependOnParent = []problem.Code{
	problem.RouteUnattached, problem.ListenerConflict, problem.GatewayInvalid, problem.GatewayUnreachable,
}

// mistake identifies an error across versions of an object. It leaves out the field and the message,
// because adding a rule or a line renumbers those.
type mistake struct {
	code              problem.Code
	annotation, value string
}

func mistakeOf(p problem.Problem) mistake { return mistake{p.Code, p.Annotation, p.Value} }

func inObjectItself(p problem.Problem) bool {
	return p.Severity == problem.Error && !p.Waived && p.Absent.IsZero() && !p.Indirect &&
		!slices.Contains(dependOnOthers, p.Code)
}

// judge refuses only the errors that are new, so that a broken object can be mended step by step.
func (w *Webhook) judge(e edit) (v verdict, err error) {
	after, err := w.reportable(e.ref, e.after)
	if err != nil {
		return v, err
	}
	known := map[mistake]int{}
	if e.before != nil && slices.ContainsFunc(after, inObjectItself) {
		before, err := w.reportable(e.ref, e.before)
		if err != nil {
			return v, err
		}
		for _, p := range before {
			if inObjectItself(p) {
				known[mistakeOf(p)]++
			}
		}
	}
	for _, p := range after {
		if inObjectItself(p) {
			if known[mistakeOf(p)]--; known[mistakeOf(p)] < 0 {
				v.refusals = append(v.refusals, p)
				continue
			}
		}
		v.warnings = append(v.warnings, p)
	}
	return v, nil
}

// reportable leaves out the problems that the trial's narrow view makes up, and those that would
// tell of another namespace.
func (w *Webhook) reportable(ref object.Ref, version kinds.Object) ([]problem.Problem, error) {
	found, err := problemsOf(w.Served, ref, version)
	foreign := func(parent object.Ref) bool { return parent.Namespace != ref.Namespace }
	foreignParent := slices.ContainsFunc(gatewayapi.Parents(version), foreign)
	return slices.DeleteFunc(found, func(p problem.Problem) bool {
		_, written := version.GetAnnotations()[p.Annotation]
		switch {
		case p.Absent.Namespace != "" && p.Absent.Namespace != ref.Namespace, p.Code == problem.GrantMissing:
			return true
		case p.Annotation != "" && p.Value != "" && !written:
			return true // The value is a default from the operator's ConfigMap.
		case foreignParent && slices.Contains(dependOnParent, p.Code):
			return true
		default:
			// A Secret or ConfigMap that nothing has referred to so far is not in memory.
			return !p.Absent.IsZero() && kinds.Of(p.Absent.Kind).OnDemand != nil && w.Exists(p.Absent)
		}
	}), err
}
