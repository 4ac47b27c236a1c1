package k8swatch

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestNoKindKeepsKubectlsCopyOfItself(t *testing.T) {
	meta := func() metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Name:          "kept",
			Annotations:   map[string]string{corev1.LastAppliedConfigAnnotation: "ballast"},
			Labels:        map[string]string{"ballast": "ballast"},
			ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "ballast"}},
		}
	}
	for _, o := range []runtime.Object{
		&networkingv1.Ingress{ObjectMeta: meta()}, &networkingv1.IngressClass{ObjectMeta: meta()},
		&corev1.Service{ObjectMeta: meta()}, &discoveryv1.EndpointSlice{ObjectMeta: meta()},
		&corev1.Secret{ObjectMeta: meta()}, &corev1.ConfigMap{ObjectMeta: meta()}, &metav1.PartialObjectMetadata{ObjectMeta: meta()},
	} {
		trim(o)
		if text, err := json.Marshal(o); err != nil || strings.Contains(string(text), "ballast") || !strings.Contains(string(text), "kept") {
			t.Errorf("%T is trimmed to %s (%v)", o, text, err)
		}
	}
}
