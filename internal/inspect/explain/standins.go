package explain

import (
	"slices"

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
	answer := Explain(t, request, t.Locate)
	if !slices.ContainsFunc(answer.Problems, t.Lacks) {
		return answer, nil
	}
	if err := t.Complete(); err != nil {
		return nil, err
	}
	if complete := Explain(t, request, t.Locate); complete.Outcome != answer.Outcome {
		complete.Candidates, complete.MoreCandidates, complete.Problems = nil, 0, nil
		answer.OnceComplete = complete
	}
	return answer, nil
}
