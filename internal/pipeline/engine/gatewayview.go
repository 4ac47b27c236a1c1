package engine

import (
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator"
)

// The methods below make a view a translator.GatewayView.

func (v view) Grants(namespace string) []*gatewayv1.ReferenceGrant {
	return v.grants.Get(v.reader, namespace)
}

func (v view) Policies(service object.Ref) []*gatewayv1.BackendTLSPolicy {
	return v.policies.Get(v.reader, service)
}

func (v view) Assignments() gatewayapi.Assignments { return v.assignments.Get(v.reader, one{}) }

func (v view) IngressNamespaces(host string) []string { return v.ingressNamespaces.Get(v.reader, host) }

func (v view) Parent(ref object.Ref) *translator.Parent {
	return v.parentsOf(ref.Kind).Get(v.reader, ref).value
}

func (v view) ListenerSets(gateway object.Ref) []object.Ref {
	return v.setsByGateway.Get(v.reader, gateway)
}

func (v view) ListenersOf(host model.HostID) []*translator.Listener {
	return v.listenersByHost.Get(v.reader, host)
}

func (v view) FirstListener(socket string) *translator.Listener {
	return v.firstListener.Get(v.reader, socket)
}

func (v view) Route(ref object.Ref) *translator.Route { return v.routes.Get(v.reader, ref).value }

func (v view) Attachments(host model.HostID) []*translator.Attachment {
	return v.attachments.Get(v.reader, host)
}

func (v view) OldestKind(at translator.Place) object.Kind { return v.oldestKind.Get(v.reader, at) }

func (v view) AttachedRoutes(id translator.ListenerID) int { return v.attachedRoutes.Get(v.reader, id) }

func (v view) RoutesUsing(service object.Ref) []object.Ref {
	return v.routesByService.Get(v.reader, service)
}

func (v view) Socket(name string) *model.Listener { return v.sockets.Get(v.reader, name).value }
