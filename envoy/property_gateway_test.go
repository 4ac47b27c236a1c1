package envoy_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestAnyChangesToGatewaysGiveTheSnapshotOfTheirResult(t *testing.T) {
	t.Parallel()
	now, seen := time.Now(), map[string]bool{}
	for seed := range uint64(10) {
		layout := []settings.Layout{settings.Standard, settings.Large}[seed%2]
		g, incremental := newGenerator(seed), newPipeline(t, layout, now)
		objects, statuses := map[object.Ref]object.Change{}, map[object.Ref]*gatewayapi.Status{}
		for step := range 40 {
			batch := []object.Change{g.change(), g.service(), g.gatewayChange(t), g.gatewayChange(t)}
			if step == 0 {
				batch = append(batch, gatewayClass("shared"), gatewayClass("own"))
			}
			for _, change := range batch {
				objects[change.Ref] = change
			}
			incremental.engine.Apply(batch...)
			result := incremental.engine.Settle(nil)
			maps.Copy(statuses, result.Statuses)
			got, fresh := incremental.render(result.Delta), newPipeline(t, layout, now)
			want := fresh.apply(slices.Collect(maps.Values(objects))...)
			if key, differ := firstDifference(got, want); differ || len(result.Panics) > 0 {
				t.Fatalf("seed %d, step %d: the snapshots differ in %s; panics: %v", seed, step, key, result.Panics)
			}
			if !slices.Equal(incremental.engine.Problems(), fresh.engine.Problems()) {
				t.Fatalf("seed %d, step %d: the problems differ", seed, step)
			}
			for ref := range objects {
				if !reflect.DeepEqual(statuses[ref], fresh.engine.Status(ref)) {
					t.Fatalf("seed %d, step %d: the status of %s differs", seed, step, ref)
				}
			}
			for host := range fresh.engine.Hosts() {
				seen["stream"] = seen["stream"] || len(host.TCP) > 0
				for _, route := range host.Routes {
					seen[fmt.Sprint(route.Source.Object.Kind, " shared: ", host.Set == "")] = true
				}
			}
		}
	}
	for _, kind := range []string{"stream", "HTTPRoute shared: true", "HTTPRoute shared: false", "GRPCRoute shared: true"} {
		if !seen[kind] {
			t.Errorf("the generator never led to: %s", kind)
		}
	}
}

func gatewayClass(name string) object.Change {
	class := &gatewayv1.GatewayClass{Spec: gatewayv1.GatewayClassSpec{ControllerName: gatewayapi.Controller}}
	class.Name = name
	return object.Change{Ref: object.Ref{Kind: object.GatewayClass, Name: name}, Object: class}
}

func (g generator) listeners() (list string) {
	for i := range 1 + g.IntN(3) {
		tls := ", tls: {certificateRefs: [{name: " + g.name("secret") + "}]}"
		list += fmt.Sprintf("{name: l%d, protocol: %s%s},", i, g.pick("HTTP, port: 80", "HTTP, port: 80", "HTTP, port: 81",
			"HTTPS, port: 443"+tls, "TLS, port: 443"+tls, "TLS, port: 443, tls: {mode: Passthrough}", "TCP, port: 81", "UDP, port: 81"),
			g.pick("", "", `, hostname: "*.test"`, ", hostname: a.test"))
	}
	return "listeners: [" + list + "]"
}

func (g generator) gatewayChange(t *testing.T) object.Change {
	gateway := fmt.Sprint("gateway", g.IntN(2))
	route := fmt.Sprintf(`parentRefs: [{name: %s}, {kind: ListenerSet, name: set0}], hostnames: [%s], `+
		`rules: [{matches: [{path: {value: %s}}], backendRefs: [{name: %s, port: 80}, {name: %s, port: 80}]}]`,
		gateway, g.pick("", "a.test", "b.test, c.test", `"*.wild.test"`), g.pick("/", "/api", "/api/v1"), g.name("service"), g.name("service"))
	choices := []struct {
		kind       object.Kind
		name, spec string
		object     metav1.Object
	}{
		{object.Gateway, gateway, "gatewayClassName: " + g.pick("shared", "own") +
			", allowedListeners: {namespaces: {from: All}}, " + g.listeners(), &gatewayv1.Gateway{}},
		{object.ListenerSet, g.name("set"), "parentRef: {name: " + gateway + "}, " + g.listeners(), &gatewayv1.ListenerSet{}},
		{object.HTTPRoute, g.name("route"), route, &gatewayv1.HTTPRoute{}},
		{object.GRPCRoute, g.name("route"), route, &gatewayv1.GRPCRoute{}},
		{object.TLSRoute, g.name("route"), route, &gatewayv1.TLSRoute{}},
		{object.TCPRoute, g.name("route"), route, &gatewayv1.TCPRoute{}},
		{object.UDPRoute, g.name("route"), route, &gatewayv1.UDPRoute{}},
		{object.BackendTLSPolicy, g.name("policy"), `targetRefs: [{group: "", kind: Service, name: ` + g.name("service") +
			`}], validation: {hostname: a.test, caCertificateRefs: [{group: "", kind: Secret, name: ` + g.name("secret") + `}]}`,
			&gatewayv1.BackendTLSPolicy{}},
	}
	c := choices[g.IntN(len(choices))]
	if g.IntN(8) == 0 {
		return object.Change{Ref: ref(c.kind, c.name)}
	}
	// Each kind takes from the text the fields that it has.
	testenv.Must(t, yaml.Unmarshal([]byte("spec: {"+c.spec+"}"), c.object))
	c.object.SetNamespace(named(c.name).Namespace)
	c.object.SetName(c.name)
	c.object.SetCreationTimestamp(metav1.Unix(int64(1+g.IntN(3)), 0))
	return object.Change{Ref: ref(c.kind, c.name), Object: c.object}
}
