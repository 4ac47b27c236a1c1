// Package problem is the catalogue of everything that Lintel tells users about their objects.
package problem

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/object"
)

// Code names a kind of problem. Scripts and alerts depend on it, so it is never renamed or reused.
type Code string

// Severity says what a problem does to traffic.
type Severity string

const (
	// Error means that something the user asked for is not served.
	Error Severity = "error"
	// Warning means that it is served, but not quite as asked.
	Warning Severity = "warning"
	// Info means that nothing is lost. It raises no Event.
	Info Severity = "info"
)

// Entry describes a code.
type Entry struct {
	Code     Code
	Severity Severity
	// Summary says what happened and what it does to traffic.
	Summary string
}

var catalogue = map[Code]Entry{}

func define(code Code, severity Severity, summary string) Code {
	if _, taken := catalogue[code]; taken {
		panic("problem code defined twice: " + code)
	}
	catalogue[code] = Entry{Code: code, Severity: severity, Summary: summary}
	return code
}

// Catalogue lists every code, sorted.
func Catalogue() []Entry {
	return slices.SortedFunc(maps.Values(catalogue), func(a, b Entry) int { return cmp.Compare(a.Code, b.Code) })
}

// Known reports whether the catalogue has the code.
func (c Code) Known() bool { return catalogue[c].Code != "" }

// Problem is a user's mistake, or something that Lintel cannot do for them.
type Problem struct {
	Code     Code       `json:"code"`
	Severity Severity   `json:"severity"`
	Object   object.Ref `json:"object,omitzero"`
	// Field is a path such as spec.rules[0].host or metadata.annotations[NAME].
	Field string `json:"field,omitempty"`
	// Annotation is the whole key of the annotation that Field names, and Key that of the ConfigMap's
	// entry. Whoever makes a problem sets one of them in place of Field, and On spells Field out.
	Annotation string `json:"-"`
	Key        string `json:"-"`
	// Value is what the field holds, unless that is secret.
	Value   string `json:"value,omitempty"`
	Message string `json:"message"`
	// Instead is what applies in place of what was asked for, unless Message says that itself.
	Instead string `json:"instead,omitempty"`
	Fix     string `json:"fix"`
	// Absent is set when the only fault is that this other object does not exist.
	Absent object.Ref `json:"absent,omitzero"`
	// Indirect is set when the fault may lie with another object, although the code usually blames this one.
	Indirect bool `json:"-"`
	// Wants is what the absent object would have to hold.
	Wants Wants `json:"-"`
	// Closed is set when the problem makes paths answer 503 so that they are not left unguarded.
	Closed bool `json:"closed,omitempty"`
	// Unenforced is set on a part of the ConfigMap that may keep requests out of every Ingress, and
	// without which they are served.
	Unenforced bool `json:"unenforced,omitempty"`
	// AsInNginx is set when ingress-nginx passes over the same thing, so that a move from it loses nothing.
	AsInNginx bool `json:"-"`
	// Waived is set when the operator has accepted the problem for this Ingress.
	Waived bool   `json:"waived,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
}

// Wants describes an absent object, so that a tool can make a stand-in for it. A Secret is wanted for
// its certificates unless Passwords is set.
type Wants struct {
	// PortName or PortNumber is the port of a Service. With neither, any port will do.
	PortName   string
	PortNumber int32
	Passwords  Passwords
	// Authority is set on a ConfigMap that must hold a CA.
	Authority bool
}

// Passwords is how a Secret holds users.
type Passwords int

const (
	// PasswordFile is an htpasswd file under the key "auth".
	PasswordFile Passwords = iota + 1
	// PasswordMap has a key for each user.
	PasswordMap
)

// AnnotationField is the Field of the annotation with a key.
func AnnotationField(key string) string { return "metadata.annotations[" + key + "]" }

// DataField is the Field of an entry of a ConfigMap or a Secret.
func DataField(key string) string { return "data[" + key + "]" }

// At puts the problem on the field that led to it.
func (p Problem) At(field, value string) Problem {
	p.Field, p.Value = field, value
	return p
}

// AtAnnotation is At for the annotation with a key.
func (p Problem) AtAnnotation(key, value string) Problem {
	p.Annotation, p.Value = key, value
	return p
}

// AtKey is At for an entry of a ConfigMap.
func (p Problem) AtKey(key, value string) Problem {
	p.Key, p.Value = key, value
	return p
}

// Setting is the annotation's name without its prefix, or the ConfigMap's key. It is empty for a
// problem with any other field.
func (p Problem) Setting() string {
	return cmp.Or(p.Annotation[strings.LastIndex(p.Annotation, "/")+1:], p.Key)
}

// Within reports whether the problem is with a part of the given field.
func (p Problem) Within(field string) bool { return strings.HasPrefix(p.Field, field+".") }

// On completes a problem with its object, its field, what applies instead and the catalogue's severity.
func (p Problem) On(ref object.Ref) Problem {
	if p.Annotation != "" {
		p.Field = AnnotationField(p.Annotation)
	} else if p.Key != "" {
		p.Field = DataField(p.Key)
	}
	p.Object, p.Severity, p.Instead = ref, catalogue[p.Code].Severity, p.instead()
	if p.Closed {
		p.Severity = Error
	}
	return p
}

// Text is the problem in one line, without its object and code, as an Event shows it.
func (p Problem) Text() string { return p.Finding() + ". Fix: " + p.Fix }

// Finding is Text without the remedy.
func (p Problem) Finding() string {
	var b strings.Builder
	b.WriteString(p.Field)
	if p.Value != "" {
		fmt.Fprintf(&b, " %.200q", p.Value)
	}
	if b.Len() > 0 {
		b.WriteString(": ")
	}
	b.WriteString(p.Message)
	if instead := p.instead(); instead != "" {
		b.WriteString("; " + instead)
	}
	if p.Waived {
		b.WriteString(" (waived by the operator)")
	}
	return strings.TrimSpace(b.String())
}

// Without returns, in their order, the problems that are not among known.
func Without(problems, known []Problem) []Problem {
	set := make(map[Problem]bool, len(known))
	for _, p := range known {
		set[p] = true
	}
	return slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool { return set[p] })
}

// Compare gives problems a stable order.
func Compare(a, b Problem) int {
	return cmp.Or(a.Object.Compare(b.Object), cmp.Compare(a.File, b.File), cmp.Compare(a.Field, b.Field),
		cmp.Compare(a.Code, b.Code), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Message, b.Message),
		cmp.Compare(a.Instead, b.Instead), cmp.Compare(a.Fix, b.Fix))
}
