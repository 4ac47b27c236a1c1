package kinds

import (
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/translator"
)

// gatewayTable has the rows of the kinds that are read only for Gateway API.
var gatewayTable = []Kind{
	row[corev1.NamespaceList](Kind{
		API: corev1.SchemeGroupVersion, Resource: "namespaces", ClusterWide: true, ForGateways: true,
		keepsLabel: func(string) bool { return true },
	}, func(namespace *corev1.Namespace) {
		namespace.Spec, namespace.Status = corev1.NamespaceSpec{}, corev1.NamespaceStatus{}
	}),

	gatewayRow[gatewayv1.GatewayClassList, gatewayv1.GatewayClass](Kind{
		Resource: "gatewayclasses", OlderVersions: []string{"v1beta1"}, WritesStatus: true, ClusterWide: true,
		keepsAnnotation: is(gatewayapi.SharedAnnotation),
	}),
	gatewayRow[gatewayv1.GatewayList, gatewayv1.Gateway](Kind{
		Resource: "gateways", OlderVersions: []string{"v1beta1"}, WritesStatus: true,
		keepsAnnotation: translator.ReadsAnnotation,
	}),
	gatewayRow[gatewayv1.ListenerSetList, gatewayv1.ListenerSet](Kind{
		Resource: "listenersets", WritesStatus: true, keepsAnnotation: translator.ReadsAnnotation,
	}),
	gatewayRow[gatewayv1.HTTPRouteList, gatewayv1.HTTPRoute](Kind{
		Resource: "httproutes", OlderVersions: []string{"v1beta1"}, WritesStatus: true,
		keepsAnnotation: translator.ReadsAnnotation,
	}),
	gatewayRow[gatewayv1.GRPCRouteList, gatewayv1.GRPCRoute](Kind{
		Resource: "grpcroutes", OlderVersions: []string{"v1alpha2"}, WritesStatus: true,
		keepsAnnotation: translator.ReadsAnnotation,
	}),
	gatewayRow[gatewayv1.TLSRouteList, gatewayv1.TLSRoute](Kind{
		Resource: "tlsroutes", OlderVersions: []string{"v1alpha3", "v1alpha2"}, WritesStatus: true,
		keepsAnnotation: translator.ReadsAnnotation,
	}),
	gatewayRow[gatewayv1.TCPRouteList, gatewayv1.TCPRoute](Kind{
		Resource: "tcproutes", OlderVersions: []string{"v1alpha2"}, WritesStatus: true,
		keepsAnnotation: translator.ReadsAnnotation,
	}),
	gatewayRow[gatewayv1.UDPRouteList, gatewayv1.UDPRoute](Kind{
		Resource: "udproutes", OlderVersions: []string{"v1alpha2"}, WritesStatus: true,
		keepsAnnotation: translator.ReadsAnnotation,
	}),
	gatewayRow[gatewayv1.ReferenceGrantList, gatewayv1.ReferenceGrant](Kind{
		Resource: "referencegrants", OlderVersions: []string{"v1beta1", "v1alpha2"},
	}),
	// v1alpha2 of the policy has other fields.
	gatewayRow[gatewayv1.BackendTLSPolicyList, gatewayv1.BackendTLSPolicy](Kind{
		Resource: "backendtlspolicies", OlderVersions: []string{"v1alpha3"}, WritesStatus: true,
	}),
}

// gatewayRow completes the row of one of Gateway API's own kinds, of which every field is kept.
func gatewayRow[L, T any, PL pointer[L], PT objectPointer[T]](k Kind) Kind {
	k.API.Group, k.API.Version, k.ForGateways = gatewayv1.GroupName, gatewayv1.GroupVersion.Version, true
	return row[L, T, PL](k, func(PT) {})
}

// Custom reports whether the kind comes from a CRD, which a cluster may lack or have in an older version.
func (k Kind) Custom() bool { return k.API.Group == gatewayv1.GroupName }

// Versions are those that can be read into the kind's Go type, the newest first.
func (k Kind) Versions() []string { return append([]string{k.API.Version}, k.OlderVersions...) }
