package engine

import (
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator"
)

// gatewayOwnership puts into words what translation has made of a Gateway, a ListenerSet or a route.
func (e *Engine) gatewayOwnership(ref object.Ref) translator.Ownership {
	owner := translator.Ownership{Ours: e.Status(ref) != nil}
	gateway, isGateway := e.store[ref].(*gatewayv1.Gateway)
	if isGateway {
		owner.Class = string(gateway.Spec.GatewayClassName)
	}
	switch {
	case owner.Ours:
	case e.store[ref] == nil:
		owner.Reason = "it does not exist"
	case e.flags.GatewayAPI == settings.GatewaysOff:
		owner.Reason = "--gateway-api is off"
	case isGateway:
		owner.Reason = e.foreignClass(owner.Class)
	default:
		owner.Reason = e.foreignParents(e.store[ref])
	}
	return owner
}

func (e *Engine) foreignClass(name string) string {
	class, found := e.store[object.Ref{Kind: object.GatewayClass, Name: name}].(*gatewayv1.GatewayClass)
	switch {
	case !found:
		return fmt.Sprintf("there is no GatewayClass %q", name)
	case class.Spec.ControllerName != gatewayapi.Controller:
		return fmt.Sprintf("its class %q belongs to %s", name, class.Spec.ControllerName)
	case class.Annotations[gatewayapi.SharedAnnotation] == "true":
		return fmt.Sprintf("its class %q is a shared one, and --gateway-class does not name it", name)
	default:
		return fmt.Sprintf("its class %q is a dedicated one, which needs --gateway-api=all", name)
	}
}

func (e *Engine) foreignParents(o object.Object) string {
	var reasons []string
	for _, parent := range gatewayapi.Parents(o) {
		if e.store[parent] == nil {
			reasons = append(reasons, "there is no "+parent.String())
		} else {
			reasons = append(reasons, parent.String()+" is not Lintel's")
		}
	}
	if len(reasons) == 0 {
		return "it names no Gateway"
	}
	return strings.Join(slices.Compact(reasons), ", and ")
}
