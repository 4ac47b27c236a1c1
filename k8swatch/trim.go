package k8swatch

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lintel-ingress/lintel/translator"
)

// trim drops, in place, what Lintel never reads. Annotations matter most: kubectl keeps a whole
// second copy of an object in one, a Secret's data included.
func trim(o runtime.Object) {
	switch o := o.(type) {
	case *networkingv1.Ingress:
		trimMeta(&o.ObjectMeta, keepAnnotations(o.Annotations, translator.ReadsAnnotation), nil)
	case *networkingv1.IngressClass:
		isDefault := func(key string) bool { return key == networkingv1.AnnotationIsDefaultIngressClass }
		trimMeta(&o.ObjectMeta, keepAnnotations(o.Annotations, isDefault), nil)
	case *corev1.Service:
		trimMeta(&o.ObjectMeta, nil, nil)
		o.Spec = corev1.ServiceSpec{
			Type: o.Spec.Type, Ports: o.Spec.Ports, ClusterIP: o.Spec.ClusterIP,
			ExternalName: o.Spec.ExternalName, ExternalIPs: o.Spec.ExternalIPs,
		}
		o.Status.Conditions = nil
	case *discoveryv1.EndpointSlice:
		trimMeta(&o.ObjectMeta, nil, map[string]string{discoveryv1.LabelServiceName: o.Labels[discoveryv1.LabelServiceName]})
		for i, e := range o.Endpoints {
			o.Endpoints[i] = discoveryv1.Endpoint{Addresses: e.Addresses, Conditions: e.Conditions}
			if e.TargetRef != nil {
				o.Endpoints[i].TargetRef = &corev1.ObjectReference{Name: e.TargetRef.Name}
			}
		}
	case *corev1.Secret:
		trimMeta(&o.ObjectMeta, nil, nil)
	case *corev1.ConfigMap:
		trimMeta(&o.ObjectMeta, nil, nil)
		o.BinaryData = nil
	case *metav1.PartialObjectMetadata:
		trimMeta(&o.ObjectMeta, nil, nil)
	}
}

func trimMeta(m *metav1.ObjectMeta, annotations, labels map[string]string) {
	*m = metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion,
		CreationTimestamp: m.CreationTimestamp, Annotations: annotations, Labels: labels,
	}
}

func keepAnnotations(annotations map[string]string, keep func(key string) bool) map[string]string {
	maps.DeleteFunc(annotations, func(key, _ string) bool { return !keep(key) })
	if len(annotations) == 0 {
		return nil
	}
	return annotations
}
