//go:build cluster

package cluster

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// scenario is an installation's life. Its steps run in order, under one load.
type scenario struct {
	*node
	public, internal release
	roots            *x509.CertPool
	load             *load
	// first is the internal release's first xDS credential, kept until it has expired.
	first credential
}

func TestCluster(t *testing.T) {
	n := startNode(t)
	s := &scenario{node: n, public: release{n, "public", "10.246.0.1"}, internal: release{n, "internal", "10.246.0.2"}}
	if !t.Run("install", s.install) {
		return
	}
	s.load = startLoad(s.public.ip+":443", s.roots)
	defer func() { s.load.stop() }()
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"TCP and UDP on one port", s.streams},
		{"two releases keep apart", s.twoReleases},
		{"ingress-nginx's Service moves over and back", s.moveService},
		{"helm upgrade", s.upgrade},
		{"helm rollback", s.rollback},
		{"the webhook through an upgrade", s.webhookUpgrade},
		{"the webhook through an outage", s.webhookOutage},
		{"a Gateway of each class", s.gateways},
		{"doctor and wait", s.doctorAndWait},
		{"a host moves to an HTTPRoute and back", s.moveHost},
		{"rolling restart and backend rollout", s.underDedicatedLoad(s.restart)},
		{"a Gateway leaves its class", s.leaveClass},
		{"xDS refuses strangers", s.strangers},
		{"one Envoy stops behind a lagging load balancer", s.laggingBalancer},
		{"every control-plane pod is deleted", s.deleteControlPlanes},
		{"RBAC is enough", s.rbacIsEnough},
		{"the API server stops", s.outage},
		{"RBAC has no unused rule", s.rbacIsUsed},
		{"Envoy on the host network", s.hostNetwork},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(t); s.load.check(t) }) {
			return
		}
	}
}

func (s *scenario) install(t *testing.T) {
	kubectl(t, "apply", "-f", "../../deploy/manifests/namespace.yaml") // It enforces the restricted level.
	kubectl(t, "create", "namespace", "shop")
	s.public.apply(t)
	s.internal.apply(t)

	certificate := testenv.SelfSigned("shop", "shop.test")
	s.roots = certificate.Pool()
	testenv.Must(t, s.Apply(&core.Secret{
		ObjectMeta: meta.ObjectMeta{Namespace: "shop", Name: "shop"}, Type: core.SecretTypeTLS,
		Data: map[string][]byte{"tls.crt": certificate.CertPEM, "tls.key": certificate.KeyPEM},
	}))
	kubectl(t, "-n", "shop", "apply", "-f", "testdata/shop.yaml")
	kubectl(t, "-n", namespace, "wait", "--for=create", "serviceaccount/default", "--timeout=90s")
	kubectl(t, "-n", namespace, "apply", "-f", "testdata/ingress-nginx.yaml")
	s.provisionLoadBalancers(t)
	s.public.awaitRollout(t)
	testenv.Eventually(t, func() error { return allReady(s.internal.pods(t, "envoy"), 1) })
	s.awaitDeployment(t, "shop", "echo")
	kubectl(t, "-n", namespace, "wait", "--for=condition=Ready", "pod/ingress-nginx", "--timeout=90s")
	s.first = s.internal.credential(t)
	testenv.Must(t, s.first.opens(t, s.internal))

	s.awaitEveryEnvoy(t, "https://shop.test/", http.StatusOK)
	testenv.Eventually(t, func() error {
		return expectOf(newClient(s.public.ip+":443", s.roots), "https://shop.test/", http.StatusOK, "Echo-Client", clientIP)
	})
	testenv.Must(t, expect(s.public.ip, "http://shop.test/", http.StatusPermanentRedirect))
	s.public.awaitAddress(t, "shop")
	// The agent checks passwords.
	testenv.Must(t, expect(s.public.ip, "http://ann:wrong@legacy.test/", http.StatusUnauthorized))
	testenv.Must(t, expect(s.public.ip, "http://ann:secret@legacy.test/", http.StatusOK))
}

