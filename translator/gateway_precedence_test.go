package translator_test

import (
	"testing"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestAnUnusableMatchOfAGuardedRouteKeepsItsRank(t *testing.T) {
	for name, test := range map[string]struct{ match, path string }{
		"query":     {`{queryParams: [{name: a, type: RegularExpression, value: "(?=x)x"}]}`, "/?a=x"},
		"path type": {`{path: {type: Prefix, value: /admin}}`, "/admin"},
		"space":     {`{path: {value: "/admin/my files"}}`, "/admin/my%20files"},
		"no slash":  {`{path: {value: admin}}`, "/admin"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newGatewayCluster(t)
			c.httpRoute("open", "shop.test", "/", "web")
			c.ruleOnShop("guarded", `matches: [`+test.match+`]`, "denylist-source-range", "10.9.9.9/32")
			c.want("http://shop.test"+test.path, "500")
			if name != "query" {
				c.want("http://shop.test/else", "web /else")
			}
		})
	}
}

func TestARouteWithNoUsableMatchTakesNoHost(t *testing.T) {
	c := newGatewayCluster(t)
	c.ingress("wide", rule("*.test", "/", "web"))
	c.ruleOnShop("broken", regexMatch("/(?=a)"))
	c.want("http://shop.test/", "web /")
	c.wantConditions(object.HTTPRoute, "broken", "Accepted/UnsupportedValue")
	c.spec(object.GRPCRoute, "newer",
		`{`+onEdge+`, hostnames: [shop.test], rules: [{backendRefs: [{name: api, port: 80}]}]}`)
	c.wantConditions(object.GRPCRoute, "newer", "")
}

func TestARouteThatTakesAnotherRoutesGuardedPathIsTold(t *testing.T) {
	for name, test := range map[string]struct {
		fields, guardedHost string
		told                bool
	}{
		"a wide regex":     {regexMatch("/.*"), "shop.test", true},
		"the same path":    {`matches: [{path: {value: /admin}}]`, "shop.test", true},
		"a narrower host":  {`matches: [{path: {value: /}}]`, "*.test", true},
		"another regex":    {regexMatch("/a[0-9]+"), "shop.test", false},
		"a shorter prefix": {`matches: [{path: {value: /}}]`, "shop.test", false},
		"a longer prefix":  {`matches: [{path: {value: /admin/public}}]`, "shop.test", false},
		"one method":       {`matches: [{path: {value: /admin}, method: OPTIONS}]`, "shop.test", false},
	} {
		t.Run(name, func(t *testing.T) {
			c := newGatewayCluster(t)
			private := []string{"denylist-source-range", "10.9.9.9/32"}
			c.ruleOnShop("open", test.fields)
			c.httpRoute("guarded", test.guardedHost, "/admin", "web", private...)
			if test.told {
				wantMention(t, c.wantProblems("open", problem.GuardBypassed), "/admin of HTTPRoute shop/guarded")
				c.ruleOnShop("open", test.fields, private...)
			}
			c.wantProblems("open")
		})
	}
}

func TestAttachedRoutesLeavesOutARouteThatLostItsHost(t *testing.T) {
	c := newGatewayCluster(t)
	wantCount := func(want int32) {
		t.Helper()
		c.Settle(nil)
		if got := c.Status(ref(object.Gateway, "infra/edge")).Gateway.Listeners[0].AttachedRoutes; got != want {
			t.Errorf("attachedRoutes is %d, want %d", got, want)
		}
	}
	c.httpRoute("older", "shop.test", "/", "web")
	for _, name := range []string{"one", "two"} {
		c.spec(object.GRPCRoute, name, `{`+onEdge+`, hostnames: [shop.test], rules: [{backendRefs: [{name: api, port: 80}]}]}`)
	}
	wantCount(1)
	c.Apply(object.Change{Ref: ref(object.HTTPRoute, "older")})
	wantCount(2)
	c.Apply(object.Change{Ref: ref(object.GRPCRoute, "one")}, object.Change{Ref: ref(object.GRPCRoute, "two")})
	wantCount(0)
}
