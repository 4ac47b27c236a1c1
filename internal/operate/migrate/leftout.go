package migrate

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func (c *Controller) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// leftOut notes the parts of something that are not carried over, if there are any.
func (c *Controller) leftOut(of string, parts []string) {
	if len(parts) > 0 {
		c.note("left out of %s: %s", of, strings.Join(parts, ", "))
	}
}

// could reports whether a part was read. One that the user may not read is noted, and the rest goes on.
func (d *describer) could(what string, err error) bool {
	if apierrors.IsForbidden(err) {
		d.note("the values lack %s, as you may not read that: %v", what, err)
	} else {
		d.err = errors.Join(d.err, err)
	}
	return err == nil
}

// setFields names the fields that have not been taken, so that one is noted even if Kubernetes added
// it after this was written.
func setFields[Spec corev1.PodSpec | corev1.ServiceSpec](spec Spec) (names []string) {
	for field, value := range reflect.ValueOf(spec).Fields() {
		if !value.IsZero() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// take returns a field's value, and clears it.
func take[T any](field *T) T {
	value := *field
	*field = *new(T)
	return value
}

// put makes the map with its first entry, so that a map without entries stays out of the values.
func put[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
