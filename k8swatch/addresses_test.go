package k8swatch

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAPublishedServiceGivesTheAddressesThatIngressNginxWould(t *testing.T) {
	balanced := corev1.ServiceStatus{LoadBalancer: corev1.LoadBalancerStatus{
		Ingress: []corev1.LoadBalancerIngress{{Hostname: "lb.example"}, {IP: "192.0.2.1"}},
	}}
	external := []string{"192.0.2.9", "192.0.2.1"}
	for name, tc := range map[string]struct {
		spec   corev1.ServiceSpec
		status corev1.ServiceStatus
		want   []string
	}{
		"load balancer":     {corev1.ServiceSpec{Type: "LoadBalancer", ExternalIPs: external}, balanced, []string{"192.0.2.1", "192.0.2.9", "lb.example"}},
		"pending":           {spec: corev1.ServiceSpec{Type: "LoadBalancer", ClusterIP: "10.96.0.5"}},
		"cluster IP":        {spec: corev1.ServiceSpec{Type: "ClusterIP", ClusterIP: "10.96.0.5"}, want: []string{"10.96.0.5"}},
		"headless":          {spec: corev1.ServiceSpec{Type: "ClusterIP", ClusterIP: "None"}},
		"node port":         {spec: corev1.ServiceSpec{Type: "NodePort", ClusterIP: "10.96.0.5"}, want: []string{"10.96.0.5"}},
		"node port and IPs": {spec: corev1.ServiceSpec{Type: "NodePort", ClusterIP: "10.96.0.5", ExternalIPs: external}, want: []string{"192.0.2.1", "192.0.2.9"}},
		"external name":     {spec: corev1.ServiceSpec{Type: "ExternalName", ExternalName: "edge.example."}, want: []string{"edge.example"}},
	} {
		if got := ServiceAddresses(&corev1.Service{Spec: tc.spec, Status: tc.status}); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
