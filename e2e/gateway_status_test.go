package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

const (
	httpGatewaySpec = "{gatewayClassName: %s, listeners: [{name: http, port: 80, protocol: HTTP}]}"
	httpRouteSpec   = "{parentRefs: [{name: %s}], hostnames: [%s], rules: [{backendRefs: [{name: web, port: 80}]}]}"
)

// sharedClass prepares a Stack whose shared GatewayClass has the name of its IngressClass, and returns its flags.
func sharedClass(t *testing.T, o h.Options) (*h.App, []string) {
	t.Helper()
	if o.Cluster == nil {
		o.Cluster = h.GatewayCluster(t)
	}
	app := h.New(t, o).App(t)
	return app, []string{
		"--gateway-api=shared", "--gateway-class", app.Stack.Class, "--watch-namespace", app.Namespace, "--publish-address", "192.0.2.1",
	}
}

func applySharedClass(app *h.App) {
	app.ApplySpec(object.GatewayClass, app.Stack.Class, "{controllerName: lintel.dev/gateway}")
	app.Patch(object.GatewayClass, app.Stack.Class, `{metadata: {annotations: {lintel.dev/shared: "true"}}}`)
}

// hasCondition wants "Type=Status/Reason" for the object's present generation.
func hasCondition(o meta.Object, conditions []meta.Condition, want string) error {
	kind, _, _ := strings.Cut(want, "=")
	c := cmp.Or(apimeta.FindStatusCondition(conditions, kind), &meta.Condition{})
	if got := fmt.Sprintf("%s=%s/%s", kind, c.Status, c.Reason); got != want || c.ObservedGeneration != o.GetGeneration() {
		return fmt.Errorf("generation %d has %+v, want %s", o.GetGeneration(), c, want)
	}
	return nil
}

func awaitGatewayCondition(app *h.App, name, want string) *gatewayv1.Gateway {
	return h.AwaitObject(app, object.Gateway, name, func(g *gatewayv1.Gateway) error {
		return hasCondition(g, g.Status.Conditions, want)
	})
}

// awaitParents wants the entries of a route's status, each as "controller parent".
func awaitParents(app *h.App, name string, want ...string) *gatewayv1.HTTPRoute {
	return h.AwaitObject(app, object.HTTPRoute, name, func(route *gatewayv1.HTTPRoute) error {
		var got []string
		for _, p := range route.Status.Parents {
			got = append(got, fmt.Sprint(p.ControllerName, " ", p.ParentRef.Name))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the parents are %q, want %q", got, want)
		}
		return nil
	})
}

func awaitEvent(t *testing.T, app *h.App, kind object.Kind, name, reason string) {
	t.Helper()
	selector := fmt.Sprintf("involvedObject.kind=%s,involvedObject.name=%s,reason=%s", kind, name, reason)
	testenv.Eventually(t, func() error {
		events, err := app.Stack.Cluster.CoreV1().Events(app.Namespace).List(t.Context(), meta.ListOptions{FieldSelector: selector})
		if err == nil && (len(events.Items) == 0 || events.Items[0].InvolvedObject.UID == "") {
			return fmt.Errorf("no Event has %s and the object's UID", selector)
		}
		return err
	})
}

// wantNoWriteAfterRestart has a new leader look at everything.
func wantNoWriteAfterRestart(t *testing.T, stack *h.Stack) {
	t.Helper()
	stack.ControlPlane.Restart()
	testenv.Eventually(t, func() error {
		if stack.ControlPlane.Metric(t, "lintel_leader") == 0 {
			return errors.New("the replica does not lead")
		}
		return nil
	})
	time.Sleep(3 * time.Second)
	const writes = "lintel_kubernetes_writes_total"
	if n := stack.ControlPlane.Metric(t, writes) - stack.ControlPlane.Metric(t, writes, `kind="event"`); n > 0 {
		t.Errorf("%v writes to an idle cluster", n)
	}
}

