package status

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// addresses are IP addresses and host names, sorted and joined by commas so that they compare with ==.
type addresses string

func joinAddresses(list []string) addresses {
	list = slices.DeleteFunc(slices.Clone(list), func(a string) bool { return a == "" || a == corev1.ClusterIPNone })
	slices.Sort(list)
	return addresses(strings.Join(slices.Compact(list), ","))
}

func ingressAddresses(ingress *networkingv1.Ingress) addresses {
	var list []string
	for _, entry := range ingress.Status.LoadBalancer.Ingress {
		list = append(list, entry.IP, entry.Hostname)
	}
	return joinAddresses(list)
}

// ServiceAddresses lists where a published Service is reached, by ingress-nginx's rules.
func ServiceAddresses(service *corev1.Service) []string {
	var list []string
	switch spec := service.Spec; {
	case spec.Type == corev1.ServiceTypeExternalName:
		list = []string{strings.TrimSuffix(spec.ExternalName, ".")}
	case spec.Type == corev1.ServiceTypeLoadBalancer:
		list = slices.Clone(spec.ExternalIPs)
		for _, entry := range service.Status.LoadBalancer.Ingress {
			list = append(list, entry.IP, entry.Hostname)
		}
	case spec.Type == corev1.ServiceTypeNodePort && len(spec.ExternalIPs) > 0:
		list = spec.ExternalIPs
	default:
		list = []string{spec.ClusterIP}
	}
	return joinAddresses(list).list()
}

func (a addresses) list() []string {
	return strings.FieldsFunc(string(a), func(r rune) bool { return r == ',' })
}

func (a addresses) status() networkingv1.IngressStatus {
	var status networkingv1.IngressStatus
	for _, address := range a.list() {
		entry := networkingv1.IngressLoadBalancerIngress{Hostname: address}
		if _, err := netip.ParseAddr(address); err == nil {
			entry = networkingv1.IngressLoadBalancerIngress{IP: address}
		}
		status.LoadBalancer.Ingress = append(status.LoadBalancer.Ingress, entry)
	}
	return status
}
