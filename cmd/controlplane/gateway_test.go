package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/inspect/diff"
	"github.com/lintel-ingress/lintel/internal/operate/check"
)

// gatewayObject is in the namespace shop. Its metadata starts with its name.
func gatewayObject(kind, metadata, spec string) string {
	return fmt.Sprintf("---\napiVersion: gateway.networking.k8s.io/v1\nkind: %s\nmetadata: {namespace: shop, name: %s}\nspec: {%s}\n",
		kind, metadata, spec)
}

func gatewayClass(metadata, controller string) string {
	return strings.Replace(gatewayObject("GatewayClass", metadata, "controllerName: "+controller), "namespace: shop, ", "", 1)
}

const (
	plainListener  = "{name: http, protocol: HTTP, port: 80}"
	secureListener = "{name: https, protocol: HTTPS, port: 443, hostname: a.test, tls: {certificateRefs: [{name: cert}]}}"
	guardedRoute   = `, annotations: {nginx.ingress.kubernetes.io/allowlist-source-range: 10.0.0.0/8}`
)

func gatewayOf(name, class string, listeners ...string) string {
	return gatewayObject("Gateway", name, "gatewayClassName: "+class+", listeners: ["+strings.Join(listeners, ", ")+"]")
}

// routeOf is for a.test. Each rule is a Service's name, and then one match.
func routeOf(metadata, parent string, rules ...string) string {
	for i, rule := range rules {
		service, match, _ := strings.Cut(rule, " ")
		rules[i] = fmt.Sprintf("{matches: [{%s}], backendRefs: [{name: %s, port: 80}]}", match, service)
	}
	return gatewayObject("HTTPRoute", metadata,
		"parentRefs: [{name: "+parent+"}], hostnames: [a.test], rules: ["+strings.Join(rules, ", ")+"]")
}

func streamOf(kind, section, service string) string {
	return gatewayObject(kind, "stream", "parentRefs: [{name: edge, sectionName: "+section+"}], "+
		map[string]string{"TLSRoute": "hostnames: [db.test], "}[kind]+"rules: [{backendRefs: [{name: "+service+", port: 5432}]}]")
}

var (
	ownClass    = gatewayClass("own", "lintel.dev/gateway")
	sharedEdge  = gatewayOf("edge", "lintel", plainListener, secureListener)
	ownEdge     = ownClass + gatewayOf("edge", "own", plainListener, secureListener)
	streamsEdge = ownClass + gatewayOf("edge", "own", "{name: tcp, protocol: TCP, port: 5432}", "{name: udp, protocol: UDP, port: 53}",
		"{name: tls, protocol: TLS, port: 443, tls: {mode: Passthrough}}")
)

func TestCheckJudgesGatewaysAndRoutes(t *testing.T) {
	web := routeOf("web", "edge", "web")
	const badRegex = "web path: {type: RegularExpression, value: '('}"
	for _, c := range []struct {
		name, manifests string
		status          int
		verdicts, text  string
	}{
		{"the chart's class", sharedEdge + web, exitFine, "accepted accepted", "1 Gateway and 1 route checked: 0 errors"},
		{"a dedicated class", ownEdge + web, exitFine, "accepted accepted", "Secret shop/cert"},
		{"a marked class", gatewayClass(`ours, annotations: {lintel.dev/shared: "true"}`, "lintel.dev/gateway") +
			gatewayOf("edge", "ours", plainListener) + web, exitFine, "accepted accepted", "0 warnings"},
		{"streams", streamsEdge + streamOf("TLSRoute", "tls", "db") + streamOf("TCPRoute", "tcp", "db") + streamOf("UDPRoute", "udp", "db"),
			exitFine, "accepted accepted accepted accepted", "3 routes"},
		{"a route alone", routeOf("web", "edge, namespace: infra, sectionName: https-a", "web"), exitFine, "accepted", "Gateway infra/edge"},
		{"a broken route alone", routeOf("web", "edge", badRegex, "web"), exitFound, "partial", "RuleInvalid in HTTPRoute shop/web"},
		{"a ListenerSet alone", gatewayObject("ListenerSet", "set", "parentRef: {name: edge}, listeners: ["+secureListener+"]") +
			routeOf("web", "set, kind: ListenerSet", "web"), exitFine, "accepted accepted", "1 ListenerSet and 1 route"},
		{"a misspelt parent", sharedEdge + routeOf("web", "egde", "web"), exitFound, "accepted skipped", "did you mean Gateway shop/edge?"},
		{"a wrong section", sharedEdge + routeOf("web", "edge, sectionName: h2", "web"), exitFound, "accepted refused", "RouteUnattached"},
		{"a misspelt class", gatewayOf("edge", "lintle", plainListener), exitFound, "skipped", `did you mean "lintel"?`},
		{"an unknown class", gatewayOf("edge", "istio", plainListener) + web, exitFound, "skipped skipped", "--gateway-class istio"},
		{"another's class", gatewayClass("lintel", "example.com/other") + sharedEdge + web + written{name: "a", class: "envoy", rules: []string{"a.test / web"}}.String(),
			exitFine, "skipped skipped", "belongs to example.com/other"},
		{"a misspelt field", sharedEdge + strings.Replace(web, "hostnames", "hostname", 1), exitFound, "accepted refused", `"hostnames"`},
		{"auth on loopback", sharedEdge + routeOf(`web, annotations: {nginx.ingress.kubernetes.io/auth-url: "http://127.0.0.1/"}`, "edge", "web"),
			exitFound, "accepted accepted", "OnlyInFiles in HTTPRoute shop/web"},
	} {
		t.Run(c.name, func(t *testing.T) {
			piped(t, c.manifests, []string{"check"}, c.status, c.text)
			var verdicts []string
			report := decoded[check.Report](t, piped(t, c.manifests, []string{"check", "-o", "json"}, c.status))
			for _, o := range report.GatewayAPI {
				verdicts = append(verdicts, string(o.Verdict))
			}
			if got := strings.Join(verdicts, " "); got != c.verdicts {
				t.Errorf("got %q, want %q: %+v", got, c.verdicts, report.GatewayAPI)
			}
		})
	}
}

