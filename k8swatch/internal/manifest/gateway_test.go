package manifest

import (
	"strings"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestGatewayAPIVersions(t *testing.T) {
	for _, c := range []struct {
		kind, apiVersion string
		read, refused    bool
	}{
		{"HTTPRoute", "gateway.networking.k8s.io/v1", true, false},
		{"HTTPRoute", "gateway.networking.k8s.io/v1beta1", true, false},
		{"TLSRoute", "gateway.networking.k8s.io/v1alpha2", true, false},
		{"BackendTLSPolicy", "gateway.networking.k8s.io/v1alpha2", true, true},
		{"HttpRoute", "gateway.networking.k8s.io/v1beta1", true, true},
		{"Gateway", "networking.istio.io/v1", false, false},
		{"HTTPRoute", "policy.linkerd.io/v1beta3", false, false},
	} {
		f := read("apiVersion: " + c.apiVersion + "\nkind: " + c.kind + "\nmetadata: {name: a}\n")
		if (len(f.Entries) == 1) != c.read || (len(f.Problems) > 0) != c.refused || c.read && f.Entries[0].Refused != c.refused {
			t.Errorf("%s of %s: %+v", c.kind, c.apiVersion, f)
		}
	}
}

func TestANumberMustFitItsField(t *testing.T) {
	const route = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: a},
  spec: {rules: [{filters: [{type: ExternalAuth, externalAuth: {forwardBody: {maxSize: 65535}}}]}]}}`
	rule := read(route).Entries[0].Object.(*gatewayv1.HTTPRoute).Spec.Rules[0]
	if got := rule.Filters[0].ExternalAuth.ForwardBody.MaxSize; got != 65535 {
		t.Errorf("maxSize is %d", got)
	}
	for _, size := range []string{"65536", "-1", "1.5"} {
		if p := read(strings.Replace(route, "65535", size, 1)).Problems; len(p) != 1 || p[0].Code != problem.ObjectInvalid {
			t.Errorf("%s: %v", size, p)
		}
	}
}
