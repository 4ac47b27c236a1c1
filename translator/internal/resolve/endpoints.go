package resolve

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lintel-ingress/lintel/internal/model"
)

// pod is an endpoint that can be sent to.
type pod struct {
	model.Endpoint
	// zone is where it runs, and hint the zone that Kubernetes wants it to serve.
	zone, hint string
}

// choosePods gives a backend its endpoints as kube-proxy would: the ready pods or, with none, those
// that are terminating but still serving.
func choosePods(view View, backend *model.Backend, service *corev1.Service, portName string) {
	var pods []pod
	for _, slice := range view.EndpointSlices(ServiceRef(backend.ID.Namespace, backend.ID.Service)) {
		pods = append(pods, servingPods(slice, portName, view.Flags().Loopback)...)
	}
	if slices.ContainsFunc(pods, func(p pod) bool { return !p.Terminating }) {
		pods = slices.DeleteFunc(pods, func(p pod) bool { return p.Terminating })
	}
	slices.SortFunc(pods, func(a, b pod) int {
		return cmp.Or(a.Address.Compare(b.Address), cmp.Compare(a.Pod, b.Pod),
			cmp.Compare(a.hint, b.hint), cmp.Compare(a.zone, b.zone))
	})
	pods = slices.CompactFunc(pods, func(a, b pod) bool { return a.Address == b.Address })

	// Hints count only if every pod has one. A hash must lead to the same pod from every zone.
	hinted := len(pods) > 0 && !slices.ContainsFunc(pods, func(p pod) bool { return p.hint == "" })
	backend.Zoned = (hinted || prefersZone(service)) && backend.ID.Variant.Balancer != model.RingHash
	for _, p := range pods {
		switch {
		case !backend.Zoned || p.Terminating:
		case hinted:
			p.Zone = p.hint
		default:
			p.Zone = p.zone
		}
		backend.Endpoints = append(backend.Endpoints, p.Endpoint)
	}
}

// prefersZone takes a preference for the same node as one for its zone, which is kube-proxy's second choice.
func prefersZone(service *corev1.Service) bool {
	asked := Or(service.Spec.TrafficDistribution, "")
	return asked == "PreferClose" || asked == "PreferSameZone" || asked == "PreferSameNode"
}

func servingPods(slice *discoveryv1.EndpointSlice, portName string, allowLocal bool) (pods []pod) {
	i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
		return Or(p.Name, "") == portName && validPort(Or(p.Port, 0))
	})
	if i < 0 {
		return nil
	}
	for _, e := range slice.Endpoints {
		ready := Or(e.Conditions.Ready, true)
		lastResort := Or(e.Conditions.Serving, true) && Or(e.Conditions.Terminating, false)
		if len(e.Addresses) == 0 || !ready && !lastResort {
			continue
		}
		// Kubernetes gives no meaning to any address but the first.
		address, err := netip.ParseAddr(e.Addresses[0])
		if err != nil || address.Zone() != "" || localAddress(address) && !allowLocal {
			continue
		}
		p := pod{zone: zoneName(Or(e.Zone, "")), hint: zoneName(hintedZone(e))}
		p.Address, p.Terminating = netip.AddrPortFrom(address.Unmap(), uint16(*slice.Ports[i].Port)), !ready
		if e.TargetRef != nil {
			p.Pod = e.TargetRef.Name
		}
		pods = append(pods, p)
	}
	return pods
}

// hintedZone is one zone, as Envoy puts a pod in no more. Of several, the pod's own comes first.
func hintedZone(e discoveryv1.Endpoint) string {
	if e.Hints == nil || len(e.Hints.ForZones) == 0 {
		return ""
	}
	if own := Or(e.Zone, ""); slices.Contains(e.Hints.ForZones, discoveryv1.ForZone{Name: own}) {
		return own
	}
	return e.Hints.ForZones[0].Name
}

// zoneName drops what no node can have as its zone, as a slice may be written by hand.
func zoneName(name string) string {
	if name == "" || len(validation.IsValidLabelValue(name)) > 0 {
		return ""
	}
	return name
}
