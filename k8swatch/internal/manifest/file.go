// Package manifest reads Kubernetes objects from YAML and JSON files, as people really save them,
// and remembers the line of every field.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// File is what one file holds.
type File struct {
	Name     string
	Entries  []Entry
	Problems []problem.Problem
	// Broken is set when nothing can be said of the file's objects. It then has no Entries.
	Broken bool
	// Partial is set when a document could not even be named, so any object may be hidden in it.
	Partial bool
	// Foreign is set when the file has documents, but none is a Kubernetes object of any kind.
	Foreign bool
	// objects counts those of every kind.
	objects int
}

// Entry is an object and where it is written.
type Entry struct {
	Ref    object.Ref
	Object object.Object
	// Refused is set when an API server would not take the object. Object is then what was probably
	// meant, or nil.
	Refused bool
	File    string
	Line    int
	lines   []position
}

type position struct {
	field string
	line  int
}

// LineOf gives the line of a field, or of the closest field above it that the file has.
func (e *Entry) LineOf(field string) int {
	best := position{line: e.Line}
	for _, p := range e.lines {
		rest, ok := strings.CutPrefix(field, p.field)
		if ok && len(p.field) >= len(best.field) && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			best = p
		}
	}
	return best.line
}

// ReadFile parses the file at path. Objects without a namespace get the given one.
func ReadFile(path, namespace string) *File {
	f, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer func() { _ = f.Close() }()
	return Read(path, f, namespace)
}

// Read parses a stream, under the name that messages call it by.
func Read(name string, in io.Reader, namespace string) *File {
	data, err := io.ReadAll(io.LimitReader(in, maxFileBytes+1))
	if err != nil {
		return unreadable(name, err)
	}
	if len(data) > maxFileBytes {
		return broken(name, tooLarge())
	}
	text, f := decodeText(data)
	if f != nil {
		return broken(name, f)
	}
	file, f := parse(name, text, namespace)
	if f != nil {
		return broken(name, f)
	}
	file.Foreign = file.objects == 0 && len(file.Problems) > 0 && !file.Partial
	return file
}

func unreadable(name string, err error) *File {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return broken(name, &fault{0, "it cannot be read: " + err.Error(), "check that it exists and that this user may read it"})
}

func broken(name string, f *fault) *File {
	p := problem.Problem{Code: problem.FileInvalid, Message: f.message, Fix: f.fix, File: name, Line: f.line}
	return &File{Name: name, Broken: true, Problems: []problem.Problem{p.On(object.Ref{})}}
}

type reader struct {
	*File
	namespace string
}

func (r *reader) report(ref object.Ref, p problem.Problem) {
	p.File = r.Name
	r.Problems = append(r.Problems, p.On(ref))
}

// nameless reports a document that may be one of ours, but whose kind or name is unusable.
func (r *reader) nameless(line int, p problem.Problem) {
	r.Partial = true
	if len(r.Problems) < maxFileNotes || !slices.ContainsFunc(r.Problems, isRefusal) {
		p.Code, p.Line = problem.ObjectInvalid, line
		r.report(object.Ref{}, p)
	}
}

// maxFileNotes bounds the problems of a file that name no object, as in a large JSON array of data.
const maxFileNotes = 100

func (r *reader) skipped(line int) {
	if len(r.Problems) < maxFileNotes {
		r.report(object.Ref{}, problem.Problem{Code: problem.DocumentSkipped, Line: line,
			Message: "the document is not a Kubernetes object", Fix: "give it an apiVersion and a kind if it should be one"})
	}
}

// document takes one document or list item. The items of a typed list inherit their type.
func (r *reader) document(n *yaml.Node, inherited metav1.TypeMeta) {
	n = resolve(n)
	switch {
	case isNull(n):
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			if item = resolve(item); item.Kind == yaml.MappingNode {
				r.document(item, inherited)
			} else if !isNull(item) {
				r.skipped(item.Line)
			}
		}
	case n.Kind != yaml.MappingNode:
		r.nameless(n.Line, problem.Problem{Message: "the document is plain text, not an object",
			Fix: `write "key: value" lines, or remove it`})
	default:
		r.mapping(n, inherited)
	}
}

