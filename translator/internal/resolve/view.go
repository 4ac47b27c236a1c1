// Package resolve follows the references that any input makes: to Services, their pods, Secrets and
// ConfigMaps. It knows nothing of Ingress or of annotations. A fault comes back as a problem without
// an object or a field, and the input puts it where the reference was written.
package resolve

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// View is the part of translator.View that every input shares. A missing object is nil.
type View interface {
	Flags() *settings.Flags
	Service(ref object.Ref) *corev1.Service
	EndpointSlices(service object.Ref) []*discoveryv1.EndpointSlice
	Secret(ref object.Ref) *corev1.Secret
	ConfigMap(ref object.Ref) *corev1.ConfigMap
	// Rejection is why a proxy refused what was built from the object, or empty.
	Rejection(ref object.Ref) string
	// Reached reports whether a time has come.
	Reached(t time.Time) bool
	// GeneratedCertificate is the default certificate of last resort.
	GeneratedCertificate() *model.Certificate

	// Certificate is the result of ParseCertificate.
	Certificate(secret object.Ref) Certificate
	// DefaultCertificate is the result of ChooseDefaultCertificate.
	DefaultCertificate() *model.Certificate
	// UseBackend has BuildBackend's result served, and reports whether it is reachable.
	UseBackend(id model.BackendID) bool
}

// Or is what a pointer holds, or the default if it is nil.
func Or[T comparable](given *T, otherwise T) T {
	if given != nil {
		return *given
	}
	return otherwise
}
