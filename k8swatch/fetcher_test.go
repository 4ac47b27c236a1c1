package k8swatch

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
)

// These tests put events in orders that a real API server produces too rarely to test on.

var usersSecret = object.Ref{Kind: object.Secret, Namespace: "shop", Name: "users"}

// oneSecret is a cluster with at most one Secret, and what the loop would hold of it.
type oneSecret struct {
	*fetcher
	held     *corev1.Secret
	problems []problem.Problem

	lock   sync.Mutex
	stored *corev1.Secret
	outage error
	reads  int
}

func newOneSecret(t *testing.T) *oneSecret {
	s := &oneSecret{}
	s.fetcher = newFetcher(func(context.Context, object.Ref) (kinds.Object, error) {
		s.lock.Lock()
		defer s.lock.Unlock()
		if s.reads++; s.outage != nil || s.stored == nil {
			return nil, s.outage
		}
		return s.stored, nil
	}, source.NewQueue(), nil, zap.NewNop())
	go s.run(t.Context())
	return s
}

func (s *oneSecret) store(kind corev1.SecretType, outage error) *corev1.Secret {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.stored, s.outage = &corev1.Secret{Type: kind}, outage
	return s.stored
}

func (s *oneSecret) announce() {
	s.onMetadata(object.Change{Ref: usersSecret, Object: &metav1.PartialObjectMetadata{}})
}

func (s *oneSecret) wantHeld(t *testing.T, want *corev1.Secret) {
	t.Helper()
	synctest.Wait()
	batch := s.queue.Take()
	for _, change := range batch.Changes {
		s.held, _ = change.Object.(*corev1.Secret)
	}
	if batch.ProblemsChanged {
		s.problems = batch.Problems
	}
	if s.held != want {
		t.Fatalf("the loop holds %v, want %v", s.held, want)
	}
}

func TestASecretIsHeldOnlyWhileItIsReferenced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newOneSecret(t)
		secret := s.store(corev1.SecretTypeOpaque, nil)
		s.announce()
		s.wantHeld(t, nil)

		if got := s.fetch(t.Context(), []object.Ref{usersSecret}, nil); len(got) != 1 || got[0].Object != secret {
			t.Fatalf("fetch returned %v, want the Secret", got)
		}
		s.wantHeld(t, secret)

		s.fetch(t.Context(), nil, []object.Ref{usersSecret})
		s.announce()
		s.wantHeld(t, nil)
		if s.reads != 1 {
			t.Errorf("the Secret was read %d times, want once", s.reads)
		}
	})
}

func TestAFailedFetchIsReportedAndRetriedWithoutHoldingUpTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newOneSecret(t)
		s.store(corev1.SecretTypeOpaque, errors.New("etcd is away"))
		s.announce()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if got := s.fetch(ctx, []object.Ref{usersSecret}, nil); len(got) > 0 {
			t.Fatalf("fetch returned %v, want nothing", got)
		}
		if s.wantHeld(t, nil); len(s.problems) != 1 || s.problems[0].Code != problem.FetchFailed {
			t.Errorf("the problems are %v, want FetchFailed", s.problems)
		}

		secret := s.store(corev1.SecretTypeOpaque, nil)
		time.Sleep(time.Minute)
		if s.wantHeld(t, secret); len(s.problems) > 0 {
			t.Errorf("%v remains", s.problems)
		}

		s.store(corev1.SecretTypeOpaque, errors.New("away again"))
		s.announce()
		s.wantHeld(t, secret)
	})
}

func TestALateDeletionFromTheOtherWatchDoesNotLoseASecretThatChangedType(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newOneSecret(t)
		s.store(corev1.SecretTypeOpaque, nil)
		s.announce()
		s.fetch(t.Context(), []object.Ref{usersSecret}, nil)

		typed := s.store(corev1.SecretTypeTLS, nil)
		s.onFull(object.Change{Ref: usersSecret, Object: typed})
		s.onMetadata(object.Change{Ref: usersSecret})
		s.wantHeld(t, typed)

		opaque := s.store(corev1.SecretTypeOpaque, nil)
		s.announce()
		synctest.Wait()
		s.onFull(object.Change{Ref: usersSecret})
		s.wantHeld(t, opaque)
	})
}
