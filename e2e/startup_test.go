package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// serveWithTLS runs a serve whose xDS port is off loopback, as in a pod, until it is ready.
func serveWithTLS(t *testing.T, flags ...string) *testenv.Process {
	t.Helper()
	serve := testenv.Start(t, h.Binary(), append(append([]string{"serve"}, flags...),
		"--xds-address", fmt.Sprint(":", testenv.Port()), "--debug-address", testenv.Address(), "--metrics-address", testenv.Address())...)
	serve.Await(func() error {
		if log := serve.Log(); !strings.Contains(log, "snapshot") {
			return fmt.Errorf("serve has published nothing:\n%s", log)
		}
		return nil
	})
	return serve
}

func TestTheChartsRolesSufficeForListedNamespaces(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{})
	// Each object has a namespace to itself, so that no Role makes up for another.
	app, settings, certificates, fallback, balancer := stack.App(t), stack.App(t), stack.App(t), stack.App(t), stack.App(t)
	settings.ConfigMap("settings", nil)
	certificates.TLSSecret("default", testenv.SelfSigned("operator's", "*.test"))
	fallback.Service("errors")
	balancer.Apply(&core.Service{ObjectMeta: balancer.Meta("edge"), Spec: core.ServiceSpec{
		Type: core.ServiceTypeNodePort, Ports: []core.ServicePort{{Port: 80}}, ExternalIPs: []string{"192.0.2.1"},
	}})
	app.Ingress("a").Prefix(app.Host("www"), "/", "absent").Apply()

	render := func(file string) []byte {
		return testenv.Output(t, "helm", "template", "lintel", filepath.Join(testenv.Root(t), "deploy", "chart"),
			"--namespace", stack.Namespace, "--show-only", "templates/"+file,
			"--set", "ingressClass.name="+stack.Class, "--set", "watchNamespaces={"+app.Namespace+"}",
			"--set", "existingConfigMap="+settings.Namespace+"/settings", "--set", "defaultCertificate="+certificates.Namespace+"/default",
			"--set", "defaultBackendService="+fallback.Namespace+"/errors", "--set", "publishService="+balancer.Namespace+"/edge")
	}
	dir := testenv.Dir(t)
	for _, file := range []string{"rbac.yaml", "configmaps.yaml"} {
		testenv.WriteFile(t, dir, file, render(file))
	}
	testenv.Output(t, "kubectl", "create", "--kubeconfig", stack.Cluster.Kubeconfig, "--cache-dir", testenv.Dir(t), "--validate=false", "-f", dir)
	var deployment apps.Deployment
	for document := range strings.SplitSeq(string(render("controlplane.yaml")), "\n---\n") {
		if strings.Contains(document, "\nkind: Deployment\n") {
			testenv.Must(t, yaml.Unmarshal([]byte(document), &deployment))
		}
	}
	args, _ := installation.ServeArguments(&deployment.Spec.Template.Spec, stack.Namespace)

	serve := serveWithTLS(t, append(args, "--kubeconfig", stack.Cluster.Account(t, stack.Namespace, "lintel-controlplane"))...)
	app.AwaitWarning("a", "ServiceNotFound")
	awaitStatus(t, app, "a", "ip=192.0.2.1")
	if log := serve.Log(); strings.Contains(log, "forbidden") {
		t.Errorf("the chart's Roles refused something:\n%s", log)
	}
}

func TestStartUpWaitsForTheAPIServerAtEachOfItsSecrets(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{})
	target, err := url.Parse(stack.Cluster.Config.Host)
	testenv.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(stack.Cluster.Config)
	testenv.Must(t, err)
	refused := map[string]*atomic.Bool{"lintel-xds": {}, "lintel-default-certificate": {}}
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if once := refused[filepath.Base(r.URL.Path)]; once != nil && !once.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(flaky.Close)
	kubeconfig := testenv.WriteFile(t, testenv.Dir(t), "kubeconfig", fmt.Appendf(nil,
		"{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}", flaky.URL))

	serve := serveWithTLS(t, "--kubeconfig", kubeconfig, "--name", "lintel", "--namespace", stack.Namespace, "--ingress-class", stack.Class)
	wantMentions(t, serve.Log(), "waiting for the API server", "keep the xDS credentials", "keep the default certificate")
}
