// Package kinds is the table of the Kubernetes kinds that Lintel reads. The watches, the permissions,
// Events, the reader of files and the engine all follow it, so they agree on which objects and fields exist.
package kinds

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// Object is a pointer to a Kubernetes API type.
type Object interface {
	metav1.Object
	runtime.Object
}

// Kind is a row of the table.
type Kind struct {
	// Name is that of the Go type.
	Name        object.Kind
	API         schema.GroupVersion
	Resource    string
	ClusterWide bool
	// OlderVersions are the API's other versions that have the same fields, the newest first.
	OlderVersions []string
	// ForGateways is set for a kind that is read only while Gateway API is on and the cluster has it.
	ForGateways bool
	// LabelSelector narrows what is watched.
	LabelSelector string
	// OnDemand is nil for a kind whose objects are all kept in memory.
	OnDemand *OnDemand
	// NamedByFlags, unless nil, gives the objects whose namespaces are watched whatever --watch-namespace says.
	NamedByFlags func(settings.Flags) []object.Ref
	// WritesStatus is set if Lintel patches the status subresource.
	WritesStatus bool

	// New and NewList return an empty object and an empty list.
	New     func() Object
	NewList func() runtime.Object

	// Trimming keeps only the annotations and labels that these pick, and none if they are nil.
	keepsAnnotation, keepsLabel func(key string) bool
	trimFields                  func(Object)
	// whole turns trimming off.
	whole bool
}

// OnDemand describes a kind of which most objects are large and of no use to Lintel. Only their metadata
// is watched, and an object is read when something refers to it.
type OnDemand struct {
	// Selector is the field selector of the objects that are read on demand.
	Selector string
	// Eager, unless empty, is that of the objects that are watched in full all the same.
	// Messages call them by EagerName.
	Eager, EagerName string
}

type pointer[T any] interface {
	*T
	runtime.Object
}

type objectPointer[T any] interface {
	*T
	Object
}

// row completes a Kind from its Go types. trim may assign to the object's fields, but must not write
// into their maps and slices, which the untrimmed object may share.
func row[L, T any, PL pointer[L], PT objectPointer[T]](k Kind, trim func(PT)) Kind {
	k.Name = object.Kind(reflect.TypeFor[T]().Name())
	k.New = func() Object { return PT(new(T)) }
	k.NewList = func() runtime.Object { return PL(new(L)) }
	k.trimFields = func(o Object) {
		// A watch of metadata yields another type.
		if typed, ok := o.(PT); ok {
			trim(typed)
		}
	}
	return k
}

// All lists the kinds.
func All() []Kind { return slices.Clone(table) }

// Of returns the zero Kind for a name that the table lacks.
func Of(name object.Kind) Kind {
	for i := range table {
		if table[i].Name == name {
			return table[i]
		}
	}
	return Kind{}
}
