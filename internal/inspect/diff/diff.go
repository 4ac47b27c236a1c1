// Package diff compares two models by what they do with requests, not by how they are written.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Model is what a State is taken from.
type Model interface {
	// Model is everything, as a first Delta would hold it.
	Model() model.Delta
	Problems() []problem.Problem
}

// State is a model at one moment. It stays as it is when the model moves on.
type State struct {
	whole     model.Delta
	problems  []problem.Problem
	listeners []*model.Listener
}

// Capture takes a model's state.
func Capture(m Model) *State {
	whole := m.Model()
	return &State{whole: whole, problems: m.Problems(), listeners: model.SortedListeners(whole.Listeners)}
}

// Listeners are sorted by name.
func (s *State) Listeners() []*model.Listener { return slices.Clone(s.listeners) }

// Edge is what holds for every host.
func (s *State) Edge() *model.Edge { return s.whole.Edge }

// Host is nil for one that does not exist.
func (s *State) Host(id model.HostID) *model.Host { return s.whole.Hosts[id] }

// Kind is a sort of change.
type Kind string

// The kinds.
const (
	HostAdded    Kind = "hostAdded"
	HostRemoved  Kind = "hostRemoved"
	PathAdded    Kind = "pathAdded"
	PathRemoved  Kind = "pathRemoved"
	PathTaken    Kind = "pathTaken"
	GuardAdded   Kind = "guardAdded"
	GuardChanged Kind = "guardChanged"
	GuardRemoved Kind = "guardRemoved"
	// Changed is anything else. Change.Subject says what.
	Changed Kind = "changed"
)

// Change is one difference. Host is empty for one that is not about a host.
type Change struct {
	Kind Kind   `json:"kind"`
	Host string `json:"host,omitempty"`
	// Listener is empty for the hosts of the two that serve Ingresses.
	Listener string `json:"listener,omitempty"`
	Rule     string `json:"rule,omitempty"`
	Subject  string `json:"subject,omitempty"`
	Before   string `json:"before,omitempty"`
	After    string `json:"after,omitempty"`
	// From had the requests, and Ingress has them afterwards. Either may be a route.
	From    object.Ref `json:"from,omitzero"`
	Ingress object.Ref `json:"ingress,omitzero"`
}

// Report is every difference.
type Report struct {
	Changes []Change `json:"changes"`
	// Problems are the errors and warnings that only the second state has.
	Problems []problem.Problem `json:"problems"`
}

// Compare lists what changes from one state to the next. The list is empty only if the models are the same:
// each part is first compared in a user's terms, and then field by field if that has shown nothing.
func Compare(before, after *State) *Report {
	r := &Report{Changes: []Change{}, Problems: []problem.Problem{}}
	r.global(before.whole, after.whole)
	r.backends(before.whole.Backends, after.whole.Backends)
	ids := slices.AppendSeq(slices.Collect(maps.Keys(before.whole.Hosts)), maps.Keys(after.whole.Hosts))
	slices.SortFunc(ids, model.HostID.Compare)
	for _, id := range slices.Compact(ids) {
		count := len(r.Changes)
		r.host(id, before, after)
		for i := count; i < len(r.Changes) && id.Set != ""; i++ {
			if l := cmp.Or(simulate.ListenerOf(after, id.Set), simulate.ListenerOf(before, id.Set)); l != nil {
				r.Changes[i].Listener = describe.Listener(l)
			}
		}
	}
	r.newProblems(before, after)
	return r
}

func (r *Report) newProblems(before, after *State) {
	// A field's path and a message change when rules move or time passes, though the problem stays.
	identity := func(p problem.Problem) problem.Problem {
		if p.Within("spec") {
			p.Field = ""
		}
		return problem.Problem{Code: p.Code, Object: p.Object, Field: p.Field, Value: p.Value}
	}
	known := map[problem.Problem]bool{}
	for _, p := range before.problems {
		known[identity(p)] = true
	}
	for _, p := range after.problems {
		if p.Severity != problem.Info && !known[identity(p)] {
			r.Problems = append(r.Problems, p)
		}
	}
}

func union[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// changed adds c if the two differ. Its kind is Changed unless it has one.
func (r *Report) changed(c Change, before, after string) {
	if before != after {
		c.Kind, c.Before, c.After = cmp.Or(c.Kind, Changed), before, after
		r.Changes = append(r.Changes, c)
	}
}

func certificate(c *model.Certificate) string {
	switch {
	case c == nil:
		return ""
	case c.Source.Object.IsZero():
		return describe.Certificate(c)
	default:
		until := c.NotAfter.UTC().Format("2006-01-02 15:04")
		return fmt.Sprintf("%s (%s, until %s)", describe.Certificate(c), strings.Join(c.Names, ", "), until)
	}
}
