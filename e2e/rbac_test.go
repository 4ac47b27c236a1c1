package e2e

import (
	"strings"
	"testing"

	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

func wantMentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// failedServe runs a serve that must refuse to start, and returns what it said.
func failedServe(t *testing.T, flags ...string) string {
	t.Helper()
	serve := testenv.Start(t, h.Binary(), append([]string{
		"serve", "--xds-address", testenv.Address(), "--debug-address", testenv.Address(), "--metrics-address", testenv.Address(),
	}, flags...)...)
	if status := serve.Wait(); status != 2 {
		t.Errorf("serve ended with status %d, want 2", status)
	}
	return serve.Log()
}

// grantRules does what a message about missing permissions says to do.
func grantRules(t *testing.T, cluster *apiserver.Server, message, namespace, account string) {
	t.Helper()
	subjects := []rbac.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: account}}
	for _, section := range strings.Split(message, "# in a ")[1:] {
		heading, body, _ := strings.Cut(section, "\n")
		var rules []rbac.PolicyRule
		testenv.Must(t, yaml.UnmarshalStrict([]byte(body), &rules))
		name := meta.ObjectMeta{Name: namespace + "-" + account}
		if where, local := strings.CutPrefix(heading, "Role in namespace "); local {
			name.Namespace, _, _ = strings.Cut(where, ",")
			testenv.Must(t, cluster.Apply(&rbac.Role{ObjectMeta: name, Rules: rules}))
			testenv.Must(t, cluster.Apply(&rbac.RoleBinding{ObjectMeta: name, Subjects: subjects, RoleRef: rbac.RoleRef{Kind: "Role", Name: name.Name}}))
		} else {
			testenv.Must(t, cluster.Apply(&rbac.ClusterRole{ObjectMeta: name, Rules: rules}))
			testenv.Must(t, cluster.Apply(&rbac.ClusterRoleBinding{ObjectMeta: name, Subjects: subjects, RoleRef: rbac.RoleRef{Kind: "ClusterRole", Name: name.Name}}))
		}
	}
}

func TestMissingPermissionsStopStartUpAndThePrintedRulesSuffice(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{})
	app, shared := stack.App(t), stack.App(t)
	kubeconfig := stack.Cluster.Account(t, stack.Namespace, "lintel")

	wantMentions(t, failedServe(t, "--kubeconfig", kubeconfig, "--namespace", stack.Namespace),
		"system:serviceaccount:"+stack.Namespace+":lintel",
		"list ingresses (networking.k8s.io) cluster-wide", "watch endpointslices (discovery.k8s.io) cluster-wide",
		"get secrets cluster-wide", "create events cluster-wide",
		`update leases "lintel-envoy-leader" (coordination.k8s.io) in namespace `+stack.Namespace)

	shared.ConfigMap("settings", nil)
	shared.Service("fallback")
	shared.TLSSecret("default", testenv.SelfSigned("operator's", "*.test"))
	flags := []string{
		"--kubeconfig", kubeconfig, "--namespace", stack.Namespace, "--name", "lintel", "--watch-namespace", app.Namespace,
		"--publish-address", "192.0.2.1", "--configmap", shared.Namespace + "/settings",
		"--default-certificate", shared.Namespace + "/default", "--default-backend-service", shared.Namespace + "/fallback",
	}
	message := failedServe(t, flags...)
	if n := strings.Count(message, "cluster-wide"); n != 2 {
		t.Errorf("with --watch-namespace only list and watch of ingressclasses are cluster-wide, but serve says:\n%s", message)
	}
	grantRules(t, stack.Cluster, message, stack.Namespace, "lintel")
	app.Service("web")
	app.Secret("opaque", opaqueCertificate("opaque", app.Host("www")))
	app.Ingress("a").Prefix(app.Host("www"), "/", "web").Prefix(app.Host("www"), "/gone", "absent").TLS("opaque", app.Host("www")).Apply()
	stack.Start(flags...)

	app.Await(h.Get("https://"+app.Host("www")+"/"), h.Want{Service: "web", Cert: "opaque"})
	app.Await(h.Get("https://unclaimed.test/"), h.Want{Service: "fallback", Cert: "operator's"})
	app.AwaitWarning("a", "ServiceNotFound")
	awaitStatus(t, app, "a", "ip=192.0.2.1")
	if log := stack.ControlPlane.Log(); strings.Contains(log, "forbidden") {
		t.Errorf("serve did something that it had not asked permission for:\n%s", log)
	}
}
