package manifest

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Set is the objects of several files.
type Set struct {
	// Entries holds the last object of each name, as kubectl apply would leave it.
	Entries  map[object.Ref]*Entry
	Problems []problem.Problem
	// Objects counts those of every kind, ours or not.
	Objects int
	files   int
}

// Locate adds the file and line of a problem's field.
func (s *Set) Locate(p problem.Problem) problem.Problem {
	if entry := s.Entries[p.Object]; entry != nil && p.File == "" {
		p.File, p.Line = entry.File, entry.LineOf(p.Field)
	}
	return p
}

func merge(files []*File) *Set {
	s := &Set{Entries: map[object.Ref]*Entry{}, files: len(files)}
	for _, f := range files {
		s.Problems, s.Objects = append(s.Problems, f.Problems...), s.Objects+f.objects
		for i := range f.Entries {
			entry := &f.Entries[i]
			earlier := s.Entries[entry.Ref]
			if earlier != nil && entry.Refused {
				continue
			}
			if earlier != nil && !earlier.Refused && !reflect.DeepEqual(earlier.Object, entry.Object) {
				s.Problems = append(s.Problems, problem.Problem{Code: problem.ObjectDuplicate, File: entry.File, Line: entry.Line,
					Message: fmt.Sprintf("this replaces a different %s of the same name at %s:%d", entry.Ref.Kind, earlier.File, earlier.Line),
					Fix:     "remove or rename one of them"}.On(entry.Ref))
			}
			s.Entries[entry.Ref] = entry
		}
	}
	return s
}

// Load reads files and folders once, with "-" for stdin. It fails only on a path that names nothing
// to read: what is wrong inside a file is among the Problems.
func Load(paths []string, stdin io.Reader, namespace string) (*Set, error) {
	var names []string
	var failed []*File
	for i, path := range paths {
		switch {
		case slices.Contains(paths[:i], path):
		case path == "-":
			names = append(names, path)
		default:
			l, err := list(path)
			if err != nil {
				return nil, fmt.Errorf("cannot read the manifests: %w", err)
			}
			if len(l.files)+len(l.failed) == 0 {
				return nil, errors.New("the folder " + path + " holds no .yaml, .yml or .json file")
			}
			for _, f := range l.files {
				names = append(names, f.path)
			}
			failed = append(failed, l.failed...)
		}
	}
	files := make([]*File, len(names))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		readers.Go(func() error {
			if name == "-" {
				files[i] = Read("<stdin>", stdin, namespace)
			} else {
				files[i] = ReadFile(name, namespace)
			}
			if files[i].Foreign && (name == "-" || slices.Contains(paths, name)) {
				files[i] = notManifest(files[i])
			}
			return nil
		})
	}
	err := readers.Wait()
	return merge(slices.Concat(files, failed)), err
}

// notManifest is for a foreign file where a manifest was expected. In a folder, such files are common.
func notManifest(f *File) *File {
	return broken(f.Name, &fault{f.Problems[0].Line, "the file holds no Kubernetes object", "give each object an apiVersion and a kind"})
}
