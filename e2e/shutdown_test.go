package e2e

import (
	"net/http"
	"syscall"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestStoppingEnvoyStaysReadyForTheShutdownDelay(t *testing.T) {
	t.Parallel()
	probe := h.Client{HTTPAddress: testenv.Address()}
	stack := h.New(t, h.Options{
		Files: true, BootstrapFlags: []string{"--probe-address", probe.HTTPAddress},
		AgentFlags: []string{"--shutdown-delay=1h"},
	})
	s := newSite(t, stack)
	s.serveOpen("/")
	proxy := stack.Start().Proxies[0]
	await := func(path string, status int) {
		t.Helper()
		testenv.Eventually(t, func() error {
			_, err := probe.Expect(h.Get("http://pod"+path), h.Want{Status: status})
			return err
		})
	}
	await("/healthz", http.StatusOK)

	proxy.Agent.Signal(syscall.SIGTERM)
	await("/healthz", http.StatusServiceUnavailable)
	for range 20 {
		_, err := probe.Expect(h.Get("http://pod/ready"), h.Want{Status: http.StatusOK})
		testenv.Must(t, err)
	}
	if got := s.Check(s.http("/"), h.Want{Service: "open"}); !got.Closing {
		t.Error("the client is not asked to reconnect during the delay")
	}

	// The next agent undoes both, and its own delay is short.
	proxy.Agent.Kill()
	stack.AgentFlags = []string{"--shutdown-delay=100ms"}
	proxy.StartAgent()
	await("/healthz", http.StatusOK)
	proxy.Agent.Stop()
	await("/ready", http.StatusServiceUnavailable)
}
