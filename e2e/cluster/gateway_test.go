//go:build cluster

package cluster

import (
	"net/http"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

const dedicatedIP = "10.246.0.4"

func awaitProgrammed(t *testing.T, object, ip string) {
	t.Helper()
	kubectl(t, "-n", "shop", "wait", object, "--for=condition=Programmed", "--timeout=90s")
	if got := kubectl(t, "-n", "shop", "get", object, "-o", "jsonpath={.status.addresses[*].value}"); got != ip {
		t.Errorf("%s has the address %q, want %q", object, got, ip)
	}
}

// gateways gives a cluster the CRDs under a running release, which has had the rights from the start.
func (s *scenario) gateways(t *testing.T) {
	out, err := run(t, s.controlplane, "doctor", "-n", namespace, "--release=public")
	if err == nil || !strings.Contains(out, "GatewayKindMissing") {
		t.Errorf("doctor does not report the missing CRDs:\n%s", out)
	}
	h.InstallGatewayAPI(t, s.Server)
	s.public.apply(t, "--reuse-values", "--set=gatewayAPI.createClasses=true")
	kubectl(t, "-n", "shop", "apply", "-f", "testdata/gateways.yaml")
	awaitProgrammed(t, "gateway/shared", s.public.ip)

	kubectl(t, "-n", "shop", "wait", "--for=create", "service/own-lintel", "--timeout=90s")
	kubectl(t, "-n", "shop", "patch", "service", "own-lintel", "--subresource=status", "--type=merge",
		`-p={"status":{"loadBalancer":{"ingress":[{"ip":"`+dedicatedIP+`"}]}}}`)
	awaitProgrammed(t, "gateway/own", dedicatedIP)
	awaitProgrammed(t, "listenerset/streams", "")
	// externalTrafficPolicy: Local keeps the client's address only if the copied endpoints name their node.
	testenv.Eventually(t, func() error { return expect(dedicatedIP, "http://shop.test/", http.StatusOK, "Echo-Client", clientIP) })
	awaitEchoes(t, dedicatedIP)
	testenv.Must(t, expect(dedicatedIP, "http://legacy.test/", http.StatusNotFound))
}

// moveHost runs under the scenario's load, which is on the host that moves.
func (s *scenario) moveHost(t *testing.T) {
	kubectl(t, "-n", "shop", "apply", "-f", "testdata/route.yaml")
	kubectl(t, "-n", "shop", "wait", "gateway/shared", "--for=jsonpath={.status.listeners[0].attachedRoutes}=1", "--timeout=90s")
	s.awaitEveryEnvoy(t, "https://shop.test/", http.StatusOK, "Served-By", "")
	s.load.check(t)

	kubectl(t, "-n", "shop", "delete", "ingress", "shop")
	s.awaitEveryEnvoy(t, "https://shop.test/", http.StatusOK, "Served-By", "route")
	s.load.check(t)

	kubectl(t, "-n", "shop", "apply", "-f", "testdata/shop.yaml", "--selector=moves=true")
	s.awaitEveryEnvoy(t, "https://shop.test/", http.StatusOK, "Served-By", "")
	kubectl(t, "-n", "shop", "delete", "-f", "testdata/route.yaml")
	s.public.awaitAddress(t, "shop")
}

// underDedicatedLoad wants no request to the dedicated Gateway lost while a step replaces Envoy's pods.
func (s *scenario) underDedicatedLoad(step func(*testing.T)) func(*testing.T) {
	return func(t *testing.T) {
		load := startLoad(dedicatedIP+":443", s.roots)
		defer load.stop()
		step(t)
		load.check(t)
	}
}

// leaveClass moves a Gateway to another controller, where no garbage collector would take its Service.
func (s *scenario) leaveClass(t *testing.T) {
	kubectl(t, "-n", "shop", "patch", "gateway", "own", "--type=merge", `-p={"spec":{"gatewayClassName":"another"}}`)
	kubectl(t, "-n", "shop", "wait", "--for=delete", "service/own-lintel", "--timeout=90s")
}
