package control

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestOnlyNewProblemsAreFresh(t *testing.T) {
	ref := object.Ref{Kind: object.Ingress, Namespace: "shop", Name: "web"}
	many := make([]problem.Problem, 50_000)
	for i := range many {
		many[i] = problem.Problem{Code: problem.TLSHostUnused, Value: fmt.Sprint(i)}.On(ref)
	}
	s := newProblemStore()
	s.update(fromTranslation, problemsByObject{ref: many[:49_998]}, problemsByObject{})
	s.takeFresh()
	s.update(fromTranslation, problemsByObject{ref: many[1:]}, problemsByObject{})
	if got := s.takeFresh(); !slices.Equal(got, many[49_998:]) {
		t.Errorf("%d problems are fresh, want the last two", len(got))
	}
}
