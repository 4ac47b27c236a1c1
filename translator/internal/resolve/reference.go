package resolve

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Name reads "name" or "namespace/name".
func Name(kind object.Kind, namespace, name string) object.Ref {
	if other, short, ok := strings.Cut(name, "/"); ok {
		namespace, name = other, short
	}
	return object.Ref{Kind: kind, Namespace: namespace, Name: name}
}

// Scope says which objects a tenant's object may refer to.
type Scope struct {
	Namespace string
	// AnyNamespace is set when the operator allows references across namespaces.
	AnyNamespace bool
}

// Read hands the named object to read, unless it is out of scope. An empty name is no reference.
func (s Scope) Read(kind object.Kind, name string, read func(object.Ref) *problem.Problem) *problem.Problem {
	if name == "" {
		return nil
	}
	ref := Name(kind, s.Namespace, name)
	if ref.Namespace != s.Namespace && !s.AnyNamespace {
		return &problem.Problem{Code: problem.ReferenceRefused, Message: ref.String() + " is in another namespace",
			Fix: "copy it into this namespace, or ask the operator to set allow-cross-namespace-resources"}
	}
	return read(ref)
}

// TextReader reads the value of a header.
type TextReader func(string) (model.Text, error)

// Headers reads a ConfigMap of headers, and leaves out the bad ones. Their faults get the given code.
func Headers(view View, ref object.Ref, read TextReader, code problem.Code) ([]model.Header, []problem.Problem) {
	configMap := view.ConfigMap(ref)
	if configMap == nil {
		return nil, []problem.Problem{{Code: problem.ConfigMapNotFound, Absent: ref,
			Message: ref.String() + " does not exist", Fix: "create it, or correct the name"}}
	}
	var headers []model.Header
	var faults []problem.Problem
	for _, name := range slices.Sorted(maps.Keys(configMap.Data)) {
		value, err := read(strings.TrimSpace(configMap.Data[name]))
		if _, nameErr := syntax.Header.Parse(name); nameErr != nil || err != nil {
			faults = append(faults, problem.Problem{Code: code, Fix: "correct that entry of " + ref.String(),
				Message: "the header " + strconv.Quote(name) + " is unusable: " + cmp.Or(nameErr, err).Error()})
			continue
		}
		headers = append(headers, model.Header{Name: name, Value: value})
	}
	return headers, faults
}

// HeaderBytes is about what headers add to each route that has them.
func HeaderBytes(headers []model.Header) (size int) {
	for _, h := range headers {
		size += len(h.Name) + len(h.Value.String())
	}
	return size
}
