package harness

import (
	"slices"
	"strconv"
	"strings"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Ingress builds an Ingress. Nothing is written before Apply, which may be called again after edits.
// A backend is "service" (port 80), "service:8080" or "service:port-name".
type Ingress struct {
	*networking.Ingress
	app *App
}

// Ingress begins an Ingress of the Stack's own class.
func (a *App) Ingress(name string) *Ingress {
	return &Ingress{app: a, Ingress: &networking.Ingress{
		ObjectMeta: a.Meta(name), Spec: networking.IngressSpec{IngressClassName: new(a.Stack.Class)},
	}}
}

// Nginx moves the Ingress to the class with ingress-nginx's defaults.
func (i *Ingress) Nginx() *Ingress {
	i.Spec.IngressClassName = new(i.app.Stack.NginxClass)
	return i
}

// Annotate takes names and values in turn. A name without a slash gets ingress-nginx's prefix.
func (i *Ingress) Annotate(pairs ...string) *Ingress {
	for pair := range slices.Chunk(pairs, 2) {
		name := pair[0]
		if !strings.Contains(name, "/") {
			name = "nginx.ingress.kubernetes.io/" + name
		}
		meta.SetMetaDataAnnotation(&i.ObjectMeta, name, pair[1])
	}
	return i
}

// Prefix adds a Prefix path.
func (i *Ingress) Prefix(host, path, backend string) *Ingress {
	return i.Path(host, path, networking.PathTypePrefix, backend)
}

// Exact adds an Exact path.
func (i *Ingress) Exact(host, path, backend string) *Ingress {
	return i.Path(host, path, networking.PathTypeExact, backend)
}

// Specific adds an ImplementationSpecific path, which a regular expression must be.
func (i *Ingress) Specific(host, path, backend string) *Ingress {
	return i.Path(host, path, networking.PathTypeImplementationSpecific, backend)
}

// Path adds a path of any type.
func (i *Ingress) Path(host, path string, kind networking.PathType, backend string) *Ingress {
	i.Spec.Rules = append(i.Spec.Rules, networking.IngressRule{Host: host, IngressRuleValue: networking.IngressRuleValue{
		HTTP: &networking.HTTPIngressRuleValue{Paths: []networking.HTTPIngressPath{
			{Path: path, PathType: &kind, Backend: parseBackend(backend)},
		}},
	}})
	return i
}

// DefaultBackend sets spec.defaultBackend.
func (i *Ingress) DefaultBackend(backend string) *Ingress {
	i.Spec.DefaultBackend = new(parseBackend(backend))
	return i
}

// TLS adds a tls entry.
func (i *Ingress) TLS(secret string, hosts ...string) *Ingress {
	i.Spec.TLS = append(i.Spec.TLS, networking.IngressTLS{SecretName: secret, Hosts: hosts})
	return i
}

// Secure applies a Secret with a certificate for the hosts, both named as the Ingress is, and adds its tls entry.
func (i *Ingress) Secure(hosts ...string) *Ingress {
	i.app.t.Helper()
	i.app.TLSSecret(i.Name, testenv.SelfSigned(i.Name, hosts...))
	return i.TLS(i.Name, hosts...)
}

// Apply creates or replaces the Ingress.
func (i *Ingress) Apply() *Ingress {
	i.app.t.Helper()
	i.app.Apply(i.Ingress)
	return i
}

// Delete deletes the Ingress.
func (i *Ingress) Delete() {
	i.app.t.Helper()
	i.app.Delete(i.Ingress)
}

func parseBackend(text string) networking.IngressBackend {
	name, port, hasPort := strings.Cut(text, ":")
	backend := &networking.IngressServiceBackend{Name: name, Port: networking.ServiceBackendPort{Number: 80}}
	if number, err := strconv.ParseUint(port, 10, 16); err == nil {
		backend.Port.Number = int32(number)
	} else if hasPort {
		backend.Port = networking.ServiceBackendPort{Name: port}
	}
	return networking.IngressBackend{Service: backend}
}
