package gateway

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// backend is a backendRef.
type backend struct {
	id      model.BackendID
	field   string
	weight  uint32
	filters filters
	// invalid is set for a reference that leads nowhere.
	invalid bool
}

func (p *ruleParser) backend(r *rule, in *gatewayv1.HTTPBackendRef, field string) backend {
	instead := "its share of the requests gets 500"
	if !speaksHTTP(p.route.Ref.Kind) {
		instead = "its share of the traffic is refused"
	}
	b := p.service(in.BackendObjectReference, field, instead)
	b.weight = uint32(min(max(resolve.Or(in.Weight, 1), 0), million))
	p.readFilters(r, &b.filters, in.Filters, field, true)
	return b
}

// service resolves a reference to a Service. instead is what applies if that fails.
func (p *ruleParser) service(to gatewayv1.BackendObjectReference, field, instead string) backend {
	id, f := p.backendID(to, field)
	if f != nil {
		f.Instead = instead
		p.unresolved(f)
	}
	return backend{id: id, field: field, invalid: f != nil}
}

func (p *ruleParser) backendID(to gatewayv1.BackendObjectReference, field string) (model.BackendID, *fault) {
	from := p.route.Ref
	ref := coreRef(from, object.Service, to.Group, to.Kind, to.Namespace, to.Name)
	if ref.Kind != object.Service {
		return model.BackendID{}, newFault(gatewayv1.RouteReasonInvalidKind, problem.BackendUnsupported, field,
			string(to.Name),
			"it is not a Service", `give it the group "" and the kind Service`)
	}
	if f := granted(p.view, from, ref, field); f != nil {
		return model.BackendID{}, f
	}
	const notFound = gatewayv1.RouteReasonBackendNotFound
	number := resolve.Or(to.Port, 0)
	port, fault := resolve.ServicePort(p.view, ref, resolve.PortName{Number: number}, from.Kind == object.UDPRoute)
	if fault != nil {
		return model.BackendID{}, because(notFound, fault.At(field, fmt.Sprintf("%s:%d", to.Name, number)))
	} else if int32(port.Port) != number {
		return model.BackendID{}, newFault(notFound, problem.PortNotFound, field+".port", fmt.Sprint(number),
			ref.String()+" has no such port", "write the number of one of the Service's own ports")
	}
	p.route.Services = append(p.route.Services, ref)
	switch {
	case !speaksHTTP(from.Kind):
		port.Variant.Protocol = model.Opaque
	case from.Kind == object.GRPCRoute || port.AppProtocol == "kubernetes.io/h2c":
		port.Variant.Protocol = model.HTTP2
	}
	if from.Kind != object.UDPRoute {
		port.Variant.TLS = backendTLS(p.view, ref, portName(p.view.Service(ref), number))
	}
	return port.BackendID, nil
}

func portName(service *corev1.Service, number int32) string {
	for _, p := range service.Spec.Ports {
		if p.Port == number && p.Protocol != corev1.ProtocolUDP {
			return p.Name
		}
	}
	return ""
}

// target is the backend as one listener reaches it, and has it served.
func (b *backend) target(view View, a *Attachment, r *resolve.Report) model.Target {
	if b.invalid {
		return model.Target{Invalid: true, Weight: b.weight}
	}
	id := b.id
	if !speaksHTTP(a.route.Ref.Kind) && !a.listener.terminates {
		id.Variant.TLS = model.BackendTLS{} // The connection is passed on as it came.
	} else if id.Variant.TLS.Enabled {
		id.Variant.TLS.Secret = a.listener.clientCertificate
	}
	if !view.UseBackend(id) && (!id.Variant.TLS.Enabled || trusts(id.Variant.TLS)) {
		r.Add(a.route.Ref, resolve.NoEndpoints(id).At(b.field, id.Service))
	}
	return model.Target{Backend: id, Weight: b.weight, Request: b.filters.request, Response: b.filters.response}
}

// targets are a rule's backends that have a share.
func (r *rule) targets(view View, a *Attachment, report *resolve.Report) (targets []model.Target) {
	for i := range r.backends {
		if b := &r.backends[i]; b.weight > 0 {
			targets = append(targets, b.target(view, a, report))
		}
	}
	return targets
}

// streamTargets are those of a route that takes whole connections. There is at least one.
func (a *Attachment) streamTargets(view View, r *resolve.Report) (targets []model.Target) {
	for i := 0; i < len(a.route.rules) && a.route.guards.closed == ""; i++ {
		targets = append(targets, a.route.rules[i].targets(view, a, r)...)
	}
	if len(targets) == 0 {
		return []model.Target{{Invalid: true, Weight: 1}}
	}
	return targets
}
