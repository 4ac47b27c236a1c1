package deploy_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
)

func TestServicesLeadToTheirTargets(t *testing.T) {
	t.Parallel()
	got := map[string][]string{}
	rendered := mustRun(t, "helm", template("--values=testdata/everything.yaml")...)
	for name, service := range objects[core.Service](t, rendered, "Service") {
		if service.Labels["app.kubernetes.io/component"] != "envoy" {
			continue
		}
		got[name] = []string{string(service.Spec.Type)}
		for _, port := range service.Spec.Ports {
			line := fmt.Sprintf("%d/%s to %s", port.Port, port.Protocol, &port.TargetPort)
			if port.AppProtocol != nil {
				line += " as " + *port.AppProtocol
			}
			got[name] = append(got[name], line)
		}
	}
	want := map[string][]string{
		"lintel/lintel-envoy":        {"LoadBalancer", "80/TCP to tohttps as http", "443/TCP to http", "554/TCP to 554"},
		"lintel/lintel-envoy-udp":    {"LoadBalancer", "443/UDP to 443", "554/UDP to 554"},
		"lintel/lintel-envoy-inside": {"ClusterIP", "80/TCP to http", "443/TCP to https"},
		"lintel/lintel-envoy-office": {"LoadBalancer", "443/TCP to https", "2525/TCP to 25"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestHostNetworkTakesRootOnlyForALowPort(t *testing.T) {
	t.Parallel()
	for values, wantRoot := range map[string]bool{
		`envoy: {hostNetwork: true}`:                        false,
		`envoy: {hostNetwork: true, ports: {http: 80}}`:     true,
		`{envoy: {hostNetwork: true}, udp: {53: "a/b:53"}}`: true,
	} {
		deployment := objects[apps.Deployment](t, render(t, values), "Deployment")["lintel/lintel-envoy"].Spec
		pod := deployment.Template.Spec
		if !pod.HostNetwork || pod.DNSPolicy != core.DNSClusterFirstWithHostNet || len(pod.SecurityContext.Sysctls) > 0 ||
			deployment.Strategy.RollingUpdate.MaxSurge.String() != "0" {
			t.Errorf("%s: the pod could not start, find the control plane or be replaced: %+v", values, deployment)
		}
		for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
			s := c.SecurityContext
			root := s.RunAsUser != nil && *s.RunAsUser == 0 && s.RunAsNonRoot != nil && !*s.RunAsNonRoot &&
				slices.Equal(s.Capabilities.Add, []core.Capability{"NET_BIND_SERVICE"})
			if root != (wantRoot && c.Name == "envoy") || len(s.Capabilities.Drop) != 1 {
				t.Errorf("%s: %s has %v", values, c.Name, s)
			}
		}
	}
}
