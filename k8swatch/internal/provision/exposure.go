package provision

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
)

// Exposure is how far a dedicated Gateway is from being reachable.
type Exposure struct {
	// Service is nil until there is one.
	Service *corev1.Service
	// Open are those of the Gateway's ports that the Service and its EndpointSlices lead to Envoy.
	Open []gatewayapi.Port
	// Failure is why the Gateway cannot get its Service or a port.
	Failure error
}

// ExposureOf is the zero Exposure for a Gateway that is not dedicated.
func (p *Provisioner) ExposureOf(ref object.Ref) Exposure {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := p.gateways[ref]
	if g == nil || !g.dedicated {
		return Exposure{}
	}
	e := Exposure{Failure: g.failure}
	switch {
	case p.options.Flags.EnvoyService.IsZero():
		e.Failure = errors.New("the control plane has no --envoy-service, so it does not know Envoy's pods")
	case e.Failure == nil && slices.ContainsFunc(g.ports, func(port gatewayapi.Port) bool { return port.Target == 0 }):
		e.Failure = p.record.failure
	}
	if o := p.owned[ref]; o != nil && o.service != nil {
		e.Service = o.service
		e.Open = slices.DeleteFunc(slices.Clone(g.ports), func(port gatewayapi.Port) bool {
			return !hasPort(o.service, port) || len(p.fleet) > 0 && !o.leadsTo(port.Target)
		})
	}
	return e
}

func hasPort(service *corev1.Service, port gatewayapi.Port) bool {
	return service != nil && slices.ContainsFunc(service.Spec.Ports, func(has corev1.ServicePort) bool {
		return has.Name == portName(port) && has.Port == int32(port.Port) && has.TargetPort.IntVal == int32(port.Target)
	})
}

// leadsTo reports whether an EndpointSlice names one of Envoy's ports.
func (o *owned) leadsTo(target uint16) bool {
	named := func(port discoveryv1.EndpointPort) bool { return port.Port != nil && *port.Port == int32(target) }
	for _, slice := range o.slices {
		if slices.ContainsFunc(slice.Ports, named) {
			return true
		}
	}
	return false
}
