package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// TestTheArchiveServesOutsideTheCheckout builds only this machine's archive, which costs one link.
func TestTheArchiveServesOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	dist, platform := testenv.Dir(t), runtime.GOOS+"/"+runtime.GOARCH
	testenv.Output(t, "make", "-C", testenv.Root(t), "dist", "DIST="+dist, "DIST_PLATFORMS="+platform, "VERSION=9.8.7")
	name := fmt.Sprintf("lintel-9.8.7-%s-%s", runtime.GOOS, runtime.GOARCH)
	unpacked := filepath.Join(dist, name)
	run := func(dir, program string, args ...string) string {
		t.Helper()
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + unpacked + ":/usr/bin:/bin", "HOME=" + dist}
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, output)
		}
		return string(output)
	}
	wantMentions(t, run(dist, "sha256sum", "--check", "SHA256SUMS"), name+".tar.gz: OK", "lintel-9.8.7.tgz: OK")
	run(dist, "tar", "-xzf", name+".tar.gz")

	// These are the README's commands, with the paths that it gives.
	wantMentions(t, run(unpacked, "./controlplane", "version"), "Lintel 9.8.7")
	wantMentions(t, run(unpacked, "./controlplane", "check", "-f", "examples/"), "0 errors")
	wantMentions(t, run(unpacked, testenv.Program(t, "kubectl"), "lintel", "explain", "https://shop.localhost/", "-f", "examples/"), "Forwarded")
	for _, chart := range []string{"deploy/chart", "../lintel-9.8.7.tgz"} {
		rendered := run(unpacked, testenv.Program(t, "helm"), "template", "lintel", chart, "-f", "deploy/values/gke.yaml")
		wantMentions(t, rendered, "lintel:9.8.7")
	}

	// The control plane, the bootstrap, the agent and the page all come from the archive's program.
	s := h.Start(t, h.Options{Files: true, Binary: filepath.Join(unpacked, "controlplane")})
	app := s.App(t)
	app.Service("web")
	app.Secret("users", map[string]string{"auth": "ann:{PLAIN}secret"})
	app.Ingress("site").Annotate("auth-type", "basic", "auth-secret", "users").Prefix(app.Host("www"), "/", "web").Apply()
	app.Await(h.Get("http://"+app.Host("www")+"/").With("Authorization", "Basic YW5uOnNlY3JldA=="), h.Want{Service: "web"})
	wantMentions(t, s.ControlPlane.Get(t, "/page/page.js"), "debug/overview")
}
