package migrate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// chartContainers are those that the chart puts in Envoy's pod.
var chartContainers = []string{"bootstrap", "agent", "envoy"}

// sidecarVolume renames a volume, which might have the name of one of the chart's.
func sidecarVolume(name string) string {
	return "extra-" + name[max(0, len("extra-"+name)-validation.DNS1123LabelMaxLength):]
}

// sidecars carries over the containers that run beside nginx, and their volumes. Other init
// containers and volumes prepare nginx itself.
func (d *describer) sidecars(spec *corev1.PodSpec) {
	v, mounted := &d.Values.Envoy, map[string]bool{}
	carry := func(c corev1.Container, list *[]corev1.Container) {
		if slices.Contains(chartContainers, c.Name) {
			d.note("the container %s is left out, because Envoy's pod has one of that name", c.Name)
			return
		}
		for i, mount := range c.VolumeMounts {
			mounted[mount.Name], c.VolumeMounts[i].Name = true, sidecarVolume(mount.Name)
		}
		for i := range c.Ports {
			c.Ports[i].HostPort = 0 // nginx's pod holds it.
		}
		c.TerminationMessagePath, c.TerminationMessagePolicy = "", ""
		*list = append(*list, c)
		d.note("the container %s is copied: remove it if it needs nginx's files, ports or service account", c.Name)
	}
	for _, c := range take(&spec.Containers) {
		if c.Name != d.container.Name {
			carry(c, &v.Containers)
		}
	}
	var initContainers, volumes []string
	for _, c := range take(&spec.InitContainers) {
		if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			carry(c, &v.InitContainers)
		} else {
			initContainers = append(initContainers, c.Name)
		}
	}
	for _, volume := range take(&spec.Volumes) {
		if mounted[volume.Name] {
			volume.Name = sidecarVolume(volume.Name)
			v.Volumes = append(v.Volumes, volume)
		} else {
			volumes = append(volumes, volume.Name)
		}
	}
	d.leftOut("its init containers", initContainers)
	d.leftOut("its volumes", volumes)
}
