package main

import (
	"context"
	"encoding/json"
	"fmt"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

const (
	// listenerSetsWorkload is the bare workload, with a ListenerSet and an HTTPRoute in place of each Ingress.
	listenerSetsWorkload = "listener-sets"
	gatewayName          = "edge"
	traefikController    = "traefik.io/gateway-controller"
)

// gateway is the one Gateway, in a namespace of its own, to which every site attaches.
type gateway struct{ *h.App }

// newGateway installs Gateway API, and a class for the subject that has the name of the Stack's IngressClass.
func newGateway(t testenv.TB, stack *h.Stack, subject string) gateway {
	h.InstallGatewayAPI(t, stack.Cluster)
	g, controller := gateway{stack.App(t)}, "lintel.dev/gateway"
	if subject == traefik {
		h.InstallCRD(t, stack.Cluster, object.ReferenceGrant, "v1beta1") // It reads no later version.
		controller = traefikController
	}
	g.ApplySpec(object.GatewayClass, stack.Class, "{controllerName: %s}", controller)
	g.Patch(object.GatewayClass, stack.Class, `{metadata: {annotations: {lintel.dev/shared: "true"}}}`)
	g.ApplySpec(object.Gateway, gatewayName, `{gatewayClassName: %s, allowedListeners: {namespaces: {from: All}},
		listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]}`, stack.Class)
	return g
}

func gatewayFlags(stack *h.Stack) []string {
	return []string{"--gateway-api=shared", "--gateway-class", stack.Class}
}

func (g gateway) ref() string { return "{name: " + gatewayName + ", namespace: " + g.Namespace + "}" }

// writeRoute returns the write of a site's HTTPRoute.
func writeRoute(s h.Site, parent, service string) func() error {
	return func() error {
		s.ApplySpec(object.HTTPRoute, s.Name,
			"{parentRefs: [%s], hostnames: [%s], rules: [{backendRefs: [{name: %s, port: 80}]}]}", parent, s.Host(s.Name), service)
		return nil
	}
}

// acceptForTraefik gives a site's route the status that Traefik would. Traefik serves nothing until it has
// written every status, at five a second.
func (g gateway) acceptForTraefik(s h.Site) error {
	parent := gatewayv1.RouteParentStatus{
		ParentRef:      gatewayv1.ParentReference{Name: gatewayName, Namespace: new(gatewayv1.Namespace(g.Namespace))},
		ControllerName: traefikController,
	}
	for _, name := range []string{"Accepted", "ResolvedRefs"} {
		parent.Conditions = append(parent.Conditions, meta.Condition{
			Type: name, Reason: name, Status: meta.ConditionTrue, ObservedGeneration: 1, LastTransitionTime: meta.Now(),
		})
	}
	status, err := json.Marshal(gatewayv1.RouteStatus{Parents: []gatewayv1.RouteParentStatus{parent}})
	if err != nil {
		return err
	}
	return g.Stack.Cluster.CoreV1().RESTClient().Patch(types.MergePatchType).
		AbsPath("apis", gatewayv1.GroupName, "v1/namespaces", s.Namespace, "httproutes", s.Name, "status").
		Body(fmt.Appendf(nil, `{"status": %s}`, status)).Do(context.Background()).Error()
}

// listenerSets is an input.
type listenerSets struct{ gateway }

func (l listenerSets) newHost(s h.Site) func() error {
	if err := l.switchBackend(s, s.Name)(); err != nil {
		return func() error { return err }
	}
	return func() error {
		s.ApplySpec(object.ListenerSet, s.Name, `{parentRef: %s, listeners: [
			{name: https, port: 443, protocol: HTTPS, hostname: %s, tls: {certificateRefs: [{name: %s}]}}]}`,
			l.ref(), s.Host(s.Name), s.Name)
		return nil
	}
}

func (listenerSets) switchBackend(s h.Site, service string) func() error {
	return writeRoute(s, "{kind: ListenerSet, name: "+s.Name+"}", service)
}
