package engine

import (
	"github.com/lintel-ingress/lintel/internal/lib/contain"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Panic is a bug that translation hit, and contained.
type Panic struct {
	*contain.Panic
	// Subject is what was being translated.
	Subject string
}

// derived is a result of the translator, and the problems that it found on the way.
type derived[V any] struct {
	value    V
	problems []problem.Problem
}

// derivation describes a table whose values the translator makes.
type derivation[K comparable, V any] struct {
	// subject names what a key stands for, in the report of a panic.
	subject func(key K) string
	build   func(reader *graph.Node, key K) (V, []problem.Problem)
	// closed gives a safe value in place of one whose build has panicked. The fault lacks its object.
	// The value keeps the reads that led to the panic, so it is built again when one of them changes.
	closed func(reader *graph.Node, key K, fault problem.Problem) (V, []problem.Problem)
	// changed, unless nil, hears of each new value, and of a zero value when a key is dropped.
	changed func(key K, old, current V)
}

// derive adds a table that contains the panics of its builds, and keeps count of their problems.
func derive[K comparable, V any](e *Engine, d derivation[K, V]) *graph.Table[K, derived[V]] {
	t := graph.NewTable(&e.graph, func(n *graph.Node, key K) derived[V] {
		result, fault := attempt(e, d.subject, key, func() (V, []problem.Problem) { return d.build(n, key) })
		if fault != nil {
			result.value, result.problems = d.closed(n, key, *fault)
		}
		return result
	})
	t.Changed = func(key K, old, current derived[V]) {
		e.problems.replace(old.problems, current.problems)
		if d.changed != nil {
			d.changed(key, old.value, current.value)
		}
	}
	return t
}

// attempt returns the result of build or, if that panics, a problem that still lacks its object.
func attempt[K comparable, V any](
	e *Engine, subject func(K) string, key K, build func() (V, []problem.Problem),
) (derived[V], *problem.Problem) {
	result, stopped := contain.Call(func() (result derived[V]) {
		result.value, result.problems = build()
		return result
	})
	if stopped == nil {
		return result, nil
	}
	e.result.Panics = append(e.result.Panics, Panic{stopped, subject(key)})
	return result, &problem.Problem{Code: problem.InternalError,
		Message: "Lintel hit a bug while translating " + subject(key) + ": " + stopped.Cause,
		Fix:     "report it, with the stack that serve logs; meanwhile undo the last change"}
}

// one is the key of a table with a single value.
type one struct{}

func named(subject string) func(one) string { return func(one) string { return subject } }

func blame(ref object.Ref, fault problem.Problem) []problem.Problem {
	return []problem.Problem{fault.On(ref)}
}