func TestGatewayStatusIsPolite(t *testing.T) {
	t.Parallel()
	app, flags := sharedClass(t, h.Options{})
	stack := app.Stack.Start(flags...)
	applySharedClass(app)
	app.ApplySpec(object.Gateway, "edge", httpGatewaySpec, stack.Class)
	app.ApplySpec(object.HTTPRoute, "site", httpRouteSpec, "edge", app.Host("www"))
	awaitEvent(t, app, object.HTTPRoute, "site", "ServiceNotFound")
	app.Service("web")
	gateway := awaitGatewayCondition(app, "edge", "Programmed=True/Programmed")
	if a := gateway.Status.Addresses; len(a) != 1 || a[0].Value != "192.0.2.1" {
		t.Errorf("the addresses are %v", a)
	}
	app.Await(h.Get("http://"+app.Host("www")+"/"), h.Want{Service: "web"})

	// The second installation has our controller name.
	other := stack.Class + "-other"
	app.ApplySpec(object.GatewayClass, other, "{controllerName: lintel.dev/gateway}")
	app.Patch(object.GatewayClass, other, `{metadata: {annotations: {lintel.dev/shared: "true"}}}`)
	app.ApplySpec(object.Gateway, "second", httpGatewaySpec, other)
	// One watch brings both Gateways, so the second is known once this edit has its status.
	app.Patch(object.Gateway, "edge", "{spec: {infrastructure: {labels: {edited: once}}}}")
	awaitGatewayCondition(app, "edge", "Programmed=True/Programmed")
	stack.AwaitCurrent(t)
	snapshots := stack.ControlPlane.Metric(t, "lintel_snapshots_total")
	entry := func(controller, parent string) string {
		return fmt.Sprintf(`{controllerName: %s, parentRef: {name: %s}, conditions: [{type: Accepted, status: "True", `+
			`reason: Accepted, message: theirs, lastTransitionTime: "2020-01-01T00:00:00Z"}]}`, controller, parent)
	}
	app.Patch(object.HTTPRoute, "site", fmt.Sprintf("{status: {parents: [%s, %s, %s]}}",
		entry("example.com/other", "edge"), entry("lintel.dev/gateway", "gone"), entry("lintel.dev/gateway", "second")), "status")
	route := awaitParents(app, "site", "example.com/other edge", "lintel.dev/gateway second", "lintel.dev/gateway edge")
	if c := route.Status.Parents[0].Conditions[0]; c.Message != "theirs" || c.LastTransitionTime.UTC().Year() != 2020 {
		t.Errorf("the other controller's condition became %+v", c)
	}
	if now := stack.ControlPlane.Metric(t, "lintel_snapshots_total"); now != snapshots {
		t.Errorf("a change of status published %v snapshots", now-snapshots)
	}
	wantNoWriteAfterRestart(t, stack)

	app.ApplySpec(object.HTTPRoute, "site", httpRouteSpec, "second", app.Host("www"))
	awaitParents(app, "site", "example.com/other edge", "lintel.dev/gateway second")
}

func TestSteadyCountsOfAGateway(t *testing.T) {
	t.Parallel()
	routes := h.Size(200, 1000)
	app, flags := sharedClass(t, h.Options{})
	stack := app.Stack.Start(flags...)
	applySharedClass(app)
	app.Service("web")
	app.ApplySpec(object.Gateway, "edge", httpGatewaySpec, stack.Class)
	awaitGatewayCondition(app, "edge", "Programmed=True/Programmed")
	before := stack.ControlPlane.Metric(t, "lintel_kubernetes_writes_total", `kind="status"`)
	for i := range routes {
		app.ApplySpec(object.HTTPRoute, fmt.Sprint("r", i), httpRouteSpec, "edge", app.Host(fmt.Sprint("r", i)))
	}
	last := time.Now()
	h.AwaitObject(app, object.Gateway, "edge", func(g *gatewayv1.Gateway) error {
		if n := g.Status.Listeners[0].AttachedRoutes; int(n) != routes {
			return fmt.Errorf("%d routes are attached", n)
		}
		return nil
	})
	t.Logf("the count was right %s after the last route", time.Since(last))
	for i := range routes {
		awaitParents(app, fmt.Sprint("r", i), "lintel.dev/gateway edge")
	}
	writes := stack.ControlPlane.Metric(t, "lintel_kubernetes_writes_total", `kind="status"`) - before - float64(routes)
	if t.Logf("%v writes beside one for each route", writes); writes > 100 {
		t.Error("that is too many")
	}
}

