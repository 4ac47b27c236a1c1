package migrate

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

var (
	// bookkeeping are the labels and annotations that tools keep for themselves.
	bookkeeping = regexp.MustCompile(`^((meta\.)?helm\.sh|(app|kubectl)\.kubernetes\.io|argocd\.argoproj\.io|` +
		`(field\.)?cattle\.io|\w+\.toolkit\.fluxcd\.io|checksum)/|neg-status|ip-allocated-from-pool`)
	// exclusive matches annotations that ask for a particular address, name or load balancer, which two
	// Services cannot share.
	exclusive = regexp.MustCompile(`(?i)external-dns|eip-allocations|ipv[46](-addresses)?$|ips$|-ip$|ip-addresses|` +
		`(balancer|pip)[-.](name|id|hostname)$|dns-label|/name$|/hostname$`)
)

// isSwitch is true of a value that names nothing, such as that of use-private-ip.
func isSwitch(value string) bool {
	return strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
}

// services gives the chart's service the one that clients use, and extraServices the others.
func (d *describer) services(ctx context.Context) {
	published := d.publishedService(ctx)
	list, err := d.client.CoreV1().Services(d.meta.Namespace).List(ctx, metav1.ListOptions{})
	if !d.could("the Services that select it", err) {
		list = &corev1.ServiceList{}
	}
	var others []*corev1.Service
	for _, s := range list.Items {
		if !d.selects(&s) {
			continue
		}
		maps.Copy(d.selectedBy, s.Spec.Selector)
		switch {
		case published != nil && s.UID == published.UID:
		case slices.ContainsFunc(s.Spec.Ports, d.carriesTraffic):
			others = append(others, &s)
		default:
			d.note("the Service %s is left out, because it carries no client's traffic; "+
				"for metrics, set monitoring.serviceMonitor", s.Name)
		}
	}
	exposure := []corev1.ServiceType{
		corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort, corev1.ServiceTypeClusterIP,
	}
	slices.SortStableFunc(others, func(a, b *corev1.Service) int {
		return slices.Index(exposure, a.Spec.Type) - slices.Index(exposure, b.Spec.Type)
	})
	main := published
	if main == nil && len(others) > 0 {
		main, others = others[0], others[1:]
	}
	if main == nil {
		d.Values.Service.Type = corev1.ServiceTypeClusterIP
		d.note("no Service leads to it, so service.type is ClusterIP, which nothing outside the cluster reaches")
		return
	}
	if published == nil && len(d.Values.PublishAddresses) == 0 {
		d.note("it publishes no Service's address, but Lintel publishes its own Service's: for others, set publishAddresses")
	}
	d.Values.Service.ServiceValues = d.serviceValues(main)
	if d.selects(main) {
		d.mainPorts(main)
	}
	d.note("these values give Lintel an address of its own; docs/migration.md shows how to keep that of %s/%s",
		main.Namespace, main.Name)
	for _, s := range others {
		d.extraService(s, main.Name)
	}
}

func (d *describer) publishedService(ctx context.Context) *corev1.Service {
	ref, ok := d.reference("--publish-service", d.args.take("publish-service"))
	if !ok {
		return nil
	}
	service, err := d.client.CoreV1().Services(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		d.note("--publish-service names the Service %s, which does not exist", ref.Key())
	case err != nil:
		d.err = errors.Join(d.err, err)
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		d.Values.PublishAddresses = append(d.Values.PublishAddresses, service.Spec.ExternalName)
	default:
		return service
	}
	return nil
}

func (d *describer) selects(s *corev1.Service) bool {
	return s.Namespace == d.meta.Namespace && s.Spec.Type != corev1.ServiceTypeExternalName && len(s.Spec.Selector) > 0 &&
		labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(d.template.Labels))
}

// maxServiceKey leaves room for the chart's prefix within a Service's name.
const maxServiceKey = 40

func (d *describer) extraService(s *corev1.Service, main string) {
	key := strings.TrimPrefix(s.Name, main+"-")
	key = strings.Trim(key[max(0, len(key)-maxServiceKey):], "-")
	for key == "udp" || key == "metrics" || d.Values.ExtraServices[key].Ports != nil {
		key += "-2"
	}
	extra := ExtraService{ServiceValues: d.serviceValues(s)}
	for _, port := range s.Spec.Ports {
		if target, ok := d.envoyPort(s, port); ok {
			port.TargetPort, port.NodePort = target, 0
			if port.Name == "" {
				port.Name = "port"
			}
			extra.Ports = append(extra.Ports, port)
		}
	}
	put(&d.Values.ExtraServices, key, extra)
	d.note("the Service %s also selects it, and becomes extraServices.%s: move its clients too", s.Name, key)
}

// serviceValues copies what decides who can reach a Service, such as an annotation that makes it internal.
func (d *describer) serviceValues(s *corev1.Service) ServiceValues {
	var v ServiceValues
	spec := s.Spec
	v.Type, v.Class, v.TrafficPolicy = take(&spec.Type), take(&spec.LoadBalancerClass), take(&spec.ExternalTrafficPolicy)
	v.SourceRanges = take(&spec.LoadBalancerSourceRanges)
	families, policy := take(&spec.IPFamilies), take(&spec.IPFamilyPolicy)
	if slices.Contains(families, corev1.IPv6Protocol) {
		v.IPFamilies, v.IPPolicy = families, policy
	}
	for name, value := range s.Labels {
		if !bookkeeping.MatchString(name) {
			put(&v.Labels, name, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Annotations)) {
		switch {
		case bookkeeping.MatchString(name):
		case exclusive.MatchString(name) && !isSwitch(s.Annotations[name]):
			d.note("the Service %s's annotation %s is left out, because two Services cannot share what it names",
				s.Name, name)
		default:
			put(&v.Annotations, name, d.healthCheck(s, name))
		}
	}
	if v.Type == corev1.ServiceTypeNodePort {
		d.note("the node ports of the Service %s are left out, because two Services cannot share one", s.Name)
	}

	// What the API server fills in is no choice of the user's.
	spec.Ports, spec.Selector, spec.ClusterIPs, spec.HealthCheckNodePort = nil, nil, nil, 0
	if spec.ClusterIP != corev1.ClusterIPNone {
		spec.ClusterIP = ""
	}
	if spec.SessionAffinity == corev1.ServiceAffinityNone {
		spec.SessionAffinity = ""
	}
	if p := spec.InternalTrafficPolicy; p != nil && *p == corev1.ServiceInternalTrafficPolicyCluster {
		spec.InternalTrafficPolicy = nil
	}
	if p := spec.AllocateLoadBalancerNodePorts; p != nil && *p {
		spec.AllocateLoadBalancerNodePorts = nil
	}
	d.leftOut("the Service "+s.Name, setFields(spec))
	return v
}
