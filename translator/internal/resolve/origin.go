package resolve

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Origin is the scheme, host and port of a server that is named by a URL.
type Origin struct {
	Secure bool
	Host   string
	Port   uint16
}

// ParseOrigin is false for a URL whose host or port a proxy cannot dial.
func ParseOrigin(text string) (o Origin, ok bool) {
	u, err := url.Parse(text)
	if err != nil {
		return o, false
	}
	o = Origin{Secure: u.Scheme == "https", Host: CanonicalHost(u.Hostname())}
	port, err := syntax.Int(1, 65535).Parse(cmp.Or(u.Port(), map[bool]string{false: "80", true: "443"}[o.Secure]))
	o.Port = uint16(port)
	return o, err == nil && ValidTarget(o.Host)
}

// Variant is how the server is spoken to.
func (o Origin) Variant() model.Variant {
	if !o.Secure {
		return model.Variant{}
	}
	return model.Variant{TLS: model.BackendTLS{Enabled: true, SNI: ServerName(o.Host), Options: model.TLSOptions{Max: model.TLS13}}}
}

// Service finds the Service that a cluster DNS name stands for, so that its pods are reached directly.
func (o Origin) Service(view View) (model.BackendID, bool) {
	name := strings.TrimSuffix(strings.TrimSuffix(o.Host, ".svc."+view.Flags().ClusterDomain), ".svc")
	service, namespace, ok := strings.Cut(name, ".")
	if !ok || strings.Contains(namespace, ".") {
		return model.BackendID{}, false
	}
	// A name without .svc could be a public domain, which a namespace must not be able to capture.
	if name == o.Host {
		return model.BackendID{}, false
	}
	port, fault := ServicePort(view, ServiceRef(namespace, service), PortName{Number: int32(o.Port)}, false)
	port.Variant = o.Variant()
	return port.BackendID, fault == nil
}
