package scale

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	core "k8s.io/api/core/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// Envoy keeps each superseded listener for its drain time, so unpaced updates would pile up.
func TestSteadyStreamOfNewHosts(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		before, added := h.Size(150, 1000), h.Size(100, 1000)
		stack, crowd := startWithSites(t, h.Options{Layout: layout, DrainTime: time.Minute}, before)
		envoy, peak := stack.Proxies[0], 0.0
		for n := before; n < before+added; n++ {
			testenv.Must(t, crowd.Site(n).Create())
			time.Sleep(60 * time.Millisecond)
			peak = max(peak, envoy.OwnMB())
		}
		last := crowd.Site(before + added - 1)
		last.Await(last.Request(), last.Want())
		peak = max(peak, envoy.OwnMB())

		envoy.Kill()
		fresh := stack.AddProxy()
		fresh.AwaitReady()
		t.Logf("Envoy had at most %.0f MB during the stream; a new one needs %.0f MB", peak, fresh.OwnMB())
		if peak >= 2*fresh.OwnMB() {
			t.Error("the stream doubled Envoy's memory")
		}
	})
}

// level is what a control plane holds after a garbage collection.
type level struct{ heapBytes, goroutines int }

func levelOf(t *testing.T, c *h.ControlPlane) level {
	number := func(path, pattern string) int {
		match := regexp.MustCompile(pattern).FindStringSubmatch(c.Get(t, path))
		if match == nil {
			t.Fatalf("%s has no %s", path, pattern)
		}
		n, err := strconv.Atoi(match[1])
		testenv.Must(t, err)
		return n
	}
	// A pool is emptied only by the second collection.
	c.Get(t, "/debug/pprof/heap?gc=1")
	return level{
		heapBytes:  number("/debug/pprof/heap?gc=1&debug=1", `# HeapAlloc = (\d+)`),
		goroutines: number("/debug/pprof/goroutine?debug=1", `goroutine profile: total (\d+)`),
	}
}

// It runs alone, because a control plane also keeps other tests' Services and TLS Secrets.
func TestSteadyLevelAfterCreatingAndDeleting(t *testing.T) {
	inTurn(t, func(t *testing.T, layout settings.Layout) {
		batch, rounds := h.Size(40, 100), h.Size(4, 50)
		stack, crowd := startWithSites(t, h.Options{Layout: layout, DrainTime: time.Second}, 0)
		round := func(n int) {
			from, to := n*batch, (n+1)*batch
			crowd.Each(from, to, h.Site.Create)
			for i := from; i < to; i++ {
				crowd.Site(i).Await(crowd.Site(i).Request(), crowd.Site(i).Want())
			}
			crowd.Each(from, to, h.Site.Remove)
			crowd.Site(to-1).Await(crowd.Site(to-1).Request(), h.Want{Status: 404})
			stack.AwaitCurrent(t)
		}
		round(0)
		before := levelOf(t, stack.ControlPlane)
		for n := range rounds {
			round(1 + n)
		}

		// Envoy keeps unused clusters for a grace period, and the control plane tracks them for as long.
		const slackBytes, slackGoroutines = 1 << 20, 3
		var after level
		err := testenv.Poll(time.Duration(h.Size(1, 10))*time.Minute, func() error {
			after = levelOf(t, stack.ControlPlane)
			if after.heapBytes > before.heapBytes+slackBytes || after.goroutines > before.goroutines+slackGoroutines {
				return fmt.Errorf("the control plane went from %+v to %+v", before, after)
			}
			return nil
		})
		testenv.Must(t, err)
		t.Logf("%+v before, %+v after %d sites came and went", before, after, batch*rounds)
	})
}

// The control plane meets half of the Secrets in its first list, and the rest as they are made.
func TestSteadyBesideUnrelatedSecrets(t *testing.T) {
	t.Parallel()
	count := h.Size(600, 2000)
	stack, crowd := startWithSites(t, h.Options{Envoys: h.NoEnvoy, Cluster: apiserver.Start(t)}, 1)
	without := stack.ControlPlane.PeakMB()
	stack.ControlPlane.Kill()

	content := make([]byte, 100_000)
	rand.Read(content)
	var made atomic.Int32
	addSecret := func(s h.Site) error {
		secret := &core.Secret{ObjectMeta: s.Meta("unrelated-" + s.Name), Type: "helm.sh/release.v1", Data: map[string][]byte{"content": content}}
		// The API server filters out Helm's. The Opaque half reaches the control plane, and most of
		// it has a copy of its content in its metadata, as after kubectl apply.
		if n := made.Add(1); n%2 == 0 {
			secret.Type = core.SecretTypeOpaque
			if n%10 != 0 {
				secret.Annotations = map[string]string{core.LastAppliedConfigAnnotation: fmt.Sprintf("%x", content[:50_000])}
			}
		}
		return s.Put(secret)
	}
	crowd.Each(0, count/2, addSecret)
	stack.ControlPlane.Resume()
	crowd.Each(count/2, count, addSecret)

	// The watch has caught up once a Secret made after the others takes effect.
	site := crowd.Site(0)
	site.Route(site.Name).Annotate("auth-type", "basic", "auth-secret", "users").Apply()
	awaitSecretMissing(t, stack.ControlPlane, true)
	site.Secret("users", map[string]string{"auth": "user:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="})
	awaitSecretMissing(t, stack.ControlPlane, false)

	with := stack.ControlPlane.PeakMB()
	t.Logf("the peak is %.0f MB without the Secrets and %.0f MB with %d of them", without, with, count)
	if with-without >= 20 {
		t.Error("unrelated Secrets added 20 MB or more")
	}
}

func awaitSecretMissing(t *testing.T, c *h.ControlPlane, want bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := c.Metric(t, "lintel_problems", `code="SecretNotFound"`) > 0; got != want {
			return fmt.Errorf("want a missing Secret reported: %t; got %s", want, c.Get(t, "/debug/problems"))
		}
		return nil
	})
}
