package e2e

import (
	"fmt"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/object"
)

// TestGatewaysInTheWebhookAndOnThePage uses one installation for both, since starting it is most of the cost.
func TestGatewaysInTheWebhookAndOnThePage(t *testing.T) {
	t.Parallel()
	s := h.New(t, h.Options{Cluster: h.GatewayCluster(t), Envoys: h.NoEnvoy})
	app, platform := s.App(t), s.App(t)
	applySharedClass(app)
	app.Service("web")
	platform.ApplySpec(object.Gateway, "edge", `{gatewayClassName: %s, allowedListeners: {namespaces: {from: All}}, listeners: [
		{name: confidential, port: 80, protocol: HTTP, hostname: '*.%s.test', allowedRoutes: {namespaces: {from: All}}},
		{name: other, port: 8081, protocol: HTTP, hostname: '*.%[2]s.test', allowedRoutes: {namespaces: {from: All}}}]}`,
		s.Class, app.Namespace)
	r := startWebhook(t, app, "--gateway-api=shared", "--gateway-class", s.Class, "--publish-address", "192.0.2.1",
		"--watch-namespace", app.Namespace+","+platform.Namespace)
	apply := func(accepted bool, kind object.Kind, spec string, texts ...string) {
		t.Helper()
		spec = strings.NewReplacer("EDGE", "{name: edge, namespace: "+platform.Namespace+"}", "CLASS", s.Class,
			"HOST", app.Host("www"), "OTHER", platform.Namespace, "\t", " ").Replace(spec)
		manifest := fmt.Sprintf("apiVersion: gateway.networking.k8s.io/v1\nkind: %s\nmetadata: {name: it}\nspec: %s", kind, spec)
		if output := r.wantManifest(t, accepted, manifest, texts...); strings.Contains(output, "confidential") {
			t.Errorf("another namespace's listener is named:\n%s", output)
		}
	}

	const badRegex = "rules: [{matches: [{path: {type: RegularExpression, value: '/(a'}}]}]"
	apply(false, object.HTTPRoute, "{parentRefs: [EDGE], "+badRegex+"}", "RuleInvalid", "Fix: ")
	apply(true, object.HTTPRoute, "{parentRefs: [{name: another-controllers}], "+badRegex+"}")
	apply(true, object.HTTPRoute, "{parentRefs: [EDGE], hostnames: [elsewhere.test], rules: [{backendRefs: [{name: web, namespace: OTHER, port: 80}]}]}")
	apply(true, object.HTTPRoute, `{parentRefs: [EDGE], hostnames: [HOST], rules: [
		{matches: [{path: {value: /gone}}], backendRefs: [{name: later, port: 80}]},
		{matches: [{path: {value: /shop}, method: POST}], backendRefs: [{name: web, port: 80}]}]}`, "Warning", "ServiceNotFound")
	apply(false, object.GRPCRoute, "{parentRefs: [EDGE], rules: [{matches: [{method: {type: RegularExpression, service: '(a'}}]}]}", "RuleInvalid")
	apply(false, object.Gateway, "{gatewayClassName: CLASS, listeners: [{name: a, port: 80, protocol: example.com/gopher}]}", "ListenerInvalid")
	apply(true, object.Gateway, `{gatewayClassName: CLASS, listeners: [
		{name: a, port: 443, protocol: HTTPS, hostname: own.test, tls: {certificateRefs: [{name: later}]}}]}`, "SecretNotFound")
	apply(false, object.ListenerSet, "{parentRef: EDGE, listeners: [{name: a, port: 80, protocol: example.com/gopher}]}", "ListenerInvalid")
	apply(true, object.ListenerSet, "{parentRef: EDGE, listeners: [{name: a, port: 80, protocol: HTTP, hostname: '*."+app.Namespace+".test'}]}")
	app.Remove(object.ListenerSet, "it")

	b := startBrowser(t, 1440, 1080)
	b.open("http://" + s.ControlPlane.Debug + "/")
	b.await("#hosts", "HTTPRoute "+app.Namespace+"/it")
	b.search("http://" + app.Host("www") + "/gone")
	b.await("#problems", "ServiceNotFound")
	b.await("#listeners", "HTTP 8081")
	b.until(`(a => a && (a.click(), true))([...document.querySelectorAll('#hosts a.path')].findLast(a => a.innerText == '/shop'))`)
	b.await("#answer", "Forwarded to "+app.Namespace+"/web:80", "POST http://"+app.Host("www")+":8081/shop")
	b.shoot("gateway")
	b.follow("#hosts", "Gateway "+platform.Namespace+"/edge")
	b.await("#reading", "Gateway "+platform.Namespace+"/edge")
	b.await("#hosts .host[data-key='"+app.Host("www")+"']", "/shop")
	b.search("http://" + app.Host("www") + ":8081/shop")
	b.await("#answer", "404", `only when the method is "POST"`)
}
