package e2e

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// dedicated is an installation that serves a dedicated class, and its one tenant.
type dedicated struct {
	*h.App
	t *testing.T
	// own is the installation's namespace, and fleet the EndpointSlice of its Service.
	own   *h.App
	fleet *discovery.EndpointSlice
}

func startDedicated(t *testing.T) *dedicated {
	stack := h.New(t, h.Options{Cluster: h.GatewayCluster(t)})
	d := &dedicated{App: stack.App(t), t: t, own: stack.App(t)}
	d.fleet = &discovery.EndpointSlice{ObjectMeta: d.own.Meta("envoy-a"), AddressType: discovery.AddressTypeIPv4,
		Endpoints: []discovery.Endpoint{{
			Addresses: []string{"10.244.9.1"}, NodeName: new("node-1"),
			Conditions: discovery.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)},
		}},
	}
	d.fleet.Labels = map[string]string{discovery.LabelServiceName: "envoy"}
	d.own.Apply(d.fleet, &core.Service{ObjectMeta: d.own.Meta("envoy"), Spec: core.ServiceSpec{
		Type: core.ServiceTypeLoadBalancer, ExternalTrafficPolicy: "Local", Ports: []core.ServicePort{{Port: 80}},
	}})
	d.ApplySpec(object.GatewayClass, stack.Class, "{controllerName: lintel.dev/gateway}")
	d.Service("web")
	stack.Start("--watch-namespace", d.Namespace, "--publish-service", d.own.Namespace+"/envoy",
		"--gateway-ports-configmap", d.own.Namespace+"/ports")
	return d
}

// awaitService waits until a Gateway's Service has these ports, and its one slice has them with the fleet's endpoints.
func (d *dedicated) awaitService(gateway string, ports ...string) (service *core.Service) {
	d.t.Helper()
	testenv.Eventually(d.t, func() error {
		selector := meta.ListOptions{LabelSelector: gatewayv1.GatewayNameLabelKey + "=" + gateway}
		services, err := d.Stack.Cluster.CoreV1().Services(d.Namespace).List(d.t.Context(), selector)
		slices, sliceErr := d.Stack.Cluster.DiscoveryV1().EndpointSlices(d.Namespace).List(d.t.Context(), selector)
		if err := errors.Join(err, sliceErr); err != nil {
			return err
		}
		if want := min(len(ports), 1); len(services.Items) != want || len(slices.Items) != want {
			return fmt.Errorf("%d Services and %d slices, want %d", len(services.Items), len(slices.Items), want)
		} else if want == 0 {
			return nil
		}
		var names []string
		var want []discovery.EndpointPort
		service = &services.Items[0]
		for _, p := range service.Spec.Ports {
			names = append(names, p.Name)
			want = append(want, discovery.EndpointPort{Name: &p.Name, Protocol: &p.Protocol, Port: &p.TargetPort.IntVal})
		}
		slice := slices.Items[0]
		if !reflect.DeepEqual(names, ports) || !reflect.DeepEqual(slice.Ports, want) || !reflect.DeepEqual(slice.Endpoints, d.fleet.Endpoints) {
			return fmt.Errorf("the Service has the ports %v, and its slice is %v", names, slice)
		}
		return nil
	})
	return service
}

func (d *dedicated) giveAddress(service, ip string) {
	d.Patch(object.Service, service, "{status: {loadBalancer: {ingress: [{ip: "+ip+"}]}}}", "status")
}

// behind is a client of the Envoy port to which a Service's first port leads.
func (d *dedicated) behind(service *core.Service) h.Client {
	ip, _, _ := net.SplitHostPort(d.Stack.HTTPAddress)
	return h.Client{HTTPAddress: net.JoinHostPort(ip, service.Spec.Ports[0].TargetPort.String())}
}

