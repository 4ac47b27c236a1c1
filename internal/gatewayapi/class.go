package gatewayapi

import (
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/settings"
)

// SharedAnnotation is "true" on a GatewayClass that is the shared class of some installation.
// All installations have one controller name, so any other would take it for a dedicated class.
const SharedAnnotation = "lintel.dev/shared"

// Serves reports whether a class is this installation's.
func Serves(flags settings.Flags, class *gatewayv1.GatewayClass) bool {
	switch {
	case class.Spec.ControllerName != Controller, flags.GatewayAPI == settings.GatewaysOff:
		return false
	case class.Name == flags.SharedGatewayClass:
		return true
	}
	return flags.GatewayAPI != settings.GatewaysShared && class.Annotations[SharedAnnotation] != "true"
}

// ChartClass is the name that the chart gives the shared class by default.
const ChartClass = "lintel"

// DefaultCertificate is the TLS option with which a listener of the shared class does without a certificate of its own.
const DefaultCertificate = "lintel.dev/default-certificate"
