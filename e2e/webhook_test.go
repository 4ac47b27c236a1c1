package e2e

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// reviewed is an installation whose webhook reviews the writes to one namespace.
type reviewed struct {
	*h.App
	address       string
	configuration *registration.ValidatingWebhookConfiguration
}

const snippetTypo = `retrun 403;`

// startWebhook runs serve with no more rights than it asks for. The API server has no Service network
// here, so it calls the webhook by URL.
func startWebhook(t *testing.T, app *h.App, flags ...string) *reviewed {
	s, r := app.Stack, &reviewed{App: app, address: testenv.Address()}
	r.configuration = &registration.ValidatingWebhookConfiguration{
		ObjectMeta: meta.ObjectMeta{Name: "lintel." + s.Namespace},
		Webhooks: []registration.ValidatingWebhook{{
			Name: "validate.lintel.dev", AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
			SideEffects: new(registration.SideEffectClassNone), FailurePolicy: new(registration.Ignore),
			ClientConfig:      registration.WebhookClientConfig{URL: new("https://" + r.address)},
			NamespaceSelector: &meta.LabelSelector{MatchLabels: map[string]string{core.LabelMetadataName: r.Namespace}},
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Create, registration.Update},
				Rule: registration.Rule{
					APIGroups:   []string{"networking.k8s.io", "gateway.networking.k8s.io"},
					APIVersions: []string{"*"}, Resources: []string{"*"},
					// A namespace selector passes every object without a namespace, those of other tests included.
					Scope: new(registration.NamespacedScope),
				},
			}},
		}},
	}
	flags = append(flags, "--kubeconfig", s.Cluster.Account(t, s.Namespace, "lintel"), "--namespace", s.Namespace,
		"--name", "lintel", "--webhook-configuration", r.configuration.Name, "--webhook-address", r.address)
	message := failedServe(t, flags...)
	wantMentions(t, message, fmt.Sprintf("patch validatingwebhookconfigurations %q", r.configuration.Name))
	grantRules(t, s.Cluster, message, s.Namespace, "lintel")
	// Helm too makes the configuration after the pods.
	s.Start(flags...)
	r.Apply(r.configuration)
	r.awaitRefusals(t)
	return r
}

// kubectl returns what a user sees, and whether the write went through.
func (r *reviewed) kubectl(t *testing.T, manifest []byte, args ...string) (output string, ok bool) {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "kubectl"), append(args, "--kubeconfig", r.Stack.Cluster.Kubeconfig,
		"--cache-dir", testenv.Dir(t), "--namespace", r.Namespace)...)
	cmd.Stdin = bytes.NewReader(manifest)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

// want applies an Ingress, and returns kubectl's output.
func (r *reviewed) want(t *testing.T, accepted bool, ingress *h.Ingress, texts ...string) string {
	t.Helper()
	manifest, err := apiserver.Manifest(ingress.Ingress)
	testenv.Must(t, err)
	return r.wantManifest(t, accepted, string(manifest), texts...)
}

func (r *reviewed) wantManifest(t *testing.T, accepted bool, manifest string, texts ...string) string {
	t.Helper()
	output, ok := r.kubectl(t, []byte(manifest), "apply", "--validate=false", "-f", "-")
	if ok != accepted {
		t.Errorf("accepted is %t, want %t:\n%s", ok, accepted, output)
	}
	if wantMentions(t, output, texts...); len(texts) == 0 && strings.Contains(output, "Warning") {
		t.Errorf("want no warning:\n%s", output)
	}
	return output
}

func (r *reviewed) site(name string) *h.Ingress {
	return r.Ingress(name).Prefix(r.Host(name), "/", "web")
}

func (r *reviewed) tryTypo(t *testing.T) error {
	_, err := r.Stack.Cluster.NetworkingV1().Ingresses(r.Namespace).Create(t.Context(),
		r.site("probe").Annotate("configuration-snippet", snippetTypo).Ingress, meta.CreateOptions{DryRun: []string{meta.DryRunAll}})
	return err
}

func (r *reviewed) awaitTypo(t *testing.T, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := r.tryTypo(t); err == nil || !strings.Contains(err.Error(), text) {
			return errors.Join(fmt.Errorf("a typo is not refused with %q", text), err)
		}
		return nil
	})
}

func (r *reviewed) awaitRefusals(t *testing.T) { r.awaitTypo(t, "SnippetRefused") }

// awaitSeen waits until the replica has read all that was written before.
func (r *reviewed) awaitSeen() {
	r.Service("marker")
	r.Ingress("marker").Prefix(r.Host("marker"), "/", "marker").Apply()
	r.Await(h.Get("http://"+r.Host("marker")+"/"), h.Want{Service: "marker"})
}

