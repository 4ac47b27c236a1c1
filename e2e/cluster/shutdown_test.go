//go:build cluster

package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// balancerLag is longer than the kubelet takes to find a pod unready, which is three probes two
// seconds apart, and well within the internal release's shutdown delay.
const balancerLag = 10 * time.Second

// laggingBalancer stops the only Envoy of the internal release, whose Service has
// externalTrafficPolicy Local. The test is the load balancer: it polls the node as a cloud's does,
// and goes on sending new connections for a while after the node has said that it has no pod.
func (s *scenario) laggingBalancer(t *testing.T) {
	testenv.Eventually(t, func() error { return expect(s.internal.ip, "http://office.test/", http.StatusOK) })
	pod := s.internal.pods(t, "envoy")[0]
	nodeCheck := nodeIP + ":" + kubectl(t, "-n", namespace, "get", "service", s.internal.object("envoy"),
		"-o", "jsonpath={.spec.healthCheckNodePort}")
	testenv.Eventually(t, func() error { return healthy(nodeCheck) })
	testenv.Must(t, healthy(pod.Status.PodIP+":18003"))

	// A pod that is merely deleted is replaced at once, and the new one would take the traffic.
	requireLabel := func(value string) {
		kubectl(t, "-n", namespace, "patch", "daemonset", s.internal.object("envoy"),
			"-p", `{"spec":{"template":{"spec":{"nodeSelector":{"pool":`+value+`}}}}}`)
	}
	requireLabel(`"elsewhere"`)
	var noticed time.Time
	served := 0
	for began := time.Now(); noticed.IsZero() || time.Since(noticed) < balancerLag; served++ {
		if err := expect(s.internal.ip, "http://office.test/", http.StatusOK); err != nil {
			t.Fatalf("after %d requests one was lost: %v", served, err)
		}
		if noticed.IsZero() && healthy(nodeCheck) != nil {
			noticed = time.Now()
		} else if time.Since(began) > testenv.Patience {
			t.Fatal("the node goes on passing its health check")
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Logf("the stopping pod served %d requests", served)
	if err := healthy(pod.Status.PodIP + ":18003"); err == nil || !strings.Contains(err.Error(), "503") {
		t.Errorf("a load balancer that polls the pod gets %v, want 503", err)
	}
	pods := s.internal.pods(t, "envoy")
	if len(pods) != 1 || pods[0].Name != pod.Name {
		t.Errorf("there are %d pods, so another may have served the requests", len(pods))
	}
	requireLabel("null")
	testenv.Eventually(t, func() error {
		if err := allReady(s.internal.pods(t, "envoy"), 1); err != nil {
			return fmt.Errorf("the pod is not replaced: %w", err)
		}
		return errors.Join(healthy(nodeCheck), expect(s.internal.ip, "http://office.test/", http.StatusOK))
	})
}

// healthy asks for /healthz from outside the node.
func healthy(address string) error {
	client := newClient(address, nil)
	defer client.CloseIdleConnections()
	_, err := testenv.Fetch(client, http.MethodGet, "http://check/healthz")
	return err
}
