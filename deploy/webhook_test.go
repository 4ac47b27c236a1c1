package deploy_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	registration "k8s.io/api/admissionregistration/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheWebhookIsOffByDefaultAndCoversWhatIsServed(t *testing.T) {
	t.Parallel()
	if strings.Contains(strings.ToLower(render(t, "")), "webhook") {
		t.Error("the default installation has part of the webhook")
	}
	for values, want := range map[string][]string{
		`{webhook: {enabled: true}}`: {"Ignore", "<none>", "ingresses"},
		`{webhook: {enabled: true, failurePolicy: Fail, namespaceSelector: {matchLabels: {tier: public}}},
		  watchNamespaces: [shop], gatewayAPI: {enabled: true}}`: {
			"Fail", "kubernetes.io/metadata.name in (shop),tier=public", "ingresses",
			"gateways", "listenersets", "httproutes", "grpcroutes", "tlsroutes", "tcproutes", "udproutes",
		},
	} {
		rendered := render(t, strings.ReplaceAll(values, "\t", " "))
		var got []string
		for _, c := range objects[registration.ValidatingWebhookConfiguration](t, rendered, "ValidatingWebhookConfiguration") {
			webhook := c.Webhooks[0]
			got = append(got, string(*webhook.FailurePolicy), meta.FormatLabelSelector(webhook.NamespaceSelector))
			for _, rule := range webhook.Rules {
				got = append(got, rule.Resources...)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", values, diff)
		}
	}
}
