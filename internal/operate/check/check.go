// Package check gathers every problem of files or a cluster, and sums up how each Ingress fares.
package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/migrate"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Report is the result of a check.
type Report struct {
	Summary   Summary           `json:"summary"`
	Problems  []problem.Problem `json:"problems"`
	Ingresses []Ingress         `json:"ingresses"`
	// GatewayAPI has the Gateways, ListenerSets and routes.
	GatewayAPI []GatewayObject `json:"gatewayAPI,omitempty"`
	Sizing     Sizing          `json:"sizing"`
	// Unseen says what of a cluster could not be read, and so was not checked.
	Unseen []string `json:"unseen,omitempty"`
	// IngressNginx has the controllers found in a cluster.
	IngressNginx []*migrate.Controller `json:"ingressNginx,omitempty"`
}

// Summary counts problems by severity, and Ingresses by verdict.
type Summary struct {
	Errors    int `json:"errors"`
	Warnings  int `json:"warnings"`
	Notes     int `json:"notes"`
	Checked   int `json:"checked"`
	Unchanged int `json:"unchanged"`
	Differs   int `json:"differs"`
	Refused   int `json:"refused"`
	Skipped   int `json:"skipped"`

	GatewayAPI GatewaySummary `json:"gatewayAPI,omitzero"`
}

// Run checks a translation, which it may add to. elsewhere are problems with objects that are not translated.
func Run(t *oneshot.Translation, elsewhere ...problem.Problem) (*Report, error) {
	r := &Report{Problems: append([]problem.Problem{}, elsewhere...), Ingresses: []Ingress{}, Unseen: t.Unseen}
	if t.Files == nil {
		r.Problems = slices.Concat(r.Problems, t.Problems(), t.MissingKinds())
	} else if err := r.addFiles(t); err != nil {
		return nil, err
	}
	load, rejections, err := t.Render()
	if err != nil {
		return nil, err
	}
	r.Sizing = newSizing(load, t.Flags.Layout)
	r.Problems = append(r.Problems, slices.Concat(rejections, Skipped(t))...)
	for i, p := range r.Problems {
		p.Severity = severity(t, p)
		r.Problems[i] = t.Locate(p)
		switch p.Severity {
		case problem.Error:
			r.Summary.Errors++
		case problem.Warning:
			r.Summary.Warnings++
		default:
			r.Summary.Notes++
		}
	}
	slices.SortFunc(r.Problems, func(a, b problem.Problem) int {
		if order := cmp.Or(rank(a)-rank(b), strings.Compare(a.File, b.File), a.Line-b.Line); order != 0 {
			return order
		}
		return problem.Compare(a, b)
	})
	r.judge(t)
	return r, r.judgeGateways(t)
}

// addFiles looks past two things that would hide problems, or make up some: an object that was
// refused is read as it was probably meant, and a guard whose Secret is absent gets a stand-in.
func (r *Report) addFiles(t *oneshot.Translation) error {
	t.Apply(t.Files.Refused...)
	t.Settle(nil)
	if err := t.CompleteParents(); err != nil {
		return err
	}
	found := t.Problems()
	var covered []problem.Problem
	var err error
	if slices.ContainsFunc(found, func(p problem.Problem) bool { return p.Closed && t.Lacks(p) }) {
		if covered, err = t.CompleteGuards(); err != nil {
			return err
		}
		found = t.Problems()
	}
	local, err := t.OnlyInFiles()
	for _, ref := range t.Flags.ConfigMaps() {
		if t.Object(ref) == nil {
			covered = append(covered, problem.Problem{Code: problem.ConfigMapNotFound, Absent: ref, Message: "a flag names it", Fix: "add it"}.On(ref))
		}
	}
	r.Problems = append(r.Problems, slices.Concat(t.Files.Problems, covered, found, local)...)
	r.Problems = slices.DeleteFunc(r.Problems, func(p problem.Problem) bool { return t.IsStandIn(p.Object) })
	for i, p := range r.Problems {
		r.Problems[i] = excused(t, p)
	}
	return err
}

// excused makes a note of a problem that files cause by holding less than a cluster does.
func excused(t *oneshot.Translation, p problem.Problem) problem.Problem {
	if t.Lacks(p) {
		p.Severity, p.Closed = problem.Info, false
		p.Fix = "none, if the cluster has what these files lack; otherwise " + p.Fix
	}
	return p
}

// Fails reports whether there is a problem of that severity or worse. A waived one does not count.
func (r *Report) Fails(from problem.Severity) bool {
	return slices.ContainsFunc(r.Problems, func(p problem.Problem) bool {
		return !p.Waived && (p.Severity == problem.Error || p.Severity == from)
	})
}

// Skipped has a problem for each Ingress, Gateway and route that is not Lintel's to serve, or lacks a parent.
func Skipped(t *oneshot.Translation) []problem.Problem {
	var problems []problem.Problem
	served := 0
	for ref, o := range t.Objects(object.Ingress) {
		if t.Ownership(ref).Ours {
			served++
		} else {
			problems = append(problems, t.Locate(skipped(t, ref, o.(*networkingv1.Ingress))))
		}
	}
	for _, p := range t.Unattached() {
		problems = append(problems, t.Locate(excused(t, p)))
	}
	if served == 0 && !slices.ContainsFunc(t.GatewayObjects(), func(ref object.Ref) bool { return t.Status(ref) != nil }) {
		// A gate that has checked nothing must not pass.
		for i := range problems {
			problems[i].Severity = problem.Warning
		}
	}
	slices.SortFunc(problems, problem.Compare)
	return problems
}

func skipped(t *oneshot.Translation, ref object.Ref, ingress *networkingv1.Ingress) problem.Problem {
	owner, ours := t.Ownership(ref), t.Flags.IngressClasses
	p := problem.Problem{Code: problem.ClassOther, Field: "spec.ingressClassName", Value: owner.Class, Message: "Lintel does not serve it: " + owner.Reason}
	if ingress.Spec.IngressClassName == nil && owner.Class != "" {
		p.Annotation = object.ClassAnnotation
	}
	nearest, slip := suggest.Nearest(owner.Class, ours)
	switch {
	case len(t.Flags.WatchNamespaces) > 0 && !slices.Contains(t.Flags.WatchNamespaces, ref.Namespace):
		p.Annotation, p.Field, p.Value = "", "metadata.namespace", ref.Namespace
		p.Fix = "to include it, add the namespace to --watch-namespace"
	case owner.Class == "":
		p.Code = problem.ClassMissing
		p.Fix = fmt.Sprintf("set it to %s; or include a default IngressClass, or give --watch-ingress-without-class", ours[0])
	case slip && !strings.HasPrefix(owner.Class, nearest) && t.Object(object.Ref{Kind: object.IngressClass, Name: owner.Class}) == nil:
		p.Fix = fmt.Sprintf("did you mean %q?", nearest)
		p = p.On(ref)
		p.Severity = problem.Warning
		return p
	default:
		p.Fix = "to include it, give --ingress-class " + strings.Join(append(slices.Clone(ours), owner.Class), ",")
	}
	return p.On(ref)
}

// sortedRefs are the keys of a set, in order.
func sortedRefs(set map[object.Ref]bool) []object.Ref {
	return slices.SortedFunc(maps.Keys(set), object.Ref.Compare)
}
