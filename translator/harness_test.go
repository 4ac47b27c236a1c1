package translator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// cluster is objects going in, and answers to requests coming out.
type cluster struct {
	*engine.Engine
	t *testing.T
	// created counts Ingresses, so that each is newer than the last.
	created int
}

func newCluster(t *testing.T, edits ...func(*settings.Flags)) *cluster {
	t.Helper()
	flags := settings.Default()
	flags.IngressClasses = []string{"envoy", "nginx"}
	flags.ConfigMap = ref(object.ConfigMap, "lintel/config")
	for _, edit := range edits {
		edit(&flags)
	}
	c := &cluster{Engine: engine.New(flags, time.Now()), t: t}
	chain, key, err := certs.GenerateDefault(time.Now())
	testenv.Must(t, err)
	testenv.Must(t, c.SetDefaultCertificate(chain, key))
	for _, name := range []string{"web", "api", "next", "other/web"} {
		c.service(name, "10.0.0.1")
	}
	return c
}

// Host is one of the Ingress input's.
func (c *cluster) Host(name string) *model.Host { return c.Engine.Host(model.HostID{Name: name}) }

// ref reads "name", in the namespace shop, or "namespace/name".
func ref(kind object.Kind, name string) object.Ref {
	if namespace, short, ok := strings.Cut(name, "/"); ok {
		return object.Ref{Kind: kind, Namespace: namespace, Name: short}
	}
	return object.Ref{Kind: kind, Namespace: "shop", Name: name}
}

func meta(name string) metav1.ObjectMeta {
	r := ref("", name)
	return metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name}
}

func (c *cluster) put(kind object.Kind, o object.Object) {
	c.Apply(object.Change{Ref: object.Ref{Kind: kind, Namespace: o.GetNamespace(), Name: o.GetName()}, Object: o})
}

func (c *cluster) service(name string, pods ...string) {
	c.put(object.Service, &corev1.Service{ObjectMeta: meta(name), Spec: corev1.ServiceSpec{
		Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromInt32(8080)}},
	}})
	slice := &discoveryv1.EndpointSlice{ObjectMeta: meta(name), Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}}}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: slice.Name}
	for _, pod := range pods {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{pod}})
	}
	c.put(object.EndpointSlice, slice)
}

func pairs(list []string) map[string]string {
	m := map[string]string{}
	for pair := range slices.Chunk(list, 2) {
		m[pair[0]] = pair[1]
	}
	return m
}

func (c *cluster) secret(name string, data ...string) {
	secret := &corev1.Secret{ObjectMeta: meta(name), Data: map[string][]byte{}}
	for key, value := range pairs(data) {
		secret.Data[key] = []byte(value)
	}
	c.put(object.Secret, secret)
}

func (c *cluster) tlsSecret(name string, certificate *testenv.Certificate) {
	c.secret(name, "tls.crt", string(certificate.CertPEM), "tls.key", string(certificate.KeyPEM))
}

func (c *cluster) configMap(name string, data ...string) {
	c.put(object.ConfigMap, &corev1.ConfigMap{ObjectMeta: meta(name), Data: pairs(data)})
}

type part func(*networkingv1.Ingress)

func (c *cluster) ingress(name string, parts ...part) {
	c.created++
	ing := &networkingv1.Ingress{ObjectMeta: meta(name), Spec: networkingv1.IngressSpec{IngressClassName: new("envoy")}}
	ing.CreationTimestamp, ing.Annotations = metav1.Unix(int64(c.created), 0), map[string]string{}
	for _, p := range parts {
		p(ing)
	}
	c.put(object.Ingress, ing)
}

func nginx(ing *networkingv1.Ingress) { ing.Spec.IngressClassName = new("nginx") }

