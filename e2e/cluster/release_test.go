//go:build cluster

package cluster

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// release is one installation of the chart, with testdata/NAME.yaml as its values. Both share the
// namespace lintel, where they have the most to collide on.
type release struct {
	*node
	name, ip string
}

const namespace = "lintel"

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return string(testenv.Output(t, "kubectl", args...))
}

func (r release) helm(t *testing.T, command string, args ...string) {
	t.Helper()
	testenv.Output(t, "helm", append([]string{command, r.name, "--namespace=" + namespace}, args...)...)
}

// apply installs or upgrades.
func (r release) apply(t *testing.T, args ...string) {
	t.Helper()
	r.helm(t, "upgrade", append([]string{filepath.Join(testenv.Root(t), "deploy/chart"), "--install",
		"--values=testdata/values.yaml", "--values=testdata/" + r.name + ".yaml"}, args...)...)
}

func (r release) object(suffix string) string { return r.name + "-lintel-" + suffix }

func (r release) selector(component string) string {
	return "app.kubernetes.io/instance=" + r.name + ",app.kubernetes.io/component=" + component
}

func (r release) pods(t *testing.T, component string) []core.Pod {
	t.Helper()
	pods, err := r.CoreV1().Pods(namespace).List(t.Context(), meta.ListOptions{LabelSelector: r.selector(component)})
	testenv.Must(t, err)
	return pods.Items
}

func (r release) awaitRollout(t *testing.T) {
	t.Helper()
	r.awaitDeployment(t, namespace, r.object("controlplane"))
	r.awaitDeployment(t, namespace, r.object("envoy"))
}

// replace runs a change, and waits until it has replaced every pod of the components.
func (r release) replace(t *testing.T, change func(), components ...string) {
	t.Helper()
	var before []string
	for _, component := range components {
		for _, pod := range r.pods(t, component) {
			before = append(before, pod.Name)
		}
	}
	change()
	r.awaitRollout(t)
	for _, component := range components {
		for _, pod := range r.pods(t, component) {
			if slices.Contains(before, pod.Name) {
				t.Errorf("%s was not replaced", pod.Name)
			}
		}
	}
}

// awaitDeployment waits until the new pods are ready and the old ones gone, for a request is most
// easily lost when a pod ends.
func (n *node) awaitDeployment(t *testing.T, namespace, name string) {
	t.Helper()
	testenv.Must(t, testenv.Poll(2*testenv.Patience, func() error {
		d, err := n.AppsV1().Deployments(namespace).Get(t.Context(), name, meta.GetOptions{})
		if err != nil {
			return err
		}
		pods, err := n.CoreV1().Pods(namespace).List(t.Context(), meta.ListOptions{LabelSelector: meta.FormatLabelSelector(d.Spec.Selector)})
		if err != nil {
			return err
		}
		if d.Status.ObservedGeneration < d.Generation || d.Status.UpdatedReplicas != *d.Spec.Replicas {
			err = fmt.Errorf("%s has only %d new pods", name, d.Status.UpdatedReplicas)
		}
		return errors.Join(err, allReady(pods.Items, int(*d.Spec.Replicas)))
	}))
}

// allReady wants that many pods, all ready, none of which has ever crashed.
func allReady(pods []core.Pod, want int) error {
	var unready []string
	for _, pod := range pods {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if status.RestartCount > 0 {
				return fmt.Errorf("%w: %s of %s crashed", testenv.ErrHopeless, status.Name, pod.Name)
			}
		}
		if pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, func(c core.PodCondition) bool {
			return c.Type == core.PodReady && c.Status == core.ConditionTrue
		}) {
			unready = append(unready, pod.Name)
		}
	}
	if len(pods) != want || len(unready) > 0 {
		return fmt.Errorf("there are %d pods, want %d; not ready: %v", len(pods), want, unready)
	}
	return nil
}

// provisionLoadBalancers does a cloud's part: it gives each Service the address that it asks for.
// kube-proxy does the rest.
func (n *node) provisionLoadBalancers(t *testing.T) {
	t.Helper()
	services, err := n.CoreV1().Services("").List(t.Context(), meta.ListOptions{FieldSelector: "spec.type=LoadBalancer"})
	testenv.Must(t, err)
	for _, service := range services.Items {
		service.Status.LoadBalancer.Ingress = []core.LoadBalancerIngress{{IP: service.Spec.LoadBalancerIP}}
		_, err := n.CoreV1().Services(service.Namespace).UpdateStatus(t.Context(), &service, meta.UpdateOptions{})
		testenv.Must(t, err)
	}
}

// address is what an Ingress of the shop has in its status.
func (n *node) address(t *testing.T, ingress string) string {
	t.Helper()
	found, err := n.NetworkingV1().Ingresses("shop").Get(t.Context(), ingress, meta.GetOptions{})
	testenv.Must(t, err)
	var addresses []string
	for _, entry := range found.Status.LoadBalancer.Ingress {
		addresses = append(addresses, entry.IP+entry.Hostname)
	}
	return strings.Join(addresses, ",")
}

func (r release) awaitAddress(t *testing.T, ingress string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := r.address(t, ingress); got != r.ip {
			return fmt.Errorf("the status of %s is %q, want %s", ingress, got, r.ip)
		}
		return nil
	})
}

// addIngress serves NAME.test from the shop's backend.
func addIngress(t *testing.T, name, class string, args ...string) {
	t.Helper()
	kubectl(t, append([]string{"-n", "shop", "create", "ingress", name, "--class=" + class, "--rule=" + name + ".test/*=echo:80"}, args...)...)
}

func containerID(t *testing.T, pod core.Pod, container string) string {
	t.Helper()
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container {
			return strings.TrimPrefix(status.ContainerID, "containerd://")
		}
	}
	t.Fatalf("%s has no container %s", pod.Name, container)
	return ""
}

// networkOf is the path of a pod's network namespace.
func networkOf(t *testing.T, pod core.Pod, container string) string {
	t.Helper()
	id := containerID(t, pod, container)
	for line := range strings.Lines(string(testenv.Output(t, "ctr", "--namespace=k8s.io", "tasks", "list"))) {
		if fields := strings.Fields(line); fields[0] == id {
			return "/proc/" + fields[1] + "/ns/net"
		}
	}
	t.Fatalf("%s of %s is not running", container, pod.Name)
	return ""
}
