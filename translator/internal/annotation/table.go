package annotation

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Finding is a problem, and what must be closed because of it.
type Finding struct {
	problem.Problem
	Closes Reach
}

// Values are the annotations of one object that a table has rows for, by name. None is empty.
type Values map[string]string

// Table is every annotation that one kind of object can have. Reading takes three steps, Recognise,
// Read and Judge, so that the caller can settle between them what several annotations decide together.
type Table[T any] struct {
	rows  map[string]*Row[T]
	names []string
}

// NewTable indexes rows.
func NewTable[T any](rows ...Row[T]) *Table[T] {
	t := &Table[T]{rows: map[string]*Row[T]{}}
	for i := range rows {
		t.rows[rows[i].Name], t.names = &rows[i], append(t.names, rows[i].Name)
	}
	return t
}

// Row is nil for a name that the table lacks.
func (t *Table[T]) Row(name string) *Row[T] { return t.rows[name] }

// Rows yields every row, in no order.
func (t *Table[T]) Rows() iter.Seq[*Row[T]] { return maps.Values(t.rows) }

// Recognise picks out the table's annotations, and reports those that only look like them.
func (t *Table[T]) Recognise(annotations map[string]string) (given Values, findings []Finding) {
	given = Values{}
	for key, value := range annotations {
		if !Relevant(key) {
			continue
		}
		name := key[strings.LastIndex(key, "/")+1:]
		row, ours := t.rows[name], key == Key(name)
		p := problem.Problem{Code: problem.AnnotationUnknown, Annotation: key}
		switch value = strings.TrimSpace(value); {
		case ours && row == nil && slices.Contains(dropped, name):
			p.Message, p.Fix, p.AsInNginx = "ingress-nginx has dropped this annotation", "remove it", true
		case ours && row == nil:
			nearest, slip := suggest.Nearest(name, t.names)
			p.AsInNginx = !slip // Whoever made a slip wants something that they do not get.
			p.Message, p.Fix = "there is no such annotation", "remove it, or correct it; the nearest name is "+Key(nearest)
		case !ours && row != nil && annotations[Key(name)] == "":
			p.Message, p.Fix = "annotations with this prefix are not read", "rename it to "+Key(name)
			p.AsInNginx = row.Guard == Nothing
		case ours && value != "":
			given[name] = value
		case ours && row.Guard != Nothing:
			p.Code = problem.AnnotationEmpty
			p.Message, p.Fix = "it is empty, so it guards nothing", "give it a value, or remove it"
		}
		if p.Message != "" {
			findings = append(findings, Finding{Problem: p})
		}
	}
	return given, findings
}

// Errors are those of reading Values, by name.
type Errors map[string]error

// Read stores the values in the target. One that already has an error is passed over.
func (t *Table[T]) Read(target *T, given Values, errs Errors) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if row := t.rows[name]; given[row.AliasOf] == "" && errs[name] == nil {
			errs[name] = row.Value.Parse(target, given[name])
		}
	}
}

// Judge says what became of each annotation that was not simply honoured.
func (t *Table[T]) Judge(target *T, given Values, errs Errors) (findings []Finding) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if f := t.rows[name].judge(target, given, errs[name]); f.Code != "" {
			findings = append(findings, f)
		}
	}
	return findings
}

func (r *Row[T]) judge(target *T, given Values, err error) Finding {
	value := given[r.Name]
	f := Finding{Problem: problem.Problem{Annotation: Key(r.Name)}}
	if !r.Snippet {
		f.Value = problem.Quotable(value)
	}
	switch {
	case given[r.AliasOf] == value:
	case given[r.AliasOf] != "":
		f.Code, f.Message, f.Fix = problem.AnnotationInactive, r.AliasOf+" is read in its place", "keep only one of the two"
		f.AsInNginx = r.Guard == Nothing
	case r.Needs.holds != nil && !r.Needs.holds(target):
		f.Code, f.AsInNginx = problem.AnnotationInactive, r.Guard == Nothing
		f.Message, f.Fix = "it has no effect without "+r.Needs.Text, "add that, or remove this annotation"
	case err != nil:
		refusal, _ := errors.AsType[Refusal](err)
		f.Closes = max(r.Guard, refusal.Closes)
		f.Code, f.Message, f.Fix = r.Value.Explain(err, problem.AnnotationInvalid, problem.AnnotationRefused)
		if r.Snippet {
			f.Code, f.Value = problem.SnippetRefused, refusal.Quote
		}
	case r.Outcome() == NotNeeded:
		f.Code, f.Message, f.Fix = problem.AnnotationNotNeeded, r.Does, "nothing; the annotation can be removed"
	case r.Outcome() == Differs && !r.Narrower && (r.DiffersIf == nil || r.DiffersIf(target)):
		f.Code, f.Message, f.Fix = problem.AnnotationDiffers, r.Difference, "nothing, unless the application depends on it"
	}
	return f
}

// Guards are the given annotations that ask for a guard.
func (t *Table[T]) Guards(given Values, errs Errors) (guards Values) {
	for name, value := range given {
		row := t.rows[name]
		if row.Guard == Nothing || given[row.AliasOf] == value || row.Outcome() == Refused && errs[name] == nil {
			continue
		}
		if guards == nil {
			guards = Values{}
		}
		guards[name] = value
	}
	return guards
}
