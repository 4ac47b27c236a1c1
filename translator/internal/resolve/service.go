package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Port is a resolved reference to a Service. With a fault, its ID has no endpoints.
type Port struct {
	model.BackendID
	AppProtocol string
	// ExternalName is the Service's, if it is of that type.
	ExternalName string
}

// PortName picks a port of a Service by its name or its number.
type PortName struct {
	Name   string
	Number int32
}

func (p PortName) String() string { return cmp.Or(p.Name, strconv.Itoa(int(p.Number))) }

// ServiceRef names a Service.
func ServiceRef(namespace, name string) object.Ref {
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

// ServicePort finds a port by its number or name or, as ingress-nginx does, by its target port.
// A zero port asks for the first.
func ServicePort(view View, ref object.Ref, want PortName, udp bool) (Port, *problem.Problem) {
	found := Port{BackendID: model.BackendID{Namespace: ref.Namespace, Service: strings.ToValidUTF8(ref.Name, "?"), UDP: udp}}
	service := view.Service(ref)
	if service == nil {
		return found, &problem.Problem{Code: problem.ServiceNotFound, Absent: ref,
			Wants:   problem.Wants{PortName: want.Name, PortNumber: want.Number},
			Message: ref.String() + " does not exist", Fix: "create the Service in that namespace, or correct the name"}
	}
	if fault := Rejection(view, ref); fault != nil {
		return found, fault
	}
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		if fault := checkExternalName(view, ref, service.Spec.ExternalName); fault != nil {
			return found, fault
		}
		found.ExternalName = CanonicalHost(service.Spec.ExternalName)
	}
	ports := portsOf(service, udp)
	i := slices.IndexFunc(ports, func(p corev1.ServicePort) bool {
		return want == PortName{} || want.Name != "" && p.Name == want.Name || p.Port == want.Number
	})
	if i < 0 {
		i = slices.IndexFunc(ports, func(p corev1.ServicePort) bool {
			return p.TargetPort != intstr.IntOrString{} && p.TargetPort.String() == want.String()
		})
	}
	switch {
	case i >= 0:
		found.Port, found.AppProtocol = uint16(ports[i].Port), strings.ToLower(Or(ports[i].AppProtocol, ""))
	case found.ExternalName != "" && validPort(want.Number):
		found.Port = uint16(want.Number)
	default:
		has := make([]string, len(ports))
		for i, p := range ports {
			has[i] = strings.TrimSpace(fmt.Sprintf("%d %s", p.Port, p.Name))
		}
		return found, &problem.Problem{Code: problem.PortNotFound, Fix: "name one of its ports, or add this one to the Service",
			Message: fmt.Sprintf("%s has no %s port %s, only [%s]", ref, map[bool]string{false: "TCP", true: "UDP"}[udp], want.String(), strings.Join(has, ", "))}
	}
	return found, nil
}

func checkExternalName(view View, ref object.Ref, name string) *problem.Problem {
	fault := &problem.Problem{Code: problem.ExternalNameRefused}
	switch name = CanonicalHost(name); {
	case !view.Flags().ExternalNames:
		fault.Message, fault.Fix = ref.String()+" is of type ExternalName, which is switched off", "ask the operator for --enable-external-names"
	case !ValidTarget(name) || Local(name) && !view.Flags().Loopback:
		fault.Message, fault.Fix = fmt.Sprintf("%s names %.100q, which is malformed or the proxy's own machine", ref, name), "name another host"
	default:
		return nil
	}
	return fault
}

// NoEndpoints is the problem of a backend that has no pods.
func NoEndpoints(id model.BackendID) *problem.Problem {
	return &problem.Problem{Code: problem.NoEndpoints, Fix: "check the Service's selector and targetPort, and that its pods are ready",
		Message: fmt.Sprintf("%s has no ready pod for port %d", ServiceRef(id.Namespace, id.Service), id.Port)}
}

// FirstPort is the first port of a Service, if it has pods.
func FirstPort(view View, service object.Ref) (model.BackendID, *problem.Problem) {
	port, fault := ServicePort(view, service, PortName{}, false)
	if fault == nil && !view.UseBackend(port.BackendID) {
		fault = NoEndpoints(port.BackendID)
	}
	return port.BackendID, fault
}
