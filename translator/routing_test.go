package translator_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

func TestOlderIngressKeepsContestedPath(t *testing.T) {
	c := newCluster(t)
	c.ingress("old", rule("shop.test", "/cart/", "web"))
	c.ingress("new", rule("shop.test", "/cart", "api"), rule("shop.test", "=/cart", "next"))
	c.want("http://shop.test/cart/42", "web /cart/42")
	c.want("http://shop.test/cart", "next /cart")
	wantMention(t, c.wantProblems("new", problem.PathConflict), "shop/old")
	c.wantProblems("old")

	c.Apply(object.Change{Ref: ref(object.Ingress, "old")})
	c.want("http://shop.test/cart/42", "api /cart/42")
	c.wantProblems("new")
}

func TestTieGoesToGreaterNameAndUndatedIsNewest(t *testing.T) {
	at := func(time metav1.Time) part { return func(ing *networkingv1.Ingress) { ing.CreationTimestamp = time } }
	c := newCluster(t)
	c.ingress("z", at(metav1.Time{}), rule("shop.test", "/", "next"))
	c.ingress("a", at(metav1.Unix(5, 0)), rule("shop.test", "/", "web"))
	c.ingress("b", at(metav1.Unix(5, 0)), rule("shop.test", "/", "api"))
	c.want("http://shop.test/", "api /")
}

func TestWhoseIngress(t *testing.T) {
	class := func(field, annotation string) part {
		return func(ing *networkingv1.Ingress) {
			ing.Spec.IngressClassName, ing.Annotations["kubernetes.io/ingress.class"] = &field, annotation
		}
	}
	c := newCluster(t)
	c.ingress("legacy", class("", "envoy"), rule("legacy.test", "/", "web"))
	c.ingress("theirs", class("traefik", "envoy"), rule("theirs.test", "/", "web"))
	c.ingress("classless", class("", ""), rule("classless.test", "/", "web"))
	c.want("http://legacy.test/", "web /")
	c.want("http://theirs.test/", "404")
	c.want("http://classless.test/", "404")

	c.put(object.IngressClass, &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{
		Name: "envoy", Annotations: map[string]string{networkingv1.AnnotationIsDefaultIngressClass: "true"},
	}})
	c.want("http://classless.test/", "web /")
}

func TestDefaultsDifferByClass(t *testing.T) {
	c := newCluster(t)
	c.ingress("own", rule("own.test", "/docs/", "web"), rule("listed.own.test", "/", "web"), tls("", "listed.own.test"))
	c.ingress("old", nginx, rule("old.test", "/docs/", "web"), rule("listed.old.test", "/", "web"), tls("", "listed.old.test"))
	c.want("http://own.test/docs", "web /docs")
	c.want("http://old.test/docs?a=1", "301 http://old.test/docs/?a=1")
	c.want("http://listed.own.test/a/", "308 https://listed.own.test/a/")
	c.want("http://listed.old.test/a/", "308 https://listed.old.test/a")
	c.want("http://old.test/docs/a", "308 https://old.test/docs/a")
	c.wantProblems("own")
	c.wantProblems("old", problem.TLSHostUnused)
}

func TestRegexSpreadsOnlyToNginxClasses(t *testing.T) {
	c := newCluster(t)
	c.ingress("regex", nginx, annotated("use-regex", "true"), rule("shop.test", "/v[0-9]+", "api"))
	c.ingress("old", nginx, rule("shop.test", "/docs", "web"), rule("shop.test", "/c++(", "web"), rule("shop.test", "=/", "next"))
	c.ingress("own", rule("shop.test", "/blog", "next"))
	c.want("http://shop.test/DOCSify", "web /DOCSify")
	c.want("http://shop.test/blogs", "404")
	c.want("http://shop.test/c++(/x", "web /c++(/x")
	c.want("http://shop.test/", "next /")
	c.wantProblems("old")
}

func TestUnusableRegexHoldsItsPrefixClosed(t *testing.T) {
	c := newCluster(t)
	c.ingress("open", rule("shop.test", "/", "web"))
	c.ingress("regex", annotated("use-regex", "true"), rule("shop.test", `/admin/(a)\1`, "api"), rule("shop.test", "/app/(?!private)(.*)", "api"))
	c.want("http://shop.test/admin/aa", "503")
	c.want("http://shop.test/app/x", "api /app/x")
	c.want("http://shop.test/app//PRIVATE/x", "web /app//PRIVATE/x")
	c.wantProblems("regex", problem.RegexInvalid, problem.RegexEmulated)
}

