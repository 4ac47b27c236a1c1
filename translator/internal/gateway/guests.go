package gateway

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// Guests is what the Gateways of the shared class bring to one of the Ingress input's hosts.
func Guests(view View, name string, r *resolve.Report) (guests hosting.Guests) {
	if view.Flags().SharedGatewayClass == "" {
		return guests
	}
	id, names, namespaces := model.HostID{Name: name}, covering(name), view.IngressNamespaces(name)
	if len(namespaces) > 0 {
		names = names[:1] // Routes with wider names never reach into an Ingress's host.
	}
	b := &hostBuilder{view: view, report: r, name: name, joined: len(namespaces) > 0}
	for _, socket := range []string{ingressHTTP, ingressHTTPS} {
		rivals := rivalsFor(view, socket, id)
		owner := ownerAmong(view, rivals, names)
		if owner == nil {
			continue
		}
		attachments := attachedUnder(view, owner, names)
		isolated := len(namespaces) == 0 && isolates(view, rivals[0], id)
		switch {
		case owner.protocol == gatewayv1.TLSProtocolType && len(attachments) > 0:
			guests.Certificate, guests.TCP = certificateOf(view, owner), streamOf(view, owner, attachments, r)
		case owner.protocol != gatewayv1.TLSProtocolType && (len(attachments) > 0 || isolated):
			b.add(attachments)
			guests.Certificate, guests.Rules = certificateOf(view, owner), b.rules
		}
		guests.Present = guests.Present || isolated || len(attachments) > 0 && attachments[0].Host == id
		if len(attachments) > 0 && guests.Source == (model.Source{}) {
			guests.Source = model.Source{Object: attachments[0].route.Ref, Field: "spec.hostnames"}
		}
	}
	guests.Guarded = b.guarded()
	guests.UnderWildcard = func() bool {
		return underWildcard(view, name, func(l *Listener) bool {
			return len(namespaces) == 0 && guests.Present || slices.Contains(namespaces, l.ID.Parent.Namespace)
		})
	}
	return guests
}

// isolates reports whether a listener must have its host even without routes, to keep out those of a wider listener
// of its own Gateway. Otherwise it takes nothing, so that adding it before its routes loses no request.
func isolates(view View, l *Listener, id model.HostID) bool {
	if l.outsider || l.Host != id {
		return false
	}
	for _, name := range covering(id.Name)[1:] {
		if len(view.IngressNamespaces(name)) > 0 {
			return false // The host's requests go to that Ingress, and must go on doing so.
		}
		if slices.ContainsFunc(view.Attachments(model.HostID{Name: name}), func(a *Attachment) bool {
			return a.listener.gateway == l.gateway && a.listener.socket.name == l.socket.name
		}) {
			return true
		}
	}
	return false
}

// underWildcard reports whether a wildcard of a listener or a route would get the handshakes of a host that has no
// certificate. It is false if the nearest is of an HTTPS listener that may lend the host its certificate.
func underWildcard(view View, name string, mayLend func(*Listener) bool) bool {
	names := covering(name)
	for i := 1; i < len(names)-1; i++ {
		wildcard, lent := model.HostID{Name: names[i]}, false
		for _, l := range rivalsFor(view, ingressHTTPS, wildcard) {
			// OldestKind changes far less often than the routes do, and every host below reads this.
			routed := view.OldestKind(Place{wildcard, l.ID}) != ""
			if !routed && l.Host != wildcard {
				continue
			} else if l.protocol == gatewayv1.TLSProtocolType || !mayLend(l) {
				return true
			}
			lent = lent || routed && !l.certificate.IsZero()
		}
		if lent {
			return false
		}
	}
	return false
}
