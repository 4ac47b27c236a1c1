package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestSteadyUnderRandomChanges(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.Start(t, h.Options{Layout: layout, Envoys: 2, DrainTime: 2 * time.Second})
		c := newChurn(stack.App(t), h.Random(t))
		load := h.NewLoad(t, loadPause)
		holdEveryProtocol(c.app, load)
		for i, site := range c.lasting {
			c.await(site)
			client := stack.Proxies[i%2].Client
			load.Hold(client, site.request().Over(h.Pick(c.random, h.HTTP1, h.HTTP2)), h.Want{Status: 200})
			load.Fresh(client, site.request(), h.Want{Status: 200})
		}

		for range h.Size(120, 1000) {
			site := h.Pick(c.random, c.edit, c.switchBackend, c.movePods, c.renew, c.toggle, c.toggle, c.breakNeighbour)()
			// Most changes overtake one another, and some are seen through.
			if site != nil && c.random.IntN(8) == 0 {
				c.await(site)
			}
			time.Sleep(time.Duration(c.random.IntN(30)) * time.Millisecond)
		}
		for _, site := range append(c.lasting, c.passing...) {
			c.await(site)
		}
		awaitDrained(t, stack)
		tally := load.Stop()
		t.Logf("%d requests", tally.Requests)
		tally.WantUndisturbed(t)
		stack.WantNoRejection(t)
		stack.WantSameAsFromNothing(t)
	})
}

// churn makes random changes and remembers what each site should answer. Lasting sites always
// exist, so no request to them may fail; passing ones come and go.
type churn struct {
	app              *h.App
	random           *rand.Rand
	services         []*h.Service
	lasting, passing []*churnSite
	serial           int
}

type churnSite struct {
	name string
	// pattern is the host as the Ingress has it, and host one that it matches.
	pattern, host string
	exists        bool
	service       *h.Service
	annotations   []string
	cert, vhost   string
}

func (s *churnSite) request() h.Request { return h.Get("https://" + s.host + "/") }

func newChurn(app *h.App, random *rand.Rand) *churn {
	c := &churn{app: app, random: random}
	for i := range 12 {
		c.services = append(c.services, app.ServiceWith(fmt.Sprint("web-", i), h.Backend{
			AppProtocol: h.Pick(random, "", "kubernetes.io/h2c"),
		}))
	}
	for i := range 12 {
		site := &churnSite{name: fmt.Sprint("site-", i), exists: i < 4, service: c.services[0]}
		site.pattern, site.host = app.Host(site.name), app.Host(site.name)
		if i%3 == 2 {
			site.pattern, site.host = "*."+site.host, "any."+site.host
		}
		c.newCertificate(site)
		if site.exists {
			c.lasting = append(c.lasting, c.write(site))
		} else {
			c.passing = append(c.passing, site)
		}
	}
	return c
}

func (c *churn) anySite() *churnSite {
	return h.Pick(c.random, h.Pick(c.random, c.lasting, c.passing)...)
}

func (c *churn) label() string {
	c.serial++
	return fmt.Sprint("v", c.serial)
}

func (c *churn) write(site *churnSite) *churnSite {
	ingress := c.app.Ingress(site.name).TLS(site.name, site.pattern).Prefix(site.pattern, "/", site.service.Name).Annotate(site.annotations...)
	for range c.random.IntN(3) {
		ingress.Exact(site.pattern, "/"+c.label(), h.Pick(c.random, c.services...).Name)
	}
	if site.exists {
		ingress.Apply()
	} else {
		ingress.Delete()
	}
	return site
}

func (c *churn) await(site *churnSite) {
	want := h.Want{Status: 404}
	if site.exists {
		want = h.Want{Service: site.service.Name, AmongPods: site.service.Pods, Cert: site.cert, Host: site.vhost}
	}
	c.app.Await(site.request(), want)
}

func (c *churn) edit() *churnSite {
	site := c.anySite()
	site.vhost = c.label() + ".test"
	site.annotations = append([]string{"upstream-vhost", site.vhost}, h.Pick(c.random,
		nil,
		[]string{"enable-cors", "true"},
		[]string{"affinity", "cookie"},
		[]string{"upstream-hash-by", "$request_uri"},
		[]string{"rewrite-target", "/moved"},
		[]string{"limit-rps", "10000"},
		[]string{"proxy-body-size", "1m", "proxy-read-timeout", "600"},
		[]string{"whitelist-source-range", "10.245.0.0/16"},
	)...)
	return c.write(site)
}

func (c *churn) switchBackend() *churnSite {
	site := c.anySite()
	site.service = h.Pick(c.random, c.services...)
	return c.write(site)
}

func (c *churn) movePods() *churnSite {
	site := c.anySite()
	site.service.SetPods(site.service.NewPods(1 + c.random.IntN(2))...)
	return site
}

func (c *churn) renew() *churnSite { return c.newCertificate(c.anySite()) }

func (c *churn) newCertificate(site *churnSite) *churnSite {
	site.cert = c.label()
	c.app.TLSSecret(site.name, testenv.SelfSigned(site.cert, site.pattern))
	return site
}

func (c *churn) toggle() *churnSite {
	site := h.Pick(c.random, c.passing...)
	site.exists = !site.exists
	return c.write(site)
}

// breakNeighbour changes a host that nobody visits, mostly for the worse.
func (c *churn) breakNeighbour() *churnSite {
	name := fmt.Sprint("neighbour-", c.random.IntN(3))
	host := c.app.Host(name)
	ingress := c.app.Ingress(name).TLS(name, host).Specific(host, "/a(", h.Pick(c.random, "missing", "web-0", "web-0:81"))
	switch c.random.IntN(5) {
	case 0:
		c.app.TLSSecret(name, &testenv.Certificate{CertPEM: []byte(c.label()), KeyPEM: []byte{}})
	case 1:
		ingress.Secure(host).Annotate("use-regex", "true").Apply()
	case 2:
		ingress.Annotate("auth-type", "basic", "auth-secret", "missing").Apply()
	case 3:
		c.app.Secret(name+"-ca", map[string]string{"ca.crt": string(testenv.NewCA(c.label()).CertPEM)})
		ingress.Secure(host).Annotate("auth-tls-secret", c.app.Namespace+"/"+name+"-ca").Apply()
	default:
		ingress.Delete()
	}
	return nil
}
