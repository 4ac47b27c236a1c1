package kinds

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
)

func TestNoKindKeepsKubectlsCopyOfItself(t *testing.T) {
	for _, k := range All() {
		for _, o := range []Object{k.New(), &metav1.PartialObjectMetadata{}} {
			o.SetName("kept")
			o.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: "ballast"})
			if k.Name != object.Namespace { // A selector may name any of its labels.
				o.SetLabels(map[string]string{"ballast": "ballast"})
			}
			o.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "ballast"}})
			k.Trim(o)
			text, err := json.Marshal(o)
			if err != nil || strings.Contains(string(text), "ballast") || !strings.Contains(string(text), "kept") {
				t.Errorf("%T is trimmed to %s (%v)", o, text, err)
			}
		}
	}
}

func TestTrimmedLeavesTheOriginalAlone(t *testing.T) {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{discoveryv1.LabelServiceName: "web", "team": "a"}},
		Endpoints:  []discoveryv1.Endpoint{{NodeName: new("a"), TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: "web-0"}}},
	}
	before := slice.DeepCopy()
	want := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
		Endpoints:  []discoveryv1.Endpoint{{TargetRef: &corev1.ObjectReference{Name: "web-0"}}},
	}
	if got := Of(object.EndpointSlice).Trimmed(slice); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(slice, before) {
		t.Errorf("got %v, and the original is %v", got, slice)
	}
}

func TestOnlyWhatTranslationReadsIsAChange(t *testing.T) {
	type ingress = networkingv1.Ingress
	annotate := func(key string) func(*ingress) {
		return func(i *ingress) { i.Annotations = map[string]string{key: "x"} }
	}
	for name, c := range map[string]struct {
		edit  func(*ingress)
		alike bool
	}{
		"version": {func(i *ingress) { i.ResourceVersion, i.UID = "2", "b" }, true},
		"status": {func(i *ingress) {
			i.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: "192.0.2.1"}}
		}, true},
		"another tool's annotation": {annotate("cert-manager.io/issuer"), true},
		"class annotation":          {annotate(object.ClassAnnotation), false},
		"age":                       {func(i *ingress) { i.CreationTimestamp = metav1.Unix(1, 0) }, false},
		"spec":                      {func(i *ingress) { i.Spec.IngressClassName = new("nginx") }, false},
	} {
		edited := &ingress{}
		c.edit(edited)
		if got := Of(object.Ingress).TranslatesAlike(&ingress{}, edited); got != c.alike {
			t.Errorf("%s: alike is %t", name, got)
		}
	}
}
