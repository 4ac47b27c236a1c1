package envoy_test

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestAThirdListenerComesAndGoesBesideTheOthers(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue, green := r.backend("blue"), r.backend("green")
		r.put(site("shop", blue))
		e := r.readyEnvoy()
		bystander := r.visitor(true)
		r.awaitWith(bystander, "https://shop.test/", "200 blue cert=shop")

		// Its host has the same name as one on the HTTPS port, but another certificate and backend.
		const name = "third/port"
		third := &model.Listener{Name: name, Protocol: model.ListenTLS, Hosts: name, Port: uint16(testenv.Port()), PublicPort: 9443}
		twin := site("shop", green)
		twin.Set, twin.Certificate = name, certificate("twin")
		client := r.client(nil)
		client.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", netip.AddrPortFrom(r.edge.Address, third.Port).String())
		}
		for range 2 {
			d := delta([]*model.Host{twin})
			d.Listeners[name] = third
			r.apply(d)
			r.awaitWith(client, "https://shop.test/", "200 green cert=twin")
			r.want("https://shop.test/", "200 blue cert=shop")

			d.Listeners[name], d.Hosts[twin.ID()] = nil, nil
			r.apply(d)
			r.awaitSync()
			awaitDrained(t, e)
			if got := ask(client, "https://shop.test/"); !strings.Contains(got, "refused") {
				t.Errorf("the removed listener gave %q", got)
			}
		}
		// The bystander can open no new connection, so an answer shows that it has kept its first.
		bystander.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
			return nil, net.ErrClosed
		}
		if got := ask(bystander, "https://shop.test/"); got != "200 blue cert=shop" || r.nacks.Load() > 0 {
			t.Errorf("the bystander got %q, after %d rejections", got, r.nacks.Load())
		}
	})
}
