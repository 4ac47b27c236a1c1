package gateway

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
)

// rivalsFor lists each Gateway's most specific listener that covers a host on a socket, the most specific first.
// Only the shared class has several Gateways on one socket.
func rivalsFor(view Claims, socket string, id model.HostID) (rivals []*Listener) {
	for _, name := range covering(id.Name) {
		l := winnerOf(view, socket, model.HostID{Set: id.Set, Name: name})
		if l != nil && !slices.ContainsFunc(rivals, func(other *Listener) bool { return other.gateway == l.gateway }) {
			rivals = append(rivals, l)
		}
	}
	return rivals
}

// ownerAmong is the listener whose routes a host gets, or nil. names are those whose routes may serve the host, the
// most specific first. Between Gateways the routes decide: the one with the most specific name, and then the oldest.
// Were it the listeners, any tenant could end another's routes, and their guards, by adding a narrower one.
func ownerAmong(view Claims, rivals []*Listener, names []string) *Listener {
	if len(rivals) == 0 {
		return nil
	}
	for i := 0; i < len(names) && len(rivals) > 1; i++ {
		host := model.HostID{Set: rivals[0].Host.Set, Name: names[i]}
		for _, a := range view.Attachments(host) {
			for _, l := range rivals {
				if a.route.places[Place{host, l.ID}] {
					return l
				}
			}
		}
	}
	return rivals[0]
}

// attachedUnder lists the owner's attachments for the names, the most specific name first.
func attachedUnder(view View, owner *Listener, names []string) (list []*Attachment) {
	for _, name := range names {
		for _, a := range view.Attachments(model.HostID{Set: owner.Host.Set, Name: name}) {
			if a.Listener == owner.ID && !displaced(view, a.route.Ref.Kind, a.Place) {
				list = append(list, a)
			}
		}
	}
	return list
}

// OldestKind is the kind of the oldest route at a place. An HTTPRoute and a GRPCRoute cannot share a
// host name, so only routes of that kind are served there.
func OldestKind(view View, at Place) object.Kind {
	for _, a := range view.Attachments(at.Host) {
		if a.Place == at {
			return a.route.Ref.Kind
		}
	}
	return ""
}

// displaced reports whether an older route of the other kind has the place. Routes that name no host
// at all are left to their matches, or one of them would shut the other kind out of a whole listener.
func displaced(view Claims, kind object.Kind, at Place) bool {
	return at.Host.Name != model.CatchAll && speaksHTTP(kind) && view.OldestKind(at) != kind
}

// lostTo says why a route that is attached at a place gets no traffic there. It is nil if it does get some, or if
// it is only a narrower listener of the route's own Gateway that has the name.
func lostTo(view Claims, a *Attachment, v *parentVerdict) (f *fault) {
	const reason = gatewayv1.RouteReasonNotAllowedByListeners
	name, rivals := a.Host.Name, rivalsFor(view, a.listener.socket.name, a.Host)
	switch owner := ownerAmong(view, rivals, []string{name}); {
	case displaced(view, a.route.Ref.Kind, a.Place):
		f = v.fault(reason, "an HTTPRoute and a GRPCRoute cannot share "+name+", and the other is older",
			"give each its own host name")
	case owner == nil || owner.gateway == a.listener.gateway || a.route.places[Place{a.Host, owner.ID}]:
		return nil
	case view.OldestKind(Place{a.Host, owner.ID}) == "":
		return nil
	default:
		f = v.fault(reason, "an older route has "+name+" on "+owner.ID.String(),
			"attach the route to that listener, or ask the operator to reserve the host with --host-owner")
	}
	f.Instead = "the route gets no traffic for " + name
	return f.indirect()
}

// Claims is the part of a View that settles who has a host.
type Claims interface {
	ListenersOf(host model.HostID) []*Listener
	FirstListener(socket string) *Listener
	Attachments(host model.HostID) []*Attachment
	OldestKind(at Place) object.Kind
}
