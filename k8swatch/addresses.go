package k8swatch

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/k8swatch/internal/status"
)

// ServiceAddresses lists where a published Service is reached, by ingress-nginx's rules.
func ServiceAddresses(service *corev1.Service) []string { return status.ServiceAddresses(service) }