func TestDefaultBackends(t *testing.T) {
	c := newCluster(t, func(f *settings.Flags) { f.DefaultBackendService = ref(object.Service, "other/web") })
	c.ingress("first", rule("shop.test", "/a", "api"), rule("bare.test", "/a", "api"))
	c.ingress("second", rule("shop.test", "/b", "api"), defaultBackend("next"))
	c.want("http://shop.test/x", "next /x")
	c.want("http://bare.test/x", "other/web /x")
	c.want("http://unclaimed.test/x", "other/web /x")

	c.ingress("alone", defaultBackend("web"))
	c.ingress("later", defaultBackend("api"))
	c.want("http://unclaimed.test/x", "web /x")
	c.want("http://unclaimed.test/healthz", "200")
	c.want("http://bare.test/x", "other/web /x")
	c.wantProblems("later", problem.SettingConflict)
}

func TestBrokenReferenceCostsOnePath(t *testing.T) {
	c := newCluster(t)
	c.service("idle")
	c.put(object.Service, &corev1.Service{ObjectMeta: meta("outside"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "example.com"}})
	for service, code := range map[string]problem.Code{
		"absent": problem.ServiceNotFound, "api:81": problem.PortNotFound, "api:admin": problem.PortNotFound,
		"idle": problem.NoEndpoints, "outside": problem.ExternalNameRefused,
	} {
		c.ingress("site", rule("shop.test", "/", "web:8080"), rule("shop.test", "/x", service))
		c.want("http://shop.test/x", "503")
		c.want("http://shop.test/y", "web /y")
		c.wantProblems("site", code)
	}
}

func TestMalformedRulesAreReported(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("https://shop.test", "/", "web"), rule("10.0.0.1", "/", "web"), rule("Shop.test.", "cart", "web"),
		rule("shop.test", "/static/*", "web"), rule("shop.test", "/", "api"))
	c.want("http://shop.test/static/a", "api /static/a")
	c.wantProblems("site", problem.HostInvalid, problem.PathInvalid, problem.PathLiteral)
}

func TestReservedHosts(t *testing.T) {
	c := newCluster(t, func(f *settings.Flags) {
		f.HostOwners = []settings.HostOwner{
			{Pattern: "*.shop.test", Namespaces: []string{"shop"}}, {Pattern: "partner.shop.test", Namespaces: []string{"other"}},
		}
	})
	for _, claim := range []part{
		rule("a.b.shop.test", "/", "web"), rule("*.shop.test", "/", "web"), rule("*.test", "/", "web"),
		annotated("server-alias", "pay.shop.test"), annotated("server-alias", "pay.*"),
	} {
		c.ingress("other/site", rule("partner.shop.test", "/", "web"), rule("free.example", "/", "web"), claim)
		c.wantProblems("other/site", problem.HostNotAllowed)
		c.want("http://pay.shop.test/", "404")
		c.want("http://partner.shop.test/", "other/web /")
		c.want("http://free.example/", "other/web /")
	}
}

func TestCanaryReach(t *testing.T) {
	c := newCluster(t)
	c.ingress("main", nginx, rule("a.test", "/", "web"), rule("b.test", "/", "web"))
	canary := annotated("canary", "true", "canary-weight", "10")
	c.ingress("other/canary", nginx, canary, rule("a.test", "/", "web"))
	c.want("http://a.test/", "web+other/web /")
	c.want("http://b.test/", "web /")

	c.ingress("canary", nginx, canary, rule("a.test", "/", "next"))
	c.wantProblems("canary", problem.CanaryUnattached)
	c.Apply(object.Change{Ref: ref(object.Ingress, "other/canary")})
	c.want("http://b.test/", "web+next /")
	c.wantProblems("canary")

	c.ingress("canary", nginx, canary, annotated("whitelist-source-range", "10.0.0.0/8"), rule("a.test", "/", "next"))
	c.wantProblems("canary", problem.AnnotationInactive)
}

func TestStreams(t *testing.T) {
	c := newCluster(t, func(f *settings.Flags) { f.TCPServices = ref(object.ConfigMap, "tcp") })
	c.configMap("tcp", "25", "shop/web:http::PROXY", "5432", "shop/api:80:proxy", "8080", "shop/web:80", "x", "shop/web:80", "53", "web", "54", "shop/gone:1")
	c.wantProblems("tcp", problem.StreamInvalid, problem.ServiceNotFound)
	ports := c.Listeners()[2:] // They follow http and https.
	if len(ports) != 2 || ports[0].Port != 25 || ports[0].AcceptProxyProtocol || !ports[0].Backend.Variant.SendProxyProtocol ||
		ports[1].Backend.Service != "api" || !ports[1].AcceptProxyProtocol || ports[1].Backend.Variant.SendProxyProtocol {
		t.Errorf("the ports are %+v", ports)
	}
}
