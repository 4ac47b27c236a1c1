package engine

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator"
)

// view records each lookup as a read by one node.
type view struct {
	*Engine
	reader *graph.Node
}

// Lookup reads an object of any kind, so that an input can read a new kind with no change here.
func (v view) Lookup(ref object.Ref) object.Object {
	if v.reader == nil {
		return v.store[ref]
	}
	return v.objects.Get(v.reader, ref).object
}

func lookup[T object.Object](v view, ref object.Ref) T {
	typed, _ := v.Lookup(ref).(T)
	return typed
}

func (v view) Flags() *settings.Flags { return &v.flags }

func (v view) Ingress(ref object.Ref) *networkingv1.Ingress {
	return lookup[*networkingv1.Ingress](v, ref)
}

func (v view) IngressClass(name string) *networkingv1.IngressClass {
	return lookup[*networkingv1.IngressClass](v, object.Ref{Kind: object.IngressClass, Name: name})
}

func (v view) Service(ref object.Ref) *corev1.Service { return lookup[*corev1.Service](v, ref) }

func (v view) Secret(ref object.Ref) *corev1.Secret { return lookup[*corev1.Secret](v, ref) }

func (v view) ConfigMap(ref object.Ref) *corev1.ConfigMap { return lookup[*corev1.ConfigMap](v, ref) }

func (v view) Rejection(ref object.Ref) string { return v.objects.Get(v.reader, ref).rejection }

func (v view) EndpointSlices(service object.Ref) []*discoveryv1.EndpointSlice {
	return v.endpointSlices.Get(v.reader, service)
}

func (v view) Reached(t time.Time) bool {
	// The clock only moves on, so a time that has come needs no watching.
	return !t.After(v.now) || v.deadlines.Get(v.reader, t.Unix())
}

func (v view) GeneratedCertificate() *model.Certificate { return v.generated }

func (v view) Config() *translator.Config { return v.config.Get(v.reader, one{}).value }

func (v view) Certificate(secret object.Ref) translator.Certificate {
	return v.certificates.Get(v.reader, secret).value
}

func (v view) DefaultCertificate() *model.Certificate {
	return v.defaultCertificate.Get(v.reader, one{}).value
}

func (v view) Claims(name string) []*translator.Ingress { return v.ingressesByHost.Get(v.reader, name) }

func (v view) Canaries(service object.Ref) []*translator.Link {
	return v.canaries.Get(v.reader, service)
}

func (v view) UseBackend(id model.BackendID) bool {
	return v.backends.Get(v.reader, id).value.Reachable()
}
