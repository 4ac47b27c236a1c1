package envoy_test

import (
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
)

func TestServesHostsAndFollowsChanges(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		blue := r.backend("blue")
		wild, plain := site("wild", blue), site("plain", blue)
		wild.Name, plain.Certificate = "*.wild.test", nil
		r.put(site("shop", blue), wild, plain)
		e := r.readyEnvoy()

		r.want("https://shop.test/", "200 blue cert=shop")
		r.want("https://SHOP.Test/", "200 blue cert=shop")
		r.want("https://a.b.wild.test/", "200 blue cert=wild")
		r.want("https://plain.test/", "200 blue cert=default")
		r.want("https://unknown.test/", "404 cert=default")
		r.want("https://127.0.0.1/", "404 cert=default")
		r.want("http://shop.test/", "200 blue")

		green := newBackend(t, "green")
		r.apply(delta([]*model.Host{site("new", green)}, green))
		r.await("https://new.test/", "200 green cert=new")

		renewed := site("shop", green)
		renewed.Certificate = certificate("renewed")
		r.put(renewed)
		r.await("https://shop.test/", "200 green cert=renewed")

		green = &model.Backend{ID: green.ID, Endpoints: newBackend(t, "moved").Endpoints}
		r.apply(delta(nil, green))
		r.await("https://shop.test/", "200 moved cert=renewed")

		r.apply(model.Delta{Hosts: map[string]*model.Host{"new.test": nil}})
		r.await("https://new.test/", "404 cert=default")
		r.awaitSync()
		r.put(site("new", blue))
		r.await("https://new.test/", "200 blue cert=new")

		r.awaitSync()
		if nacks := r.nacks.Load(); nacks > 0 {
			t.Errorf("%d responses were rejected", nacks)
		}
		if log := e.Log(); strings.Contains(log, "deprecated") {
			t.Errorf("Envoy warns of a deprecated field:\n%s", log)
		}
	})
}
