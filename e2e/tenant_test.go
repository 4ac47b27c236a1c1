package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	rbac "k8s.io/api/rbac/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// tenantAccount returns the kubeconfig of an account that may read these resources in the App's namespace.
func tenantAccount(t *testing.T, app *h.App, name string, resources ...string) string {
	kubeconfig := app.Stack.Cluster.Account(t, app.Namespace, name)
	app.Apply(&rbac.Role{ObjectMeta: app.Meta(name), Rules: []rbac.PolicyRule{
		{APIGroups: []string{"*"}, Resources: resources, Verbs: []string{"get", "list"}},
	}}, &rbac.RoleBinding{ObjectMeta: app.Meta(name), RoleRef: rbac.RoleRef{Kind: "Role", Name: name},
		Subjects: []rbac.Subject{{Kind: "ServiceAccount", Namespace: app.Namespace, Name: name}},
	})
	testenv.Eventually(t, func() error {
		return exec.Command(testenv.Program(t, "kubectl"), "auth", "can-i", "list", "ingresses.networking.k8s.io",
			"--namespace", app.Namespace, "--kubeconfig", kubeconfig, "--cache-dir", testenv.Dir(t)).Run()
	})
	return kubeconfig
}

func TestTenantsCheckAndExplainWithRightsInOneNamespace(t *testing.T) {
	t.Parallel()
	s := h.New(t, h.Options{})
	shop, other := s.App(t), s.App(t)
	host := shop.Host("www")
	shop.Service("web")
	shop.TLSSecret("tls", testenv.SelfSigned("shop", host))
	shop.Secret("users", map[string]string{"auth": "ann:{PLAIN}secret"})
	shop.Ingress("site").Nginx().Annotate("auth-type", "basic", "auth-secret", "users").Prefix(host, "/", "web").TLS("tls", host).Apply()
	other.Ingress("theirs").Prefix(other.Host("www"), "/", "absent").Apply()
	owner := tenantAccount(t, shop, "owner", "*")
	viewer := tenantAccount(t, shop, "viewer", "ingresses", "services")
	run := func(kubeconfig string, status int, args ...string) string {
		t.Helper()
		result := h.Run(t, append(args, "--kubeconfig", kubeconfig, "-n", shop.Namespace)...)
		if result.Status != status || result.Stderr != "" || strings.Contains(result.Stdout, "theirs") {
			t.Errorf("%q: want status %d and nothing of another namespace, got %+v", args, status, result)
		}
		return result.Stdout
	}
	outside := "outside the namespace " + shop.Namespace

	wantMentions(t, run(owner, 0, "check"), "1 Ingress checked: 0 errors, 0 warnings", outside, "ingressclasses",
		"Assumed: "+s.NginxClass, "Lintel's installed settings", "Work unchanged: 1")
	wantMentions(t, run(owner, 0, "explain", "https://"+host+"/", "-u", "ann:secret"), "Forwarded to "+shop.Namespace+"/web:80", outside)
	wantMentions(t, run(owner, 0, "explain", "http://"+other.Host("www")+"/"), "404", "An Ingress there may serve the same host")
	if output := run(owner, 1, "check", "--ingress-class", "other", "--configmap", other.Namespace+"/settings"); strings.Contains(output, "Assumed") {
		t.Errorf("the given class was not taken:\n%s", output)
	}

	// What cannot be read is not missing.
	var report struct{ Unseen []string }
	testenv.Must(t, json.Unmarshal([]byte(run(viewer, 0, "check", "-o", "json")), &report))
	wantMentions(t, strings.Join(report.Unseen, "\n"), "endpointslices", "secrets", "Secret "+shop.Namespace+"/tls", "Secret "+shop.Namespace+"/users")
	wantMentions(t, run(viewer, 0, "explain", "https://"+host+"/"), "401", "stand-ins")
	// What can be read and is not there, is.
	shop.Ingress("typo").Prefix(shop.Host("typo"), "/", "wbe").TLS("tsl", shop.Host("typo")).Apply()
	wantMentions(t, run(owner, 1, "check"), "ServiceNotFound", "SecretNotFound")
	if output := run(viewer, 1, "check"); !strings.Contains(output, "ServiceNotFound") || strings.Contains(output, "SecretNotFound") {
		t.Errorf("want the missing Service and no word on the Secret:\n%s", output)
	}

	lost := h.Run(t, "check", "--kubeconfig", owner)
	if wantMentions(t, lost.Stderr, "namespace default", "-n"); lost.Status != 2 {
		t.Errorf("without a readable namespace the status is %d, want 2", lost.Status)
	}
}

func TestWorksAsKubectlLintel(t *testing.T) {
	t.Parallel()
	dir := testenv.Dir(t)
	for _, name := range []string{"kubectl-lintel", "kubectl_complete-lintel"} {
		testenv.Must(t, os.Symlink(h.Binary(), filepath.Join(dir, name)))
	}
	for args, want := range map[string][]string{
		"lintel check -f ../examples": {"0 errors"},
		"lintel explain --help":       {"kubectl lintel explain URL", "kubectl lintel explain https://"},
		"lintel explain":              {"kubectl lintel explain: give one URL"},
		"__complete lintel expl":      {"explain"},
	} {
		cmd := exec.Command(testenv.Program(t, "kubectl"), strings.Fields(args)...)
		cmd.Env = []string{"PATH=" + dir, "HOME=" + dir}
		output, _ := cmd.CombinedOutput() // One of them is meant to fail.
		wantMentions(t, string(output), want...)
	}
}
