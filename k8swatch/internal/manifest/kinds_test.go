package manifest

import (
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// undecodable lists the fields below a type that the decoder has no case for.
func undecodable(t reflect.Type, path string) (paths []string) {
	switch k := t.Kind(); {
	case t == reflect.TypeFor[[]byte](), t == reflect.TypeFor[metav1.Time](), t == reflect.TypeFor[intstr.IntOrString]():
	case unread(path):
	case k == reflect.Pointer, k == reflect.Slice, k == reflect.Map:
		return undecodable(t.Elem(), path)
	case k == reflect.Struct:
		for name, index := range schemaOf(t).index {
			paths = append(paths, undecodable(t.FieldByIndex(index).Type, child(path, name))...)
		}
	default:
		var d decoder
		d.value(&yaml.Node{Kind: yaml.ScalarNode, Value: "1"}, reflect.New(t).Elem(), path)
		if len(d.problems) > 0 && strings.Contains(d.problems[0].Message, "Go type") {
			return []string{path}
		}
	}
	return paths
}

func TestEveryFieldOfEveryKindCanBeRead(t *testing.T) {
	for _, k := range readable {
		if paths := undecodable(reflect.TypeOf(k.new()), ""); len(paths) > 0 {
			t.Errorf("%s: the decoder cannot read %v", k.name, paths)
		}
	}
	type future struct {
		Count int     `json:"count"`
		Ratio float64 `json:"ratio"`
	}
	if paths := undecodable(reflect.TypeFor[future](), ""); len(paths) != 1 || paths[0] != "ratio" {
		t.Errorf("the decoder refuses %v, want only the ratio", paths)
	}
}
