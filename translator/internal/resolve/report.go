package resolve

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// Report gathers problems. A nil Report drops them, for work that is reported elsewhere.
type Report struct{ Problems []problem.Problem }

// Add puts a problem on an object.
func (r *Report) Add(ref object.Ref, p problem.Problem) {
	if r != nil {
		r.Problems = append(r.Problems, p.On(ref))
	}
}

// Checkpoint returns a function that drops every problem added from now on.
func (r *Report) Checkpoint() (rollBack func()) {
	if r == nil {
		return func() {}
	}
	kept := len(r.Problems)
	return func() { r.Problems = r.Problems[:kept] }
}

// FailClosed marks a problem as closing the object's paths or, if the operator has accepted it, as waived.
func FailClosed(flags *settings.Flags, ref object.Ref, p problem.Problem) problem.Problem {
	p.Waived = slices.Contains(flags.Waivers, settings.Waiver{Ingress: ref, Code: p.Code})
	p.Closed = !p.Waived
	return p
}

// Rejection is the problem of an object that is in quarantine, and nil for any other.
func Rejection(view View, ref object.Ref) *problem.Problem {
	reason := view.Rejection(ref)
	if reason == "" {
		return nil
	}
	return &problem.Problem{Code: problem.Rejected,
		Message: "Envoy refused what was built from " + ref.String() + ": " + reason,
		Fix:     "correct or change the " + string(ref.Kind) + ", and it is tried again"}
}
