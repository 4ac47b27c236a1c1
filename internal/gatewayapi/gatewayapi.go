// Package gatewayapi is what the translator and the writers of a cluster agree on about Gateway API:
// the status that translation asks for, and the record of the ports that dedicated Gateways have on Envoy.
package gatewayapi

import gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

// Controller is Lintel's name in a GatewayClass and in status.
const Controller gatewayv1.GatewayController = "lintel.dev/gateway"

// Status is what translation has to say about one object. The field for the object's kind is set.
// Every condition has the generation that was translated, and no time.
//
// Translation cannot know what Envoy has accepted, nor what address a Service has got. So Programmed is
// true wherever nothing else is amiss, and the writer holds it back until both are known.
type Status struct {
	Class       *gatewayv1.GatewayClassStatus
	Gateway     *Gateway
	ListenerSet *gatewayv1.ListenerSetStatus
	// Parents are our entries in the status of a route, and Ancestors those in the status of a policy.
	Parents   []gatewayv1.RouteParentStatus
	Ancestors []gatewayv1.PolicyAncestorStatus
}

// Gateway is a Gateway's status without its addresses, and what it needs of a Service.
type Gateway struct {
	gatewayv1.GatewayStatus
	// Shared is set for a Gateway on the installed Service. Any other needs a Service of its own,
	// unless it has no Ports.
	Shared bool
	// Ports are those of its usable listeners and of its ListenerSets', sorted.
	Ports []Port
}

// Port is one port of a Gateway.
type Port struct {
	Socket
	// Listener is the name of the model's listener, and of Envoy's.
	Listener string
	// Target is the port that Envoy binds, and zero while none has been assigned.
	Target uint16
}
