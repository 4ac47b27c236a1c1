package e2e

import (
	"testing"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// These commands look at every Deployment, so the API server is the test's own.
func TestCheckAndDoctorFindAPolicyThatExcludesEnvoy(t *testing.T) {
	t.Parallel()
	s := h.New(t, h.Options{Cluster: apiserver.Start(t)})
	app, edge := s.App(t), s.App(t)
	on := func(args ...string) []string { return append(args, "--kubeconfig", s.Cluster.Kubeconfig) }
	admit := func(labels map[string]string) {
		app.Apply(&networking.NetworkPolicy{ObjectMeta: app.Meta("only-ingress"), Spec: networking.NetworkPolicySpec{
			Ingress: []networking.NetworkPolicyIngressRule{{From: []networking.NetworkPolicyPeer{
				{NamespaceSelector: &meta.LabelSelector{}, PodSelector: &meta.LabelSelector{MatchLabels: labels}},
			}}},
		}})
	}
	nginx := map[string]string{"app": "nginx"}
	edge.Apply(commandDeployment(edge.Namespace, "controller", nginx, "/nginx-ingress-controller"))
	app.Service("web")
	app.Ingress("site").Nginx().Prefix("a.test", "/", "web").Apply()
	admit(nginx)
	found := "NetworkPolicyExcludesEnvoy in NetworkPolicy " + app.Namespace + "/only-ingress"
	commandSays(t, on("check"), 1, found, "Differ: 1", "kubernetes.io/metadata.name: "+edge.Namespace)

	lintel := map[string]string{
		"app.kubernetes.io/name": "lintel", "app.kubernetes.io/instance": "lintel",
		"app.kubernetes.io/component": "controlplane",
	}
	edge.Apply(commandDeployment(s.Namespace, "lintel", lintel,
		"serve", "--ingress-class", s.NginxClass, "--nginx-class", s.NginxClass))
	commandSays(t, on("doctor"), 1, found, "kubernetes.io/metadata.name: "+s.Namespace)

	admit(nil)
	commandSays(t, on("check"), 0, "Work unchanged: 1")
}