// awaitEveryEnvoy asks each of the public release's pods directly.
func (s *scenario) awaitEveryEnvoy(t *testing.T, url string, status int, headers ...string) {
	t.Helper()
	port := ":8080"
	if strings.HasPrefix(url, "https:") {
		port = ":8443"
	}
	for _, pod := range s.public.pods(t, "envoy") {
		client := newClient(pod.Status.PodIP+port, s.roots)
		testenv.Eventually(t, func() error { return expectOf(client, url, status, headers...) })
		client.CloseIdleConnections()
	}
}

func (s *scenario) streams(t *testing.T) { awaitEchoes(t, s.public.ip) }

func awaitEchoes(t *testing.T, ip string) {
	t.Helper()
	for _, network := range []string{"tcp", "udp"} {
		testenv.Eventually(t, func() error { return echoes(network, ip+":554") })
	}
}

func (s *scenario) twoReleases(t *testing.T) {
	testenv.Eventually(t, func() error { return expect(s.internal.ip, "http://office.test/", http.StatusOK) })
	s.internal.awaitAddress(t, "office")
	testenv.Must(t, expect(s.public.ip, "http://office.test/", http.StatusNotFound))
	testenv.Must(t, expect(s.internal.ip, "http://shop.test/", http.StatusNotFound))
	if got := s.address(t, "legacy"); got != "" {
		t.Errorf("an Ingress of the nginx class has the address %s without takeOverStatus", got)
	}
}

func (s *scenario) doctorAndWait(t *testing.T) {
	addIngress(t, "awaited", "envoy")
	testenv.Output(t, s.controlplane, "wait", "shop/awaited", "--release=public", "--timeout=90s")
	for _, pod := range s.public.pods(t, "envoy") {
		testenv.Must(t, expectOf(newClient(pod.Status.PodIP+":8080", nil), "http://awaited.test/", http.StatusOK))
	}
	s.public.awaitAddress(t, "awaited")
	testenv.Output(t, s.controlplane, "doctor", "-n", namespace, "--release=public")

	// It stays, so that a later leader finds its Event and renews it.
	addIngress(t, "broken", "envoy", "--rule=broken.test/gone=missing:80")
	testenv.Eventually(t, func() error {
		out, err := run(t, s.controlplane, "doctor", "-n", namespace, "--release=public")
		if err == nil || !strings.Contains(out, "shop/broken") {
			return fmt.Errorf("doctor does not report the missing Service:\n%s", out)
		}
		return nil
	})
}

func (s *scenario) moveService(t *testing.T) {
	const ip = "10.246.0.3"
	point := func(selector string) {
		kubectl(t, "-n", namespace, "patch", "service", "ingress-nginx-controller", "--type=json",
			"-p", `[{"op":"replace","path":"/spec/selector","value":`+selector+`}]`)
	}
	answeredBy := func(version string) {
		testenv.Eventually(t, func() error {
			return expect(ip, "http://ann:secret@legacy.test/", http.StatusOK, "Echo-Version", version)
		})
	}
	answeredBy("ingress-nginx")
	point(`{"app.kubernetes.io/instance":"public","app.kubernetes.io/component":"envoy"}`)
	answeredBy("v1")
	testenv.Must(t, expectOf(newClient(ip+":443", s.roots), "https://shop.test/", http.StatusOK))
	awaitEchoes(t, ip)
	point(`{"app":"ingress-nginx"}`)
	answeredBy("ingress-nginx")
}

// upgrade changes a flag of each Deployment, the connection manager and every route.
func (s *scenario) upgrade(t *testing.T) {
	s.public.replace(t, func() {
		s.public.apply(t, "--set=addHeaders.X-Revision=two,config.keep-alive=90,trustedProxies={10.9.0.0/16},envoy.maxHeap=512Mi")
	}, "controlplane", "envoy")
	s.awaitEveryEnvoy(t, "http://ann:secret@legacy.test/", http.StatusOK, "X-Revision", "two")
}

