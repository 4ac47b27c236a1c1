package translator

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// servicePort is a resolved reference to a Service. With a fault, its ID has no endpoints.
type servicePort struct {
	model.BackendID
	appProtocol string
	// externalName is the Service's, if it is of that type.
	externalName string
}

func serviceRef(namespace, name string) object.Ref {
	return object.Ref{Kind: object.Service, Namespace: namespace, Name: name}
}

func portsOf(service *corev1.Service, udp bool) []corev1.ServicePort {
	want := corev1.ProtocolTCP
	if udp {
		want = corev1.ProtocolUDP
	}
	return slices.DeleteFunc(slices.Clone(service.Spec.Ports), func(p corev1.ServicePort) bool {
		return cmp.Or(p.Protocol, corev1.ProtocolTCP) != want || !validPort(p.Port)
	})
}

func validPort(port int32) bool { return port > 0 && port <= 65535 }

// resolveService finds a port by its number or name or, as ingress-nginx does, by its target port.
// A zero port asks for the first.
func resolveService(view View, namespace string, backend *networkingv1.IngressServiceBackend, udp bool) (servicePort, *problem.Problem) {
	ref := serviceRef(namespace, backend.Name)
	found := servicePort{BackendID: model.BackendID{Namespace: namespace, Service: strings.ToValidUTF8(backend.Name, "?"), UDP: udp}}
	service := view.Service(ref)
	if service == nil {
		return found, &problem.Problem{Code: problem.ServiceNotFound, Absent: ref,
			Message: ref.String() + " does not exist", Fix: "create the Service in that namespace, or correct the name"}
	}
	if reason := view.Rejection(ref); reason != "" {
		return found, rejected(ref, reason)
	}
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		if fault := checkExternalName(view, ref, service.Spec.ExternalName); fault != nil {
			return found, fault
		}
		found.externalName = canonicalHost(service.Spec.ExternalName)
	}
	ports, want := portsOf(service, udp), backend.Port
	i := slices.IndexFunc(ports, func(p corev1.ServicePort) bool {
		return want == networkingv1.ServiceBackendPort{} || want.Name != "" && p.Name == want.Name || p.Port == want.Number
	})
	if i < 0 {
		i = slices.IndexFunc(ports, func(p corev1.ServicePort) bool {
			return p.TargetPort != intstr.IntOrString{} && p.TargetPort.String() == portText(want)
		})
	}
	switch {
	case i >= 0:
		found.Port, found.appProtocol = uint16(ports[i].Port), strings.ToLower(valueOr(ports[i].AppProtocol, ""))
	case found.externalName != "" && validPort(want.Number):
		found.Port = uint16(want.Number)
	default:
		has := make([]string, len(ports))
		for i, p := range ports {
			has[i] = strings.TrimSpace(fmt.Sprintf("%d %s", p.Port, p.Name))
		}
		return found, &problem.Problem{Code: problem.PortNotFound, Fix: "name one of its ports, or add this one to the Service",
			Message: fmt.Sprintf("%s has no %s port %s, only [%s]", ref, map[bool]string{false: "TCP", true: "UDP"}[udp], portText(want), strings.Join(has, ", "))}
	}
	return found, nil
}

func checkExternalName(view View, ref object.Ref, name string) *problem.Problem {
	fault := &problem.Problem{Code: problem.ExternalNameRefused}
	switch name = canonicalHost(name); {
	case !view.Flags().ExternalNames:
		fault.Message, fault.Fix = ref.String()+" is of type ExternalName, which is switched off", "ask the operator for --enable-external-names"
	case !validTarget(name) || local(name) && !view.Flags().Loopback:
		fault.Message, fault.Fix = fmt.Sprintf("%s names %.100q, which is malformed or the proxy's own machine", ref, name), "name another host"
	default:
		return nil
	}
	return fault
}

// validTarget reports whether a proxy can be told to dial a host.
func validTarget(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Zone() == ""
	}
	_, err := syntax.Hostname.Parse(strings.ReplaceAll(host, "_", "x"))
	return err == nil && len(host) <= 253 && !numericEnd.MatchString(host)
}

// numericEnd matches what a resolver may read as an address in an old notation, such as 127.1 or 0x7f000001.
var numericEnd = regexp.MustCompile(`(?:^|\.)(?:[0-9]+|0x[0-9a-f]*)$`)

// localNames are in the hosts file of a pod or of its node.
var localNames = []string{"localhost", "localhost.localdomain", "localhost4", "localhost6", "ip6-localhost", "ip6-loopback"}

// local reports whether a host is the proxy's own machine, or the cloud's metadata server beside it.
func local(host string) bool {
	address, err := netip.ParseAddr(host)
	if err != nil {
		return slices.Contains(localNames, host) || strings.HasSuffix(host, ".localhost")
	}
	return localAddress(address)
}

func localAddress(a netip.Addr) bool {
	a = a.Unmap()
	return a.IsLoopback() || a.IsLinkLocalUnicast() || a.IsUnspecified()
}

// serverName is the host as SNI, which cannot be an address.
func serverName(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return ""
	}
	return host
}

// service resolves a path's backend, and reports on its Ingress what is wrong with it.
func (b *hostBuilder) service(ing *Ingress, p *path) (servicePort, bool) {
	field := p.backendField()
	if p.service == nil {
		b.report.add(ing.Ref, problem.Problem{Code: problem.BackendUnsupported, Field: field,
			Message: "it names no Service", Fix: "give it service.name and service.port"})
		return servicePort{BackendID: model.BackendID{Namespace: ing.Ref.Namespace}}, false
	}
	port, fault := resolveService(b.view, ing.Ref.Namespace, p.service, false)
	switch {
	case fault == nil:
	case fault.Code == problem.PortNotFound:
		b.report.add(ing.Ref, at(fault, field+".service.port", portText(p.service.Port)))
	default:
		b.report.add(ing.Ref, at(fault, field+".service.name", p.service.Name))
	}
	return port, fault == nil
}

func (p *path) backendField() string {
	if p.pathType == "" {
		return p.field
	}
	return p.field + ".backend"
}

// reachable reports whether a backend has pods, and says so on the Ingress if it has none.
func (b *hostBuilder) reachable(ing *Ingress, field string, id model.BackendID) bool {
	if b.view.UseBackend(id) {
		return true
	}
	b.report.add(ing.Ref, at(noEndpoints(id), field, id.Service))
	return false
}

func noEndpoints(id model.BackendID) *problem.Problem {
	return &problem.Problem{Code: problem.NoEndpoints, Fix: "check the Service's selector and targetPort, and that its pods are ready",
		Message: fmt.Sprintf("%s has no ready pod for port %d", serviceRef(id.Namespace, id.Service), id.Port)}
}

func portText(port networkingv1.ServiceBackendPort) string {
	return cmp.Or(port.Name, strconv.Itoa(int(port.Number)))
}
