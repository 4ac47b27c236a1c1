package translator_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// newGatewayCluster has the shared class "shared", the dedicated class "own", and the Gateway infra/edge
// of the shared class, whose HTTP listener takes every host and namespace.
func newGatewayCluster(t *testing.T, edits ...func(*settings.Flags)) *cluster {
	t.Helper()
	c := newCluster(t, append(edits, func(f *settings.Flags) { f.SharedGatewayClass = "shared" })...)
	for _, name := range []string{"shared", "own"} {
		c.put(object.GatewayClass, &gatewayv1.GatewayClass{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       gatewayv1.GatewayClassSpec{ControllerName: gatewayapi.Controller},
		})
	}
	c.spec(object.Gateway, "infra/edge", `{gatewayClassName: shared, listeners: [`+anyRoute+`]}`)
	return c
}

const anyRoute = `{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}`

// spec puts an object of Gateway API that is newer than all before it.
func (c *cluster) spec(kind object.Kind, name, spec string, annotations ...string) {
	c.t.Helper()
	o := map[object.Kind]metav1.Object{
		object.Gateway: &gatewayv1.Gateway{}, object.ListenerSet: &gatewayv1.ListenerSet{},
		object.HTTPRoute: &gatewayv1.HTTPRoute{}, object.GRPCRoute: &gatewayv1.GRPCRoute{},
		object.TLSRoute: &gatewayv1.TLSRoute{}, object.ReferenceGrant: &gatewayv1.ReferenceGrant{},
		object.BackendTLSPolicy: &gatewayv1.BackendTLSPolicy{},
	}[kind]
	testenv.Must(c.t, yaml.UnmarshalStrict([]byte("spec: "+spec), o))
	c.created++
	o.SetNamespace(ref(kind, name).Namespace)
	o.SetName(ref(kind, name).Name)
	o.SetCreationTimestamp(metav1.Unix(int64(c.created), 0))
	o.SetAnnotations(map[string]string{})
	for key, value := range pairs(annotations) {
		o.GetAnnotations()["nginx.ingress.kubernetes.io/"+key] = value
	}
	c.put(kind, o)
}

const onEdge = `parentRefs: [{namespace: infra, name: edge}]`

// httpRoute sends a prefix of a host, or of any if that is empty, to a Service.
func (c *cluster) httpRoute(name, host, path, service string, annotations ...string) {
	c.t.Helper()
	if host != "" {
		host = strconv.Quote(host)
	}
	c.spec(object.HTTPRoute, name, fmt.Sprintf(
		`{%s, hostnames: [%s], rules: [{matches: [{path: {value: %s}}], backendRefs: [{name: %s, port: 80}]}]}`,
		onEdge, host, path, service), annotations...)
}

// wantConditions compares those of a route's first parent, or of a Gateway's listeners, that report a fault.
func (c *cluster) wantConditions(kind object.Kind, name, want string) {
	c.t.Helper()
	c.Settle(nil)
	status := c.Status(ref(kind, name))
	var conditions []metav1.Condition
	if kind == object.Gateway {
		for _, l := range status.Gateway.Listeners {
			conditions = append(conditions, l.Conditions...)
		}
	} else {
		conditions = status.Parents[0].Conditions
	}
	var got []string
	for _, condition := range conditions {
		if condition.Reason != condition.Type && condition.Type != "Programmed" {
			got = append(got, condition.Type+"/"+condition.Reason)
		}
	}
	if text := strings.Join(got, " "); text != want {
		c.t.Errorf("%s %s has the conditions %q, want %q", kind, name, text, want)
	}
}

