package envoy_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

func TestAnyChangesGiveTheSnapshotOfTheirResult(t *testing.T) {
	t.Parallel()
	now := time.Now()
	for _, layout := range []settings.Layout{settings.Standard, settings.Large} {
		seen := map[string]bool{}
		for seed := range uint64(6) {
			g := newGenerator(seed)
			incremental, objects := newPipeline(t, layout, now), map[object.Ref]object.Change{}
			third := model.NewDelta()
			for step := range 40 {
				var batch []object.Change
				for range 1 + g.IntN(4) {
					change := g.change()
					batch, objects[change.Ref] = append(batch, change), change
				}
				incremental.apply(batch...)
				got := incremental.render(g.changeThird(third, incremental.engine.Model()))
				fresh := newPipeline(t, layout, now)
				fresh.apply(slices.Collect(maps.Values(objects))...)
				want := fresh.render(third)
				if key, differ := firstDifference(got, want); differ || got.Version != want.Version {
					t.Fatalf("%s layout, seed %d, step %d: the snapshots differ in %s", layout, seed, step, key)
				}
				for _, kind := range xds.Types() {
					for r := range got.All(kind) {
						prefix, _, _ := strings.Cut(r.Name, "/")
						seen[kind.String()+" "+prefix] = true
					}
				}
			}
		}
		for _, kind := range []string{"endpoints shop", "secret tls", "secret ca", "route client-auth", "listener tcp_5000", "listener udp_5000", "listener third", "extension third"} {
			if !seen[kind] {
				t.Errorf("%s layout: the generator never led to a %s", layout, kind)
			}
		}
	}
}

func firstDifference(a, b *xds.Snapshot) (xds.Key, bool) {
	for _, pair := range [][2]*xds.Snapshot{{a, b}, {b, a}} {
		for _, kind := range xds.Types() {
			for r := range pair[0].All(kind) {
				if other := pair[1].Get(r.Key); other == nil || !bytes.Equal(r.Message(), other.Message()) {
					return r.Key, true
				}
			}
		}
	}
	return xds.Key{}, false
}

// generator draws from few names, so that objects keep meeting each other.
type generator struct {
	*rand.Rand
	certificates []*testenv.Certificate
}

var generatedHosts = []string{"a.test", "b.test", "www.a.test", "x.wild.test", "*.wild.test", ""}

func newGenerator(seed uint64) generator {
	return generator{rand.New(rand.NewPCG(seed, 0)), []*testenv.Certificate{
		testenv.SelfSigned("all", generatedHosts[:5]...), testenv.SelfSigned("renewed", generatedHosts[:5]...), testenv.SelfSigned("one", "a.test"),
	}}
}

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) name(kind string) string { return fmt.Sprint(kind, g.IntN(3)) }

func (g generator) change() object.Change {
	kinds := []func() object.Change{g.ingress, g.ingress, g.ingress, g.service, g.slice, g.secret, g.configMap, g.class}
	change := kinds[g.IntN(len(kinds))]()
	if g.IntN(6) == 0 {
		change.Object = nil
	}
	return change
}

// changeThird changes a third listener and a set of hosts of its own, which are copies of the Ingresses'
// hosts under the same names. It returns the change, and keeps the result in whole.
func (g generator) changeThird(whole, ingress model.Delta) model.Delta {
	const name = "third/port"
	d := model.NewDelta()
	switch protocol := model.ListenerProtocol(g.pick("", "", "", "", "gone", "HTTP", "TLS", "TLS")); protocol {
	case "":
	case "gone":
		d.Listeners[name] = nil
	default:
		d.Listeners[name] = &model.Listener{Name: name, Protocol: protocol, Port: 20000, PublicPort: 9443, Hosts: name}
	}
	id := model.HostID{Set: name, Name: cmp.Or(g.pick(generatedHosts...), model.CatchAll)}
	if d.Hosts[id] = nil; ingress.Hosts[model.HostID{Name: id.Name}] != nil {
		d.Hosts[id] = new(*ingress.Hosts[model.HostID{Name: id.Name}])
		d.Hosts[id].Set = name
	}
	maps.Copy(whole.Listeners, d.Listeners)
	maps.Copy(whole.Hosts, d.Hosts)
	return d
}

