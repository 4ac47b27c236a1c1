package k8swatch

import (
	"io"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/k8swatch/internal/manifest"
)

// Files is what a set of manifests held when it was read.
type Files struct {
	// Changes has every object that would be served.
	Changes []object.Change
	// Refused has the objects that an API server would not take, each as it was probably meant, so
	// that their other problems can be found too. Object is nil where that cannot be told.
	Refused []object.Change
	// Problems are those of the text itself.
	Problems []problem.Problem
	set      *manifest.Set
}

// ReadManifests reads files and folders once, with "-" for stdin. Objects without a namespace get
// the given one. It fails only if a path names nothing to read.
func ReadManifests(paths []string, stdin io.Reader, namespace string) (*Files, error) {
	set, err := manifest.Load(paths, stdin, namespace)
	if err != nil {
		return nil, err
	}
	files := &Files{Problems: set.Problems, set: set}
	for ref, entry := range set.Entries {
		if change := trimmed(ref, entry); entry.Refused {
			files.Refused = append(files.Refused, change)
		} else {
			files.Changes = append(files.Changes, change)
		}
	}
	return files, nil
}

// trimmed leaves an object from a file with the fields that it would have from a cluster, so that nothing
// can work with files and fail there.
func trimmed(ref object.Ref, entry *manifest.Entry) object.Change {
	return object.Change{Ref: ref, Object: kinds.Of(ref.Kind).Trimmed(entry.Object)}
}

// Position gives the file and line of an object's field, or nothing if the files lack the object.
func (f *Files) Position(ref object.Ref, field string) (file string, line int) {
	p := f.set.Locate(problem.Problem{Object: ref, Field: field})
	return p.File, p.Line
}

// Empty reports whether the files hold nothing at all, as the output of a failed command does.
func (f *Files) Empty() bool { return f.set.Objects == 0 && len(f.Problems) == 0 }
