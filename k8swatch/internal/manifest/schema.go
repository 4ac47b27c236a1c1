package manifest

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// schema is the fields of a Kubernetes struct, under their JSON names.
type schema struct {
	names []string
	index map[string][]int
}

var schemas sync.Map // reflect.Type to *schema

func schemaOf(t reflect.Type) *schema {
	if cached, ok := schemas.Load(t); ok {
		return cached.(*schema)
	}
	s := &schema{index: map[string][]int{}}
	s.add(t, nil)
	schemas.Store(t, s)
	return s
}

func (s *schema) add(t reflect.Type, parent []int) {
	for i := range t.NumField() {
		field := t.Field(i)
		index := append(slices.Clone(parent), i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			s.add(field.Type, index)
		case name != "" && name != "-":
			s.names = append(s.names, name)
			s.index[name] = index
		}
	}
}

// findField finds the shallowest place in a kind where a field of this name belongs.
func findField(root reflect.Type, name string) (path string, found bool) {
	type place struct {
		t    reflect.Type
		path string
	}
	for queue := []place{{root, ""}}; len(queue) > 0; queue = queue[1:] {
		t, at := queue[0].t, queue[0].path
		switch t.Kind() {
		case reflect.Pointer:
			queue = append(queue, place{t.Elem(), at})
		case reflect.Slice:
			queue = append(queue, place{t.Elem(), at + "[]"})
		case reflect.Struct:
			s := schemaOf(t)
			if s.index[name] != nil {
				return child(at, name), true
			}
			for _, n := range s.names {
				if next := child(at, n); !unread(next) {
					queue = append(queue, place{t.FieldByIndex(s.index[n]).Type, next})
				}
			}
		}
	}
	return "", false
}

// unread is true of what an API server writes and Lintel has no use for.
func unread(path string) bool { return path == "status" || path == "metadata.managedFields" }

func child(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}