func TestProgrammedWaitsForEnvoy(t *testing.T) {
	t.Parallel()
	app, flags := sharedClass(t, h.Options{})
	stack := app.Stack
	stack.StartControlPlane(flags...)
	applySharedClass(app)
	app.ApplySpec(object.Gateway, "edge", httpGatewaySpec, stack.Class)
	awaitGatewayCondition(app, "edge", "Programmed=False/Pending")

	// The only Envoy connects to the replica that does not lead.
	stack.ControlPlane = stack.AddControlPlane()
	stack.AddProxy().AwaitReady()
	awaitGatewayCondition(app, "edge", "Programmed=True/Programmed")

	// A port that Envoy cannot bind holds back its own Gateway, and no other.
	ip, _, _ := net.SplitHostPort(stack.HTTPAddress)
	taken, err := net.Listen("tcp", ip+":7000")
	testenv.Must(t, err)
	defer taken.Close()
	const onPort = "{gatewayClassName: %s, listeners: [{name: http, port: %d, protocol: HTTP}]}"
	app.ApplySpec(object.Gateway, "blocked", onPort, stack.Class, 7000)
	awaitGatewayCondition(app, "blocked", "Programmed=False/Pending")
	app.ApplySpec(object.Gateway, "free", onPort, stack.Class, 7001)
	awaitGatewayCondition(app, "free", "Programmed=True/Programmed")
	_, err = h.Client{HTTPAddress: ip + ":7001"}.Expect(h.Get("http://any.test/"), h.Want{Status: 404})
	testenv.Must(t, err)
	awaitGatewayCondition(app, "blocked", "Programmed=False/Pending")
}

func TestCRDsMayComeLateAndChangeVersion(t *testing.T) {
	t.Parallel()
	server := apiserver.Start(t)
	app, flags := sharedClass(t, h.Options{Cluster: server})
	stack := app.Stack.Start(flags...)
	awaitMissing := func(kind string, want bool) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if text := stack.ControlPlane.Get(t, "/debug/problems"); strings.Contains(text, kind+",") != want {
				return fmt.Errorf("whether %s is missing should be %t: %s", kind, want, text)
			}
			return nil
		})
	}
	awaitMissing("HTTPRoute", true)

	for _, kind := range []object.Kind{object.GatewayClass, object.Gateway, object.HTTPRoute} {
		h.InstallCRD(t, server, kind, "v1")
	}
	applySharedClass(app)
	app.Service("web")
	app.ApplySpec(object.Gateway, "edge", httpGatewaySpec, stack.Class)
	app.ApplySpec(object.HTTPRoute, "site", httpRouteSpec, "edge", app.Host("www"))
	request := h.Get("http://" + app.Host("www") + "/")
	app.Await(request, h.Want{Service: "web"})
	awaitMissing("HTTPRoute", false)
	awaitMissing("TLSRoute", true)

	// A kind moves to another version under load. Then a route that only that version shows gets its status.
	load := h.NewLoad(t, 20*time.Millisecond)
	load.Fresh(stack.Client, request, h.Want{Service: "web"})
	h.InstallCRD(t, server, object.HTTPRoute, "v1beta1")
	old := fmt.Sprintf("{apiVersion: gateway.networking.k8s.io/v1beta1, kind: HTTPRoute, metadata: {name: old}, spec: "+
		httpRouteSpec+"}", "edge", app.Host("old"))
	routes := "/apis/gateway.networking.k8s.io/v1beta1/namespaces/" + app.Namespace + "/httproutes"
	client := server.CoreV1().RESTClient()
	testenv.Must(t, client.Post().AbsPath(routes).SetHeader("Content-Type", "application/yaml").Body([]byte("---\n"+old)).Do(t.Context()).Error())
	app.Await(h.Get("http://"+app.Host("old")+"/"), h.Want{Service: "web"})
	testenv.Eventually(t, func() error {
		body, err := client.Get().AbsPath(routes, "old").DoRaw(t.Context())
		if err == nil && !strings.Contains(string(body), "lintel.dev/gateway") {
			return fmt.Errorf("the route has no status: %s", body)
		}
		return err
	})
	load.Stop().WantNoFailure(t)
}
