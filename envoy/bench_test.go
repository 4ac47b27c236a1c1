package envoy_test

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/adstest"
	"github.com/lintel-ingress/lintel/xds"
)

// crowd is a pipeline with many sites, each an Ingress with its own host, Service and certificate.
type crowd struct {
	*pipeline
	certificates [2]*testenv.Certificate
}

func newCrowd(b testing.TB, layout settings.Layout, hosts int) crowd {
	c := crowd{pipeline: newPipeline(b, layout, time.Now())}
	for i := range c.certificates {
		c.certificates[i] = testenv.SelfSigned("sites", "*.example.com")
	}
	var changes []object.Change
	for i := range hosts {
		name := fmt.Sprint("site-", i)
		service, _ := serviceObject(name)
		secret, _ := secretObject(name, c.certificates[0])
		changes = append(changes, service, sliceObject(name, name, 2*i, 2*i+1), secret, siteIngress(name, name, name))
	}
	for _, name := range []string{"next-0", "next-1"} {
		service, _ := serviceObject(name)
		changes = append(changes, service, sliceObject(name, name, 1, 2))
	}
	c.apply(changes...)
	return c
}

func siteIngress(name, service, secret string) object.Change {
	change, ingress := ingressObject(name, rule(name+".example.com", "/", service))
	ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{name + ".example.com"}, SecretName: secret}}
	return change
}

// changeKinds give a change for round i that undoes that of the round before.
var changeKinds = []struct {
	name   string
	change func(c crowd, i int) object.Change
}{
	{"switch_backend", func(_ crowd, i int) object.Change { return siteIngress("site-7", fmt.Sprint("next-", i%2), "site-7") }},
	{"move_pods", func(_ crowd, i int) object.Change { return sliceObject("site-8", "site-8", i%2) }},
	{"renew_cert", func(c crowd, i int) object.Change {
		change, _ := secretObject("site-9", c.certificates[1-i%2])
		return change
	}},
	{"add_or_remove_host", func(_ crowd, i int) object.Change {
		change := siteIngress("new", "site-1", "site-1")
		if i%2 == 1 {
			change.Object = nil
		}
		return change
	}},
}

func TestChangeTouchesOnlyItsOwnResources(t *testing.T) {
	t.Parallel()
	for layout, want := range map[settings.Layout][]string{
		settings.Standard: {
			"route https, endpoints shop/next-0/80, endpoints shop/site-7/80, cluster shop/next-0/80, cluster shop/site-7/80",
			"endpoints shop/site-8/80",
			"secret tls/site-9.example.com",
			"listener https, route http, route https, secret tls/new.example.com",
		},
		settings.Large: {
			"route https, endpoints shop/next-0/80, endpoints shop/site-7/80, cluster shop/next-0/80, cluster shop/site-7/80",
			"endpoints shop/site-8/80",
			"secret site-9.example.com",
			"listener https, listener lintel/prefetch/SHARD, route http, route https, secret new.example.com",
		},
	} {
		c := newCrowd(t, layout, 20)
		for i, kind := range changeKinds {
			c.apply(kind.change(c, 0))
			var keys []string
			for _, change := range c.server.History()[0].Changes {
				keys = append(keys, change.String())
			}
			if got := strings.Join(keys, ", "); !regexp.MustCompile("^" + strings.ReplaceAll(want[i], "SHARD", `\d+`) + "$").MatchString(got) {
				t.Errorf("%s layout, %s: changed %s", layout, kind.name, got)
			}
		}
	}
}

// BenchmarkChange times one change from the object to the published snapshot.
func BenchmarkChange(b *testing.B) {
	for _, layout := range []settings.Layout{settings.Standard, settings.Large} {
		for _, hosts := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("%s/%d", layout, hosts), func(b *testing.B) {
				c := newCrowd(b, layout, hosts)
				for _, kind := range changeKinds {
					b.Run(kind.name, func(b *testing.B) {
						b.ReportAllocs()
						for i := 0; b.Loop(); i++ {
							c.apply(kind.change(c, i))
						}
					})
				}
			})
		}
	}
}

const fleetSize = 200

// BenchmarkFleet times one change from the object until 200 simulated proxies have all accepted it,
// and then their move to another replica. The clients share the process and its processors.
func BenchmarkFleet(b *testing.B) {
	for _, layout := range []settings.Layout{settings.Standard, settings.Large} {
		for _, hosts := range []int{1000, 5000} {
			b.Run(fmt.Sprintf("%s/%d", layout, hosts), func(b *testing.B) {
				c := newCrowd(b, layout, hosts)
				f := connectFleet(b, c.server, nil)
				// A simulated proxy does not read listeners, so it would never ask for a new host's secret.
				for _, kind := range changeKinds[:3] {
					b.Run(kind.name, func(b *testing.B) {
						for i := 0; b.Loop(); i++ {
							c.apply(kind.change(c, i))
							f.awaitSync()
						}
					})
				}
				b.Run("reconnect", func(b *testing.B) {
					var resent int64
					for b.Loop() {
						f = connectFleet(b, c.server, f.disconnect())
						for _, client := range f.clients {
							resent += client.Received.Load()
						}
					}
					b.ReportMetric(float64(resent), "resent")
				})
				f.disconnect()
			})
		}
	}
}

type fleet struct {
	server  *xds.Server
	clients []*adstest.Client
	// disconnect returns what each client held.
	disconnect func() []map[xds.Key]string
}

func connectFleet(b *testing.B, server *xds.Server, held []map[xds.Key]string) *fleet {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(b, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = server.Serve(ctx, listener) })
	f := &fleet{server: server}
	for i := range fleetSize {
		client := adstest.Dial(b, listener.Addr().String(), &corev3.Node{Id: fmt.Sprint("proxy-", i)})
		if held != nil {
			client.Held = held[i]
		}
		f.clients = append(f.clients, client)
		running.Go(func() { client.Follow(server.Snapshot()) })
	}
	f.disconnect = func() (held []map[xds.Key]string) {
		cancel()
		running.Wait()
		for _, client := range f.clients {
			client.Close()
			held = append(held, client.Held)
		}
		return held
	}
	f.awaitSync()
	return f
}

func (f *fleet) awaitSync() {
	for pause := 500 * time.Microsecond; ; pause += pause / 8 {
		time.Sleep(pause)
		proxies := f.server.Proxies()
		if len(proxies) == fleetSize && !slices.ContainsFunc(proxies, func(p xds.Proxy) bool { return !p.InSync }) {
			return
		}
	}
}
