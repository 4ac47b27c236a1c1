package deploy_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// target is a namespace of the shared API server.
type target struct {
	*apiserver.Server
	t         *testing.T
	namespace string
}

func newTarget(t *testing.T) target {
	server := apiserver.Shared(t)
	return target{server, t, server.Namespace(t)}
}

func (c target) flags(args ...string) []string {
	return append(args, "--kubeconfig="+c.Kubeconfig, "--namespace="+c.namespace)
}

func (c target) run(program string, args ...string) string {
	c.t.Helper()
	return mustRun(c.t, program, c.flags(args...)...)
}

// release is the arguments that name a release with a class of its own.
func (c target) release(command string, flags ...string) []string {
	return append([]string{command, "lintel", "chart", "--set=ingressClass.name=" + c.namespace}, flags...)
}

func (c target) file(content string) string {
	return testenv.WriteFile(c.t, c.t.TempDir(), "manifests.yaml", []byte(content))
}

func TestExamplesAreValidAndRestricted(t *testing.T) {
	t.Parallel()
	c := newTarget(t)
	c.run("kubectl", "label", "namespace", c.namespace, "pod-security.kubernetes.io/enforce=restricted")
	for _, example := range examples(t) {
		// The Prometheus Operator's kinds are unknown here.
		rendered := c.run("helm", "template", "lintel", "chart", "--values="+example,
			"--set=monitoring.serviceMonitor.enabled=false,monitoring.prometheusRule.alerts=false,monitoring.prometheusRule.nginxMetrics=false")
		mustRun(t, "kubectl", "apply", "--server-side", "--dry-run=server", "--kubeconfig="+c.Kubeconfig, "-f", c.file(rendered))

		var pods []core.PodSpec
		for _, d := range objects[apps.Deployment](t, rendered, "Deployment") {
			pods = append(pods, d.Spec.Template.Spec)
		}
		for _, d := range objects[apps.DaemonSet](t, rendered, "DaemonSet") {
			pods = append(pods, d.Spec.Template.Spec)
		}
		var refusals []error
		for _, spec := range pods {
			pod := &core.Pod{ObjectMeta: meta.ObjectMeta{Name: "trial"}, Spec: spec}
			if _, err := c.CoreV1().Pods(c.namespace).Create(t.Context(), pod, meta.CreateOptions{DryRun: []string{meta.DryRunAll}}); err != nil {
				refusals = append(refusals, err)
			}
		}
		if strings.Contains(example, "bare-metal-host-") {
			if len(refusals) != 1 || !strings.Contains(refusals[0].Error(), "violates PodSecurity") {
				t.Errorf("%s: want only Envoy refused, for its use of the node, got %v", example, refusals)
			}
		} else if len(pods) != 2 || len(refusals) > 0 {
			t.Errorf("%s: %d kinds of pod, refused: %v", example, len(pods), refusals)
		}
	}
}

