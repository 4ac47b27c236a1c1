package envoy_test

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

type rejectionCase struct {
	kind   string
	broken func() model.Delta
	blame  []object.Ref
	// spares is set if a good host of the same batch is served even before the quarantine.
	spares bool
}

func rejectionCases(blue *model.Backend) []rejectionCase {
	badCiphers := model.TLSOptions{Ciphers: "NO-SUCH-CIPHER"}
	return []rejectionCase{
		{"cluster", func() model.Delta {
			b := backendAt("ciphers", blue.Endpoints[0].Address)
			b.ID.Variant.TLS = model.BackendTLS{Enabled: true, Options: badCiphers}
			return delta([]*model.Host{site("bad", b)}, b)
		}, []object.Ref{ref(object.Service, "ciphers")}, true},
		{"a cluster's secret", func() model.Delta {
			b := backendAt("mutual", blue.Endpoints[0].Address)
			b.ID.Variant.TLS.Enabled, b.ClientCertificate = true, certificate("client")
			b.ClientCertificate.Key = certificate("other").Key
			return delta([]*model.Host{site("bad", b)}, b)
		}, []object.Ref{ref(object.Secret, "client")}, true},
		{"endpoints", func() model.Delta {
			b := backendAt("no-address", netip.AddrPortFrom(netip.Addr{}, 80))
			return delta([]*model.Host{site("bad", b)}, b)
		}, []object.Ref{ref(object.Service, "no-address")}, true},
		{"authority", func() model.Delta {
			return delta([]*model.Host{guardedSite("bad", blue, []byte("not PEM"))})
		}, []object.Ref{ref(object.Secret, "bad-ca")}, true},
		{"routes of two hosts, one shared", func() model.Delta {
			shared, alone := site("shared", blue), site("alone", blue)
			shared.Routes = []model.Route{forward("a", "/a", blue), forward("b", "/b(", blue), forward("c", "/c", blue)}
			alone.Routes[0].Match.Regex = "/[z-a]"
			return delta([]*model.Host{shared, alone})
		}, []object.Ref{ref(object.Ingress, "alone"), ref(object.Ingress, "b")}, false},
		{"routes behind a client certificate", func() model.Delta {
			host := guardedSite("bank", blue, testenv.NewCA("ca").CertPEM)
			host.ClientAuth.Routes[0] = forward("vault", "/(", blue)
			return delta([]*model.Host{host})
		}, []object.Ref{ref(object.Ingress, "vault")}, true},
		{"a chain's ciphers", func() model.Delta {
			host := site("legacy", blue)
			host.TLS = &badCiphers
			return delta([]*model.Host{host})
		}, []object.Ref{ref(object.Ingress, "legacy")}, true},
		{"a chain's name", func() model.Delta {
			host := site("partial", blue)
			host.Name = "partial.*"
			return delta([]*model.Host{host})
		}, []object.Ref{ref(object.Ingress, "partial")}, false},
	}
}

func TestRejectionsAreTracedWhileOtherChangesGoOn(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue := r.backend("blue")
		for i := range 9 {
			r.put(site(fmt.Sprint("site", i), blue))
		}
		r.readyEnvoy()

		// Each case comes in one batch with a good new host and its new backend.
		for i, c := range rejectionCases(blue) {
			t.Log(c.kind)
			name := fmt.Sprint("good", i)
			good, d, undo := newBackend(t, name), c.broken(), delta(nil)
			for host := range d.Hosts {
				undo.Hosts[host] = nil
			}
			for id := range d.Backends {
				undo.Backends[id] = nil
			}
			d.Hosts[model.HostID{Name: name + ".test"}], d.Backends[good.ID] = site(name, good), good
			r.apply(d)
			r.awaitBlame(c.blame...)
			served := "200 " + name + " cert=" + name
			if c.spares {
				r.await("https://"+name+".test/", served)
			}
			renewed := site("site0", blue)
			renewed.Certificate = certificate(name)
			r.put(renewed)
			r.await("https://site0.test/", "200 blue cert="+name)

			r.apply(undo)
			r.awaitSync()
			r.await("https://"+name+".test/", served)
		}
	})
}

func TestMendedObjectIsNotBlamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	blue := r.backend("blue")
	broken := site("shop", blue)
	broken.Routes[0].Match.Regex, broken.Certificate = "/(", mustStaple("shop")
	r.put(broken)
	r.startEnvoy()
	rejections := map[xds.Type]xds.Rejection{}
	for len(rejections) < 2 {
		select {
		case <-r.server.Rejected():
		case <-time.After(testenv.Patience):
			t.Fatalf("rejections: %v", rejections)
		}
		for _, rejection := range r.server.TakeRejections() {
			rejections[rejection.Type] = rejection
		}
	}
	r.put(site("shop", blue))
	for _, rejection := range rejections {
		if faults := r.renderer.Blame(rejection); len(faults) > 0 {
			t.Errorf("%s: blamed %v", rejection.Key, faults)
		}
	}
}

func TestBusyPortIsReportedAndTriedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	r.stop()
	r.options.GateDeadline = 500 * time.Millisecond
	r.start()
	blue := r.backend("blue")
	r.readyEnvoy()
	address := netip.MustParseAddrPort(testenv.Address())
	busy, err := net.Listen("tcp", address.String())
	testenv.Must(t, err)
	r.apply(model.Delta{Listeners: listeners(r.edge, model.Stream{Port: address.Port(), Backend: blue.ID})})
	r.awaitProxy(func(p xds.Proxy) bool {
		return p.Rejecting && strings.Contains(p.LastRejection.Reason, "Address already in use")
	})
	r.put(site("shop", blue))
	r.await("https://shop.test/", "200 blue cert=shop")

	testenv.Must(t, busy.Close())
	r.awaitSync()
	if body, err := testenv.Fetch(&http.Client{}, http.MethodGet, "http://"+address.String()); body != "blue" {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestBusyHTTPSPortBlamesNoHostAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	for _, hosts := range [][]string{{"shop"}, {"shop", "blog"}} {
		r := newRig(t, settings.Standard)
		r.stop()
		r.options.GateDeadline = 500 * time.Millisecond
		r.start()
		blue := r.backend("blue")
		for _, name := range hosts {
			r.put(site(name, blue))
		}
		busy, err := net.Listen("tcp", netip.AddrPortFrom(r.edge.Address, r.edge.HTTPSPort).String())
		testenv.Must(t, err)
		e := r.startEnvoy()
		r.awaitProxy(func(p xds.Proxy) bool {
			return p.LastRejection != nil && strings.Contains(p.LastRejection.Reason, "Address already in use")
		})
		for _, rejection := range r.server.TakeRejections() {
			if faults := r.renderer.Blame(rejection); len(faults) > 0 {
				t.Errorf("with %v: blamed %v", hosts, faults)
			}
		}

		testenv.Must(t, busy.Close())
		e.AwaitReady()
		r.want("https://shop.test/", "200 blue cert=shop")
	}
}

func TestSchemaFaultClosesOneIngressAndIsNeverSent(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue := r.backend("blue")
		host, odd, text := site("shop", blue), respond("/status", 1000), forward("text", "/text", blue)
		odd.Source = source(object.Ingress, "status")
		text.Forward.Request.Set = []model.Header{{Name: "x-name", Value: model.Literal("\xff")}}
		host.Routes = append([]model.Route{odd, text}, host.Routes...)
		slow := backendAt("slow", blue.Endpoints[0].Address)
		slow.ID.Variant.ConnectTimeout = -time.Second

		update, faults := r.renderer.Render(delta([]*model.Host{host, site("slow", slow)}, slow))
		var blamed []object.Ref
		for _, f := range faults {
			blamed = append(blamed, f.Object)
		}
		if want := []object.Ref{ref(object.Ingress, "status"), ref(object.Ingress, "text"), ref(object.Service, "slow")}; !slices.Equal(blamed, want) {
			t.Errorf("blamed %v, want %v", blamed, want)
		}
		r.server.Publish(update, time.Now())
		r.readyEnvoy()
		r.want("http://shop.test/status", "503")
		r.want("http://shop.test/text", "503")
		r.want("http://slow.test/", "503")
		r.want("http://shop.test/", "200 blue")
		if nacks := r.nacks.Load(); nacks > 0 {
			t.Errorf("%d responses were rejected", nacks)
		}
	})
}

func TestRejectionQuotesNoSecret(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	r.readyEnvoy()
	// Envoy answers a schema error with a dump of the whole resource.
	head, err := proto.Marshal(&clusterv3.Cluster{AltStatName: "hunter2", ConnectTimeout: durationpb.New(0)})
	testenv.Must(t, err)
	update := xds.Update{}
	update.Put(xds.NewResource(xds.Spec{Key: xds.Key{Type: xds.Cluster, Name: "odd"}, Head: head}))
	r.server.Publish(update, time.Now())
	r.awaitProxy(func(p xds.Proxy) bool { return p.Rejecting })
	reason := r.server.Proxies()[0].LastRejection.Reason
	if strings.Contains(reason, "hunter2") || !strings.Contains(reason, "ConnectTimeout: value must be greater than 0s") {
		t.Errorf("reason: %s", reason)
	}
}
