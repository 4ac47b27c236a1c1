package annotation

import (
	"errors"
	"slices"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Value reads the text of an annotation, or of a ConfigMap key, into a T.
type Value[T any] struct {
	// Accepts describes the text for people. It completes "write".
	Accepts string
	Parse   func(*T, string) error
}

// Parsed is a Value with a parser of its own.
func Parsed[T any](accepts string, parse func(*T, string) error) Value[T] {
	return Value[T]{accepts, parse}
}

// Store is a Value that sets one field, and leaves it alone if the text is malformed.
func Store[T, V any](kind syntax.Kind[V], field func(*T) *V) Value[T] {
	return Parsed(kind.Accepts, func(target *T, s string) error {
		value, err := kind.Parse(s)
		if err == nil {
			*field(target) = value
		}
		return err
	})
}

// Refusal is the error of a value that is well formed, but cannot or may not be served.
type Refusal struct {
	Why, Fix string
	// Quote is the part of a snippet that is at fault.
	Quote string
	// Closes is what answers 503 even if the annotation is no guard.
	Closes Reach
}

func (r Refusal) Error() string { return r.Why }

// Refuse is the error of a value that is well formed, but asks for what Lintel cannot do.
func Refuse(why, fix string) error { return Refusal{Why: why, Fix: fix} }

// UnlessIdle refuses every value except those that ask for nothing.
func UnlessIdle[T any](why, fix string, idle ...string) Value[T] {
	return Value[T]{Parse: func(_ *T, s string) error {
		if slices.Contains(idle, s) {
			return nil
		}
		return Refusal{Why: why, Fix: fix}
	}}
}

// False lists the spellings of false.
var False = []string{"false", "False", "FALSE", "f", "F", "0"}

// Explain turns the error of Parse into the parts of a problem. Its code is one of the two given.
func (v Value[T]) Explain(err error, invalid, refused problem.Code) (code problem.Code, message, fix string) {
	if r, ok := errors.AsType[Refusal](err); ok {
		return refused, r.Why, r.Fix
	}
	return invalid, err.Error(), "write " + v.Accepts
}
