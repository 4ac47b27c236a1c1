//go:build cluster

package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// tryTypo asks the API server to admit an Ingress with a mistake in its snippet, and stores nothing.
func (s *scenario) tryTypo(ctx context.Context, class string) error {
	_, err := s.NetworkingV1().Ingresses("shop").Create(ctx, &networking.Ingress{
		ObjectMeta: meta.ObjectMeta{Name: "typo", Annotations: map[string]string{
			"nginx.ingress.kubernetes.io/configuration-snippet": "retrun 403;",
		}},
		Spec: networking.IngressSpec{IngressClassName: &class, Rules: []networking.IngressRule{{Host: "typo.test"}}},
	}, meta.CreateOptions{DryRun: []string{meta.DryRunAll}})
	return err
}

func (s *scenario) refusesTypo(ctx context.Context) error {
	if err := s.tryTypo(ctx, "envoy"); err == nil || !strings.Contains(err.Error(), "SnippetRefused") {
		return errors.Join(errors.New("the webhook did not refuse a typo"), err)
	}
	return nil
}

// webhookUpgrade turns the webhook on, and then replaces every replica while writes keep coming.
func (s *scenario) webhookUpgrade(t *testing.T) {
	testenv.Must(t, s.tryTypo(t.Context(), "envoy")) // It is off by default.
	s.public.replace(t, func() { s.public.apply(t, "--set=webhook.enabled=true") }, "controlplane")
	testenv.Eventually(t, func() error { return s.refusesTypo(t.Context()) })
	testenv.Must(t, s.tryTypo(t.Context(), "internal")) // That class is another release's.

	account := "--as=system:serviceaccount:" + namespace + ":" + s.public.object("controlplane")
	for name, want := range map[string]string{"public-lintel." + namespace: "yes", "another": "no"} {
		if got, _ := run(t, "kubectl", "auth", "can-i", "patch", "validatingwebhookconfigurations/"+name, account); got != want {
			t.Errorf("may the control plane patch the configuration %s? %q, want %s", name, got, want)
		}
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	writes, outcome := 0, make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && ctx.Err() == nil; writes++ {
			err = s.refusesTypo(t.Context())
			time.Sleep(100 * time.Millisecond)
		}
		outcome <- err
	}()
	s.public.replace(t, func() {
		s.public.apply(t, "--set=webhook.enabled=true,webhook.timeoutSeconds=10,controlplane.podLabels.revision=two")
	}, "controlplane")
	stop()
	if err := <-outcome; err != nil {
		t.Errorf("write %d during the upgrade: %v", writes, err)
	}
	t.Logf("%d writes were reviewed during the upgrade", writes)
}

// webhookOutage leaves the webhook on, so that the later steps run with it.
func (s *scenario) webhookOutage(t *testing.T) {
	scale := func(replicas int) {
		kubectl(t, "-n", namespace, "scale", "deployment", s.public.object("controlplane"), fmt.Sprint("--replicas=", replicas))
		s.awaitDeployment(t, namespace, s.public.object("controlplane"))
	}
	scale(0)
	testenv.Must(t, s.tryTypo(t.Context(), "envoy"))
	// The replicas that come back must make a new certificate, and have the API server trust it.
	kubectl(t, "patch", "secret", s.public.object("webhook"), "-n", namespace, "--type=merge", `-p={"data":null}`)
	scale(2)
	testenv.Eventually(t, func() error { return s.refusesTypo(t.Context()) })
}
