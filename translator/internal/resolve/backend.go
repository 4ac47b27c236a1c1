package resolve

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/lintel-ingress/lintel/internal/model"
)

// BuildBackend finds where a backend's traffic goes. Whoever uses it reports what is wrong.
func BuildBackend(view View, id model.BackendID) *model.Backend {
	backend := &model.Backend{ID: id}
	if id.Host != "" {
		backend.DNS = &model.DNSTarget{Name: id.Host, Port: id.Port}
		return backend
	}
	ref := ServiceRef(id.Namespace, id.Service)
	backend.Source.Object = ref
	if tls := id.Variant.TLS; !tls.Secret.IsZero() {
		trust, client, fault := UpstreamSecret(view, tls.Secret, tls.VerifyName != "")
		if fault != nil {
			return backend
		}
		backend.Source.Object, backend.Trust, backend.ClientCertificate = tls.Secret, trust, client
	}
	service := view.Service(ref)
	if service == nil || id.Port == 0 || id.Variant.TLS.VerifyName != "" && backend.Trust == nil {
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
		for _, slice := range view.EndpointSlices(ref) {
			backend.Endpoints = append(backend.Endpoints, readyEndpoints(slice, port.Name, view.Flags().Loopback)...)
		}
		slices.SortFunc(backend.Endpoints, func(a, b model.Endpoint) int { return cmp.Or(a.Address.Compare(b.Address), cmp.Compare(a.Pod, b.Pod)) })
		backend.Endpoints = slices.CompactFunc(backend.Endpoints, func(a, b model.Endpoint) bool { return a.Address == b.Address })
	}
	return backend
}

func readyEndpoints(slice *discoveryv1.EndpointSlice, portName string, allowLocal bool) (endpoints []model.Endpoint) {
	i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
		return Or(p.Name, "") == portName && validPort(Or(p.Port, 0))
	})
	if i < 0 {
		return nil
	}
	for _, e := range slice.Endpoints {
		if len(e.Addresses) == 0 || !Or(e.Conditions.Ready, true) {
			continue
		}
		// Kubernetes gives no meaning to any address but the first.
		address, err := netip.ParseAddr(e.Addresses[0])
		if err != nil || address.Zone() != "" || localAddress(address) && !allowLocal {
			continue
		}
		endpoint := model.Endpoint{Address: netip.AddrPortFrom(address.Unmap(), uint16(*slice.Ports[i].Port))}
		if e.TargetRef != nil {
			endpoint.Pod = e.TargetRef.Name
		}
		endpoints = append(endpoints, endpoint)
	}
	return endpoints
}
