//go:build cluster

package cluster

import (
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// hostNetwork installs a third release, in a namespace that allows the node's network. Its Envoy runs
// as root and its agent does not, so each must be shown to reach the other's socket.
func (s *scenario) hostNetwork(t *testing.T) {
	deploy := filepath.Join(testenv.Root(t), "deploy")
	testenv.Output(t, "helm", "install", "host", filepath.Join(deploy, "chart"), "--namespace=host", "--create-namespace",
		"--values="+filepath.Join(deploy, "values", "bare-metal-host-network.yaml"), "--values=testdata/values.yaml",
		"--set=ingressClass.name=host,controlplane.replicas=1")
	addIngress(t, "hosted", "host",
		"--annotation=nginx.ingress.kubernetes.io/auth-type=basic",
		"--annotation=nginx.ingress.kubernetes.io/auth-secret=users")
	testenv.Must(t, testenv.Poll(2*testenv.Patience, func() error {
		return expect(nodeIP, "http://ann:secret@hosted.test/", http.StatusOK, "Echo-Client", clientIP)
	}))
	// This matches Envoys to pods by name, which on the node's network is not the host name.
	testenv.Output(t, s.controlplane, "wait", "shop/hosted", "--release=host", "--timeout=90s")

	kubectl(t, "-n", "host", "delete", "daemonset", "host-lintel-envoy", "--wait=false")
	testenv.Eventually(t, func() error {
		if err := healthy(nodeIP + ":18003"); err == nil || !strings.Contains(err.Error(), "503") {
			return errors.Join(errors.New("the agent has not failed Envoy's health check"), err)
		}
		return nil
	})
}
