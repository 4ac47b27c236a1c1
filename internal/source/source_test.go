package source

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

func signalled(q *Queue) bool {
	select {
	case <-q.Ready():
		return true
	default:
		return false
	}
}

func TestNothingIsReadyBeforeTheSyncAndTheLastStateWins(t *testing.T) {
	q, ref := NewQueue(), object.Ref{Kind: object.Service, Namespace: "shop", Name: "web"}
	q.Put(object.Change{Ref: ref, Object: &corev1.Service{}})
	q.Put(object.Change{Ref: ref})
	if signalled(q) {
		t.Fatal("the queue is ready before it is synced")
	}
	if q.MarkSynced(); !signalled(q) {
		t.Fatal("the queue is not ready once synced")
	}
	if batch := q.Take(); len(batch.Changes) != 1 || batch.Changes[0].Object != nil || batch.Since.IsZero() {
		t.Errorf("got %+v, want the deletion alone", batch)
	}
	if batch := q.Take(); len(batch.Changes) > 0 {
		t.Errorf("%+v came twice", batch)
	}
}

func TestATopicReplacesOnlyItsOwnProblems(t *testing.T) {
	q := NewQueue()
	q.MarkSynced()
	q.SetProblems("a", problem.Problem{Message: "a"})
	q.SetProblems("b", problem.Problem{Message: "b"})
	signalled(q)
	q.Take()
	if q.SetProblems("b", problem.Problem{Message: "b"}); signalled(q) {
		t.Error("the same problem again wakes the loop")
	}
	q.SetProblems("a")
	if batch := q.Take(); !batch.ProblemsChanged || len(batch.Problems) != 1 || batch.Problems[0].Message != "b" {
		t.Errorf("got %+v, want b alone", batch)
	}
}