func TestADedicatedGatewayGetsItsOwnService(t *testing.T) {
	t.Parallel()
	d := startDedicated(t)
	d.ApplySpec(object.HTTPRoute, "site", httpRouteSpec, "a", "www.test")
	d.ApplySpec(object.Gateway, "a", `{gatewayClassName: %s, infrastructure: {labels: {team: shop}, annotations: {pool: blue}},
		listeners: [{name: http, port: 80, protocol: HTTP}, {name: dns, port: 80, protocol: UDP}]}`, d.Stack.Class)
	a := d.awaitService("a", "tcp-80", "udp-80")
	// The port is on the Service only once Envoy serves it, so one request must do.
	_, err := d.behind(a).Expect(h.Get("http://www.test/"), h.Want{Service: "web"})
	testenv.Must(t, err)
	gateway := awaitGatewayCondition(d.App, "a", "Programmed=False/AddressNotAssigned")
	if a.Labels["team"] != "shop" || a.Annotations["pool"] != "blue" || a.Spec.ExternalTrafficPolicy != "Local" ||
		a.Spec.Selector != nil || !meta.IsControlledBy(a, gateway) {
		t.Errorf("the Service is %v", a)
	}
	awaitEvent(t, d.App, object.Gateway, "a", "GatewayUnreachable")
	d.giveAddress(a.Name, "192.0.2.1")
	if got := awaitGatewayCondition(d.App, "a", "Programmed=True/Programmed").Status.Addresses; len(got) != 1 || got[0].Value != "192.0.2.1" {
		t.Errorf("the addresses are %v", got)
	}

	// What others add stays, what the Gateway drops goes, and a tenant's edit of a port is undone.
	d.Patch(object.Service, a.Name, "{metadata: {annotations: {cloud: kept}}}")
	d.ApplySpec(object.Gateway, "a", httpGatewaySpec, d.Stack.Class)
	edited := d.awaitService("a", "tcp-80")
	if edited.Annotations["cloud"] != "kept" || edited.Annotations["pool"] != "" || edited.Spec.Ports[0] != a.Spec.Ports[0] {
		t.Errorf("the Service became %v", edited)
	}
	d.Patch(object.Service, a.Name, "{spec: {ports: [{name: tcp-80, port: 80, targetPort: 8080}]}}")
	d.fleet.Endpoints[0].Addresses = []string{"10.244.9.2"}
	d.own.Apply(d.fleet)
	if got := d.awaitService("a", "tcp-80").Spec.Ports[0].TargetPort; got != a.Spec.Ports[0].TargetPort {
		t.Errorf("the port leads to %s", &got)
	}

	// The record of ports comes back as it was, and a freed port is not given to the next Gateway.
	load := h.NewLoad(t, 20*time.Millisecond)
	load.Fresh(d.behind(a), h.Get("http://www.test/"), h.Want{Service: "web"})
	d.own.Remove(object.ConfigMap, "ports")
	d.ApplySpec(object.Gateway, "b", `{gatewayClassName: %s, addresses: [{value: 192.0.2.7}],
		listeners: [{name: http, port: 80, protocol: HTTP}]}`, d.Stack.Class)
	b := d.awaitService("b", "tcp-80")
	if port := b.Spec.Ports[0].TargetPort; port.IntVal != 20002 || b.Spec.LoadBalancerIP != "192.0.2.7" {
		t.Errorf("the second Service is %v", b.Spec)
	}
	_, err = d.behind(b).Expect(h.Get("http://www.test/"), h.Want{Status: 404})
	testenv.Must(t, err)
	d.giveAddress(b.Name, "192.0.2.2")
	awaitGatewayCondition(d.App, "b", "Programmed=False/AddressNotUsable")
	d.giveAddress(b.Name, "192.0.2.7")
	awaitGatewayCondition(d.App, "b", "Programmed=True/Programmed")
	awaitGatewayCondition(d.App, "a", "Programmed=True/Programmed")
	wantNoWriteAfterRestart(t, d.Stack)
	load.Stop().WantNoFailure(t)

	d.ApplySpec(object.Gateway, "a", httpGatewaySpec, "another")
	d.Remove(object.Gateway, "b")
	d.awaitService("a")
	d.awaitService("b")
}

func TestADedicatedGatewayTakesNoOtherService(t *testing.T) {
	t.Parallel()
	d := startDedicated(t)
	theirs := d.Service("a-lintel")
	d.ApplySpec(object.Gateway, "a", httpGatewaySpec, d.Stack.Class)
	awaitGatewayCondition(d.App, "a", "Programmed=False/NoResources")
	h.AwaitObject(d.App, object.Service, theirs.Name, func(s *core.Service) error {
		if s.Spec.Type != core.ServiceTypeClusterIP || len(s.OwnerReferences) > 0 {
			return fmt.Errorf("%w: it became %v", testenv.ErrHopeless, s)
		}
		return nil
	})
	d.Delete(theirs.Service)
	d.awaitService("a", "tcp-80")

	// The longest name that a Gateway can have fits neither a Service nor a label.
	long := "1" + strings.Repeat(".long", 50) + "xy"
	d.ApplySpec(object.Gateway, long, httpGatewaySpec, d.Stack.Class)
	awaitGatewayCondition(d.App, long, "Programmed=False/AddressNotAssigned")
}

func TestADeletedServiceComesBackUnderALeaderWithoutEnvoys(t *testing.T) {
	t.Parallel()
	d := startDedicated(t)
	d.ApplySpec(object.Gateway, "a", httpGatewaySpec, d.Stack.Class)
	service := d.awaitService("a", "tcp-80")
	d.giveAddress(service.Name, "192.0.2.1")
	awaitGatewayCondition(d.App, "a", "Programmed=True/Programmed")

	withEnvoy, without := d.Stack.ControlPlane, d.Stack.AddControlPlane()
	withEnvoy.Stop()
	testenv.Eventually(t, func() error {
		if without.Metric(t, "lintel_leader") == 0 {
			return errors.New("the second replica does not lead")
		}
		return nil
	})
	withEnvoy.Resume()
	d.Remove(object.Service, service.Name)
	if again := d.awaitService("a", "tcp-80"); again.Spec.Ports[0].TargetPort != service.Spec.Ports[0].TargetPort {
		t.Errorf("the port has moved to %v", again.Spec.Ports[0])
	}
}
