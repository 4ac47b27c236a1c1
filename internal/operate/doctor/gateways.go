package doctor

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
)

const programmed = string(gatewayv1.GatewayConditionProgrammed)

// checkGateways looks at the CRDs, the shared class, and what the cluster's status says of each Gateway.
func (e *checker) checkGateways(t *oneshot.Translation) {
	e.report.Problems = append(e.report.Problems, t.MissingKinds()...)
	e.checkSharedClass(t)
	for _, ref := range t.GatewayObjects() {
		status := t.Status(ref)
		if status == nil {
			continue
		}
		if e.served[ref] = true; ref.Kind.IsRoute() {
			e.report.Routes++
		} else if gateway, ok := t.Object(ref).(*gatewayv1.Gateway); ok {
			e.report.Gateways++
			// Otherwise translation has reported the cause.
			if meta.IsStatusConditionTrue(status.Gateway.Conditions, programmed) {
				e.checkProgrammed(ref, gateway)
			}
		}
	}
	for _, p := range t.Unattached() {
		class, _ := t.Object(object.Ref{Kind: object.GatewayClass, Name: p.Value}).(*gatewayv1.GatewayClass)
		switch {
		case p.Code != problem.ClassOther:
			e.unserved = append(e.unserved, p)
		case class != nil && class.Spec.ControllerName == gatewayapi.Controller:
			p.Code, p.Fix = problem.ClassUnknown, "use the shared class, or install Lintel with dedicated Gateways"
			p.Severity = problem.Warning
			e.unserved = append(e.unserved, p)
		}
	}
}

func (e *checker) checkSharedClass(t *oneshot.Translation) {
	ref := object.Ref{Kind: object.GatewayClass, Name: e.serve.Flags.SharedGatewayClass}
	switch class, found := t.Object(ref).(*gatewayv1.GatewayClass); {
	case ref.Name == "":
	case !found:
		e.add(ref, problem.Problem{
			Code: problem.ClassUnknown, Message: "--gateway-class names it, but it does not exist",
			Instead: "its Gateways are not served",
			Fix:     "install Gateway API's CRDs if they are missing, and then upgrade the chart, which creates the class",
		})
	case class.Spec.ControllerName != gatewayapi.Controller:
		e.add(ref, problem.Problem{
			Code: problem.ClaimedTwice, Field: "spec.controllerName", Value: string(class.Spec.ControllerName),
			Message: "--gateway-class names it, but it belongs to another controller, so Lintel serves none of its Gateways",
			Fix:     "give Lintel a class of its own, or make this one again with the controller " + string(gatewayapi.Controller),
		})
	}
}

func (e *checker) checkProgrammed(ref object.Ref, gateway *gatewayv1.Gateway) {
	p := problem.Problem{Code: problem.GatewayUnreachable, Field: "status.conditions"}
	switch c := meta.FindStatusCondition(gateway.Status.Conditions, programmed); {
	case c == nil || c.ObservedGeneration != gateway.Generation:
		p.Message = "no control plane has written the status of its present generation"
		p.Fix = "see that a replica is running and leads, and that its --gateway-api and its rights cover the Gateway's class"
	case c.Status != metav1.ConditionTrue:
		p.Message = fmt.Sprintf("%s is %s (%s): %s", c.Type, c.Status, c.Reason, c.Message)
		p.Fix = "mend what is reported of the Envoys and their load balancer, or see the Events of the Gateway's Service"
	default:
		return
	}
	e.add(ref, p)
}