func TestARouteJoinsAnIngressOnlyWithItsOwnersConsent(t *testing.T) {
	c := newGatewayCluster(t, func(f *settings.Flags) {
		f.HostOwners = []settings.HostOwner{
			{Pattern: "both.test", Namespaces: []string{"shop", "other"}},
			{Pattern: "reserved.test", Namespaces: []string{"shop"}},
		}
	})
	c.ingress("old", rule("shop.test", "/", "web"), rule("both.test", "/", "web"))
	c.httpRoute("own", "shop.test", "/api", "api")
	c.httpRoute("other/stranger", "shop.test", "/cart", "web")
	c.httpRoute("other/partner", "both.test", "/cart", "web")
	c.httpRoute("other/early", "reserved.test", "/", "web")
	c.httpRoute("wide", "*.test", "/wide", "next")
	c.httpRoute("hostless", "", "/any", "next")
	c.want("http://shop.test/api/x", "api /api/x")
	c.want("http://shop.test/cart", "web /cart")
	c.want("http://both.test/cart", "other/web /cart")
	c.want("http://reserved.test/", "404")
	c.want("http://shop.test/wide", "web /wide")
	c.want("http://shop.test/any", "web /any")
	c.want("http://a.b.test/wide", "next /wide")
	c.want("http://a.b.test/any", "next /any")
	c.wantProblems("other/stranger", problem.HostNotAllowed)
	c.wantConditions(object.HTTPRoute, "other/stranger", "Accepted/NotAllowedByListeners")
	c.wantConditions(object.HTTPRoute, "other/partner", "")
}

func TestAnACMESolverDoesNotTakeAHostFromItsRoutes(t *testing.T) {
	c := newGatewayCluster(t)
	c.httpRoute("site", "shop.test", "/", "api")
	c.ingress("other/solver", rule("shop.test", "=/.well-known/acme-challenge/token", "web"))
	c.want("http://shop.test/", "api /")
	c.want("http://shop.test/.well-known/acme-challenge/token", "other/web /.well-known/acme-challenge/token")
	c.wantProblems("site")
}

func TestTheLongerPathWinsAcrossInputsAndTheIngressWinsATie(t *testing.T) {
	c := newGatewayCluster(t)
	c.ingress("old", rule("shop.test", "/", "web"), rule("shop.test", "/a/b", "web"), rule("shop.test", "/tie", "web"),
		rule("shop.test", "=/a/exact", "web"))
	c.ingress("regex", annotated("use-regex", "true"), rule("regex.test", "/api(/|$)(.*)", "web"))
	c.httpRoute("short", "shop.test", "/a", "api")
	c.httpRoute("long", "shop.test", "/a/b/c", "next")
	c.httpRoute("tie", "shop.test", "/tie", "api")
	c.httpRoute("below", "regex.test", "/api/v2", "api")
	for path, service := range map[string]string{
		"/": "web", "/a/x": "api", "/a/b/x": "web", "/a/b/c/x": "next", "/tie": "web", "/a/exact": "web",
		"/a/exact/x": "api",
	} {
		c.want("http://shop.test"+path, service+" "+path)
	}
	c.want("http://regex.test/api/v2/x", "api /api/v2/x")
	c.want("http://regex.test/api/v1", "web /api/v1")
	c.wantProblems("tie", problem.RouteShadowed)
	c.wantProblems("short")
}

func TestARouteThatTakesRequestsFromAGuardIsTold(t *testing.T) {
	c := newGatewayCluster(t)
	c.ingress("open", rule("shop.test", "/", "web"))
	c.ingress("admin", annotated("allowlist-source-range", "10.0.0.0/8"), rule("shop.test", "/admin", "web"))
	c.httpRoute("bare", "shop.test", "/admin/users", "api")
	c.httpRoute("wider", "shop.test", "/admin/logs", "api", "allowlist-source-range", "0.0.0.0/0")
	c.httpRoute("same", "shop.test", "/admin/keys", "api", "allowlist-source-range", "10.0.0.0/8")
	c.httpRoute("beside", "shop.test", "/administrator", "api")
	wantMention(t, c.wantProblems("bare", problem.GuardBypassed), "Ingress shop/admin")
	c.wantProblems("wider", problem.GuardBypassed)
	c.wantProblems("same")
	c.wantProblems("beside")
}

