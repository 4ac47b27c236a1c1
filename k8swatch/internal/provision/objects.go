package provision

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
)

const (
	// InstallationLabel is on every Service and EndpointSlice that is made for a Gateway.
	InstallationLabel = "lintel.dev/installation"
	// gatewayAnnotation has the Gateway's whole name, which may be too long for a label.
	gatewayAnnotation = "lintel.dev/gateway"
	// appliedAnnotation is a hash of all that was last applied. It shows when a field is no longer wanted.
	appliedAnnotation = "lintel.dev/applied"

	managedByLabel = "app.kubernetes.io/managed-by"
	manager        = "lintel"
)

// LabelValue is a name as it is, or shortened and followed by its hash if it is too long for a label.
func LabelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	return fmt.Sprintf("%.52s-%s", name, hash(name))
}

func hash(text string) string { return fmt.Sprintf("%.5x", sha256.Sum256([]byte(text))) }

// serviceName is NAME-lintel. A Service's name is shorter than a Gateway's, has no dot and starts with a
// letter, so other names get a hash, which keeps them apart.
func serviceName(gateway string) string {
	if name := gateway + "-" + manager; len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	return fmt.Sprintf("gw-%.42s-%s-%s", strings.ReplaceAll(gateway, ".", "-"), manager, hash(gateway))
}

// gatewayOf is the Gateway that a Service or an EndpointSlice was made for. A copy that someone has made
// under another name has none.
func gatewayOf(o object.Object) (ref object.Ref, ok bool) {
	var service, gateway string
	switch o := o.(type) {
	case *corev1.Service:
		service, gateway = o.Name, o.Annotations[gatewayAnnotation]
	case *discoveryv1.EndpointSlice:
		service, gateway = o.Labels[discoveryv1.LabelServiceName], o.Annotations[gatewayAnnotation]
	default:
		return ref, false
	}
	return object.Ref{Kind: object.Gateway, Namespace: o.GetNamespace(), Name: gateway}, service == serviceName(gateway)
}

func protocol(port gatewayapi.Port) corev1.Protocol {
	if port.UDP {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}

func portName(port gatewayapi.Port) string {
	return fmt.Sprintf("%s-%d", strings.ToLower(string(protocol(port))), port.Port)
}

// metadata has the Gateway's infrastructure labels and annotations, which cannot replace Lintel's own.
func metadata(g *gatewayv1.Gateway, installation string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: g.Namespace, Labels: map[string]string{}, Annotations: map[string]string{}}
	if infrastructure := g.Spec.Infrastructure; infrastructure != nil {
		for key, value := range infrastructure.Labels {
			meta.Labels[string(key)] = string(value)
		}
		for key, value := range infrastructure.Annotations {
			meta.Annotations[string(key)] = string(value)
		}
	}
	maps.Copy(meta.Labels, map[string]string{
		InstallationLabel:                  installation,
		gatewayv1.GatewayNameLabelKey:      LabelValue(g.Name),
		gatewayv1.GatewayClassNameLabelKey: LabelValue(string(g.Spec.GatewayClassName)),
	})
	meta.Annotations[gatewayAnnotation] = g.Name
	return meta
}

// service has no selector, because one cannot reach Envoy's pods in another namespace.
func (w *work) service(ports []gatewayapi.Port) (*corev1.Service, error) {
	g := w.gateway.object
	service := &corev1.Service{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: string(object.Service)}, ObjectMeta: metadata(g, w.installation),
		Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer},
	}
	service.Name = serviceName(g.Name)
	service.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: gatewayv1.GroupVersion.String(), Kind: string(object.Gateway), Name: g.Name, UID: g.UID, Controller: new(true),
	}}
	// How traffic may enter the cluster is the operator's choice, so it is taken from the installed Service.
	from, spec := &w.installed.Spec, &service.Spec
	spec.ExternalTrafficPolicy, spec.LoadBalancerClass = from.ExternalTrafficPolicy, from.LoadBalancerClass
	spec.IPFamilyPolicy, spec.IPFamilies = from.IPFamilyPolicy, from.IPFamilies
	spec.LoadBalancerSourceRanges = from.LoadBalancerSourceRanges
	for _, address := range g.Spec.Addresses {
		if spec.LoadBalancerIP == "" {
			spec.LoadBalancerIP = address.Value
		}
	}
	for _, port := range ports {
		spec.Ports = append(spec.Ports, corev1.ServicePort{
			Name: portName(port), Protocol: protocol(port), Port: int32(port.Port), TargetPort: intstr.FromInt32(int32(port.Target)),
		})
	}
	text, err := json.Marshal(service)
	service.Annotations[appliedAnnotation] = hash(string(text))
	return service, err
}

// slice copies one of the fleet's. Its endpoints keep their nodes and conditions, which
// externalTrafficPolicy: Local and draining depend on.
func (w *work) slice(service *corev1.Service, from *discoveryv1.EndpointSlice, ports []gatewayapi.Port) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metadata(w.gateway.object, w.installation), AddressType: from.AddressType, Endpoints: from.Endpoints,
	}
	slice.Name = service.Name + "-" + hash(from.Name)
	slice.Labels[discoveryv1.LabelServiceName], slice.Labels[discoveryv1.LabelManagedBy] = service.Name, "lintel.dev"
	slice.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "v1", Kind: string(object.Service), Name: service.Name, UID: service.UID, Controller: new(true),
	}}
	for _, port := range ports {
		slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{
			Name: new(portName(port)), Protocol: new(protocol(port)), Port: new(int32(port.Target)),
		})
	}
	return slice
}
