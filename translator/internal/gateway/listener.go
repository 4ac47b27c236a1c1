package gateway

import (
	"cmp"
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// ListenerID names a listener of a Gateway or a ListenerSet.
type ListenerID struct {
	Parent object.Ref
	Name   gatewayv1.SectionName
}

func (id ListenerID) String() string { return fmt.Sprintf("the listener %s of %s", id.Name, id.Parent) }

// Listener is one of a Parent's.
type Listener struct {
	ID ListenerID
	// Host is the listener's host name, in the set of its socket.
	Host model.HostID
	// Sockets is empty for a listener that is not served. Otherwise the first is the name of its socket.
	// The second, if any, is shared with every listener that wants the same port of the proxies.
	Sockets []string

	age      age
	field    string
	socket   socket
	protocol gatewayv1.ProtocolType
	// ownGateway is set for a Gateway's own listener, which wins over any of its ListenerSets'.
	ownGateway bool
	gateway    object.Ref
	gatewayAge age
	// outsider is set if --host-owner gives the listener's name to other namespaces. Their routes may still use it.
	outsider bool
	kinds    []object.Kind
	routes   namespaces

	// terminates is set if TLS ends at the proxy. The certificate is then zero only with a fault, or if
	// the listener borrows one as an Ingress without TLS does.
	terminates, borrows bool
	certificate         object.Ref
	validation          *model.ClientValidation
	clientCertificate   object.Ref

	// refused keeps a listener from being accepted, and unresolved names its first unusable reference.
	refused, unresolved *fault
	// conflicted is set if refused is a conflict.
	conflicted bool
}

// usable is false for a listener that lacks the certificate that it needs.
func (l *Listener) usable() bool { return !l.terminates || l.borrows || !l.certificate.IsZero() }

// protocols has the socket that each protocol needs, and the routes that it takes.
var protocols = map[gatewayv1.ProtocolType]struct {
	socket model.ListenerProtocol
	kinds  []object.Kind
}{
	gatewayv1.HTTPProtocolType:  {model.ListenHTTP, []object.Kind{object.HTTPRoute, object.GRPCRoute}},
	gatewayv1.HTTPSProtocolType: {model.ListenTLS, []object.Kind{object.HTTPRoute, object.GRPCRoute}},
	gatewayv1.TLSProtocolType:   {model.ListenTLS, []object.Kind{object.TLSRoute}},
	gatewayv1.TCPProtocolType:   {model.ListenTCP, []object.Kind{object.TCPRoute}},
	gatewayv1.UDPProtocolType:   {model.ListenUDP, []object.Kind{object.UDPRoute}},
}

// mostListeners is what an API server allows one object. Each is compared with every other.
const mostListeners = 64

func parseListeners(view View, p *Parent, declared []gatewayv1.Listener, r *resolve.Report) []*Listener {
	if len(declared) > mostListeners {
		message := fmt.Sprintf("there are %d listeners, and the limit is %d", len(declared), mostListeners)
		p.refused = cmp.Or(p.refused, newFault(gatewayv1.GatewayReasonListenersNotValid, problem.GatewayInvalid,
			"spec.listeners", "", message, "spread them over several ListenerSets"))
		return nil
	}
	listeners := make([]*Listener, len(declared))
	for i := range declared {
		listeners[i] = parseListener(view, p, &declared[i], fmt.Sprintf("spec.listeners[%d]", i), r)
		if slices.ContainsFunc(listeners[:i], func(earlier *Listener) bool { return earlier.ID == listeners[i].ID }) {
			listeners[i].unsupported("name", string(declared[i].Name), "an earlier listener has this name", "rename it")
		}
	}
	conflicts := conflictsWithin(view, listeners)
	for i, l := range listeners {
		if conflicts[i] != nil {
			l.refused, l.conflicted = conflicts[i], true
		}
		if l.refused == nil && p.refused == nil {
			l.Sockets = l.socket.keys()
		}
		report(r, p.Ref, l.refused, l.unresolved)
	}
	return listeners
}

func parseListener(view View, p *Parent, in *gatewayv1.Listener, field string, r *resolve.Report) *Listener {
	l := &Listener{
		ID: ListenerID{p.Ref, in.Name}, age: p.age, gatewayAge: p.gateway.age, field: field, protocol: in.Protocol,
		ownGateway: p.Ref == p.Gateway, gateway: p.Gateway, clientCertificate: p.gateway.clientCertificate,
	}
	protocol, known := protocols[in.Protocol]
	if !known {
		l.refused = newFault(gatewayv1.ListenerReasonUnsupportedProtocol, problem.ListenerInvalid, field+".protocol",
			string(in.Protocol), "Lintel does not serve this protocol", "write HTTP, HTTPS, TLS, TCP or UDP")
		return l
	}
	l.readAllowedRoutes(in.AllowedRoutes, protocol.kinds)
	l.socket, l.refused = socketOf(view, p, in.Port, protocol.socket, field+".port")
	l.Host = model.HostID{Set: l.socket.hosts(), Name: model.CatchAll}
	if in.Hostname != nil && protocol.socket != model.ListenTCP && protocol.socket != model.ListenUDP {
		var ok bool
		if l.Host.Name, ok = hostname(*in.Hostname); !ok {
			l.unsupported("hostname", string(*in.Hostname), "it is not a DNS name", hostnameFix)
		}
	}
	if l.socket.shared {
		_, l.outsider = hosting.ReservedBy(view.Flags().HostOwners, p.Ref.Namespace, l.Host.Name)
	}
	if protocol.socket == model.ListenTLS {
		l.readTLS(view, p, cmp.Or(in.TLS, &gatewayv1.ListenerTLSConfig{}), r)
	}
	return l
}

func (l *Listener) unsupported(field, value, message, fix string) {
	l.refused = cmp.Or(l.refused,
		newFault(gatewayv1.ListenerReasonUnsupportedValue, problem.ListenerInvalid, l.field+"."+field, value, message,
			fix))
}

func (l *Listener) readAllowedRoutes(allowed *gatewayv1.AllowedRoutes, possible []object.Kind) {
	l.kinds, l.routes = possible, namespaces{from: gatewayv1.NamespacesFromSame}
	if allowed == nil {
		return
	}
	if n := allowed.Namespaces; n != nil {
		l.routes = namespaces{resolve.Or(n.From, gatewayv1.NamespacesFromSame), n.Selector}
	}
	if len(allowed.Kinds) > 0 {
		l.kinds = nil
	}
	for i, k := range allowed.Kinds {
		kind := object.Kind(k.Kind)
		if resolve.Or(k.Group, gatewayv1.GroupName) != gatewayv1.GroupName || !slices.Contains(possible, kind) {
			f := newFault(gatewayv1.ListenerReasonInvalidRouteKinds, problem.ListenerInvalid,
				fmt.Sprintf("%s.allowedRoutes.kinds[%d]", l.field, i), string(kind),
				"a listener for "+string(l.protocol)+" cannot take this kind", fmt.Sprintf("list only %v", possible))
			f.Instead = "the entry is left out"
			l.unresolved = cmp.Or(l.unresolved, f)
		} else if !slices.Contains(l.kinds, kind) {
			l.kinds = append(l.kinds, kind)
		}
	}
}

func (l *Listener) readTLS(view View, p *Parent, tls *gatewayv1.ListenerTLSConfig, r *resolve.Report) {
	mode := resolve.Or(tls.Mode, gatewayv1.TLSModeTerminate)
	l.terminates = mode == gatewayv1.TLSModeTerminate
	switch {
	case !l.terminates && (mode != gatewayv1.TLSModePassthrough || l.protocol == gatewayv1.HTTPSProtocolType):
		l.unsupported("tls.mode", string(mode), "this mode does not go with "+string(l.protocol), "write Terminate")
	case p.gateway.shared && l.protocol == gatewayv1.HTTPSProtocolType && len(tls.CertificateRefs) == 0 &&
		len(tls.Options) == 1 && tls.Options[gatewayapi.DefaultCertificate] == "true":
		l.borrows = true
	case len(tls.Options) > 0:
		l.unsupported("tls.options", "", "they may be meant to keep clients out, and Lintel reads only "+
			gatewayapi.DefaultCertificate+", on an HTTPS listener of the shared class with no certificate",
			"remove them")
	}
	if !l.terminates {
		return
	}
	var f *fault
	if !l.borrows {
		l.certificate, f = listenerCertificate(view, p.Ref, tls.CertificateRefs, l.field+".tls.certificateRefs", r)
	}
	l.unresolved = cmp.Or(f, l.unresolved)
	if l.protocol != gatewayv1.HTTPSProtocolType {
		return
	}
	switch validation, field := validationFor(p.gateway.frontend, l.socket.port); {
	case validation == nil:
	case p.gateway.shared:
		l.unsupported("protocol", string(l.protocol),
			"the Gateway's "+field+" would hold for every Ingress on the port too",
			"use a dedicated GatewayClass for client certificates")
	default:
		if l.validation, f = clientValidation(view, p.Gateway, validation, field); f == nil {
			return
		}
		if l.unresolved = f; l.validation == nil {
			l.refused = cmp.Or(l.refused, newFault(gatewayv1.ListenerReasonNoValidCACertificate,
				problem.ListenerInvalid,
				l.field, "", "there is no usable CA to check clients with", "correct the Gateway's "+field).indirect())
		}
	}
}