func TestConflictingListeners(t *testing.T) {
	c := newGatewayCluster(t)
	c.spec(object.Gateway, "newer", `{gatewayClassName: shared, listeners: [`+anyRoute+`]}`)
	c.wantConditions(object.Gateway, "infra/edge", "")
	c.wantConditions(object.Gateway, "newer", "Accepted/HostnameConflict Conflicted/HostnameConflict")
	c.Apply(object.Change{Ref: ref(object.Gateway, "infra/edge")})
	c.wantConditions(object.Gateway, "newer", "")

	c.tlsSecret("tls", testenv.SelfSigned("a", "a.test"))
	c.spec(object.Gateway, "own", `{gatewayClassName: own, listeners: [
		{name: https, protocol: HTTPS, port: 8443, hostname: a.test, tls: {certificateRefs: [{name: tls}]}},
		{name: tls, protocol: TLS, port: 8443, hostname: a.test, tls: {mode: Passthrough}}]}`)
	c.wantConditions(object.Gateway, "own",
		"Accepted/HostnameConflict Conflicted/HostnameConflict Accepted/HostnameConflict Conflicted/HostnameConflict")
}

func TestTheSharedClassRefusesWhatWouldReachIngresses(t *testing.T) {
	c := newGatewayCluster(t)
	c.tlsSecret("tls", testenv.SelfSigned("a", "a.test"))
	c.configMap("ca", "ca.crt", string(testenv.NewCA("ca").CertPEM))
	c.spec(object.Gateway, "strict", `{gatewayClassName: shared,
		tls: {frontend: {default: {validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}}}},
		listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: tls}]}}]}`)
	c.wantConditions(object.Gateway, "strict", "Accepted/UnsupportedValue")
	c.spec(object.Gateway, "tcp", `{gatewayClassName: shared, listeners: [{name: tcp, protocol: TCP, port: 443}]}`)
	c.wantConditions(object.Gateway, "tcp", "Accepted/PortUnavailable")

	c.ingress("old", rule("shop.test", "/", "web"))
	c.spec(object.Gateway, "passed", `{gatewayClassName: shared,
		listeners: [{name: tls, protocol: TLS, port: 443, tls: {mode: Passthrough}}]}`)
	for name, hosts := range map[string]string{"every": "", "taken": "shop.test"} {
		c.spec(object.TLSRoute, name,
			`{parentRefs: [{name: passed}], hostnames: [`+hosts+`], rules: [{backendRefs: [{name: api, port: 80}]}]}`)
		c.wantConditions(object.TLSRoute, name, "Accepted/NotAllowedByListeners")
	}
	c.want("https://shop.test/", "web /")
}

func TestOnlyTheOlderOfAnHTTPRouteAndAGRPCRouteHasTheirHost(t *testing.T) {
	c := newGatewayCluster(t)
	c.httpRoute("older", "shop.test", "/", "web")
	c.spec(object.GRPCRoute, "newer",
		`{`+onEdge+`, hostnames: [shop.test], rules: [{backendRefs: [{name: api, port: 80}]}]}`)
	c.wantConditions(object.GRPCRoute, "newer", "Accepted/NotAllowedByListeners")
	c.Apply(object.Change{Ref: ref(object.HTTPRoute, "older")})
	c.wantConditions(object.GRPCRoute, "newer", "")
	c.want("http://shop.test/a.B/C", "api /a.B/C")
}

func TestAMissingGrantRevealsNothing(t *testing.T) {
	c := newGatewayCluster(t)
	for _, service := range []string{"web", "absent"} {
		c.spec(object.HTTPRoute, service,
			`{`+onEdge+`, hostnames: [`+service+`.test],
			rules: [{backendRefs: [{namespace: other, name: `+service+`, port: 80}]}]}`)
		c.wantConditions(object.HTTPRoute, service, "ResolvedRefs/RefNotPermitted")
		c.wantProblems(service, problem.GrantMissing)
	}
	c.spec(object.ReferenceGrant, "other/grant",
		`{from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}],
		to: [{group: "", kind: Service}]}`)
	c.want("http://web.test/", "other/web /")
	c.wantConditions(object.HTTPRoute, "absent", "ResolvedRefs/BackendNotFound")
	c.Apply(object.Change{Ref: ref(object.ReferenceGrant, "other/grant")})
	c.want("http://web.test/", "500")
}

