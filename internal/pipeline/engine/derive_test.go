package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/k8swatch"
	"github.com/lintel-ingress/lintel/translator"
)

// buggy panics after the lookup that it is told to, as if over what that returned.
type buggy struct {
	translator.GatewayView
	after *string
}

func (v buggy) trip(lookup string) {
	if lookup == *v.after {
		panic("a secret")
	}
}

func (v buggy) Rejection(ref object.Ref) string {
	defer v.trip("rejection " + ref.Name)
	return v.GatewayView.Rejection(ref)
}

func (v buggy) EndpointSlices(ref object.Ref) []*discoveryv1.EndpointSlice {
	defer v.trip("pods " + ref.Name)
	return v.GatewayView.EndpointSlices(ref)
}

func (v buggy) ConfigMap(ref object.Ref) *corev1.ConfigMap {
	defer v.trip("configmap " + ref.Name)
	return v.GatewayView.ConfigMap(ref)
}

func (v buggy) Claims(name string) []*translator.Ingress {
	defer v.trip("claims " + name)
	return v.GatewayView.Claims(name)
}

func objects(t *testing.T) []object.Change {
	t.Helper()
	var text strings.Builder
	for _, site := range [][4]string{
		{"shop", "shop.test", "/admin", "nginx.ingress.kubernetes.io/server-alias: alias.test"},
		{"open", "shop.test", "/", ""},
		{"trial", "shop.test", "/", `nginx.ingress.kubernetes.io/canary: "true"`},
		{"wild", "*.test", "/", ""},
		{"hostless", "", "/", ""},
	} {
		fmt.Fprintf(&text, `---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %[1]s, annotations: {%[4]s}}, spec: {ingressClassName: envoy, tls: [{secretName: %[1]s-tls}],
  rules: [{host: "%[2]s", http: {paths: [{path: %[3]s, pathType: Prefix, backend: {service: {name: %[1]s-svc, port: {number: 80}}}}]}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s-svc}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s-svc}},
  addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [192.0.2.1]}]}
`, site[0], site[1], site[2], site[3])
	}
	c := testenv.SelfSigned("shop", "shop.test")
	fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: Secret, metadata: {name: shop-tls}, stringData: {tls.crt: %q, tls.key: %q}}\n", c.CertPEM, c.KeyPEM)
	text.WriteString("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {allow-snippet-annotations: 'false'}}\n")
	files, err := k8swatch.ReadManifests([]string{"-"}, strings.NewReader(text.String()), "ns")
	testenv.Must(t, err)
	return files.Changes
}

// answers says what each host does with a path over HTTPS, and whose certificate shop.test has.
func answers(e *Engine) string {
	var all []string
	for _, ask := range [][2]string{{"shop.test", "/admin"}, {"shop.test", "/"}, {"alias.test", "/admin"}, {"*.test", "/"}, {"*", "/"}, {"*", "/healthz"}} {
		routes := e.Host(model.HostID{Name: ask[0]}).Routes
		route := routes[slices.IndexFunc(routes, func(r model.Route) bool {
			return r.Match.Scheme != model.HTTP && r.Match.Port != model.HTTP && len(r.Match.Headers) == 0 && simulate.Whole(r.Match.Regex, ask[1])
		})]
		switch {
		case route.Forward == nil:
			all = append(all, fmt.Sprint(route.Respond.Status))
		case !e.Backend(route.Forward.Targets[0].Backend).Reachable():
			all = append(all, "503") // Envoy's answer for a cluster with no pods.
		default:
			all = append(all, strings.TrimSuffix(route.Forward.Targets[0].Backend.Service, "-svc"))
		}
	}
	if c := e.Host(model.HostID{Name: "shop.test"}).Certificate; c != nil && !c.Default {
		all = append(all, c.Source.Object.Name)
	}
	return strings.Join(all, " ")
}

func bugsOn(t *testing.T, e *Engine) string {
	t.Helper()
	var names []string
	for _, p := range e.Problems() {
		if p.Code == problem.Rejected || strings.Contains(p.Message, "a secret") {
			t.Errorf("misleading or leaky: %q", p.Text())
		}
		if p.Code == problem.InternalError {
			names = append(names, p.Object.Name)
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

func TestPanicClosesWhatItHitUntilThatChanges(t *testing.T) {
	const healthy = "shop open shop wild hostless 200 shop-tls"
	for _, tc := range []struct{ after, changed, want, reported string }{
		{"rejection shop", "shop", "503 503 503 wild hostless 200 shop-tls", "shop"},
		{"rejection hostless", "hostless", "shop open shop wild 503 200 shop-tls", "hostless"},
		{"rejection trial", "trial", healthy, "trial"},
		{"rejection shop-tls", "shop-tls", "shop open shop wild hostless 200", "shop"},
		{"pods shop-svc", "shop-svc", "503 open 503 wild hostless 200 shop-tls", "shop-svc"},
		{"rejection shop-svc", "shop-svc", "503 503 503 wild hostless 200 shop-tls", "open shop trial"},
		{"rejection hostless-svc", "hostless-svc", "shop open shop wild 503 200 shop-tls", "hostless"},
		{"claims shop.test", "shop", "503 503 503 wild hostless 200", "open shop trial"},
		{"configmap settings", "settings", healthy, "settings"},
	} {
		t.Run(tc.after, func(t *testing.T) {
			flags, changes, after := settings.Default(), objects(t), ""
			flags.ConfigMap = object.Ref{Kind: object.ConfigMap, Namespace: "ns", Name: "settings"}
			for _, entry := range problem.Catalogue() { // No waiver may open what a panic closes.
				flags.Waivers = append(flags.Waivers, settings.Waiver{Ingress: object.Ref{Kind: object.Ingress, Namespace: "ns", Name: "shop"}, Code: entry.Code})
			}
			e := New(flags, time.Now())
			e.view = func(n *graph.Node) translator.GatewayView { return buggy{view{e, n}, &after} }
			chain, key, err := certs.GenerateDefault(time.Now())
			testenv.Must(t, err)
			testenv.Must(t, e.SetDefaultCertificate(chain, key))
			e.Apply(changes...)
			e.Settle(nil)
			before := e.Problems()
			change := changes[slices.IndexFunc(changes, func(c object.Change) bool {
				return c.Ref.Name == tc.changed && c.Ref.Kind != object.EndpointSlice
			})]
			touch := func() Result { e.Apply(object.Change{Ref: change.Ref}, change); return e.Settle(nil) }

			after = tc.after
			if panics := touch().Panics; len(panics) == 0 || !strings.Contains(panics[0].Stack.String, "buggy.trip") {
				t.Errorf("no stack to log: %v", panics)
			}
			if got, reported := answers(e), bugsOn(t, e); got != tc.want || reported != tc.reported {
				t.Errorf("got %q, reported on %q; want %q and %q", got, reported, tc.want, tc.reported)
			}
			if !e.Settle(nil).Delta.Empty() {
				t.Error("the engine has not come to rest")
			}

			after = ""
			touch()
			if got, diff := answers(e), cmp.Diff(before, e.Problems()); got != healthy || diff != "" {
				t.Errorf("once mended: got %q, want %q\n%s", got, healthy, diff)
			}
		})
	}
}