func (s *scenario) rollback(t *testing.T) {
	s.public.replace(t, func() { s.public.helm(t, "rollback", "1") }, "controlplane", "envoy")
	s.awaitEveryEnvoy(t, "http://ann:secret@legacy.test/", http.StatusOK, "X-Revision", "")
	awaitEchoes(t, s.public.ip)
}

func (s *scenario) restart(t *testing.T) {
	s.public.replace(t, func() {
		kubectl(t, "-n", namespace, "rollout", "restart", "deployment", "--selector=app.kubernetes.io/instance=public")
		kubectl(t, "-n", "shop", "set", "env", "deployment/echo", "VERSION=v2")
	}, "controlplane", "envoy")
	s.awaitDeployment(t, "shop", "echo")
	s.awaitEveryEnvoy(t, "https://shop.test/", http.StatusOK, "Echo-Version", "v2")
}

func (s *scenario) deleteControlPlanes(t *testing.T) {
	leader := func() string {
		return kubectl(t, "-n", namespace, "get", "lease", s.public.object("leader"), "-o", "jsonpath={.spec.holderIdentity}")
	}
	before := leader()
	s.public.replace(t, func() {
		kubectl(t, "-n", namespace, "delete", "pods", "--selector="+s.public.selector("controlplane"), "--grace-period=1")
		addIngress(t, "meanwhile", "envoy")
	}, "controlplane")
	s.awaitEveryEnvoy(t, "http://meanwhile.test/", http.StatusOK)
	s.public.awaitAddress(t, "meanwhile")
	if after := leader(); after == before {
		t.Errorf("the leader is still %s", after)
	}
	if got := s.address(t, "shop"); got != s.public.ip {
		t.Errorf("the change of leader left the status %q, want %s", got, s.public.ip)
	}
}

func (s *scenario) outage(t *testing.T) {
	envoys := s.public.pods(t, "envoy")
	s.Stop()
	stopped := time.Now()
	time.Sleep(15 * time.Second) // Long enough for the Lease to be lost.
	s.restartEnvoy(t, envoys[0], envoys[1])
	time.Sleep(time.Until(stopped.Add(time.Minute)))
	s.Resume()

	addIngress(t, "afterwards", "envoy")
	s.awaitEveryEnvoy(t, "http://afterwards.test/", http.StatusOK)
	s.public.awaitAddress(t, "afterwards")
	for _, pod := range slices.Concat(s.public.pods(t, "controlplane"), s.public.pods(t, "envoy")) {
		for _, status := range pod.Status.ContainerStatuses {
			if killed := pod.Name == envoys[0].Name && status.Name == "envoy"; status.RestartCount > 0 && !killed {
				t.Errorf("%s of %s restarted", status.Name, pod.Name)
			}
		}
	}
}

// restartEnvoy kills an Envoy process and waits until its successor serves. Without the API server
// kube-proxy cannot learn that a pod is down, so meanwhile the load goes to the other pod, as it
// would behind a load balancer that checks pods.
func (s *scenario) restartEnvoy(t *testing.T, victim, other core.Pod) {
	s.redirectLoad(t, other.Status.PodIP+":8443")

	probe := newClient(victim.Status.PodIP+":8443", s.roots)
	probe.Transport.(*http.Transport).DisableKeepAlives = true
	id := containerID(t, victim, "envoy")
	testenv.Output(t, "ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=SIGKILL", id)
	testenv.Eventually(t, func() error {
		if strings.Contains(string(testenv.Output(t, "ctr", "--namespace=k8s.io", "tasks", "list", "--quiet")), id) {
			return fmt.Errorf("the Envoy of %s is still running", victim.Name)
		}
		return expectOf(probe, "https://shop.test/", http.StatusOK)
	})
	s.redirectLoad(t, s.public.ip+":443")
}

func (s *scenario) redirectLoad(t *testing.T, address string) {
	previous := s.load
	s.load = startLoad(address, s.roots)
	previous.stop()
	previous.report(t)
}