func TestABrokenRouteCostsOnlyItself(t *testing.T) {
	c := newGatewayCluster(t)
	c.httpRoute("open", "shop.test", "/", "web")
	const rules = `rules: [{matches: [{path: {type: RegularExpression, value: "/%s/(?!x)"}}],
		backendRefs: [{name: api, port: 80}]},
		{matches: [{path: {value: /%[1]s-good}}], backendRefs: [{name: api, port: 80}]}]}`
	c.spec(object.HTTPRoute, "plain", `{`+onEdge+`, hostnames: [shop.test], `+fmt.Sprintf(rules, "plain"))
	c.spec(object.HTTPRoute, "guarded", `{`+onEdge+`, hostnames: [shop.test], `+fmt.Sprintf(rules, "guarded"),
		"denylist-source-range", "10.9.9.9/32")
	c.httpRoute("rejected", "shop.test", "/rejected", "api")
	c.Quarantine(ref(object.HTTPRoute, "rejected"), "no")
	for path, want := range map[string]string{
		"/plain/a": "web /plain/a", "/plain-good": "api /plain-good", "/guarded/a": "500", "/rejected": "503",
		"/": "web /",
	} {
		c.want("http://shop.test"+path, want)
	}
	c.wantConditions(object.HTTPRoute, "plain", "PartiallyInvalid/UnsupportedValue")
	c.wantConditions(object.HTTPRoute, "rejected", "Accepted/UnsupportedValue")
	c.wantProblems("open")
}

func TestRoutesHaveLimits(t *testing.T) {
	c := newGatewayCluster(t)
	heavy := func(hosts string, rules int) string {
		rule := `{matches: [{path: {type: RegularExpression, value: "/big/.*[a-f].{16}/v1"}}],
			backendRefs: [{name: api, port: 80}]},`
		return `{` + onEdge + `, hostnames: [` + hosts + `], rules: [` + strings.Repeat(rule, rules) + `]}`
	}
	c.httpRoute("site", "shop.test", "/shop", "web")
	c.spec(object.HTTPRoute, "huge", heavy("shop.test", 100))
	c.wantProblems("huge", problem.LimitExceeded)
	c.want("http://shop.test/big/x", "503")

	// Every host would repeat this one.
	c.spec(object.HTTPRoute, "hostless", heavy("", 2))
	c.wantProblems("hostless", problem.LimitExceeded)
	c.want("http://shop.test/shop", "web /shop")
}

func TestAChangeToARouteRebuildsOnlyItsHost(t *testing.T) {
	c := newGatewayCluster(t)
	c.tlsSecret("infra/tls", testenv.SelfSigned("a", "secure.test"))
	const secure = `{name: https, protocol: HTTPS, port: 443, hostname: secure.test,
		tls: {certificateRefs: [{name: tls}]}}`
	c.spec(object.Gateway, "infra/edge", `{gatewayClassName: shared, listeners: [`+anyRoute+`, `+secure+`]}`)
	for i := range 20 {
		c.httpRoute(fmt.Sprint("site", i), fmt.Sprintf("site%d.test", i), "/", "web")
	}
	c.Settle(nil)
	for want, change := range map[string]func(){
		"hosts [site3.test], statuses 0": func() { c.httpRoute("site3", "site3.test", "/", "api") },
		"hosts [new.test], statuses 2":   func() { c.httpRoute("new", "new.test", "/", "api") },
		"hosts [], statuses 0":           func() { c.tlsSecret("infra/tls", testenv.SelfSigned("b", "secure.test")) },
	} {
		change()
		result := c.Settle(nil)
		if got := fmt.Sprintf("hosts %v, statuses %d", slices.Collect(maps.Keys(result.Delta.Hosts)),
			len(result.Statuses)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
