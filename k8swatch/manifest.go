package k8swatch

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/k8swatch/internal/manifest"
)

// Manifests is a source of objects that watches files.
type Manifests struct {
	paths []string
	// required are the ConfigMaps that flags name.
	required []object.Ref
	served   map[object.Ref]object.Object
	set      atomic.Pointer[manifest.Set]
	rescans  chan chan<- struct{}
}

// NewManifests watches files and folders. Objects without a namespace are in "default".
func NewManifests(paths []string, flags settings.Flags) *Manifests {
	return &Manifests{
		paths: paths, required: flags.ConfigMaps(), served: map[object.Ref]object.Object{},
		rescans: make(chan chan<- struct{}),
	}
}

// Run implements source.Source.
func (m *Manifests) Run(ctx context.Context, queue *source.Queue) error {
	return manifest.Watch(ctx, m.paths, "default", m.rescans, func(set *manifest.Set) error {
		first := m.set.Swap(set) == nil
		problems := slices.Clone(set.Problems)
		for _, ref := range m.required {
			if set.Entries[ref] != nil {
				continue
			}
			if first {
				return missingFromFiles(ref, set.Problems)
			}
			problems = append(problems, problem.Problem{Code: problem.ConfigMapNotFound,
				Message: "the files no longer hold it, so its last content stays in force", Fix: "put it back"}.On(ref))
		}
		queue.Put(m.changes(set)...)
		queue.SetProblems("manifests", problems...)
		if first {
			queue.MarkSynced()
		}
		return nil
	})
}

func missingFromFiles(ref object.Ref, problems []problem.Problem) error {
	var causes strings.Builder
	for _, p := range problems {
		if p.Severity == problem.Error && (p.Object == ref || p.Object.IsZero()) {
			fmt.Fprintf(&causes, "\n  %q, line %d: %s", p.File, p.Line, p.Text())
		}
	}
	return fmt.Errorf("%s is named by a flag, but the manifests hold no usable one: add it, with its namespace, or drop the flag%s", ref, &causes)
}

func (m *Manifests) changes(set *manifest.Set) []object.Change {
	var changes []object.Change
	for ref, entry := range set.Entries {
		if last := m.served[ref]; last != entry.Object && !reflect.DeepEqual(last, entry.Object) {
			changes = append(changes, trimmed(ref, entry))
		}
		m.served[ref] = entry.Object
	}
	for ref := range m.served {
		if set.Entries[ref] == nil && !slices.Contains(m.required, ref) {
			delete(m.served, ref)
			changes = append(changes, object.Change{Ref: ref})
		}
	}
	return changes
}

// Fetch implements source.Source. Files have no on-demand objects: all are in the queue.
func (*Manifests) Fetch(context.Context, []object.Ref, []object.Ref) []object.Change { return nil }

// CatchUp implements source.Source. It looks at every file again.
func (m *Manifests) CatchUp(ctx context.Context) error {
	done := make(chan struct{})
	select {
	case m.rescans <- done:
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Locate adds the file and line to a problem. It is safe for concurrent use.
func (m *Manifests) Locate(p problem.Problem) problem.Problem {
	if set := m.set.Load(); set != nil {
		return set.Locate(p)
	}
	return p
}
