package translator_test

import (
	"slices"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestAChangeRebuildsOnlyItsReaders(t *testing.T) {
	c := newCluster(t)
	c.tlsSecret("a", testenv.SelfSigned("a", "a.test"))
	c.ingress("a", rule("a.test", "/", "web"), tls("a", "a.test"))
	c.ingress("b", rule("b.test", "/", "api"), rule("b.test", "/later", "later"))
	c.Settle(nil)
	wantDelta := func(change string, hosts []string, backends int) {
		t.Helper()
		delta := c.Settle(nil).Delta
		var got []string
		for id := range delta.Hosts {
			got = append(got, id.Name)
		}
		if slices.Sort(got); !slices.Equal(got, hosts) || len(delta.Backends) != backends || delta.Edge != nil {
			t.Errorf("%s rebuilt the hosts %v and %d backends, want %v and %d", change, got, len(delta.Backends), hosts, backends)
		}
	}
	c.service("web", "10.0.0.2", "10.0.0.3")
	wantDelta("moving pods", nil, 1)
	c.tlsSecret("a", testenv.SelfSigned("renewed", "a.test"))
	wantDelta("a renewal", []string{"a.test"}, 0)
	c.service("later", "10.0.0.4")
	wantDelta("a Service that was missing", []string{"b.test"}, 1)
	c.service("unused", "10.0.0.5")
	wantDelta("an unused Service", nil, 0)

	withStatus := c.Object(ref(object.Ingress, "a")).(*networkingv1.Ingress).DeepCopy()
	withStatus.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: "192.0.2.1"}}
	c.put(object.Ingress, withStatus)
	wantDelta("a status", nil, 0)

	c.Apply(object.Change{Ref: ref(object.Ingress, "b")})
	wantDelta("a deletion", []string{"b.test"}, 2)
}

func TestReferencedSecretIsFetchedBeforeAnythingIsPublished(t *testing.T) {
	c := newCluster(t)
	c.Settle(nil)
	users, held := ref(object.Secret, "users"), map[object.Ref]bool{}
	fetch := func(wanted, released []object.Ref) []object.Change {
		for _, r := range released {
			delete(held, r)
		}
		if slices.Contains(wanted, users) {
			held[users] = true
			c.secret("users", "auth", "ann:{PLAIN}apple")
		}
		return nil
	}
	c.ingress("site", rule("shop.test", "/", "web"), annotated("auth-type", "basic", "auth-secret", "users"))
	if result := c.Settle(fetch); len(result.Problems) > 0 || result.Delta.Hosts[model.HostID{Name: "shop.test"}].Routes[1].Guards.Auth == nil {
		t.Errorf("the first result is %+v", result)
	}
	c.Apply(object.Change{Ref: ref(object.Ingress, "site")})
	if c.Settle(fetch); held[users] {
		t.Error("the Secret is still held after its last reader has gone")
	}
}
