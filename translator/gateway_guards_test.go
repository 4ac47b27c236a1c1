package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// ruleOnShop puts a route for shop.test whose one rule has these fields, and sends to the Service api.
func (c *cluster) ruleOnShop(name, fields string, annotations ...string) {
	c.t.Helper()
	c.spec(object.HTTPRoute, name,
		`{`+onEdge+`, hostnames: [shop.test], rules: [{`+fields+`, backendRefs: [{name: api, port: 80}]}]}`,
		annotations...)
}

func regexMatch(regex string) string {
	return fmt.Sprintf(`matches: [{path: {type: RegularExpression, value: %q}}]`, regex)
}

func TestNoSpellingOfARoutesPathTakesAGuardsRequestsUntold(t *testing.T) {
	c := newGatewayCluster(t)
	private := annotated("denylist-source-range", "10.9.9.9/32")
	c.ingress("plain", private, rule("shop.test", "/Admin", "web"), rule("shop.test", "/Docs/secret", "web"))
	c.ingress("regex", private, annotated("use-regex", "true"), rule("shop.test", "/API/keys", "web"))
	c.ingress("limited", annotated("limit-rps", "5"), rule("shop.test", "/login", "web"))
	c.ruleOnShop("capitals", regexMatch("/Admin/users/.*"))
	c.httpRoute("escaped", "shop.test", "/Admin%2Flogs", "api")
	c.httpRoute("unlimited", "shop.test", "/login/new", "api")
	for _, name := range []string{"capitals", "escaped", "unlimited"} {
		c.wantProblems(name, problem.GuardBypassed)
	}
	c.ruleOnShop("docs", regexMatch("/Docs/.*"))
	c.httpRoute("api", "shop.test", "/api", "api")
	c.want("http://shop.test/Docs/secret", "web /Docs/secret")
	c.want("http://shop.test/api/keys", "web /api/keys")
}

func TestDoubledSlashesDoNotLeadPastARoutesGuard(t *testing.T) {
	c := newGatewayCluster(t)
	c.httpRoute("open", "shop.test", "/", "web")
	c.httpRoute("limited", "shop.test", "/login", "api", "limit-rps", "5")
	c.ruleOnShop("regex", regexMatch("/admin/.*"), "denylist-source-range", "10.9.9.9/32")
	c.want("http://shop.test//login", "api //login")
	c.want("http://shop.test//admin/x", "api //admin/x")
}

func TestAGuardedRouteThatAHostHasNoRoomForStaysClosed(t *testing.T) {
	c := newGatewayCluster(t)
	c.httpRoute("site", "shop.test", "/shop", "web")
	c.httpRoute("open", "", "/", "next")
	rule := `{` + regexMatch("/admin/.*[a-f].{16}/v1") + `, backendRefs: [{name: api, port: 80}]},`
	c.spec(object.HTTPRoute, "guarded", `{`+onEdge+`, rules: [`+rule+rule+`]}`, "denylist-source-range", "10.9.9.9/32")
	c.wantProblems("guarded", problem.LimitExceeded)
	c.want("http://shop.test/admin/a0123456789012345/v1", "503")
	c.want("http://shop.test/shop", "web /shop")
	c.want("http://shop.test/else", "next /else")
}

func TestARuleThatAnAPIServerWouldRefuseIsNotHalfServed(t *testing.T) {
	const rewrite = `type: URLRewrite, urlRewrite: {hostname: a.test}`
	for name, fields := range map[string]string{
		"a guard in another filter": `filters: [{` + rewrite + `,
			externalAuth: {protocol: HTTP, backendRef: {name: web, port: 80}}}]`,
		"a rewrite and a redirect": `filters: [{` + rewrite + `}, {type: RequestRedirect, requestRedirect: {}}]`,
		"a method in lower case":   `matches: [{method: get}]`,
	} {
		t.Run(name, func(t *testing.T) {
			c := newGatewayCluster(t)
			c.ruleOnShop("site", fields, "denylist-source-range", "10.9.9.9/32")
			c.want("http://shop.test/", "500")
			c.wantProblems("site", problem.RuleInvalid)
		})
	}
}

func TestListenersThatAnAPIServerWouldRefuse(t *testing.T) {
	c := newGatewayCluster(t)
	c.gateway("twice", httpListener("a.test"), httpListener("b.test"))
	wantMention(t, c.wantProblems("twice", problem.ListenerInvalid), "spec.listeners[1].name")
	c.gateway("many", strings.Repeat(httpListener("c.test")+",", 65))
	wantMention(t, c.wantProblems("many", problem.GatewayInvalid), "the limit is 64")
}

func TestAPolicyForAPortThatItsServiceLacksIsTold(t *testing.T) {
	c := newGatewayCluster(t)
	c.httpRoute("site", "shop.test", "/", "web")
	const policy = `{targetRefs: [{group: "", kind: Service, name: web, sectionName: %s}],
		validation: {hostname: web.test, wellKnownCACertificates: System}}`
	c.spec(object.BackendTLSPolicy, "tls", fmt.Sprintf(policy, "https"))
	wantMention(t, c.wantProblems("tls", problem.PolicyInvalid), "has no port of this name")
	c.spec(object.BackendTLSPolicy, "tls", fmt.Sprintf(policy, "http"))
	c.wantProblems("tls")
}

func TestARouteThatTakesAHostFromAGuardedWildcardIsTold(t *testing.T) {
	c := newGatewayCluster(t)
	c.ingress("open", rule("*.shop.test", "/", "web"))
	c.ingress("admin", annotated("allowlist-source-range", "10.0.0.0/8"), rule("*.shop.test", "/admin", "web"))
	c.httpRoute("whole", "a.shop.test", "/", "api")
	c.httpRoute("beside", "b.shop.test", "/docs", "api")
	wantMention(t, c.wantProblems("whole", problem.GuardBypassed), "/admin of Ingress shop/admin on *.shop.test")
	c.wantProblems("beside")
}

func TestAnIngressDoesNotReorderRoutesUntold(t *testing.T) {
	c := newGatewayCluster(t)
	c.ruleOnShop("scripts", regexMatch("/.*[.]php"), "allowlist-source-range", "192.0.2.0/24")
	c.httpRoute("app", "shop.test", "/app/v1", "api")
	c.ingress("static", rule("shop.test", "/static", "web"))
	c.want("http://shop.test/app/v1/x.php", "403")
	c.want("http://shop.test/app/v1/x", "api /app/v1/x")
	c.want("http://shop.test/static/x.php", "web /static/x.php")
	c.wantProblems("app")

	// This path beats the regex and loses to /app/v1.
	c.ingress("static", rule("shop.test", "/app", "web"))
	wantMention(t, c.wantProblems("app", problem.GuardBypassed), "HTTPRoute shop/scripts, without its address list")
}

func TestAGuardOnAGatewayIsTold(t *testing.T) {
	c := newGatewayCluster(t)
	c.spec(object.Gateway, "office", `{gatewayClassName: own, listeners: [`+anyRoute+`]}`,
		"allowlist-source-range", "192.0.2.0/24")
	wantMention(t, c.wantProblems("office", problem.AnnotationRefused), "move it to each route")
}
