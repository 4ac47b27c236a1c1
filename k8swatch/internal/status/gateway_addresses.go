package status

import (
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/k8swatch/internal/provision"
)

// mostAddresses is what a Gateway's status has room for.
const mostAddresses = 16

func (a addresses) gatewayStatus() (status []gatewayv1.GatewayStatusAddress) {
	for _, address := range a.list() {
		kind := gatewayv1.HostnameAddressType
		if _, err := netip.ParseAddr(address); err == nil {
			kind = gatewayv1.IPAddressType
		}
		status = append(status, gatewayv1.GatewayStatusAddress{Type: &kind, Value: address})
	}
	return status[:min(len(status), mostAddresses)]
}

// has compares IP addresses by value, since IPv6 has several spellings.
func (a addresses) has(ip string) bool {
	wanted, err := netip.ParseAddr(ip)
	return err == nil && slices.ContainsFunc(a.list(), func(address string) bool {
		parsed, _ := netip.ParseAddr(address)
		return parsed == wanted
	})
}

// addressesOf says where a Gateway is reached, and what is amiss with that.
func (t *gatewayTracker) addressesOf(ref object.Ref, in *gatewayv1.Gateway, want *gatewayapi.Gateway) (addresses, *obstacle) {
	unassigned := func(message string) *obstacle { return &obstacle{gatewayv1.GatewayReasonAddressNotAssigned, message} }
	has, service := t.published, t.options.Service.Key()
	if !want.Shared {
		var e provision.Exposure
		if t.options.ExposureOf != nil {
			e = t.options.ExposureOf(ref)
		}
		if has = ""; e.Service != nil {
			has, service = joinAddresses(ServiceAddresses(e.Service)), e.Service.Name
		}
		switch {
		case e.Failure != nil:
			return has, &obstacle{gatewayv1.GatewayReasonNoResources, e.Failure.Error()}
		case e.Service == nil && len(want.Ports) == 0:
			return has, unassigned("the Gateway has no usable listener, so it gets no Service")
		case e.Service == nil:
			return has, pending("the Gateway gets its Service once Envoy has accepted a listener")
		}
	}
	for _, asked := range in.Spec.Addresses {
		if asked.Value != "" && !has.has(asked.Value) {
			return has, &obstacle{gatewayv1.GatewayReasonAddressNotUsable,
				fmt.Sprintf("the Gateway asks for the address %s, which its Service has not been given", asked.Value)}
		}
	}
	if has == "" && service != "" {
		return has, unassigned(fmt.Sprintf("the Service %s has no address yet", service))
	}
	return has, nil
}

// reportProblem takes from a written status what translation cannot know. Thus every replica has the
// problem, and the Event says what the condition does.
func (t *gatewayTracker) reportProblem(ref object.Ref) {
	if ref.Kind != object.Gateway && ref.Kind != object.GatewayClass {
		return
	}
	var problems []problem.Problem
	if gateway := lookup[*gatewayv1.Gateway](t, ref); gateway != nil && t.objects[ref].want != nil {
		c := meta.FindStatusCondition(gateway.Status.Conditions, programmed)
		if c != nil && c.ObservedGeneration == gateway.Generation && unreachableFixes[c.Reason] != "" {
			problems = append(problems,
				problem.Problem{Code: problem.GatewayUnreachable, Message: c.Message, Fix: unreachableFixes[c.Reason]}.On(ref))
		}
	}
	if class := lookup[*gatewayv1.GatewayClass](t, ref); class != nil && class.Spec.ControllerName == gatewayapi.Controller &&
		!gatewayapi.Serves(t.options.Flags, class) &&
		!meta.IsStatusConditionTrue(class.Status.Conditions, string(gatewayv1.GatewayClassConditionStatusAccepted)) {
		problems = append(problems, problem.Problem{
			Code: problem.GatewayUnreachable, Message: "the class names Lintel, but no installation serves it",
			Fix: "turn on dedicated Gateways (gatewayAPI.dedicated in the chart), or name the class by --gateway-class",
		}.On(ref))
	}
	t.problems.SetProblems("status "+ref.String(), problems...)
}

// unreachableFixes has the remedy for each reason of Programmed that is a problem.
var unreachableFixes = map[string]string{
	string(gatewayv1.GatewayReasonAddressNotAssigned): "see why with kubectl describe service",
	string(gatewayv1.GatewayReasonAddressNotUsable):   "ask for one address that the load balancer can give, or for none",
	string(gatewayv1.GatewayReasonNoResources):        "remove the cause; Lintel keeps trying",
}
