package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

func commandSays(t *testing.T, args []string, status int, texts ...string) h.Result {
	t.Helper()
	got := h.Run(t, args...)
	if got.Status != status {
		t.Errorf("%v: status %d, want %d:\n%.4000s%s", args, got.Status, status, got.Stdout, got.Stderr)
	}
	for _, text := range texts {
		if !strings.Contains(got.Stdout+got.Stderr, text) {
			t.Errorf("%v: the output lacks %q:\n%.4000s%s", args, text, got.Stdout, got.Stderr)
		}
	}
	return got
}

func TestEnvoyAcceptsWhatRenderPrints(t *testing.T) {
	t.Parallel()
	s := h.New(t, h.Options{Files: true})
	g := newGenerator(t, s, 1)
	for set := range 8 {
		g.ingresses(fmt.Sprintf("d%d.test", set), set == 0)
	}
	certificate := testenv.SelfSigned("own", "own.test")
	g.apps[0].TLSSecret("own", certificate)
	g.apps[0].Ingress("own").Annotate("auth-type", "basic", "auth-secret", "users").Prefix("own.test", "/", "one").TLS("own", "own.test").Apply()
	for format, layout := range map[string]string{"yaml": "standard", "json": "large"} {
		// The generated Ingresses have errors on purpose.
		got := commandSays(t, append([]string{"render", "-o", format, "--layout", layout}, s.SourceFlags()...), 1, "own.test")
		if strings.Contains(got.Stderr, "on-demand certificate") != (layout == "large") {
			t.Errorf("for the %s layout, render says:\n%s", layout, got.Stderr)
		}
		for _, secret := range []string{"{PLAIN}right", strings.Split(string(certificate.KeyPEM), "\n")[2], base64.StdEncoding.EncodeToString(certificate.KeyPEM)} {
			if strings.Contains(got.Stdout+got.Stderr, secret) {
				t.Errorf("the %s holds the secret %q", format, secret)
			}
		}
		testenv.Output(t, "envoy", "--mode", "validate", "-c", testenv.WriteFile(t, testenv.Dir(t), "envoy."+format, []byte(got.Stdout)))
	}
}

func commandDeployment(namespace, name string, labels map[string]string, args ...string) *apps.Deployment {
	container := core.Container{Name: "main", Image: "example", Args: args, Env: []core.EnvVar{
		{Name: "POD_NAMESPACE", ValueFrom: &core.EnvVarSource{FieldRef: &core.ObjectFieldSelector{FieldPath: "metadata.namespace"}}},
	}}
	return &apps.Deployment{ObjectMeta: meta.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}, Spec: apps.DeploymentSpec{
		Replicas: new(int32(3)), Selector: &meta.LabelSelector{MatchLabels: labels},
		Template: core.PodTemplateSpec{ObjectMeta: meta.ObjectMeta{Labels: labels}, Spec: core.PodSpec{Containers: []core.Container{container}}},
	}}
}

const commandValues = `addHeaders:
  X-Team: web
config:
  proxy-body-size: 8m
defaultCertificate: NS/wildcard
enableExternalNames: true
enableSSLPassthrough: false
envoy:
  kind: Deployment
  replicas: 3
nginx:
  className: public
  enabled: true
service:
  annotations:
    service.beta.kubernetes.io/azure-load-balancer-internal: "true"
  externalTrafficPolicy: Cluster
  loadBalancerSourceRanges:
  - 10.0.0.0/8
  type: LoadBalancer
tcp:
  "5432": NS/web:80
`

