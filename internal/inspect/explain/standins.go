package explain

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Translation is a model that may have been built from files, which seldom hold all that they refer to.
type Translation interface {
	Model
	Locate(problem.Problem) problem.Problem
	// Lacks is true of a problem that comes from something that the files leave out.
	Lacks(problem.Problem) bool
	// Complete adds stand-ins for all that they leave out.
	Complete() error
}

// WithStandIns explains a request. If the files lack something that it needs, it completes them and
// adds the answer that they then give.
func WithStandIns(t Translation, request *Request) (*Answer, error) {
	lacks := func(ref object.Ref) bool { return t.Object(ref) == nil && t.Lacks(problem.Problem{Absent: ref}) }
	if lacks(request.gateway) {
		// There is no answer without it.
		if err := t.Complete(); err != nil {
			return nil, err
		}
	}
	if err := request.PickListener(t); err != nil {
		return nil, err
	}
	answer := Explain(t, request, t.Locate)
	parents := answer.parentsNamed(t)
	ofParent := func(p problem.Problem) bool { return slices.Contains(parents, p.Object) && t.Lacks(p) }
	if !slices.ContainsFunc(answer.Problems, t.Lacks) && !slices.ContainsFunc(parents, lacks) &&
		!slices.ContainsFunc(t.Problems(), ofParent) {
		return answer, nil
	}
	if err := t.Complete(); err != nil {
		return nil, err
	}
	if err := request.PickListener(t); err != nil {
		return nil, err
	}
	if complete := Explain(t, request, t.Locate); complete.Outcome != answer.Outcome {
		if answer.Outcome.Action == Respond && answer.Outcome.Status == simulate.NoAnswer {
			answer.Candidates, answer.MoreCandidates = complete.Candidates, complete.MoreCandidates // No rule was tried.
		}
		complete.Candidates, complete.MoreCandidates, complete.Problems = nil, 0, nil
		answer.OnceComplete = complete
	}
	return answer, nil
}
