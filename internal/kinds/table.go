package kinds

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator"
)

// table has a row for each kind. The function after a row drops the fields that Lintel never reads.
var table = append([]Kind{
	row[networkingv1.IngressClassList](Kind{
		API: networkingv1.SchemeGroupVersion, Resource: "ingressclasses", ClusterWide: true,
		keepsAnnotation: is(networkingv1.AnnotationIsDefaultIngressClass),
	}, func(class *networkingv1.IngressClass) { class.Spec.Parameters = nil }),

	row[networkingv1.IngressList](Kind{
		API: networkingv1.SchemeGroupVersion, Resource: "ingresses", WritesStatus: true,
		keepsAnnotation: translator.ReadsAnnotation,
	}, func(*networkingv1.Ingress) {}),

	row[corev1.ServiceList](Kind{
		API: corev1.SchemeGroupVersion, Resource: "services",
		NamedByFlags: func(f settings.Flags) []object.Ref { return append(defaultBackend(f), f.EnvoyService) },
	}, func(service *corev1.Service) {
		spec := service.Spec
		service.Spec = corev1.ServiceSpec{
			Type: spec.Type, Ports: spec.Ports, ClusterIP: spec.ClusterIP,
			ExternalName: spec.ExternalName, ExternalIPs: spec.ExternalIPs, TrafficDistribution: spec.TrafficDistribution,
		}
		service.Status.Conditions = nil
	}),

	row[discoveryv1.EndpointSliceList](Kind{
		API: discoveryv1.SchemeGroupVersion, Resource: "endpointslices", NamedByFlags: defaultBackend,
		LabelSelector: discoveryv1.LabelServiceName, keepsLabel: is(discoveryv1.LabelServiceName),
	}, func(slice *discoveryv1.EndpointSlice) {
		kept := make([]discoveryv1.Endpoint, len(slice.Endpoints))
		for i, e := range slice.Endpoints {
			kept[i] = discoveryv1.Endpoint{Addresses: e.Addresses, Conditions: e.Conditions, Zone: e.Zone, Hints: e.Hints}
			if e.TargetRef != nil {
				kept[i].TargetRef = &corev1.ObjectReference{Name: e.TargetRef.Name}
			}
		}
		slice.Endpoints = kept
	}),

	row[corev1.SecretList](Kind{
		API: corev1.SchemeGroupVersion, Resource: "secrets",
		NamedByFlags: func(f settings.Flags) []object.Ref { return []object.Ref{f.DefaultCertificate} },
		OnDemand: &OnDemand{
			Selector: "type!=" + string(corev1.SecretTypeTLS) + ",type!=helm.sh/release.v1",
			Eager:    "type=" + string(corev1.SecretTypeTLS), EagerName: "TLS",
		},
	}, func(secret *corev1.Secret) { secret.Immutable = nil }),

	row[corev1.ConfigMapList](Kind{
		API: corev1.SchemeGroupVersion, Resource: "configmaps", OnDemand: &OnDemand{},
		NamedByFlags: func(f settings.Flags) []object.Ref { return append(f.ConfigMaps(), f.GatewayPorts) },
	}, func(configMap *corev1.ConfigMap) { configMap.BinaryData, configMap.Immutable = nil, nil }),
}, gatewayTable...)

func is(wanted string) func(string) bool { return func(key string) bool { return key == wanted } }

func defaultBackend(f settings.Flags) []object.Ref { return []object.Ref{f.DefaultBackendService} }