func (g generator) ingress() object.Change {
	change, ingress := ingressObject(fmt.Sprint("ingress", g.IntN(5)))
	ingress.CreationTimestamp = metav1.Unix(int64(1+g.IntN(3)), 0)
	if ingress.Spec.IngressClassName = new(g.pick("envoy", "nginx", "nginx", "other", "")); *ingress.Spec.IngressClassName == "" {
		ingress.Spec.IngressClassName = nil
	}
	for range 1 + g.IntN(2) {
		host := g.pick(generatedHosts...)
		ingress.Spec.Rules = append(ingress.Spec.Rules, rule(host, g.pick("/", "/", "/api"), g.name("service")))
		if g.IntN(3) > 0 && host != "" {
			ingress.Spec.TLS = append(ingress.Spec.TLS, networkingv1.IngressTLS{Hosts: []string{host}, SecretName: g.name("secret")})
		}
	}
	if g.IntN(5) == 0 {
		ingress.Spec.DefaultBackend = new(serviceBackend(g.name("service")))
	}
	ingress.Annotations = map[string]string{}
	for range g.IntN(3) {
		features := []string{
			"auth-tls-secret=shop/" + g.name("secret"), "auth-type=basic auth-secret=" + g.name("secret"),
			"backend-protocol=HTTPS proxy-ssl-verify=on proxy-ssl-secret=shop/" + g.name("secret"),
			"canary=true canary-weight=30", "ssl-passthrough=true", "ssl-ciphers=ECDHE-ECDSA-AES128-GCM-SHA256",
			"server-alias=b.test", "from-to-www-redirect=true", "affinity=cookie", "rewrite-target=/x", "enable-cors=true", "limit-rps=5",
			"custom-http-errors=503 default-backend=" + g.name("service"), "whitelist-source-range=" + g.pick("10.0.0.0/8", "nonsense"),
			"auth-url=http://" + g.name("service") + ".shop.svc.cluster.local/check", "service-upstream=true",
		}
		for pair := range strings.FieldsSeq(g.pick(features...)) {
			key, value, _ := strings.Cut(pair, "=")
			ingress.Annotations["nginx.ingress.kubernetes.io/"+key] = value
		}
	}
	return change
}

func (g generator) service() object.Change {
	change, service := serviceObject(g.name("service"))
	switch g.IntN(6) {
	case 0:
		service.Spec.Type, service.Spec.ExternalName = corev1.ServiceTypeExternalName, "elsewhere.test"
	case 1:
		service.Spec.Ports[0].AppProtocol = new("kubernetes.io/h2c")
	case 2:
		service.Spec.Ports[0].Port = 81
	}
	return change
}

func (g generator) slice() object.Change {
	return sliceObject(fmt.Sprint("slice", g.IntN(4)), g.name("service"), g.Perm(4)[:g.IntN(3)]...)
}

func (g generator) secret() object.Change {
	c := g.certificates[g.IntN(len(g.certificates))]
	change, secret := secretObject(g.name("secret"), c)
	secret.Data["ca.crt"], secret.Data["auth"] = c.CertPEM, []byte(g.pick("ann", "bob")+":{SHA}qUqP5cyxm6YcTAhz05Hph5gvu9M=")
	if g.IntN(5) == 0 {
		delete(secret.Data, g.pick("tls.key", "ca.crt", "auth"))
	}
	return change
}

func (g generator) configMap() object.Change {
	name, data := "streams", map[string]string{g.pick("5000", "5001"): "shop/" + g.name("service") + ":80"}
	if g.IntN(2) == 0 {
		name, data = "config", map[string]string{g.pick("use-gzip", "use-forwarded-headers", "use-proxy-protocol", "hsts", "use-http2"): g.pick("true", "false")}
	}
	return object.Change{Ref: ref(object.ConfigMap, name), Object: &corev1.ConfigMap{ObjectMeta: named(name), Data: data}}
}

func (g generator) class() object.Change {
	class := &networkingv1.IngressClass{Spec: networkingv1.IngressClassSpec{Controller: g.pick("lintel.dev/ingress", "k8s.io/ingress-nginx")}}
	class.Name, class.Annotations = g.pick("envoy", "nginx"), map[string]string{networkingv1.AnnotationIsDefaultIngressClass: g.pick("true", "false")}
	return object.Change{Ref: object.Ref{Kind: object.IngressClass, Name: class.Name}, Object: class}
}
