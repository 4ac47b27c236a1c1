package control

import (
	"bytes"
	"context"
	"testing"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

// passive is a source that holds nothing back. Tests hand their batches to the loop themselves.
type passive struct{ source.Source }

func (passive) Fetch(context.Context, []object.Ref, []object.Ref) []object.Change { return nil }

func shopRef(kind object.Kind, name string) object.Ref {
	return object.Ref{Kind: kind, Namespace: "shop", Name: name}
}

func newTestLoop(t *testing.T) *Loop {
	flags := settings.Default()
	flags.ConfigMap, flags.TCPServices = shopRef(object.ConfigMap, "settings"), shopRef(object.ConfigMap, "tcp")
	flags.ExternalNames = true
	chain, key, err := certs.GenerateDefault(time.Now())
	testenv.Must(t, err)
	input := Input{Source: passive{}, DefaultChain: chain, DefaultKey: key}
	l, err := New(flags, input, xds.NewServer(xds.Options{}), zap.NewNop(), metrics.New("test"))
	testenv.Must(t, err)
	return l
}

func newIngress(name string) *networkingv1.Ingress {
	rule := networkingv1.IngressRule{Host: name + ".test"}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
		Path: "/", PathType: new(networkingv1.PathTypePrefix),
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
			Name: "web", Port: networkingv1.ServiceBackendPort{Number: 80},
		}},
	}}}
	return &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec:       networkingv1.IngressSpec{IngressClassName: new("envoy"), Rules: []networkingv1.IngressRule{rule}},
	}
}

// notUTF8 is text that an API server takes from a protobuf client, and that Envoy cannot be sent.
const notUTF8 = "a\xffb"

func oddIngress(edit func(*networkingv1.Ingress)) object.Change {
	ingress := newIngress("odd")
	edit(ingress)
	return object.Change{Ref: shopRef(object.Ingress, "odd"), Object: ingress}
}

func oddObjects() map[string]object.Change {
	path := func(i *networkingv1.Ingress) *networkingv1.HTTPIngressPath { return &i.Spec.Rules[0].HTTP.Paths[0] }
	odd := map[string]object.Change{
		"service": oddIngress(func(i *networkingv1.Ingress) { path(i).Backend.Service.Name = notUTF8 }),
		"path":    oddIngress(func(i *networkingv1.Ingress) { path(i).Path = "/" + notUTF8 }),
		"host":    oddIngress(func(i *networkingv1.Ingress) { i.Spec.Rules[0].Host = notUTF8 }),
	}
	for key, value := range map[string]string{
		"rewrite-target": "/" + notUTF8, "upstream-vhost": notUTF8, "server-alias": notUTF8, "app-root": "/" + notUTF8,
		"permanent-redirect": "https://x.test/" + notUTF8, "auth-url": "http://x.test/" + notUTF8,
		"configuration-snippet": "add_header X " + notUTF8 + ";", "default-backend": notUTF8,
		"server-snippet": "location /" + notUTF8 + " { deny all; }",
	} {
		odd[key] = oddIngress(func(i *networkingv1.Ingress) {
			i.Annotations = map[string]string{"nginx.ingress.kubernetes.io/" + key: value}
		})
	}
	configMap := func(name, key, value string) {
		odd[name+" "+key] = object.Change{Ref: shopRef(object.ConfigMap, name), Object: &corev1.ConfigMap{
			Data: map[string]string{"use-gzip": "true", "enable-opentelemetry": "true", "otlp-collector-host": "otel.test"},
		}}
		odd[name+" "+key].Object.(*corev1.ConfigMap).Data[key] = value
	}
	for _, key := range []string{
		"log-format-upstream", "gzip-types", "ssl-ciphers", "otel-service-name", "otlp-collector-host", "hide-headers",
		"skip-access-log-urls", "global-auth-url", "block-user-agents", "forwarded-for-header", "server-snippet",
	} {
		configMap("settings", key, notUTF8)
	}
	configMap("tcp", "5000", "shop/"+notUTF8+":80")
	return odd
}

func TestTextThatIsNotUTF8HarmsOnlyItsObject(t *testing.T) {
	web := object.Change{Ref: shopRef(object.Service, "web"), Object: &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80, Protocol: corev1.ProtocolTCP}}},
	}}
	good := object.Change{Ref: shopRef(object.Ingress, "good"), Object: newIngress("good")}
	for name, odd := range oddObjects() {
		t.Run(name, func(t *testing.T) {
			l := newTestLoop(t)
			// A loop that spins ends with its context.
			ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
			defer cancel()
			l.process(ctx, source.Batch{Changes: []object.Change{web, odd}}, nil)
			l.process(ctx, source.Batch{Changes: []object.Change{good}}, nil)
			testenv.Must(t, ctx.Err())

			var dump bytes.Buffer
			testenv.Must(t, envoy.Dump(&dump, l.Snapshot(), "", ""))
			if bytes.Contains(dump.Bytes(), []byte(`"typed_config": {}`)) {
				t.Error("an extension could not be encoded, so Envoy would reject its listener")
			}
			for listener := range l.Snapshot().All(xds.Listener) {
				if len(listener.Head()) == 0 {
					t.Errorf("%s is empty", listener.Key)
				}
			}
			if !bytes.Contains(l.Snapshot().Get(xds.Key{Type: xds.Route, Name: "http"}).Message(), []byte("good.test")) {
				t.Error("a later Ingress is not served")
			}
			var onOdd []problem.Problem
			for _, p := range l.Problems() {
				if p.Object == good.Ref && p.Code == problem.Rejected {
					t.Errorf("the good Ingress has %s", p.Text())
				}
				if p.Object == odd.Ref {
					onOdd = append(onOdd, p)
				}
			}
			if len(onOdd) == 0 {
				t.Errorf("nothing is reported on %s", odd.Ref)
			}
		})
	}
}
