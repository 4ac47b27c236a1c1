package main

import (
	"os"
	"os/exec"
	"time"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// subject is a running Ingress controller. Traefik is its own proxy, so its proxy is nil.
type subject struct{ controller, proxy *testenv.Process }

// startLintel does not wait for Envoy: the first right answer ends a cold start.
func startLintel(stack *h.Stack, flags ...string) subject {
	stack.StartControlPlane(flags...)
	return subject{stack.ControlPlane.Process, stack.AddProxy().Process}
}

const ingressProvider = "--providers.kubernetesingress"

// startTraefik serves the Stack's class at the Stack's addresses. env adds to its environment.
func startTraefik(t testenv.TB, stack *h.Stack, env []string, flags ...string) subject {
	class := &networking.IngressClass{
		ObjectMeta: meta.ObjectMeta{Name: stack.Class}, Spec: networking.IngressClassSpec{Controller: "traefik.io/ingress-controller"},
	}
	testenv.Must(t, stack.Cluster.Delete(class))
	testenv.Must(t, stack.Cluster.Create(class))
	cmd := exec.Command(testenv.Program(t, "traefik"), "--global.checknewversion=false",
		"--entrypoints.web.address="+stack.HTTPAddress, "--entrypoints.secure.address="+stack.HTTPSAddress, "--entrypoints.secure.http.tls",
		// By default it applies changes two seconds apart.
		"--providers.providersthrottleduration=10ms")
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = append([]string{"KUBECONFIG=" + stack.Cluster.Kubeconfig, "TMPDIR=" + os.TempDir()}, env...)
	return subject{controller: testenv.StartCommand(t, "traefik", cmd)}
}

func (s subject) proxyCPU() time.Duration {
	if s.proxy == nil {
		return 0
	}
	return s.proxy.CPU()
}

// awaitIdle waits, for a minute at most, until the subject uses under a tenth of a core.
func (s subject) awaitIdle() {
	const window = 150 * time.Millisecond
	for began := time.Now(); time.Since(began) < time.Minute; {
		before := s.controller.CPU() + s.proxyCPU()
		time.Sleep(window)
		if s.controller.CPU()+s.proxyCPU()-before < window/10 {
			return
		}
	}
}
