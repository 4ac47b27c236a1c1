// Package testenv runs the real programs that tests depend on, in a network namespace of their own.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
)

// TB is the part of testing.TB that this package needs. A Scope has it too.
type TB interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Scope owns what outlives a single test: a shared server, or everything in a benchmark.
type Scope struct {
	mu       sync.Mutex
	cleanups []func()
	failed   bool
}

type fatal struct{ error }

// Helper does nothing.
func (*Scope) Helper() {}

// Logf writes a line to standard error.
func (*Scope) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// Errorf logs, and marks the scope as failed.
func (s *Scope) Errorf(format string, args ...any) {
	s.Logf(format, args...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = true
}

// Fatalf ends the enclosing Try.
func (s *Scope) Fatalf(format string, args ...any) { panic(fatal{fmt.Errorf(format, args...)}) }

// Failed reports whether Errorf was called or a Try failed.
func (s *Scope) Failed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed
}

// Cleanup adds work for Close.
func (s *Scope) Cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, f)
}

// Try runs f and returns what it passed to Fatalf, if anything.
func (s *Scope) Try(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case fatal:
			err = r.error
			s.Errorf("%v", err)
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// Close runs the cleanups, last first.
func (s *Scope) Close() {
	s.mu.Lock()
	cleanups := s.cleanups
	s.cleanups = nil
	s.mu.Unlock()
	for _, f := range slices.Backward(cleanups) {
		_ = s.Try(f) // Try has logged the failure.
	}
}

// shared is closed by Main.
var shared Scope

// Shared returns a function that gives every test the same value. The first call starts it, and it
// lasts until the last test has ended.
func Shared[T any](start func(TB) T) func(TB) T {
	once := sync.OnceValues(func() (value T, err error) {
		err = shared.Try(func() { value = start(&shared) })
		return value, err
	})
	return func(t TB) T {
		t.Helper()
		value, err := once()
		Must(t, err)
		return value
	}
}

// Must ends the test if err is not nil.
func Must(t TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Patience is how long a test waits for anything. It is generous because machines are often busy.
const Patience = 90 * time.Second

// ErrHopeless stops Poll at once when the error of a try wraps it.
var ErrHopeless = errors.New("giving up")

// Poll calls try until it succeeds, and returns its last error once the limit has passed.
func Poll(limit time.Duration, try func() error) error {
	for began := time.Now(); ; {
		err := try()
		waited := time.Since(began)
		if err == nil || errors.Is(err, ErrHopeless) || waited > limit {
			return err
		}
		time.Sleep(min(10*time.Millisecond+waited/8, time.Second))
	}
}

// Eventually ends the test unless try succeeds within Patience.
func Eventually(t TB, try func() error) {
	t.Helper()
	Must(t, Poll(Patience, try))
}
