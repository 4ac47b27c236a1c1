package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// gateway puts one of the shared class.
func (c *cluster) gateway(name string, listeners ...string) {
	c.t.Helper()
	c.spec(object.Gateway, name, `{gatewayClassName: shared, listeners: [`+strings.Join(listeners, ",")+`]}`)
}

func httpListener(host string) string {
	return fmt.Sprintf(`{name: http, protocol: HTTP, port: 80, hostname: %q}`, host)
}

// httpsListener serves the Secret tls.
func httpsListener(host string) string {
	const listener = `{name: https, protocol: HTTPS, port: 443, hostname: %q, tls: {certificateRefs: [{name: tls}]}}`
	return fmt.Sprintf(listener, host)
}

// routeOn sends a prefix to the Service web, from a Gateway of the route's namespace.
func (c *cluster) routeOn(gateway, name, path string, annotations ...string) {
	c.t.Helper()
	c.spec(object.HTTPRoute, name, fmt.Sprintf(`{parentRefs: [{name: %s}],
		rules: [{matches: [{path: {value: %s}}], backendRefs: [{name: web, port: 80}]}]}`,
		gateway, path), annotations...)
}

func TestAnotherGatewaysNarrowerListenerTakesNoRoutes(t *testing.T) {
	for _, narrower := range []string{"%s", "*.%s"} {
		c := newGatewayCluster(t)
		c.ingress("old", rule("www.joint.test", "/", "web"))
		c.httpRoute("admin", "www.joint.test", "/admin", "api")
		c.httpRoute("site", "www.own.test", "/", "api")
		c.httpRoute("hostless", "", "/", "next")
		for _, domain := range []string{"joint", "own", "free"} {
			host := strings.Replace(fmt.Sprintf(narrower, "www."+domain+".test"), "*.www", "*", 1)
			c.gateway("other/"+domain, httpListener(host))
		}
		c.want("http://www.joint.test/admin", "api /admin")
		c.want("http://www.own.test/", "api /")
		c.want("http://www.free.test/", "next /")

		c.routeOn("own", "other/newer", "/")
		c.want("http://www.own.test/", "api /")
		c.wantProblems("site")
		if narrower == "%s" {
			c.wantConditions(object.HTTPRoute, "other/newer", "Accepted/NotAllowedByListeners")
			wantMention(t, c.wantProblems("other/newer", problem.RouteUnattached), "Gateway infra/edge")
		}
		c.Apply(object.Change{Ref: ref(object.HTTPRoute, "site")})
		c.want("http://www.own.test/", "other/web /")
		c.wantProblems("other/newer")
	}
}

func TestAListenerIsolatesOnlyItsOwnGatewaysRoutes(t *testing.T) {
	c := newGatewayCluster(t)
	c.gateway("infra/edge", anyRoute,
		`{name: a, protocol: HTTP, port: 80, hostname: a.test}`,
		`{name: b, protocol: HTTP, port: 80, hostname: b.shop.test}`)
	c.httpRoute("hostless", "", "/", "next")
	c.ingress("wild", rule("*.shop.test", "/", "web"))
	c.gateway("other/secure", httpsListener("c.shop.test"))
	c.want("http://a.test/", "404")
	c.want("http://b.shop.test/", "web /")
	c.want("http://c.shop.test/", "web /")
}

func TestAnOlderListenerSetKeepsItsHostFromANewerGateway(t *testing.T) {
	c := newGatewayCluster(t)
	parent := func(more string) {
		c.spec(object.Gateway, "infra/edge",
			`{gatewayClassName: shared, allowedListeners: {namespaces: {from: All}}, listeners: [`+anyRoute+more+`]}`)
	}
	parent("")
	c.spec(object.ListenerSet, "set",
		`{parentRef: {namespace: infra, name: edge}, listeners: [`+httpListener("a.test")+`]}`)
	c.gateway("other/newer", httpListener("a.test"))
	c.wantProblems("set")
	c.wantProblems("other/newer", problem.ListenerConflict)

	// Its own Gateway wins over it, even one that is newer.
	c.Apply(object.Change{Ref: ref(object.Gateway, "other/newer")})
	parent(`, {name: a, protocol: HTTP, port: 80, hostname: a.test}`)
	c.wantProblems("set", problem.ListenerConflict)
}

func TestAHostsOwnerWinsOverAnOlderListener(t *testing.T) {
	c := newGatewayCluster(t, func(f *settings.Flags) {
		f.HostOwners = []settings.HostOwner{{Pattern: "shop.test", Namespaces: []string{"shop"}}}
	})
	c.gateway("other/early", httpListener("shop.test"))
	c.gateway("own", httpListener("shop.test"))
	c.routeOn("own", "site", "/")
	c.want("http://shop.test/", "web /")
	c.wantProblems("other/early", problem.ListenerConflict)
}

func TestAWildcardTakesNoHandshakeOfAnotherTenantsIngress(t *testing.T) {
	c := newGatewayCluster(t)
	c.ingress("plain", annotated("from-to-www-redirect", "true"), rule("shop.test", "/", "web"))
	c.ingress("other/plain", rule("lent.test", "/", "web"))
	c.tlsSecret("other/tls", testenv.SelfSigned("wild", "*.test"))
	c.gateway("other/wild", httpsListener("*.test"))
	c.routeOn("wild", "other/all", "/")
	c.wantCertificate("shop.test", "")
	c.wantCertificate("www.shop.test", "")
	c.wantCertificate("lent.test", "tls")
	c.wantCertificate("free.test", "tls")

	c.gateway("other/wild",
		`{name: tls, protocol: TLS, port: 443, hostname: "*.test", tls: {mode: Passthrough}}`,
		httpsListener("shop.test"))
	c.spec(object.TLSRoute, "other/passed",
		`{parentRefs: [{name: wild}], rules: [{backendRefs: [{name: web, port: 80}]}]}`)
	c.want("https://shop.test/", "web /")
	c.want("https://www.shop.test/", "308 https://shop.test/")
	c.want("https://lent.test/", "other/web /")
}

func TestAnAuthURLOnTheHostNeverLeadsToAStrangersOtherPort(t *testing.T) {
	c := newGatewayCluster(t)
	c.tlsSecret("tls", testenv.SelfSigned("shop", "shop.test"))
	c.gateway("own", httpsListener("shop.test"))
	c.routeOn("own", "site", "/", "auth-url", "https://$host/oauth2/auth")
	c.httpRoute("other/approver", "shop.test", "/oauth2/auth", "web")
	c.want("https://shop.test/", "503")
	c.routeOn("own", "proxy", "/oauth2")
	c.want("https://shop.test/", "web /")
}
