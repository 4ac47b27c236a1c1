package resolve

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/model"
)

// BuildBackend finds where a backend's traffic goes. Whoever uses it reports what is wrong.
func BuildBackend(view View, id model.BackendID) *model.Backend {
	backend := &model.Backend{ID: id, EjectOn5xx: view.Flags().EjectOn5xx}
	if id.Host != "" {
		backend.DNS = &model.DNSTarget{Name: id.Host, Port: id.Port}
		return backend
	}
	ref := ServiceRef(id.Namespace, id.Service)
	backend.Source.Object = ref
	if !secure(view, backend) {
		return backend
	}
	service := view.Service(ref)
	if service == nil || id.Port == 0 {
		return backend
	}
	ports := portsOf(service, id.UDP)
	var port corev1.ServicePort
	if i := slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return p.Port == int32(id.Port) }); i >= 0 {
		port = ports[i]
	}
	clusterIP, headless := netip.ParseAddr(service.Spec.ClusterIP)
	switch {
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		if checkExternalName(view, ref, service.Spec.ExternalName) == nil {
			backend.DNS = &model.DNSTarget{Name: CanonicalHost(service.Spec.ExternalName), Port: cmp.Or(uint16(port.TargetPort.IntVal), id.Port)}
		}
	case port.Port == 0:
	case id.Variant.ClusterIP && headless == nil:
		backend.Endpoints = []model.Endpoint{{Address: netip.AddrPortFrom(clusterIP.WithZone(""), id.Port)}}
	default:
		choosePods(view, backend, service, port.Name)
	}
	return backend
}
