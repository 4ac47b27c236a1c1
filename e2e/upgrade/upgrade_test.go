package upgrade

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// ownSecrets has the control plane keep xDS credentials, under names that the test knows.
var ownSecrets = []string{"--name", "lintel", "--xds-insecure=false"}

// installation is a Stack whose parts are of either release.
type installation struct {
	*h.Stack
	t    *testing.T
	shop *shop
	load *h.Load
}

func TestUpgradeAndRollbackUnderLoad(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		old, present := released.Binary, h.Binary()
		i := install(t, layout)
		secrets := storedSecrets(t, i.Stack)
		i.addPod(old, old)
		i.addPod(present, present)
		// A bootstrap file that a user has kept.
		i.addPod(old, present)
		i.shop.verify("released")

		i.replaceControlPlane(present)
		// An old pod may also start now, as when the autoscaler adds one.
		i.addPod(old, old)
		i.shop.verify("upgraded")

		i.replaceControlPlane(old)
		i.shop.verify("rolled-back")

		tally := i.load.Stop()
		tally.WantNoFailure(t)
		t.Logf("%d requests", tally.Requests)
		if diff := cmp.Diff(secrets, storedSecrets(t, i.Stack)); diff != "" {
			t.Errorf("the control plane's Secrets were written again:\n%s", diff)
		}
		for n, proxy := range i.Proxies {
			if status := proxy.Agent.Stop(); status != 0 || proxy.Ready() == nil {
				t.Errorf("pod %d is not drained: its agent ended with status %d", n, status)
			}
		}
	})
}

func TestReleasedControlPlaneKeepsThePresentSecrets(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Envoys: 2})
	stack.StartControlPlane(ownSecrets...)
	secrets := storedSecrets(t, stack)
	stack.Binary = released.Binary
	stack.ControlPlane.Restart()
	if diff := cmp.Diff(secrets, storedSecrets(t, stack)); diff != "" {
		t.Errorf("the Secrets were written again:\n%s", diff)
	}
}

// install starts the released control plane, with no Envoy yet.
func install(t *testing.T, layout settings.Layout) *installation {
	stack := h.New(t, h.Options{
		Layout: layout, Envoys: 4, Binary: released.Binary, DrainTime: time.Minute,
		AgentFlags: []string{"--shutdown-delay=0", "--drain-timeout=0"},
	})
	shop := newShop(t, stack.App(t))
	stack.StartControlPlane(append([]string{"--configmap", shop.Namespace + "/settings"}, ownSecrets...)...)

	secret, err := stack.Cluster.CoreV1().Secrets(stack.Namespace).Get(t.Context(), "lintel-xds", meta.GetOptions{})
	testenv.Must(t, err)
	mount := testenv.Dir(t)
	for key, file := range map[string]string{
		"authorities.pem": "ca.crt", "envoy-certificate.pem": "tls.crt", "envoy-key.pem": "tls.key",
	} {
		testenv.WriteFile(t, mount, file, secret.Data[key])
	}
	stack.BootstrapFlags = []string{"--xds-tls-dir", mount}
	return &installation{Stack: stack, t: t, shop: shop, load: h.NewLoad(t, 250*time.Millisecond)}
}

// addPod starts an Envoy with one binary's bootstrap and another's agent, and puts it under load.
func (i *installation) addPod(bootstrap, agent string) {
	i.Binary = bootstrap
	proxy := i.AddProxy()
	proxy.AwaitReady()
	if agent != bootstrap {
		proxy.Agent.Kill()
		i.Binary = agent
		proxy.StartAgent()
	}
	if len(i.Proxies) == 1 {
		i.shop.meetClients()
	}
	i.shop.addLoad(i.load, proxy.Client)
}

// replaceControlPlane returns once every Envoy has the configuration of the other binary.
func (i *installation) replaceControlPlane(binary string) {
	i.AwaitCurrent(i.t)
	i.WantNoRejection(i.t)
	i.Binary = binary
	i.ControlPlane.Restart()
	i.AwaitCurrent(i.t)
	i.WantNoRejection(i.t)
}

// storedSecrets gives the resource version of each Secret that the control plane keeps. It makes
// one anew if it cannot read it.
func storedSecrets(t *testing.T, stack *h.Stack) map[string]string {
	versions := map[string]string{}
	for _, name := range []string{"lintel-xds", "lintel-default-certificate"} {
		secret, err := stack.Cluster.CoreV1().Secrets(stack.Namespace).Get(t.Context(), name, meta.GetOptions{})
		testenv.Must(t, err)
		versions[name] = secret.ResourceVersion
	}
	return versions
}