// ports lists port/protocol over the Envoy Services, and over the two ConfigMaps.
func (c target) ports() (open, configured []string) {
	services, err := c.CoreV1().Services(c.namespace).List(c.t.Context(), meta.ListOptions{LabelSelector: "app.kubernetes.io/component!=controlplane"})
	testenv.Must(c.t, err)
	for _, service := range services.Items {
		if len(service.Spec.Ports) > 0 && service.Spec.LoadBalancerIP != "192.0.2.1" {
			c.t.Errorf("%s asks for the address %q", service.Name, service.Spec.LoadBalancerIP)
		}
		for _, port := range service.Spec.Ports {
			open = append(open, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
		}
	}
	configured = []string{"80/TCP", "443/TCP"}
	for _, protocol := range []string{"TCP", "UDP"} {
		entries, err := c.CoreV1().ConfigMaps(c.namespace).Get(c.t.Context(), "lintel-"+strings.ToLower(protocol), meta.GetOptions{})
		testenv.Must(c.t, err)
		for port := range maps.Keys(entries.Data) {
			configured = append(configured, port+"/"+protocol)
		}
	}
	slices.Sort(open)
	slices.Sort(configured)
	return open, configured
}

func TestEveryChangeOfProtocolTakesEffect(t *testing.T) {
	t.Parallel()
	upgrade := func(helm string, flags ...string) func(target, string) {
		return func(c target, values string) {
			c.run(helm, c.release("upgrade", append(flags, "--install", values)...)...)
		}
	}
	apply := func(flags ...string) func(target, string) {
		return func(c target, values string) {
			c.run("kubectl", append([]string{"apply", "-f", c.file(c.run("helm", c.release("template", values)...))}, flags...)...)
		}
	}
	for name, tool := range map[string]struct {
		apply    func(target, string)
		separate bool
	}{
		"Helm 3":                               {upgrade("helm3"), true},
		"Helm 4":                               {upgrade("helm"), true},
		"kubectl":                              {apply(), true},
		"Helm 4 with one Service":              {upgrade("helm", "--server-side=true"), false},
		"kubectl server-side with one Service": {apply("--server-side"), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newTarget(t)
			// Each protocol is added beside the other, removed from beside it, and switched for it.
			for _, protocols := range []string{"tcp", "tcp udp", "udp", "tcp", "udp", "tcp udp", "tcp"} {
				values := fmt.Sprintf("service: {loadBalancerIP: 192.0.2.1, udp: {separate: %t}}\n", tool.separate)
				want := []string{"443/TCP"}
				for protocol := range strings.FieldsSeq(protocols) {
					values += protocol + ": {554: 'default/camera:554'}\n"
					want = append(want, "554/"+strings.ToUpper(protocol))
				}
				want = append(want, "80/TCP")
				tool.apply(c, valuesFlag(t, values))
				if open, configured := c.ports(); !slices.Equal(open, want) || !slices.Equal(configured, want) {
					t.Fatalf("after %q the Services have %v and the ConfigMaps %v, want %v", protocols, open, configured, want)
				}
			}
		})
	}
}

func TestHelm3RefusesToMergeBothProtocolsIntoOneService(t *testing.T) {
	t.Parallel()
	out, err := run(t, "helm3", template("--is-upgrade", "--set=service.udp.separate=false")...)
	if err == nil || !strings.Contains(out, "needs server-side apply") {
		t.Errorf("got %v: %.300s", err, out)
	}
}

func TestTheChartCanTakeOverTheNginxClass(t *testing.T) {
	t.Parallel()
	c := newTarget(t)
	c.run("kubectl", "create", "-f", c.file(`apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: adopted, annotations: {meta.helm.sh/release-name: ingress-nginx}}
spec: {controller: k8s.io/ingress-nginx}`))
	c.run("helm", c.release("install", "--set=nginx.enabled=true,nginx.className=adopted,nginx.createClass=true",
		"--take-ownership", "--force-conflicts")...)
	class, err := c.NetworkingV1().IngressClasses().Get(t.Context(), "adopted", meta.GetOptions{})
	testenv.Must(t, err)
	if owner := class.Annotations["meta.helm.sh/release-name"]; owner != "lintel" {
		t.Errorf("the class belongs to %q", owner)
	}
}

func TestKustomizeInstallsAndMovesTheManifests(t *testing.T) {
	t.Parallel()
	server, overlay := apiserver.Shared(t), t.TempDir()
	testenv.Must(t, os.CopyFS(filepath.Join(overlay, "base"), os.DirFS("manifests")))
	testenv.WriteFile(t, overlay, "kustomization.yaml", []byte(
		"{resources: [base], namespace: edge, images: [{name: lintel, newName: registry.example/lintel}]}"))
	mustRun(t, "kubectl", "apply", "--kubeconfig="+server.Kubeconfig, "-k", overlay)

	for _, name := range []string{"lintel-controlplane", "lintel-envoy"} {
		d, err := server.AppsV1().Deployments("edge").Get(t.Context(), name, meta.GetOptions{})
		testenv.Must(t, err)
		pod := d.Spec.Template.Spec
		for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
			if container.Name != "envoy" && !strings.HasPrefix(container.Image, "registry.example/lintel:") {
				t.Errorf("%s runs %s", container.Name, container.Image)
			}
			if args := strings.Join(container.Args, " "); strings.Contains(args, "=lintel/") || strings.Contains(args, ".lintel.svc") {
				t.Errorf("%s still names the old namespace: %s", container.Name, args)
			}
		}
	}
	mustRun(t, "kubectl", "auth", "can-i", "watch", "ingresses", "--all-namespaces",
		"--as=system:serviceaccount:edge:lintel-controlplane", "--kubeconfig="+server.Kubeconfig)
}
