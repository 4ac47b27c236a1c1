package e2e

import (
	"syscall"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestWaitReturnsOnceEveryEnvoyHasTheIngress(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{})
	app, r := stack.App(t), newRelease(t, stack)
	stack.Start("--watch-namespace", app.Namespace)
	idle := stack.AddControlPlane()
	r.envoyPod("envoy-0")
	command := func(name string, flags ...string) []string {
		return append([]string{"wait", name, "-n", app.Namespace, "--kubeconfig", stack.Cluster.Kubeconfig, "--release", r.Namespace,
			"--debug-address", stack.ControlPlane.Debug + "," + idle.Debug, "--timeout", testenv.Patience.String()}, flags...)
	}
	live := func(name string, texts ...string) {
		t.Helper()
		result := h.Run(t, command(name)...)
		if result.Status != 0 {
			t.Fatalf("wait ended with status %d:\n%s%s", result.Status, result.Stdout, result.Stderr)
		}
		wantMentions(t, result.Stdout, append(texts, "is live on 1 Envoy")...)
	}
	held := func(name, why string, flags ...string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			result := h.Run(t, command(name, append(flags, "--timeout", "0", "-o", "json")...)...)
			if result.Status != 1 || decoded[struct{ Live bool }](t, result.Stdout).Live {
				t.Fatalf("wait ended with status %d, want 1 because of %q:\n%s%s", result.Status, why, result.Stdout, result.Stderr)
			}
			return mentions(result.Stdout, why)
		})
	}
	host := app.Host("www")
	request := h.Get("http://" + host + "/")
	app.Service("blue")
	app.Service("green")

	held("a", "does not exist")
	app.Ingress("a").Prefix(host, "/", "blue").Apply()
	live("a")
	app.Await(request, h.Want{Service: "blue"})

	stack.Proxies[0].Signal(syscall.SIGSTOP)
	app.Ingress("a").Prefix(host, "/", "green").Apply()
	waiting := testenv.Start(t, h.Binary(), command(app.Namespace+"/a")...)
	waiting.Await(func() error { return mentions(waiting.Log(), "Envoy envoy-0 is behind") })
	stack.Proxies[0].Signal(syscall.SIGCONT)
	if status := waiting.Wait(); status != 0 {
		t.Errorf("wait ended with status %d once Envoy had caught up", status)
	}
	app.Check(request, h.Want{Service: "green"})

	absent := r.envoyPod("envoy-1")
	held("ingress/a", "Envoy envoy-1 is connected to no replica")
	r.Delete(absent)

	app.Ingress("serviceless").Prefix(app.Host("b"), "/", "absent").Apply()
	live("serviceless", "ServiceNotFound")
	held("serviceless", "ServiceNotFound", "--strict")
	app.Ingress("closed").Prefix(app.Host("c"), "/", "blue").Annotate("whitelist-source-range", "nonsense").Apply()
	held("closed", "503")
	other := app.Ingress("other").Prefix(app.Host("d"), "/", "blue")
	other.Spec.IngressClassName = new("someone-elses")
	other.Apply()
	held("other", "someone-elses")
	r.Ingress("unwatched").Prefix(r.Host("e"), "/", "blue").Apply()
	held("unwatched", "--watch-namespace", "-n", r.Namespace)
}

func TestWaitFailsWithoutAnyEnvoyAndNeedsNoClusterForFiles(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Files: true, Envoys: h.NoEnvoy})
	app := stack.App(t)
	app.Service("web")
	app.Ingress("a").Prefix(app.Host("a"), "/", "web").Apply()
	stack.Start()
	command := []string{"wait", app.Namespace + "/a", "--debug-address", stack.ControlPlane.Debug, "--timeout"}

	result := h.Run(t, append(command, "300ms")...)
	if result.Status != 1 {
		t.Errorf("wait ended with status %d, want 1", result.Status)
	}
	wantMentions(t, result.Stdout, "not live", "there is no Envoy")

	stack.AddProxy()
	if result := h.Run(t, append(command, testenv.Patience.String())...); result.Status != 0 {
		t.Errorf("wait ended with status %d:\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
}
