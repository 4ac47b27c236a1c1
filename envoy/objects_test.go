package envoy_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

// pipeline is the whole way from Kubernetes objects to snapshots, without a cluster or a proxy.
type pipeline struct {
	t        testing.TB
	engine   *engine.Engine
	renderer *envoy.Renderer
	server   *xds.Server
}

var generatedDefault = sync.OnceValue(func() *testenv.Certificate { return testenv.SelfSigned("default", "default.test") })

func newPipeline(t testing.TB, layout settings.Layout, now time.Time) *pipeline {
	flags := settings.Default()
	flags.Layout, flags.IngressClasses = layout, []string{"envoy", "nginx"}
	flags.SSLPassthrough, flags.ExternalNames, flags.SharedGatewayClass = true, true, "shared"
	flags.DefaultCertificate, flags.ConfigMap = ref(object.Secret, "secret0"), ref(object.ConfigMap, "config")
	flags.TCPServices, flags.UDPServices = ref(object.ConfigMap, "streams"), ref(object.ConfigMap, "streams")
	p := &pipeline{t, engine.New(flags, now), envoy.NewRenderer(layout), xds.NewServer(xds.Options{})}
	testenv.Must(t, p.engine.SetDefaultCertificate(generatedDefault().CertPEM, generatedDefault().KeyPEM))
	return p
}

func (p *pipeline) apply(changes ...object.Change) *xds.Snapshot {
	p.engine.Apply(changes...)
	return p.render(p.engine.Settle(nil).Delta)
}

func (p *pipeline) render(d model.Delta) *xds.Snapshot {
	update, faults := p.renderer.Render(d)
	if len(faults) > 0 {
		p.t.Fatalf("faults: %v", faults)
	}
	return p.server.Publish(update, time.Now())
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

func serviceObject(name string) (object.Change, *corev1.Service) {
	service := &corev1.Service{ObjectMeta: named(name), Spec: corev1.ServiceSpec{ClusterIP: "10.96.0.9", Ports: []corev1.ServicePort{
		{Name: "http", Port: 80, Protocol: corev1.ProtocolTCP}, {Name: "udp", Port: 80, Protocol: corev1.ProtocolUDP},
	}}}
	return object.Change{Ref: ref(object.Service, name), Object: service}, service
}

func sliceObject(name, service string, pods ...int) object.Change {
	slice := &discoveryv1.EndpointSlice{ObjectMeta: named(name), AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{
		{Name: new("http"), Port: new(int32(8080))}, {Name: new("udp"), Port: new(int32(8080)), Protocol: new(corev1.ProtocolUDP)},
	}}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: service}
	for _, pod := range pods {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{fmt.Sprintf("10.244.%d.%d", pod/250%250, 1+pod%250)}})
	}
	return object.Change{Ref: ref(object.EndpointSlice, name), Object: slice}
}

func secretObject(name string, c *testenv.Certificate) (object.Change, *corev1.Secret) {
	secret := &corev1.Secret{ObjectMeta: named(name), Type: corev1.SecretTypeTLS, Data: map[string][]byte{"tls.crt": c.CertPEM, "tls.key": c.KeyPEM}}
	return object.Change{Ref: ref(object.Secret, name), Object: secret}, secret
}

func ingressObject(name string, rules ...networkingv1.IngressRule) (object.Change, *networkingv1.Ingress) {
	ingress := &networkingv1.Ingress{ObjectMeta: named(name), Spec: networkingv1.IngressSpec{IngressClassName: new("envoy"), Rules: rules}}
	return object.Change{Ref: ref(object.Ingress, name), Object: ingress}, ingress
}

func rule(host, path, service string) networkingv1.IngressRule {
	r := networkingv1.IngressRule{Host: host}
	r.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
		Path: path, PathType: new(networkingv1.PathTypePrefix), Backend: serviceBackend(service),
	}}}
	return r
}

func serviceBackend(service string) networkingv1.IngressBackend {
	return networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: service, Port: networkingv1.ServiceBackendPort{Number: 80}}}
}
