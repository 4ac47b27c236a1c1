package convert

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestAWildcardAndAHostNeverShareAGateway(t *testing.T) {
	for host, want := range map[string]string{
		"*.a.test": "any.a.test", "any.a.test": "any.a.test-host", "*": "any", "any": "any-host", "anyone.test": "anyone.test",
	} {
		if got := gatewayName(host); got != want {
			t.Errorf("%s has the Gateway %s, want %s", host, got, want)
		}
	}
}

func TestALimitThatIsSpreadOverRoutesIsADifference(t *testing.T) {
	of := func(kind object.Kind, name string, guards model.Guards) *model.Route {
		return &model.Route{Source: model.Source{Object: object.Ref{Kind: kind, Namespace: "shop", Name: name}}, Guards: guards}
	}
	limited, counted := model.Guards{RateLimit: &model.RateLimit{}}, counters{}
	for i, request := range []struct {
		ingress, route string
		guards         model.Guards
		differs        bool
	}{
		{"site", "site", limited, false},
		{"site", "site", limited, false},
		{"site", "site-2", limited, true},
		{"site", "site-2", limited, false},
		{"open", "open", model.Guards{}, false},
		{"open", "open-2", model.Guards{}, false},
	} {
		before, after := of(object.Ingress, request.ingress, request.guards), of(object.HTTPRoute, request.route, request.guards)
		if _, differs := counted.split(before, after); differs != request.differs {
			t.Errorf("request %d: differs is %t", i, differs)
		}
	}
}

func TestAGuardIsComparedInAllItsSettings(t *testing.T) {
	asking := func(owner string, call model.ExternalAuth) *model.Route {
		call.URL = model.Literal("http://auth.test/")
		return &model.Route{Guards: model.Guards{Auth: &model.Auth{Owner: owner, External: &call}}}
	}
	for want, call := range map[string]model.ExternalAuth{
		"": {},
		"the headers that it sends to its auth server":   {Headers: []model.Header{{Name: "X-Group", Value: model.Literal("admins")}}},
		"the headers that it takes from its auth server": {Copy: []model.HeaderCopy{{From: "X-User", To: "Remote-User"}}},
		"a setting of its external auth":                 {Host: model.Literal("sso.test")},
	} {
		if got := changedGuard(asking("shop/site", call), asking("shop/site:httproute", model.ExternalAuth{})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnIngressStaysForALossThatChangesNoAnswer(t *testing.T) {
	const spec = `spec: {ingressClassName: nginx, rules: [{host: a.test, http: {paths: [
		{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}`
	for want, annotations := range map[string]map[string]string{
		"its protocol": {annotationPrefix + "backend-protocol": "GRPC"},
		"the headers that it sends": {
			annotationPrefix + "auth-url":     "https://auth.test/",
			annotationPrefix + "auth-snippet": "proxy_set_header X-Group admins;",
		},
	} {
		ingress, service := &networkingv1.Ingress{}, &corev1.Service{}
		testenv.Must(t, yaml.Unmarshal([]byte(spec), ingress))
		ingress.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: "site", Annotations: annotations}
		service.Namespace, service.Name, service.Spec.Ports = "shop", "web", []corev1.ServicePort{{Port: 80}}
		flags := settings.Default()
		flags.IngressClasses = []string{"nginx"}
		source, err := oneshot.FromObjects(flags,
			object.Change{Ref: object.Ref{Kind: object.Ingress, Namespace: "shop", Name: "site"}, Object: ingress},
			object.Change{Ref: object.Ref{Kind: object.Service, Namespace: "shop", Name: "web"}, Object: service})
		testenv.Must(t, err)
		report, err := Run(source, "lintel")
		testenv.Must(t, err)
		if got := report.Ingresses[0].Stays; !strings.Contains(got, want) {
			t.Errorf("it stays for %q, want %q", got, want)
		}
	}
}
