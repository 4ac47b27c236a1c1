package deploy_test

import (
	"slices"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
)

func TestOnlyTheInitContainerMayReadItsNode(t *testing.T) {
	for values, reads := range map[string]bool{"": false, "envoy: {readNodeZone: true}": true} {
		rendered := render(t, values)
		pod := objects[apps.Deployment](t, rendered, "Deployment")["lintel/lintel-envoy"].Spec.Template.Spec
		hasToken := func(c core.Container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(m core.VolumeMount) bool { return m.Name == "token" })
		}
		_, granted := objects[rbac.ClusterRoleBinding](t, rendered, "ClusterRoleBinding")["/lintel.lintel.envoy"]
		bootstrap := pod.InitContainers[0]
		asks := slices.Contains(bootstrap.Args, "--zone-of-node=$(NODE_NAME)")
		leaks := slices.ContainsFunc(pod.Containers, hasToken)
		if asks != reads || granted != reads || hasToken(bootstrap) != reads || leaks {
			t.Errorf("%q: asks %v, granted %v, in the pod %v", values, asks, granted, &pod)
		}
		if !slices.Contains(bootstrap.Args, "--zone=$(POD_ZONE)") {
			t.Errorf("%q: the pod's own label is not used: %q", values, bootstrap.Args)
		}
	}
}
