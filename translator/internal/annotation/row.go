// Package annotation is the machinery for tables of ingress-nginx's annotations. A table reads the
// annotations of an object into a typed value, and says what became of each. The rows are written
// where their values are used.
package annotation

import (
	"strings"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// Prefix starts the key of every annotation that a table reads.
const Prefix = "nginx.ingress.kubernetes.io/"

// oldPrefix is one that ingress-nginx stopped reading long ago, and that other controllers use.
const oldPrefix = "ingress.kubernetes.io/"

// Key is the whole key of the annotation with a name.
func Key(name string) string { return Prefix + name }

// Field is the path of the annotation within its object.
func Field(name string) string { return problem.AnnotationField(Key(name)) }

// Relevant reports whether an annotation can make a difference, if only by being reported.
func Relevant(key string) bool { return strings.Contains(key, oldPrefix) }

// Outcome is what Lintel does with an annotation.
type Outcome string

// The outcomes.
const (
	Honoured  Outcome = "honoured"
	Differs   Outcome = "differs"
	NotNeeded Outcome = "not needed"
	Refused   Outcome = "refused"
)

// Reach is what answers 503 when a guard is unusable.
type Reach int

const (
	// Nothing is the reach of an annotation that is no guard.
	Nothing Reach = iota
	// Paths are the object's own, except for ACME challenges.
	Paths
	// AllPaths includes those challenges, because address lists apply to them.
	AllPaths
	// Hosts are all paths of the object's hosts, whoever declares them, except for ACME challenges.
	Hosts
)

// Condition is what an annotation needs in order to have an effect.
type Condition[T any] struct {
	// Text completes "it has no effect without".
	Text  string
	holds func(*T) bool
}

// Given makes a Condition, which is tested once all annotations have been read.
func Given[T any](text string, holds func(*T) bool) Condition[T] { return Condition[T]{text, holds} }

// Row describes one annotation, and reads it into a T.
type Row[T any] struct {
	Name string
	// Does describes the effect, or why there is none.
	Does string
	// Difference from ingress-nginx, if any.
	Difference string
	// DiffersIf, unless nil, reports whether the Difference can apply, once all annotations have been read.
	DiffersIf func(*T) bool
	// Narrower is set when the Difference is only that some values are refused. A value that is
	// accepted behaves as under ingress-nginx.
	Narrower bool
	Guard    Reach
	// Global annotations take their default from the ConfigMap key of the same name.
	Global bool
	// Snippet is set when the value is a block of directives. Problems do not quote all of it,
	// because it may hold a token.
	Snippet bool
	// AliasOf is the name that is read in preference to this one.
	AliasOf string
	Needs   Condition[T]
	Value   Value[T]
	// Always, unless empty, is the outcome. Otherwise that follows from Difference.
	Always Outcome
}

// Outcome is what Lintel does with the annotation.
func (r *Row[T]) Outcome() Outcome {
	switch {
	case r.Always != "":
		return r.Always
	case r.Difference != "":
		return Differs
	default:
		return Honoured
	}
}

// WithGlobalDefault is the row, with its default taken from the ConfigMap.
func (r Row[T]) WithGlobalDefault() Row[T] {
	r.Global = true
	return r
}

// Ignored is the row of an annotation that tunes something which Envoy does not have.
func Ignored[T any](name, why string, global bool) Row[T] {
	return Row[T]{Name: name, Does: why, Global: global, Always: NotNeeded,
		Value: Value[T]{Parse: func(*T, string) error { return nil }}}
}

// Unsupported is the row of an annotation that Lintel cannot honour. The idle values ask for nothing.
func Unsupported[T any](name, why, fix string, guard Reach, idle ...string) Row[T] {
	return Row[T]{Name: name, Does: why, Guard: guard, Always: Refused, Value: UnlessIdle[T](why, fix, idle...)}
}

// Lift makes rows that were written for a part of a value read into the whole value.
func Lift[Whole, Part any](part func(*Whole) *Part, rows ...Row[Part]) []Row[Whole] {
	lifted := make([]Row[Whole], len(rows))
	for i, r := range rows {
		lifted[i] = Row[Whole]{
			Name: r.Name, Does: r.Does, Difference: r.Difference, Narrower: r.Narrower, Guard: r.Guard,
			Global: r.Global, Snippet: r.Snippet, AliasOf: r.AliasOf, Always: r.Always,
			Value: Parsed(r.Value.Accepts, func(w *Whole, s string) error { return r.Value.Parse(part(w), s) }),
		}
		if r.DiffersIf != nil {
			lifted[i].DiffersIf = func(w *Whole) bool { return r.DiffersIf(part(w)) }
		}
		if r.Needs.holds != nil {
			lifted[i].Needs = Given(r.Needs.Text, func(w *Whole) bool { return r.Needs.holds(part(w)) })
		}
	}
	return lifted
}
