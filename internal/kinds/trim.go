package kinds

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lintel-ingress/lintel/internal/object"
)

// Trim drops, in place, what Lintel never reads of an object or of its metadata. Annotations matter most:
// kubectl keeps a whole second copy of an object in one, a Secret's data included.
func (k Kind) Trim(o Object) {
	o.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	m := o.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
	if k.whole {
		m.ManagedFields = nil
		return
	}
	if !k.Custom() {
		m.Generation = 0 // Only conditions name it.
	}
	*m = metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion,
		CreationTimestamp: m.CreationTimestamp, Generation: m.Generation,
		Annotations: only(m.Annotations, k.keepsAnnotation), Labels: only(m.Labels, k.keepsLabel),
	}
	k.trimFields(o)
}

// Whole is the kind for a watch of objects that Lintel writes, which must be seen as they are.
func (k Kind) Whole(labelSelector string) Kind {
	k.whole, k.LabelSelector, k.OnDemand, k.ForGateways = true, labelSelector, nil, true
	return k
}

func only(all map[string]string, keep func(key string) bool) (kept map[string]string) {
	for key, value := range all {
		if keep != nil && keep(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}

// Trimmed is a trimmed copy, which leaves the object as it is. It is nil for nil.
func (k Kind) Trimmed(o object.Object) Object {
	if o == nil {
		return nil
	}
	copied := k.New()
	reflect.ValueOf(copied).Elem().Set(reflect.ValueOf(o).Elem())
	k.Trim(copied)
	return copied
}

// TranslatesAlike reports whether two versions of an object differ only in what translation never reads:
// what trimming drops, the status, and the identifiers that the API server assigns.
func (k Kind) TranslatesAlike(a, b object.Object) bool {
	if a == nil || b == nil || k.New == nil {
		return a == b
	}
	translated := func(o object.Object) Object {
		copied := k.Trimmed(o)
		copied.SetUID("")
		copied.SetResourceVersion("")
		if status := reflect.ValueOf(copied).Elem().FieldByName("Status"); status.IsValid() {
			status.SetZero()
		}
		return copied
	}
	return reflect.DeepEqual(translated(a), translated(b))
}
