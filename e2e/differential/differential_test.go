// Package differential sends the same generated requests, and the same answers of a backend, through Lintel and
// through a real nginx, and compares what each end receives.
//
// The nginx is Debian's 1.22, and ingress-nginx has 1.27. Where the two differ, nginx's source decides: each such
// place sets trial.forOldNginx, and names the function that it follows.
package differential

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"sync"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/k8swatch"
)

func TestMain(m *testing.M) { h.Main(m.Run) }

var (
	seed        = flag.Uint64("seed", 1, "the seed of the random trials")
	randomCount = flag.Int("trials", 1500, "how many random trials each layout gets")
)

func TestLintelDiffersFromNginxOnlyAsListed(t *testing.T) {
	results := newTally()
	// Compression is set for a whole installation, so one layout has it and the other does not.
	trials := append(fixedTrials(), randomTrials(*seed, 0, *randomCount)...)
	startPair(t, settings.Standard, true).run(t, trials, results)
	startPair(t, settings.Large, false).run(t, randomTrials(*seed, 1, *randomCount), results)
	results.report(t)
}

// pair is Lintel and nginx, serving the same sites from the same pods.
type pair struct {
	backends
	lintel, nginx proxy
	// translation is what explain makes of Lintel's manifests.
	translation *oneshot.Translation
}

func startPair(t *testing.T, layout settings.Layout, compress bool) *pair {
	p, stack := &pair{}, h.New(t, h.Options{Layout: layout, Files: true})
	// As in the chart, the first class is ingress-nginx's, which gives its defaults to unclaimed hosts.
	stack.Class = stack.NginxClass
	d := &declaration{app: stack.App(t)}
	d.a = d.app.ServiceWith("a", h.Backend{Raw: p.serve("a")})
	d.b = d.app.ServiceWith("b", h.Backend{Raw: p.serve("b")})
	var names []string
	for _, s := range sites {
		d.host, names = s.host, append(names, s.host)
		s.declare(d)
	}
	d.app.TLSSecret("tls", testenv.SelfSigned("sites", names...))
	options, on := h.NginxOptions{Servers: d.servers}, strconv.FormatBool(compress)
	if compress {
		options.Snippet = compression
	}
	d.app.ConfigMap("config", map[string]string{"use-gzip": on, "enable-brotli": on})
	stack.Start("--configmap", d.app.Namespace+"/config")
	nginx := h.StartNginx(t, options)
	p.lintel, p.nginx = proxy{Client: stack.Client}, proxy{Client: nginx.Client, h2c: nginx.H2C.HTTPAddress}

	flags := settings.Default()
	flags.HTTPPort, flags.HTTPSPort, flags.IngressClasses = 80, 443, []string{stack.Class}
	flags.ConfigMap = object.Ref{Kind: object.ConfigMap, Namespace: d.app.Namespace, Name: "config"}
	files, err := k8swatch.ReadManifests([]string{stack.Dir}, nil, "default")
	testenv.Must(t, err)
	p.translation, err = oneshot.FromFiles(files, flags)
	testenv.Must(t, err)
	return p
}

// clients is how many trials run at once. Some wait a second for Envoy to hang up.
const clients = 16

func (p *pair) run(t *testing.T, trials []*trial, results *tally) {
	queue := make(chan *trial)
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for next := range queue {
				if err := p.try(next, results); err != nil {
					t.Errorf("%s: %v", next, err)
				}
			}
		})
	}
	for _, next := range trials {
		queue <- next
	}
	close(queue)
	running.Wait()
}

func (p *pair) try(t *trial, results *tally) error {
	nginx, nginxErr := p.nginx.send(&p.backends, t.asForNginx())
	lintel, lintelErr := p.lintel.send(&p.backends, t)
	if err := errors.Join(nginxErr, lintelErr); err != nil {
		return fmt.Errorf("a proxy did not answer: %w", err)
	}
	found := compare(t, nginx, lintel)
	results.add(lintel, found)
	return explainAgrees(p.translation, t, lintel, found)
}