func (r *reader) mapping(n *yaml.Node, inherited metav1.TypeMeta) {
	top := pairs(n)
	meta := metav1.TypeMeta{APIVersion: cmp.Or(scalar(top, "apiVersion"), inherited.APIVersion), Kind: cmp.Or(scalar(top, "kind"), inherited.Kind)}
	if kind, _ := find(top, "kind"); kind.hides != nil {
		line := kind.key.Line
		if version, _ := find(top, "apiVersion"); version.hides != nil {
			line = min(line, version.key.Line)
		}
		r.nameless(line, problem.Problem{Field: "kind", Message: "a second object starts in the same document",
			Fix: `put a line with "---" between the two`})
		return
	}
	if meta.Kind == "" {
		r.kindless(n, top)
		return
	}
	r.objects++
	if items, ok := find(top, "items"); ok && strings.HasSuffix(meta.Kind, "List") {
		if meta.Kind = strings.TrimSuffix(meta.Kind, "List"); meta.Kind == "" {
			meta.APIVersion = ""
		}
		r.document(items.value, meta)
		return
	}
	if meta.Kind == "List" {
		r.nameless(n.Line, problem.Problem{Field: "items", Message: "the List has no items",
			Fix: `put its objects under "items"`})
		return
	}
	if k, mistake := classify(meta); k != nil {
		r.object(n, top, k, mistake)
	} else if !kindName.MatchString(meta.Kind) {
		r.nameless(n.Line, problem.Problem{Field: "kind", Value: meta.Kind,
			Message: "a kind has only ASCII letters, digits and dashes", Fix: "type it again"})
	}
}

func (r *reader) kindless(n *yaml.Node, top []pair) {
	for _, p := range top {
		if key := strings.ToLower(strings.TrimSpace(p.key.Value)); key == "metadata" || key == "spec" || key == "kind" || key == "items" {
			r.nameless(n.Line, problem.Problem{Field: "kind", Message: "the object has no kind",
				Fix: `add one, such as "kind: Ingress", and check its spelling and indentation`})
			return
		}
	}
	if len(top) > 0 {
		r.skipped(n.Line)
	}
}

func (r *reader) object(n *yaml.Node, top []pair, k *kind, mistake *problem.Problem) {
	value := k.new()
	d := decoder{kind: object.Kind(k.name), root: reflect.TypeOf(value).Elem()}
	d.fields(n, reflect.ValueOf(value).Elem(), "")
	if k.clusterWide {
		value.SetNamespace("")
	} else if value.GetNamespace() == "" {
		value.SetNamespace(r.namespace)
	}
	entry := Entry{Ref: object.Ref{Kind: d.kind, Namespace: value.GetNamespace(), Name: value.GetName()},
		Object: value, File: r.Name, Line: n.Line, lines: d.lines}
	if mistake != nil {
		mistake.Line = entry.LineOf(mistake.Field)
		if mistake.Code == problem.APIVersionRemoved {
			mistake.Fix += upgradeSteps(k, top)
			d.problems, entry.Object = nil, nil
		}
		d.problems = append(d.problems, *mistake)
	}
	d.problems = append(d.problems, checkIdentity(&entry)...)
	for _, p := range d.problems {
		r.report(entry.Ref, p)
	}
	if entry.Ref.Name == "" {
		r.Partial = true
		return
	}
	entry.Refused = slices.ContainsFunc(d.problems, isRefusal)
	switch typed := entry.Object.(type) {
	case *corev1.Secret:
		mergeStringData(typed, &entry)
	case *corev1.Endpoints: //nolint:staticcheck // People still write them by hand.
		r.Entries = append(r.Entries, mirrorEndpoints(typed, entry)...)
		return
	}
	r.Entries = append(r.Entries, entry)
}

func checkIdentity(e *Entry) []problem.Problem {
	if e.Ref.Name == "" {
		return []problem.Problem{{Code: problem.ObjectInvalid, Field: "metadata.name", Line: e.LineOf("metadata.name"),
			Message: fmt.Sprintf("the %s has no name", e.Ref.Kind), Fix: "give it one"}}
	}
	var problems []problem.Problem
	for field, name := range map[string]string{"metadata.name": e.Ref.Name, "metadata.namespace": e.Ref.Namespace} {
		if name != "" && !validName(name) {
			problems = append(problems, problem.Problem{Code: problem.ObjectInvalid, Field: field, Value: name, Line: e.LineOf(field),
				Message: "an API server refuses this name", Fix: "use at most 253 lower-case letters, digits, dots and dashes"})
		}
	}
	slices.SortFunc(problems, problem.Compare)
	return problems
}
