package gateway

import (
	"cmp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Compare puts the listener that wins a conflict first: the older one, but a Gateway's own before its ListenerSets'.
func (l *Listener) Compare(other *Listener) int {
	rank := func(l *Listener) int {
		if l.ownGateway {
			return 0
		}
		return 1
	}
	return cmp.Or(l.since().compare(other.since()), cmp.Compare(rank(l), rank(other)),
		l.age.compare(other.age), cmp.Compare(l.ID.Name, other.ID.Name))
}

// since is the age of the listener's parent or of its Gateway, whichever is newer.
func (l *Listener) since() age {
	if l.age.compare(l.gatewayAge) < 0 {
		return l.gatewayAge
	}
	return l.age
}

// conflictsWithin has the fault, if any, of each listener of one object. None of them has a better right than
// another, so all that conflict lose.
func conflictsWithin(view View, listeners []*Listener) []*fault {
	conflicts := make([]*fault, len(listeners))
	for i, l := range listeners {
		for _, other := range listeners {
			if conflicts[i] == nil && l != other && l.refused == nil && other.refused == nil &&
				(l.socket.protocol == other.socket.protocol || !gatewayHasPort(view, l)) {
				conflicts[i] = conflictBetween(l, other)
			}
		}
	}
	return conflicts
}

// gatewayHasPort reports whether the Gateway of a ListenerSet has settled the protocol of a listener's port.
// The set's listeners of that protocol then keep their place, and only those of another lose.
func gatewayHasPort(view View, l *Listener) bool {
	return !l.ownGateway && slices.ContainsFunc(view.Parent(l.gateway).Listeners, func(own *Listener) bool {
		return len(own.Sockets) > 0 && own.socket.name == l.socket.name
	})
}

// conflictBetween is the fault of a listener that cannot be served beside another.
func conflictBetween(l, other *Listener) *fault {
	switch {
	case l.socket.name != other.socket.name:
		return nil
	case l.socket.protocol != other.socket.protocol:
		return newFault(gatewayv1.ListenerReasonProtocolConflict, problem.ListenerConflict, l.field+".protocol",
			string(l.protocol), other.ID.String()+" has this port for "+string(other.protocol), "use another port")
	case l.Host == other.Host:
		return newFault(gatewayv1.ListenerReasonHostnameConflict, problem.ListenerConflict, l.field+".hostname",
			strings.TrimSuffix(l.Host.Name, model.CatchAll), other.ID.String()+" has this port and host name",
			"use another host name or port, or attach the routes to that listener")
	default:
		return nil
	}
}

// conflictOf is nil for a listener that is served and has won its place over those of other objects.
func conflictOf(view View, l *Listener) *fault {
	if len(l.Sockets) == 0 {
		return nil
	}
	if first := view.FirstListener(l.socket.name); first.socket.protocol != l.socket.protocol {
		return conflictBetween(l, first)
	}
	if winner := winnerOf(view, l.socket.name, l.Host); winner.ID != l.ID {
		return conflictBetween(l, winner)
	}
	return nil
}

// winnerOf is the listener that serves a host name on a socket, or nil. However old it is, one whose namespace
// --host-owner keeps from the name yields to another Gateway's that is not kept from it.
func winnerOf(view Claims, socket string, host model.HostID) (winner *Listener) {
	for _, l := range view.ListenersOf(host) {
		switch {
		case l.socket.name != socket || l.socket.protocol != view.FirstListener(socket).socket.protocol:
		case winner == nil, winner.outsider && !l.outsider && l.gateway != winner.gateway:
			winner = l
		}
	}
	return winner
}