// These commands look at every Deployment, so the API server is the test's own.
func TestCommandsOnACluster(t *testing.T) {
	t.Parallel()
	s := h.New(t, h.Options{Cluster: apiserver.Start(t)})
	s.NginxClass = "public"
	app := s.App(t)
	ns := app.Namespace
	on := func(args ...string) []string { return append(args, "--kubeconfig", s.Cluster.Kubeconfig) }
	app.Service("web")
	app.Secret("users", map[string]string{"auth": "ann:{PLAIN}right"})
	app.TLSSecret("wildcard", testenv.SelfSigned("wildcard", "*.test"))
	app.ConfigMap("settings", map[string]string{"proxy-body-size": "8m", "add-headers": ns + "/headers"})
	app.ConfigMap("headers", map[string]string{"X-Team": "web"})
	app.ConfigMap("tcp", map[string]string{"5432": ns + "/web:80"})
	balancer := &core.Service{ObjectMeta: app.Meta("controller"), Spec: core.ServiceSpec{
		Type: core.ServiceTypeLoadBalancer, Ports: []core.ServicePort{{Port: 80}}, LoadBalancerSourceRanges: []string{"10.0.0.0/8"}}}
	balancer.Annotations = map[string]string{"service.beta.kubernetes.io/azure-load-balancer-internal": "true", "service.beta.kubernetes.io/azure-load-balancer-ipv4": "10.1.1.1"}
	app.Apply(balancer, &networking.IngressClass{ObjectMeta: meta.ObjectMeta{Name: "public"}, Spec: networking.IngressClassSpec{Controller: "example.com/public"}},
		commandDeployment(ns, "controller", map[string]string{"app": "nginx"}, "/nginx-ingress-controller", "--controller-class=example.com/public", "--ingress-class", "public",
			"--configmap=$(POD_NAMESPACE)/settings", "--tcp-services-configmap=$(POD_NAMESPACE)/tcp", "--udp-services-configmap=$(POD_NAMESPACE)/udp",
			"--publish-service=$(POD_NAMESPACE)/controller", "--default-ssl-certificate="+ns+"/wildcard", "--election-id=x", "--disable-catch-all"))
	admin := app.Ingress("admin").Nginx().Annotate("auth-type", "basic", "auth-secret", "users").Prefix("a.test", "/admin", "web").Apply()
	app.Ingress("broken").Nginx().Prefix("b.test", "/", "missing").Apply()

	t.Run("check gives the chart's values", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "values.yaml")
		commandSays(t, on("check", "--write-values", path), 1, "error: ServiceNotFound", "Work unchanged: 2", "className: public",
			"--disable-catch-all=true has no equivalent", "azure-load-balancer-ipv4 is left out", ns+"/udp, which does not exist", "--configmap="+ns+"/settings")
		got, err := os.ReadFile(path)
		testenv.Must(t, err)
		if diff := cmp.Diff(strings.ReplaceAll(commandValues, "NS", ns), string(got)); diff != "" {
			t.Error(diff)
		}
		testenv.Output(t, "helm", "template", "lintel", filepath.Join(testenv.Root(t), "deploy", "chart"), "-f", path)
	})

	t.Run("diff lays files over the cluster", func(t *testing.T) {
		diff := func(objects ...apiserver.Object) []string {
			var text []byte
			for _, o := range objects {
				data, err := apiserver.Manifest(o)
				testenv.Must(t, err)
				text = append(text, data...)
			}
			return on("diff", "--ingress-class", "public", "-f", testenv.WriteFile(t, t.TempDir(), "change.json", text))
		}
		commandSays(t, diff(admin.Ingress), 0, "nothing")
		// The file's Ingress has no age, but applying it would not make it younger than its rival.
		edited, rival := app.Ingress("admin").Nginx().Prefix("a.test", "/admin", "web"), app.Ingress("rival").Nginx().Prefix("a.test", "/admin", "missing")
		commandSays(t, diff(edited.Ingress, rival.Ingress), 1, "guard removed: basic auth", "PathConflict in Ingress "+ns+"/rival")
		commandSays(t, diff(&core.Secret{ObjectMeta: app.Meta("users"), StringData: map[string]string{"auth": "a:{PLAIN}b\nc:{PLAIN}d"}}), 1, "now 2 users")
	})

	t.Run("explain uses the installed settings", func(t *testing.T) {
		explain := on("explain", "http://a.test/admin", "-u", "ann:right")
		commandSays(t, explain, 0, "404", "Lintel does not serve it")
		labels := map[string]string{"app.kubernetes.io/name": "lintel", "app.kubernetes.io/instance": "edge", "app.kubernetes.io/component": "controlplane"}
		app.For(t).Apply(commandDeployment(ns, "lintel", labels, "serve", "--name", "edge", "--xds-insecure", "--ingress-class=public", "--configmap=$(POD_NAMESPACE)/settings"))
		commandSays(t, explain, 0, "installation "+ns+"/edge", "Forwarded to "+ns+"/web:80 (1 pod)", "body limit: 8 MiB")
		commandSays(t, append(explain, "--release", "other"), 2, `no release "other"`)
		explainWithoutDeployments(t, app.For(t), labels)
	})
}

// explainWithoutDeployments asks as someone who may not list them, before and after the release "edge" has a pod.
func explainWithoutDeployments(t *testing.T, app *h.App, labels map[string]string) {
	ns := app.Namespace
	reader := meta.ObjectMeta{Name: "reader"}
	app.Apply(&rbac.ClusterRole{ObjectMeta: reader, Rules: []rbac.PolicyRule{
		{APIGroups: []string{"", "networking.k8s.io", "discovery.k8s.io"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}},
	}}, &rbac.ClusterRoleBinding{ObjectMeta: reader, RoleRef: rbac.RoleRef{Kind: "ClusterRole", Name: reader.Name},
		Subjects: []rbac.Subject{{Kind: "ServiceAccount", Namespace: ns, Name: reader.Name}}})
	explain := []string{"explain", "http://a.test/admin", "--kubeconfig", app.Stack.Cluster.Account(t, ns, reader.Name)}
	commandSays(t, explain, 0, "Not seen with this account's rights", "Lintel's installed settings", "404")
	commandSays(t, append(explain, "--release", "edge"), 2, "its Deployment cannot be read")
	pod := commandDeployment(ns, "lintel", labels, "serve", "--ingress-class=public").Spec.Template
	pod.Namespace, pod.Name = ns, "lintel-0"
	app.Apply(&core.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec})
	commandSays(t, append(explain, "--release", "edge"), 0, "installation "+ns+"/edge", "401")
}
