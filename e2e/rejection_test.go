package e2e

import (
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// startFussyEnvoy starts an Envoy that refuses a long regular expression, which translation allows.
func startFussyEnvoy(t *testing.T, replica *h.ControlPlane) *testenv.Envoy {
	t.Helper()
	dir := rundir.Dir(testenv.Dir(t))
	envoy := testenv.StartEnvoy(t, testenv.EnvoyOptions{
		Bootstrap:   testenv.Output(t, h.Binary(), "bootstrap", "--xds-address", replica.XDS, "--run-dir", string(dir), "--drain-time", "5s"),
		AdminSocket: dir.Admin(),
		Args:        []string{"--config-yaml", "layered_runtime: {layers: [{name: fussy, static_layer: {re2.max_program_size.error_level: 400}}]}"},
	})
	envoy.AwaitReady()
	return envoy
}

func TestWhatEnvoyRejectsIsQuarantinedWhileOtherChangesGoOn(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout, Envoys: h.NoEnvoy})
		app := stack.App(t)
		app.Service("web")
		leader := stack.Start("--watch-namespace", app.Namespace).ControlPlane
		awaitMetric(t, leader, 1, "lintel_leader")
		follower := stack.AddControlPlane()
		envoy := startFussyEnvoy(t, follower)
		await := func(url string, want h.Want) {
			t.Helper()
			testenv.Eventually(t, func() error { _, err := stack.Expect(h.Get(url), want); return err })
		}
		host, long := app.Host("www"), strings.Repeat("a", 500)

		app.Ingress("odd").Specific(host, "/odd/[0-9]+"+long, "web").Annotate("use-regex", "true").Apply()
		app.Ingress("neighbour").Prefix(host, "/fine", "web").Apply()
		await("http://"+host+"/fine", h.Want{Service: "web"})
		await("http://"+host+"/odd/1"+long, h.Want{Status: 503})
		app.AwaitWarning("odd", "Rejected", "RE2")
		if follower.Metric(t, "lintel_xds_nacks_total") == 0 || leader.Metric(t, "lintel_kubernetes_writes_total") > 0 {
			t.Error("want the NACK counted, and its Event written by the replica that got it")
		}
		held := h.Run(t, "wait", app.Namespace+"/odd", "--timeout", "0", "--kubeconfig", stack.Cluster.Kubeconfig,
			"--release-namespace", app.Namespace, "--debug-address", follower.Debug)
		if wantMentions(t, held.Stdout, "Rejected"); held.Status != 1 {
			t.Errorf("wait ended with status %d for a quarantined Ingress", held.Status)
		}

		// This Envoy starts on a replica that has yet to learn of the fault.
		envoy.Kill()
		startFussyEnvoy(t, leader)
		app.Check(h.Get("http://"+host+"/fine"), h.Want{Service: "web"})

		app.Ingress("odd").Specific(host, "/odd/[0-9]+", "web").Annotate("use-regex", "true").Apply()
		await("http://"+host+"/odd/1", h.Want{Service: "web"})
		awaitMetric(t, leader, 0, "lintel_problems", "Rejected")
		awaitMetric(t, follower, 0, "lintel_problems", "Rejected")
	})
}