// The control plane holds a route even if Envoy is sent nothing for it.
func TestCheckEstimatesTheMemoryOfRoutes(t *testing.T) {
	estimate := func(routes int) check.Sizing {
		var manifests strings.Builder
		manifests.WriteString(sharedEdge + gatewayClass("other", "example.com/other") + gatewayOf("theirs", "other", plainListener))
		for n := range routes {
			manifests.WriteString(routeOf(fmt.Sprint("r", n), "theirs", "web"))
		}
		return decoded[check.Report](t, piped(t, manifests.String(), []string{"check", "-o", "json"}, exitFine)).Sizing
	}
	want := estimate(0)
	want.ControlPlaneMiB += 3
	if d := cmp.Diff(want, estimate(256)); d != "" {
		t.Error(d)
	}
}

func TestExplainNamesRoutesAndListeners(t *testing.T) {
	explains := func(manifests, args string, texts ...string) {
		t.Helper()
		piped(t, manifests, append([]string{"explain"}, strings.Fields(args)...), exitFine, texts...)
	}
	rules := routeOf("web", "edge", "web", "search queryParams: [{name: q, value: shoes}]", "upload method: POST")
	for _, edge := range []string{sharedEdge, ownEdge} {
		explains(edge+rules, "https://a.test/?q=sho%65s", "Forwarded to shop/search:80", "a match on more query parameters comes first",
			`only when the method is "POST"`)
		explains(edge+rules, "http://a.test/", "Forwarded to shop/web:80", "only when the query parameter q matches shoes")
		explains(edge+routeOf("lost", "edge, sectionName: h2", "web"), "http://a.test/", "404", "it is not attached", "NoMatchingParent")
		explains(edge+routeOf("secure", "edge, sectionName: https", "web"), "http://a.test/", "404", "HTTPRoute shop/secure")
	}
	explains(rules, "https://a.test/", "there is no Gateway shop/edge", "Forwarded to shop/web:80")
	explains(ownEdge+rules, "https://b.test/ --gateway shop/edge", "No answer")
	explains(streamsEdge+streamOf("TLSRoute", "tls", "db"), "https://db.test/", "Passed unopened to shop/db:5432", "TLSRoute     shop/stream")
	explains(sharedEdge+rules+written{name: "old", class: "envoy", rules: []string{"a.test / old"}}.String(), "http://a.test/",
		"Forwarded to shop/old:80", "Ingress shop/old has /")

	two := ownEdge + rules + gatewayOf("inner", "own", plainListener) + routeOf("inner", "inner", "private")
	explains(two, "http://a.test/", "Forwarded to shop/web:80", "port 80 of Gateway shop/inner; choose with --gateway")
	explains(two, "http://a.test/ --gateway shop/inner", "Forwarded to shop/private:80")
	piped(t, two, []string{"explain", "https://a.test/", "--gateway", "shop/inner"}, exitCannotRun, "no usable HTTPS listener")
	piped(t, two, []string{"explain", "http://a.test/", "--gateway", "shop/none"}, exitCannotRun, "does not exist")
}

