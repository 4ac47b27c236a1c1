package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// addressAnnotations ask a load balancer for particular addresses, as spec.loadBalancerIP does.
var addressAnnotations = []string{
	"service.beta.kubernetes.io/azure-load-balancer-ipv4",
	"service.beta.kubernetes.io/azure-load-balancer-ipv6",
	"metallb.io/loadBalancerIPs",
	"metallb.universe.tf/loadBalancerIPs",
	"lbipam.cilium.io/ips",
	"kube-vip.io/loadbalancerIPs",
}

func serviceRef(s *corev1.Service) object.Ref {
	return object.Ref{Kind: object.Service, Namespace: s.Namespace, Name: s.Name}
}

// readServices finds the chart's Envoy Services, any other that selects its pods, and the published one.
func (e *checker) readServices(ctx context.Context) error {
	i := e.Installation
	if i.Name() == "" {
		return nil
	}
	list, err := e.Cluster.Client.CoreV1().Services(i.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	own := labels.SelectorFromSet(labels.Merge(i.Labels(), labels.Set{installation.ComponentLabel: installation.Envoy}))
	for _, s := range list.Items {
		selects := len(s.Spec.Selector) > 0 && slices.ContainsFunc(i.Envoys, func(pod corev1.Pod) bool {
			return labels.SelectorFromSet(s.Spec.Selector).Matches(labels.Set(pod.Labels))
		})
		if selects || own.Matches(labels.Set(s.Labels)) {
			e.services = append(e.services, s)
		}
	}
	ref := e.serve.PublishService
	if ref.IsZero() || slices.ContainsFunc(e.services, func(s corev1.Service) bool { return serviceRef(&s) == ref }) {
		return nil
	}
	published, err := e.Cluster.Client.CoreV1().Services(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		e.add(ref, problem.Problem{
			Code: problem.PublishedAddressNone, Message: "the Service named by --publish-service does not exist", Fix: "create it or correct the flag",
		})
		return nil
	} else if err == nil {
		e.services = append(e.services, *published)
	}
	return err
}

func (e *checker) checkLoadBalancers(ctx context.Context) {
	for _, s := range e.services {
		if s.Spec.Type != corev1.ServiceTypeLoadBalancer {
			continue
		}
		has := k8swatch.ServiceAddresses(&s)
		if len(has) == 0 {
			e.add(serviceRef(&s), problem.Problem{
				Code: problem.LoadBalancerPending, Field: "status.loadBalancer", Message: "the load balancer is pending" + e.lastWarning(ctx, &s),
				Fix: "check the cloud's quota and the Service's annotations; without a cloud, install a provider such as MetalLB or use type NodePort",
			})
			continue
		}
		e.checkAddress(&s, "spec.loadBalancerIP", s.Spec.LoadBalancerIP, has)
		for _, name := range addressAnnotations {
			e.checkAddress(&s, problem.AnnotationField(name), s.Annotations[name], has)
		}
	}
}

func (e *checker) checkAddress(s *corev1.Service, field, asked string, has []string) {
	for text := range strings.SplitSeq(asked, ",") {
		text = strings.TrimSpace(text)
		if ip, err := netip.ParseAddr(text); err == nil {
			text = ip.String()
		}
		if text != "" && !slices.Contains(has, text) {
			e.add(serviceRef(s), problem.Problem{
				Code: problem.LoadBalancerAddress, Field: field, Value: asked,
				Message: fmt.Sprintf("the load balancer has %s instead of %s", strings.Join(has, ", "), text),
				Fix:     "check that the address is reserved, unused and in the cluster's region or subnet, and that your provider reads this field",
			})
		}
	}
}

// lastWarning is the newest Warning Event on a Service, in which a cloud provider says what went wrong.
func (e *checker) lastWarning(ctx context.Context, s *corev1.Service) string {
	events, err := e.Cluster.Client.CoreV1().Events(s.Namespace).List(ctx, metav1.ListOptions{
		FieldSelector: fields.Set{"involvedObject.uid": string(s.UID), "type": corev1.EventTypeWarning}.String(),
	})
	if !e.try("the Service's Events", err) {
		return ""
	}
	theirs := slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return event.Source.Component == "lintel" })
	if len(theirs) == 0 {
		return ""
	}
	return fmt.Sprintf(": %.300s", slices.MaxFunc(theirs, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }).Message)
}

// checkStreams has nothing to say without a Service, as when Envoy uses host ports.
func (e *checker) checkStreams(configMaps map[object.Ref]*corev1.ConfigMap) {
	if len(e.services) == 0 {
		return
	}
	check := func(protocol corev1.Protocol, ref object.Ref) {
		if configMaps[ref] == nil {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(configMaps[ref].Data)) {
			// Translation reports a key that is no port.
			if port, err := strconv.ParseUint(key, 10, 16); err == nil && !e.exposed(protocol, int32(port)) {
				e.add(ref, problem.Problem{
					Code: problem.PortNotExposed, Field: "data[" + key + "]",
					Message: fmt.Sprintf("Envoy listens on %d/%s, but Service %s has no such port", port, protocol, e.serviceNames()),
					Fix: fmt.Sprintf("add it to the chart's %s values or to service.extraPorts; where TCP and UDP share a number on one Service, "+
						"apply it with --server-side, since a client-side apply drops one of them", strings.ToLower(string(protocol))),
				})
			}
		}
	}
	check(corev1.ProtocolTCP, e.serve.Flags.TCPServices)
	check(corev1.ProtocolUDP, e.serve.Flags.UDPServices)
}

func (e *checker) serviceNames() string {
	names := make([]string, len(e.services))
	for n, s := range e.services {
		names[n] = s.Name
	}
	return strings.Join(names, " or ")
}

func (e *checker) exposed(protocol corev1.Protocol, port int32) bool {
	for _, s := range e.services {
		for _, p := range s.Spec.Ports {
			if p.Protocol == protocol && e.target(p) == port {
				return true
			}
		}
	}
	return false
}

// target is the port on Envoy's pods to which a Service's port leads.
func (e *checker) target(p corev1.ServicePort) int32 {
	if p.TargetPort.Type == intstr.Int {
		return p.TargetPort.IntVal
	}
	if len(e.Installation.Envoys) == 0 {
		return p.Port
	}
	for _, container := range e.Installation.Envoys[0].Spec.Containers {
		for _, named := range container.Ports {
			if named.Name == p.TargetPort.StrVal && named.Protocol == p.Protocol {
				return named.ContainerPort
			}
		}
	}
	return 0
}
