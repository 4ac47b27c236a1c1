package gateway

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// fault is a problem, and the reason under which a condition reports it. Both are made from the same
// value, so that status, Events and check say the same thing.
type fault struct {
	reason string
	problem.Problem
}

func newFault[R ~string](reason R, code problem.Code, field, value, message, fix string) *fault {
	return &fault{string(reason), problem.Problem{Code: code, Field: field, Value: value, Message: message, Fix: fix}}
}

// indirect marks a fault that a change to another object can mend.
func (f *fault) indirect() *fault {
	f.Indirect = true
	return f
}

// because gives a reason to a problem that another package has found.
func because[R ~string](reason R, p problem.Problem) *fault { return &fault{string(reason), p} }

// report adds the faults that are not nil.
func report(r *resolve.Report, on object.Ref, faults ...*fault) {
	for _, f := range faults {
		if f != nil {
			r.Add(on, f.Problem)
		}
	}
}

// conditions makes those of one object.
type conditions struct {
	generation int64
	list       []metav1.Condition
}

// good adds a condition that is true unless there is a fault. Its reason is then its own type.
func (c *conditions) good(kind string, f *fault) {
	if f == nil {
		c.add(kind, metav1.ConditionTrue, kind, "")
	} else {
		c.add(kind, metav1.ConditionFalse, f.reason, f.Text())
	}
}

// bad adds a condition that is true if there is a fault, and otherwise left out.
func (c *conditions) bad(kind string, f *fault) {
	if f != nil {
		c.add(kind, metav1.ConditionTrue, f.reason, f.Text())
	}
}

func (c *conditions) add(kind string, status metav1.ConditionStatus, reason, message string) {
	const longest = 4096 // Far below the API server's limit.
	c.list = append(c.list, metav1.Condition{
		Type: kind, Status: status, Reason: reason, ObservedGeneration: c.generation,
		Message: strings.ToValidUTF8(message[:min(len(message), longest)], "?"),
	})
}

// The types of condition that several kinds share.
const (
	accepted     = "Accepted"
	programmed   = "Programmed"
	resolvedRefs = "ResolvedRefs"
)