func TestDiffKnowsRoutes(t *testing.T) {
	admin := written{name: "admin", class: "envoy", annotations: []string{"allowlist-source-range=10.0.0.0/8"},
		rules: []string{"a.test /admin admin"}}.String()
	web := routeOf("web", "edge", "web")
	const post = `the method is "POST"`
	// The address list of a host's only Ingress also covers the paths that no rule has.
	const unmatched = "changed a.test any path answer"
	validating := func(mode string) string {
		return ownClass + gatewayObject("Gateway", "edge", "gatewayClassName: own, listeners: ["+secureListener+"], tls: {frontend: {default: "+
			"{validation: {mode: "+mode+", caCertificateRefs: [{group: '', kind: ConfigMap, name: ca}]}}}}")
	}
	for _, c := range []struct {
		name, both, before, after string
		want                      []string
	}{
		{"reordered", sharedEdge, routeOf("web", "edge", "web", "api method: POST"), routeOf("web", "edge", "api method: POST", "web"), nil},
		{"a method added", sharedEdge, web, routeOf("web", "edge", "web", "api method: POST"), []string{"pathAdded a.test Prefix / when " + post}},
		{"a query's backend", ownClass + gatewayOf("edge", "own", plainListener),
			routeOf("web", "edge", "web", "a queryParams: [{name: q, value: x}]"), routeOf("web", "edge", "web", "b queryParams: [{name: q, value: x}]"),
			[]string{"changed a.test port 80 of Gateway shop/edge Prefix / when the query parameter q matches x destination"}},
		{"a guard removed", ownEdge, routeOf("web"+guardedRoute, "edge", "web"), web, []string{
			"guardRemoved a.test port 443 of Gateway shop/edge Prefix / address list", "guardRemoved a.test port 80 of Gateway shop/edge Prefix / address list"}},
		{"a hole for one header", sharedEdge + admin, "", routeOf("hole", "edge", "web path: {value: /admin/x}, headers: [{name: k, value: v}]"), []string{
			"changed a.test certificate", `pathTaken a.test Prefix /admin/x when the header k is "v"`, `guardRemoved a.test Prefix /admin/x when the header k is "v" address list`}},
		{"an Ingress deleted", sharedEdge + routeOf("web", "edge", "admin path: {value: /admin}"), admin, "", []string{
			"pathTaken a.test Prefix /admin", "guardRemoved a.test Prefix /admin address list", unmatched}},
		{"handed to one method", sharedEdge + routeOf("web", "edge", "web method: POST"), admin, "", []string{
			"pathRemoved a.test Prefix /admin", "guardRemoved a.test Prefix /admin when the request is HTTPS and " + post + " address list", unmatched}},
		{"handed to one port", sharedEdge + routeOf("web", "edge, sectionName: http", "web"), admin, "", []string{
			"pathRemoved a.test Prefix /admin", "guardRemoved a.test Prefix /admin when the request is HTTP address list", unmatched}},
		{"TCP", streamsEdge, streamOf("TCPRoute", "tcp", "a"), streamOf("TCPRoute", "tcp", "b"), []string{"changed TCP port 5432 of Gateway shop/edge"}},
		{"TLS", streamsEdge, streamOf("TLSRoute", "tls", "a"), streamOf("TLSRoute", "tls", "b"), []string{
			"changed db.test port 443 of Gateway shop/edge TLS connections"}},
		{"client certificates", web, validating("AllowValidOnly"), validating("AllowInsecureFallback"), []string{
			"guardRemoved TLS port 443 of Gateway shop/edge client certificate"}},
		{"no Gateway in the files", "", routeOf("web", "edge, port: 80", "web"), routeOf("web", "edge, port: 80", "next"), []string{
			"changed a.test port 80 of Gateway shop/edge Prefix / destination"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			args := []string{"diff", "--from", saved(t, c.both+c.before), "-o", "json"}
			var got []string
			for _, d := range decoded[diff.Report](t, piped(t, c.both+c.after, args, min(len(c.want), exitFound))).Changes {
				// These differ between any Ingress and any route.
				if d.Subject != "timeouts" && d.Subject != "retries" {
					got = append(got, strings.Join(strings.Fields(fmt.Sprintln(d.Kind, d.Host, d.Listener, d.Rule, d.Subject)), " "))
				}
			}
			if difference := cmp.Diff(c.want, got); difference != "" {
				t.Error(difference)
			}
		})
	}
}

func TestWaitTellsKindsFromNamespaces(t *testing.T) {
	for _, c := range [][3]string{
		{"shop/web", "", "Ingress shop/web"},
		{"ingress/web", "shop", "Ingress shop/web"},
		{"gateway/web", "", "Ingress gateway/web"},
		{"gateway/web", "gateway", "Ingress gateway/web"},
		{"gateway/edge", "shop", "Gateway shop/edge"},
		{"gateway/gateway/edge", "", "Gateway gateway/edge"},
		{"HTTPRoute/shop/web", "", "HTTPRoute shop/web"},
		{"grpcroute.gateway.networking.k8s.io/api", "shop", "GRPCRoute shop/api"},
	} {
		if ref, err := namedObject(c[0], c[1], nil); err != nil || ref.String() != c[2] {
			t.Errorf("%s -n %q is %s (%v), want %s", c[0], c[1], ref, err, c[2])
		}
	}
}
