package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// statusOf gives each address as "ip=..." or "hostname=...", and the Ingress's version.
func statusOf(t *testing.T, app *h.App, name string) (addresses []string, version string) {
	t.Helper()
	ingress, err := app.Stack.Cluster.NetworkingV1().Ingresses(app.Namespace).Get(t.Context(), name, meta.GetOptions{})
	testenv.Must(t, err)
	for _, entry := range ingress.Status.LoadBalancer.Ingress {
		if entry.IP != "" {
			addresses = append(addresses, "ip="+entry.IP)
		} else {
			addresses = append(addresses, "hostname="+entry.Hostname)
		}
	}
	return addresses, ingress.ResourceVersion
}

func hasStatus(t *testing.T, app *h.App, name string, want ...string) error {
	t.Helper()
	if got, _ := statusOf(t, app, name); !slices.Equal(got, want) {
		return fmt.Errorf("Ingress %s has the status %q, want %q", name, got, want)
	}
	return nil
}

func awaitStatus(t *testing.T, app *h.App, name string, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error { return hasStatus(t, app, name, want...) })
}

func statusPatch(ips []string) []byte {
	entries := make([]string, len(ips))
	for i, ip := range ips {
		entries[i] = fmt.Sprintf(`{"ip":%q}`, ip)
	}
	return fmt.Appendf(nil, `{"status":{"loadBalancer":{"ingress":[%s]}}}`, strings.Join(entries, ","))
}

// writeStatus acts as another controller.
func writeStatus(t *testing.T, app *h.App, name string, ips ...string) {
	t.Helper()
	_, err := app.Stack.Cluster.NetworkingV1().Ingresses(app.Namespace).
		Patch(t.Context(), name, types.MergePatchType, statusPatch(ips), meta.PatchOptions{}, "status")
	testenv.Must(t, err)
}

// provision acts as a cloud's load balancer controller.
func provision(t *testing.T, app *h.App, service string, ips ...string) {
	t.Helper()
	_, err := app.Stack.Cluster.CoreV1().Services(app.Namespace).
		Patch(t.Context(), service, types.MergePatchType, statusPatch(ips), meta.PatchOptions{}, "status")
	testenv.Must(t, err)
}

func loadBalancer(app *h.App, name string) *core.Service {
	return &core.Service{ObjectMeta: app.Meta(name), Spec: core.ServiceSpec{
		Type: core.ServiceTypeLoadBalancer, AllocateLoadBalancerNodePorts: new(false), Ports: []core.ServicePort{{Name: "http", Port: 80}},
	}}
}

func awaitMetric(t *testing.T, c *h.ControlPlane, want float64, name string, labels ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := c.Metric(t, name, labels...); got != want {
			return fmt.Errorf("%s%q is %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

func TestStatusFollowsThePublishedService(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Envoys: h.NoEnvoy})
	app, edge := stack.App(t), stack.App(t)
	edge.Apply(loadBalancer(edge, "envoy"))
	app.Ingress("ours").Prefix(app.Host("a"), "/", "web").Apply()
	app.Ingress("nginx").Nginx().Prefix(app.Host("b"), "/", "web").Apply()
	other := app.Ingress("other").Prefix(app.Host("c"), "/", "web")
	other.Spec.IngressClassName = new("someone-elses")
	other.Apply()
	edge.Ingress("unwatched").Prefix(edge.Host("d"), "/", "web").Apply()
	writeStatus(t, app, "ours", "192.0.2.99")

	first := stack.Start("--publish-service", edge.Namespace+"/envoy", "--watch-namespace", app.Namespace).ControlPlane
	awaitMetric(t, first, 1, "lintel_leader")
	awaitMetric(t, first, 1, "lintel_problems", "PublishedAddressNone")
	testenv.Must(t, hasStatus(t, app, "ours", "ip=192.0.2.99"))

	provision(t, edge, "envoy", "192.0.2.2", "192.0.2.1")
	awaitStatus(t, app, "ours", "ip=192.0.2.1", "ip=192.0.2.2")
	_, written := statusOf(t, app, "ours")

	second := stack.AddControlPlane()
	app.Ingress("later").Prefix(app.Host("e"), "/", "web").Apply()
	awaitStatus(t, app, "later", "ip=192.0.2.1", "ip=192.0.2.2")
	if leading, writes := second.Metric(t, "lintel_leader"), second.Metric(t, "lintel_kubernetes_writes_total"); leading != 0 || writes != 0 {
		t.Errorf("the second replica has lintel_leader %v and has written %v times, want neither", leading, writes)
	}

	if status := first.Stop(); status != 0 {
		t.Errorf("serve ended with status %d on SIGTERM", status)
	}
	app.Ingress("last").Prefix(app.Host("f"), "/", "web").Apply()
	awaitStatus(t, app, "last", "ip=192.0.2.1", "ip=192.0.2.2")
	awaitMetric(t, second, 1, "lintel_kubernetes_writes_total", `kind="status"`)
	if _, version := statusOf(t, app, "ours"); version != written {
		t.Errorf("the change of leader touched a status that was right: version %s became %s", written, version)
	}

	provision(t, edge, "envoy", "192.0.2.3")
	awaitStatus(t, app, "ours", "ip=192.0.2.3")
	testenv.Must(t, hasStatus(t, app, "nginx"))
	testenv.Must(t, hasStatus(t, app, "other"))
	testenv.Must(t, hasStatus(t, edge, "unwatched"))
}

func TestStatusIsHandedOverWithoutFlapping(t *testing.T) {
	t.Parallel()
	const nginx = "192.0.2.50"
	ours := []string{"ip=192.0.2.7", "hostname=lb.example.com"}
	stack := h.New(t, h.Options{Envoys: h.NoEnvoy})
	app := stack.App(t)
	for _, name := range []string{"reverted", "cleared"} {
		app.Ingress(name).Nginx().Prefix(app.Host(name), "/", "web").Apply()
		writeStatus(t, app, name, nginx)
	}
	stack.Start("--publish-address", "LB.example.com,192.0.2.7", "--take-over-status")
	awaitStatus(t, app, "reverted", ours...)
	awaitStatus(t, app, "cleared", ours...)

	writeStatus(t, app, "reverted", nginx)
	app.AwaitWarning("reverted", "StatusContested", nginx, "--update-status=false")

	// The last pod of ingress-nginx clears every status as it leaves.
	writeStatus(t, app, "cleared")
	awaitStatus(t, app, "cleared", ours...)
	testenv.Must(t, hasStatus(t, app, "reverted", "ip="+nginx))
	writeStatus(t, app, "reverted")
	awaitStatus(t, app, "reverted", ours...)
	awaitMetric(t, stack.ControlPlane, 0, "lintel_problems", "StatusContested")
}

func TestAKilledLeaderIsReplaced(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Envoys: h.NoEnvoy})
	app := stack.App(t)
	first := stack.Start("--publish-address", "192.0.2.8", "--watch-namespace", app.Namespace).ControlPlane
	awaitMetric(t, first, 1, "lintel_leader")
	second := stack.AddControlPlane()
	if a, b := snapshotVersion(t, first), snapshotVersion(t, second); a != b {
		t.Errorf("the replicas serve the snapshots %s and %s, so they do not share the default certificate", a, b)
	}

	first.Kill()
	app.Ingress("meanwhile").Prefix(app.Host("a"), "/", "absent").Apply()
	awaitStatus(t, app, "meanwhile", "ip=192.0.2.8")
	app.AwaitWarning("meanwhile", "ServiceNotFound")
}
