package e2e

import (
	"fmt"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func eventsOn(t *testing.T, app *h.App, name string) []core.Event {
	t.Helper()
	list, err := app.Stack.Cluster.CoreV1().Events(app.Namespace).List(t.Context(), meta.ListOptions{FieldSelector: "involvedObject.name=" + name})
	testenv.Must(t, err)
	return list.Items
}

func awaitDescribed(t *testing.T, app *h.App, name, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		out := testenv.Output(t, "kubectl", "--kubeconfig", app.Stack.Cluster.Kubeconfig, "--cache-dir", "", "-n", app.Namespace,
			"describe", "ingress", name)
		if !strings.Contains(string(out), text) {
			return fmt.Errorf("kubectl describe lacks %q:\n%s", text, out)
		}
		return nil
	})
}

func TestProblemsBecomeEvents(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Envoys: h.NoEnvoy})
	app := stack.App(t)
	app.Service("web")
	app.ConfigMap("settings", map[string]string{"proxy-body-sise": "1m"})
	app.Ingress("harmless").Prefix(app.Host("a"), "/", "web").Annotate("proxy-buffers-number", "4").Apply()
	broken := app.Ingress("broken").Prefix(app.Host("b"), "/", "absent").Apply()
	longest := strings.Repeat("a", 199) + "." + strings.Repeat("b", 53)
	app.Ingress(longest).Prefix(app.Host("c"), "/", "absent").Apply()
	stack.Start("--configmap", app.Namespace+"/settings", "--watch-namespace", app.Namespace)

	app.AwaitWarning("broken", "ServiceNotFound", "spec.rules[0]", "absent", "Fix: ")
	app.AwaitWarning(longest, "ServiceNotFound")
	awaitDescribed(t, app, "broken", "ServiceNotFound")
	testenv.Eventually(t, func() error {
		if events := eventsOn(t, app, "settings"); len(events) != 1 || events[0].Reason != "SettingUnknown" {
			return fmt.Errorf("the ConfigMap has the Events %v, want one SettingUnknown", events)
		}
		return nil
	})

	stack.ControlPlane.Restart()
	testenv.Eventually(t, func() error {
		if events := eventsOn(t, app, "broken"); len(events) != 1 || events[0].Count != 2 {
			return fmt.Errorf("after a restart the Events are %v, want the same one renewed", events)
		}
		return nil
	})
	awaitMetric(t, stack.ControlPlane, 1, "lintel_problems", `severity="info"`)
	if events := eventsOn(t, app, "harmless"); len(events) > 0 {
		t.Errorf("a problem that loses nothing raised %v", events)
	}

	// kubectl shows only the Events that have the object's UID.
	broken.Delete()
	broken.Apply()
	testenv.Eventually(t, func() error {
		if events := eventsOn(t, app, "broken"); len(events) != 2 {
			return fmt.Errorf("the Ingress that was made again has no Event of its own: %v", events)
		}
		return nil
	})
	awaitDescribed(t, app, "broken", "ServiceNotFound")
}
