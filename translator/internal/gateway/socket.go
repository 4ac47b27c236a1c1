package gateway

import (
	"cmp"
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// The names of the Ingress input's listeners.
const ingressHTTP, ingressHTTPS = "http", "https"

// socket is the listener of the model that serves a port of a Gateway.
type socket struct {
	name     string
	protocol model.ListenerProtocol
	// port is what clients dial.
	port uint16
	// target is the port that the installed Service sends to, for the shared class.
	target uint16
	shared bool
}

func (s socket) udp() bool { return s.protocol == model.ListenUDP }

// ofIngress reports whether the Ingress input makes the listener, and builds its hosts.
func (s socket) ofIngress() bool { return s.name == ingressHTTP || s.name == ingressHTTPS }

func (s socket) hosts() model.HostSet {
	if s.ofIngress() {
		return ""
	}
	return model.HostSet(s.name)
}

func (s socket) suffix() string {
	if s.udp() {
		return fmt.Sprintf("/%d/udp", s.port)
	}
	return fmt.Sprintf("/%d", s.port)
}

// portKey is shared by the sockets that would bind the same port if none were assigned to them.
func (s socket) portKey() string { return "port" + s.suffix() }

func (s socket) keys() []string {
	if s.ofIngress() {
		return []string{s.name}
	}
	return []string{s.name, s.portKey()}
}

func socketOf(view View, p *Parent, port int32, protocol model.ListenerProtocol, field string) (socket, *fault) {
	s := socket{protocol: protocol, port: uint16(port), shared: p.gateway.shared}
	unavailable := func(message, fix string) *fault {
		return newFault(gatewayv1.ListenerReasonPortUnavailable, problem.ListenerInvalid, field, fmt.Sprint(port),
			message, fix)
	}
	if s.name = "gw/" + p.Gateway.Key() + s.suffix(); port < 1 || port > math.MaxUint16 {
		return s, unavailable("it is not a port", "write a number from 1 to 65535")
	} else if !s.shared {
		return s, nil
	}
	flags := view.Flags()
	s.name, s.target = "shared"+s.suffix(), installedTarget(view, s)
	needs := protocol
	switch {
	case s.target == 0:
		return s, unavailable("the installed Service does not have this port",
			"use one of its ports, or a dedicated GatewayClass")
	case takenByStream(view, s):
		return s, unavailable("the ConfigMap of TCP or UDP services has this port", "use another port")
	case s.udp():
	case s.target == flags.HTTPPort:
		s.name, needs = ingressHTTP, model.ListenHTTP
	case s.target == flags.HTTPSPort:
		s.name, needs = ingressHTTPS, model.ListenTLS
	}
	if needs != protocol {
		return s, unavailable("the installed Service sends this port to Envoy's "+s.name+" port",
			"use the protocol of that port, or a dedicated GatewayClass")
	}
	return s, nil
}

// installedTarget is the Envoy port behind a port of the installed Service, or zero. Where that Service
// is not known, it is taken to have the usual two ports and to pass any other on as it is.
func installedTarget(view View, s socket) uint16 {
	flags := view.Flags()
	ports := []corev1.ServicePort{
		{Port: 80, TargetPort: intstr.FromString(ingressHTTP)},
		{Port: 443, TargetPort: intstr.FromString(ingressHTTPS)},
		{Port: int32(s.port)}, {Port: int32(s.port), Protocol: corev1.ProtocolUDP},
	}
	if !flags.EnvoyService.IsZero() {
		if service := view.Service(flags.EnvoyService); service != nil {
			ports = service.Spec.Ports
		}
	}
	for _, p := range ports {
		switch {
		case p.Port != int32(s.port) || (p.Protocol == corev1.ProtocolUDP) != s.udp():
		case p.TargetPort.StrVal == ingressHTTP:
			return flags.HTTPPort
		case p.TargetPort.StrVal == ingressHTTPS:
			return flags.HTTPSPort
		case p.TargetPort.Type == intstr.Int:
			return uint16(cmp.Or(p.TargetPort.IntVal, p.Port))
		}
	}
	return 0
}

func takenByStream(view View, s socket) bool {
	ref := view.Flags().TCPServices
	if s.udp() {
		ref = view.Flags().UDPServices
	}
	return !ref.IsZero() && view.ConfigMap(ref) != nil && view.ConfigMap(ref).Data[fmt.Sprint(s.target)] != ""
}

// BuildListener is nil for a name that no listener of a Gateway has, or that the Ingress input makes.
func BuildListener(view View, name string) (*model.Listener, []problem.Problem) {
	first := view.FirstListener(name)
	if first == nil || first.socket.name != name || first.socket.ofIngress() {
		return nil, nil
	}
	s, r := first.socket, &resolve.Report{}
	l := &model.Listener{
		Name: name, Source: model.Source{Object: first.ID.Parent, Field: first.field},
		Protocol: s.protocol, PublicPort: s.port, Port: boundPort(view, first, r), Dedicated: true,
	}
	if l.Scheme() == "" {
		// Of several routes the oldest gets the traffic, as nothing in a connection could choose another.
		l.Targets = []model.Target{{Invalid: true, Weight: 1}}
		if attached := view.Attachments(first.Host); len(attached) > 0 {
			l.Targets = attached[0].streamTargets(view, r)
		}
		return l, r.Problems
	}
	l.Hosts = s.hosts()
	// Validation is set for a port, so any HTTPS listener of the Gateway's own has the same.
	if gateway := view.Parent(first.gateway); s.protocol == model.ListenTLS && gateway != nil && !s.shared {
		if in, field := validationFor(gateway.gateway.frontend, s.port); in != nil {
			l.ClientValidation, _ = clientValidation(view, gateway.Ref, in, field)
		}
	}
	return l, r.Problems
}

// boundPort is the port that Envoy binds for a listener's socket, or zero while it has none.
func boundPort(view View, l *Listener, r *resolve.Report) uint16 {
	flags, s := view.Flags(), l.socket
	switch {
	case s.shared:
		return s.target
	case !flags.GatewayPorts.IsZero():
		return view.Assignments()[gatewayapi.Socket{Gateway: l.gateway, Port: s.port, UDP: s.udp()}.String()]
	case view.FirstListener(s.portKey()).socket.name == s.name &&
		(s.udp() || s.port != flags.HTTPPort && s.port != flags.HTTPSPort):
		return s.port
	case flags.Loopback && flags.SharedTicketKeys: // Only serve has keys, and only it binds ports.
		r.Add(l.ID.Parent, problem.Problem{Code: problem.GatewayUnreachable, Field: l.field + ".port",
			Value:   fmt.Sprint(s.port),
			Message: "without a cluster Envoy binds a Gateway's own port, and another listener has this one",
			Instead: "the listener is not served", Fix: "use another port, or the shared GatewayClass"})
	}
	return 0
}
