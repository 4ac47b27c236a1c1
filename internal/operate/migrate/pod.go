package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// pod carries over the pod's template. Each step takes its fields out, and what remains is named.
func (d *describer) pod() {
	v, spec := &d.Values.Envoy, d.template.Spec.DeepCopy()
	d.podMetadata()
	d.scheduling(spec)
	d.network(spec)
	d.shutdown(take(&spec.TerminationGracePeriodSeconds))
	d.sidecars(spec)
	d.Values.ImagePullSecrets = take(&spec.ImagePullSecrets)
	if security := take(&spec.SecurityContext); security != nil && len(security.Sysctls) > 0 {
		// The list replaces the chart's, whose entry lets Envoy listen below 1024.
		const lowPorts = "net.ipv4.ip_unprivileged_port_start"
		v.Security.Sysctls = slices.DeleteFunc(security.Sysctls, func(s corev1.Sysctl) bool { return s.Name == lowPorts })
		v.Security.Sysctls = append(v.Security.Sysctls, corev1.Sysctl{Name: lowPorts, Value: "0"})
	}

	spec.ServiceAccountName, spec.DeprecatedServiceAccount, spec.AutomountServiceAccountToken = "", "", nil
	spec.RestartPolicy, spec.EnableServiceLinks = "", nil
	if spec.SchedulerName == corev1.DefaultSchedulerName {
		spec.SchedulerName = ""
	}
	d.leftOut("its pods", setFields(*spec))
	d.environment()
	d.note("Envoy has the chart's own image, probes, hooks, security context, service account and update strategy")
}

func (d *describer) podMetadata() {
	v := &d.Values.Envoy
	for name, value := range d.template.Labels {
		// With a label that a selector uses, Envoy could get ingress-nginx's traffic at once.
		if _, selected := d.selectedBy[name]; !selected && !bookkeeping.MatchString(name) {
			put(&v.PodLabels, name, value)
		}
	}
	// Such as container.apparmor.security.beta.kubernetes.io/NAME and ad.datadoghq.com/NAME.checks.
	aboutContainer := regexp.MustCompile(`[/.]` + regexp.QuoteMeta(d.container.Name) + `($|[./])`)
	for _, name := range slices.Sorted(maps.Keys(d.template.Annotations)) {
		value := d.template.Annotations[name]
		switch {
		case bookkeeping.MatchString(name):
		case aboutContainer.MatchString(name):
			d.note("the pods' annotation %s is left out, because it is about nginx's container", name)
		case name == "prometheus.io/port" && value == fmt.Sprint(d.ports.health):
			put(&v.PodAnnotations, name, fmt.Sprint(cmp.Or(v.Ports.Probe, envoyProbePort)))
			put(&v.PodAnnotations, "prometheus.io/path", "/stats/prometheus")
		default:
			put(&v.PodAnnotations, name, value)
			if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), "s"), "port") {
				d.note("the pods' annotation %s is copied, but Envoy listens on %d and %d: check its ports",
					name, envoyHTTPPort, envoyHTTPSPort)
			}
		}
	}
}

func (d *describer) scheduling(spec *corev1.PodSpec) {
	v := &d.Values.Envoy
	v.PriorityClass, v.Tolerations = take(&spec.PriorityClassName), take(&spec.Tolerations)
	v.NodeSelector, v.Affinity = take(&spec.NodeSelector), take(&spec.Affinity)
	if v.NodeSelector[corev1.LabelOSStable] == "linux" {
		delete(v.NodeSelector, corev1.LabelOSStable) // The chart has it.
	}
	v.Spread = take(&spec.TopologySpreadConstraints)
	for _, constraint := range v.Spread {
		d.selectEnvoyInstead(constraint.LabelSelector)
	}
	terms := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, term := range required {
			d.selectEnvoyInstead(term.LabelSelector)
		}
		for _, term := range preferred {
			d.selectEnvoyInstead(term.PodAffinityTerm.LabelSelector)
		}
	}
	if v.Affinity == nil {
		return
	}
	if a := v.Affinity.PodAffinity; a != nil {
		terms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := v.Affinity.PodAntiAffinity; a != nil {
		terms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

// selectEnvoyInstead changes a rule about the controller's own pods into one about Envoy's. As it
// was, it would keep Envoy away from nginx, and not its pods from each other.
func (d *describer) selectEnvoyInstead(selector *metav1.LabelSelector) {
	if matches(selector, d.template.Labels) && !matches(selector, d.plannedEnvoy().Labels) {
		*selector = metav1.LabelSelector{MatchLabels: envoyLabels()}
	}
}

// matches is false for a selector that is nil, or that the API server would refuse.
func matches(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

func (d *describer) network(spec *corev1.PodSpec) {
	v := &d.Values.Envoy
	v.DNSConfig, v.HostAliases = take(&spec.DNSConfig), take(&spec.HostAliases)
	if policy := take(&spec.DNSPolicy); policy == corev1.DNSNone || policy == corev1.DNSDefault {
		v.DNSConfig = nil
		d.note("dnsPolicy %s and any dnsConfig are left out, because Envoy finds the control plane by the cluster's DNS",
			policy)
	}
	// Carried over, these would keep Envoy's pods from being scheduled while nginx runs.
	switch {
	case take(&spec.HostNetwork):
		d.note("hostNetwork is left out, so that both can run on one node; once ingress-nginx has left, set "+
			"envoy.hostNetwork: true and envoy.ports: {http: %d, https: %d}", d.ports.http, d.ports.https)
	case slices.ContainsFunc(d.container.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 }):
		d.note("its hostPorts are left out, so that both can run on one node; once ingress-nginx has left, " +
			"set envoy.hostPorts: true")
	}
}

var sleepCommand = regexp.MustCompile(`\bsleep (\d{1,6})\b`)

// shutdown gives Envoy the time for which nginx served on, and the rest of the grace period to drain.
func (d *describer) shutdown(grace *int64) {
	delay, _ := strconv.ParseInt(d.args.take("shutdown-grace-period"), 10, 32) // Absent is none.
	if hooks := d.container.Lifecycle; hooks != nil && hooks.PreStop != nil {
		if sleep := hooks.PreStop.Sleep; sleep != nil {
			delay += sleep.Seconds
		} else if exec := hooks.PreStop.Exec; exec != nil {
			if match := sleepCommand.FindStringSubmatch(strings.Join(exec.Command, " ")); match != nil {
				seconds, _ := strconv.ParseInt(match[1], 10, 64) // It is a few digits.
				delay += seconds
			}
		}
	}
	v := &d.Values.Envoy
	if delay = max(delay, defaultShutdownDelay); delay > defaultShutdownDelay {
		v.ShutdownDelay = delay
	}
	if grace == nil {
		return
	}
	if drain := *grace - delay - graceMargin; drain > defaultDrainTimeout {
		v.DrainTimeout = drain
	} else if drain < defaultDrainTimeout {
		d.note("the grace period is %d seconds in place of %d, for envoy.shutdownDelaySeconds and drainTimeoutSeconds",
			delay+defaultDrainTimeout+graceMargin, *grace)
	}
}

// environment names no value, as one may be a secret.
func (d *describer) environment() {
	var names []string
	for _, variable := range d.container.Env {
		if !slices.Contains([]string{"POD_NAME", "POD_NAMESPACE", "LD_PRELOAD"}, variable.Name) {
			names = append(names, variable.Name)
		}
	}
	if len(d.container.EnvFrom) > 0 {
		names = append(names, "envFrom")
	}
	d.leftOut("nginx's environment", names)
}