func backend(service string) *networkingv1.IngressBackend {
	name, port, ok := strings.Cut(service, ":")
	b := &networkingv1.IngressServiceBackend{Name: name, Port: networkingv1.ServiceBackendPort{Number: 80}}
	if parsed := intstr.Parse(port); ok {
		b.Port = networkingv1.ServiceBackendPort{Name: parsed.StrVal, Number: parsed.IntVal}
	}
	return &networkingv1.IngressBackend{Service: b}
}

// rule is a Prefix rule, or an Exact one for a path that starts with "=".
func rule(host, path, service string) part {
	pathType := networkingv1.PathTypePrefix
	if rest, exact := strings.CutPrefix(path, "="); exact {
		path, pathType = rest, networkingv1.PathTypeExact
	}
	return func(ing *networkingv1.Ingress) {
		ing.Spec.Rules = append(ing.Spec.Rules, networkingv1.IngressRule{Host: host, IngressRuleValue: networkingv1.IngressRuleValue{
			HTTP: &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{Path: path, PathType: &pathType, Backend: *backend(service)}}},
		}})
	}
}

func defaultBackend(service string) part {
	return func(ing *networkingv1.Ingress) { ing.Spec.DefaultBackend = backend(service) }
}

func tls(secret string, hosts ...string) part {
	return func(ing *networkingv1.Ingress) {
		ing.Spec.TLS = append(ing.Spec.TLS, networkingv1.IngressTLS{SecretName: secret, Hosts: hosts})
	}
}

func annotated(namesAndValues ...string) part {
	return func(ing *networkingv1.Ingress) {
		for name, value := range pairs(namesAndValues) {
			ing.Annotations["nginx.ingress.kubernetes.io/"+name] = value
		}
	}
}

func (c *cluster) ask(url string, headers ...string) *explain.Answer {
	c.t.Helper()
	c.Settle(nil)
	request, err := explain.Parse(explain.Question{URL: url, Headers: headers})
	testenv.Must(c.t, err)
	return explain.Explain(c.Engine, request, func(p problem.Problem) problem.Problem { return p })
}

// want compares an answer with "404", "308 LOCATION" or "SERVICE[+SERVICE] URI".
func (c *cluster) want(url, want string, headers ...string) {
	c.t.Helper()
	answer := c.ask(url, headers...)
	got := strings.TrimSpace(fmt.Sprint(answer.Outcome.Status, " ", answer.Outcome.Location))
	if answer.Outcome.Action == explain.Forward || answer.Outcome.Action == explain.Passthrough {
		var services []string
		for _, b := range answer.Backends {
			name, _, _ := strings.Cut(strings.TrimPrefix(b.Name, "shop/"), ":")
			services = append(services, name)
		}
		got = strings.TrimSpace(strings.Join(services, "+") + " " + answer.Outcome.URI)
	}
	if got != want {
		c.t.Errorf("%s %q gives %q, want %q", url, headers, got, want)
	}
}

// wantCertificate takes the name of a Secret, or "" for the generated default.
func (c *cluster) wantCertificate(host, secret string) {
	c.t.Helper()
	if got := c.ask("https://" + host).TLS.Secret.Object.Name; got != secret {
		c.t.Errorf("%s has the certificate %q, want %q", host, got, secret)
	}
}

// wantProblems compares the distinct codes, above Info, of an Ingress or of "lintel/config".
func (c *cluster) wantProblems(name string, want ...problem.Code) (text string) {
	c.t.Helper()
	c.Settle(nil)
	var got []problem.Code
	for _, p := range c.Problems() {
		if p.Object == ref(p.Object.Kind, name) && p.Severity != problem.Info {
			got, text = append(got, p.Code), text+p.Text()+"\n"
			if p.Message == "" || p.Fix == "" {
				c.t.Errorf("%+v lacks a message or a fix", p)
			}
		}
	}
	if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		c.t.Errorf("%s has the problems %v, want %v\n%s", name, got, want, text)
	}
	return text
}

func wantMention(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q does not mention %q", text, part)
	}
}