func TestWebhook(t *testing.T) {
	t.Parallel()
	s := h.New(t, h.Options{})
	other := s.App(t)
	other.ConfigMap("settings", map[string]string{"allow-cross-namespace-resources": "true"})
	r := startWebhook(t, s.App(t), "--configmap", other.Namespace+"/settings")
	r.Service("web")
	r.Secret("users", map[string]string{"auth": "ann:{PLAIN}secret"})
	r.TLSSecret("outdated", testenv.SelfSigned("outdated", "elsewhere.test"))
	other.Service("web")
	other.TLSSecret("theirs", testenv.SelfSigned("theirs", "theirs.test"))
	other.Ingress("confidential").Prefix(r.Host("shared"), "/", "web").Apply()
	r.awaitSeen()

	t.Run("a new error is refused with its fix", func(t *testing.T) {
		r.want(t, true, r.site("site"))
		r.Await(h.Get("http://"+r.Host("site")+"/"), h.Want{Service: "web"})
		before := s.ControlPlane.Version(t)
		r.want(t, false, r.site("site").Annotate("configuration-snippet", snippetTypo), "SnippetRefused", "retrun", "Fix: ")
		r.want(t, false, r.site("site").Annotate("whitelist-source-range", "10.0.0/8\n\x1b[2J"), "AnnotationInvalid", `\x1b[2J`)
		// Neither a missing Service nor a missing Secret hides an error.
		r.want(t, false, r.Ingress("new").Annotate("use-regex", "true", "auth-type", "basic", "auth-secret", "later").
			Specific(r.Host("new"), "/(a", "later"), "RegexInvalid")
		if s.ControlPlane.Version(t) != before {
			t.Error("a review changed what is served")
		}
		r.Check(h.Get("http://"+r.Host("site")+"/"), h.Want{Service: "web"})
	})
	t.Run("warnings and references only warn", func(t *testing.T) {
		r.want(t, true, r.site("warned").Annotate("proxy-body-siz", "1m").Prefix(r.Host("warned"), "/a", "later").
			Prefix(r.Host("warned"), "/b", "web:81").TLS("outdated", r.Host("warned")),
			"Warning: Ingress "+r.Namespace+"/warned: AnnotationUnknown", "ServiceNotFound", "PortNotFound", "CertificateMismatch")
		r.want(t, true, r.site("guarded").Annotate("auth-type", "basic", "auth-secret", "later"), "SecretNotFound")
		r.want(t, true, r.Ingress("twin").Prefix(r.Host("site"), "/", "web"), "PathConflict", r.Namespace+"/site")
	})
	t.Run("what is sound gets no warning", func(t *testing.T) {
		r.want(t, true, r.site("staff").Annotate("auth-type", "basic", "auth-secret", "users"))
		r.want(t, true, r.Ingress("canary").Annotate("canary", "true", "canary-weight", "5").Prefix(r.Host("site"), "/", "web"))
		foreign := r.site("foreign").Annotate("configuration-snippet", snippetTypo)
		foreign.Spec.IngressClassName = new("another")
		r.want(t, true, foreign)
		r.want(t, false, r.site("foreign").Annotate("configuration-snippet", snippetTypo), "SnippetRefused")
	})
	t.Run("nothing of another namespace shows", func(t *testing.T) {
		r.want(t, true, r.site("shared"))
		for _, name := range []string{"theirs", "absent"} {
			r.want(t, true, r.site("borrower").Annotate("auth-type", "basic", "auth-secret", other.Namespace+"/"+name))
		}
		for _, name := range []string{"web", "absent"} {
			pass := "if ($http_a) { proxy_pass http://" + name + "." + other.Namespace + "; }"
			r.want(t, true, r.site("proxied").Annotate("configuration-snippet", pass), "Warning", "NAME.NAMESPACE.svc")
		}
		// The certificate is not what this asks about.
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		response, err := client.Post("https://"+r.address+"/", "application/json", strings.NewReader(`{"request": {}}`))
		testenv.Must(t, err)
		if response.Body.Close(); response.StatusCode != http.StatusNotFound {
			t.Errorf("a caller without the API server's path got %s", response.Status)
		}
	})
	t.Run("an outage lets writes through, and old errors can stay", func(t *testing.T) { webhookOutage(t, *r) })
	if log := s.ControlPlane.Log(); strings.Contains(log, "forbidden") {
		t.Errorf("serve did something that it had not asked permission for:\n%s", log)
	}
}

func webhookOutage(t *testing.T, r reviewed) {
	r.App = r.For(t)
	broken := func(paths ...string) *h.Ingress {
		ingress := r.Ingress("broken").Annotate("use-regex", "true")
		for _, path := range paths {
			ingress.Specific(r.Host("broken"), path, "web")
		}
		return ingress
	}
	r.Stack.ControlPlane.Stop()
	r.want(t, true, broken("/(a"))
	r.configuration.Webhooks[0].FailurePolicy = new(registration.Fail)
	r.Delete(r.configuration)
	r.Apply(r.configuration) // It has no certificate.
	r.awaitTypo(t, "failed calling webhook")
	r.Delete(&core.Secret{ObjectMeta: meta.ObjectMeta{Namespace: r.Stack.Namespace, Name: "lintel-webhook"}})
	r.Stack.ControlPlane.Resume()
	r.awaitRefusals(t)

	r.want(t, true, broken("/first", "/(a"), "Warning", "RegexInvalid")
	if output := r.want(t, false, broken("/(b", "/(a"), "1 new error", "/(b"); strings.Count(output, "Warning") != 1 {
		t.Errorf("want the old error as one warning:\n%s", output)
	}
	if output, ok := r.kubectl(t, nil, "label", "ingress", "broken", "team=shop"); !ok || strings.Contains(output, "Warning") {
		t.Errorf("a label was not simply accepted:\n%s", output)
	}
	if n := r.Stack.ControlPlane.Metric(t, "lintel_webhook_reviews_total", `result="refused"`); n != 2 {
		t.Errorf("%.0f refusals were counted, want 2", n)
	}
}
