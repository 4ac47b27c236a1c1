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
	"k8s.io/apimachinery/pkg/util/intstr"
)

// nginxPorts are where the controller listens.
type nginxPorts struct {
	http, https, health int32
	healthPath          string
}

func (a arguments) ports() nginxPorts {
	port := func(flag string, fallback int32) int32 {
		if n, err := strconv.ParseUint(a.take(flag), 10, 16); err == nil {
			return int32(n)
		}
		return fallback
	}
	return nginxPorts{
		http: port("http-port", 80), https: port("https-port", 443), health: port("healthz-port", 10254),
		healthPath: cmp.Or(a.take("health-check-path"), "/healthz"),
	}
}

// redirectServer is how ingress-nginx's manual has port 80 redirected when a load balancer ends TLS.
var redirectServer = regexp.MustCompile(
	`listen\s+(\d+)[^;{}]*;[^{}]*return\s+30[1278]\s+"?https://\$host\$request_uri"?\s*;`)

// podPort is the number that a Service's port leads to. A name may stand for any number.
func (d *describer) podPort(port corev1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.Int {
		return port.TargetPort.IntVal
	}
	for _, c := range d.template.Spec.Containers {
		for _, named := range c.Ports {
			if named.Name == port.TargetPort.StrVal && named.Protocol == port.Protocol {
				return named.ContainerPort
			}
		}
	}
	return 0
}

// counterpart is the port of Envoy that does what a Service's port leads to.
func (d *describer) counterpart(port corev1.ServicePort) (target intstr.IntOrString, found bool) {
	number := d.podPort(port)
	text := strconv.Itoa(int(number))
	redirects := func(match []string) bool { return match[1] == text }
	switch {
	case port.Protocol != corev1.ProtocolTCP:
		return intstr.FromInt32(number), port.Protocol == corev1.ProtocolUDP && d.Values.UDP[text] != ""
	case number == d.ports.http:
		return intstr.FromString(portHTTP), true
	case number == d.ports.https:
		return intstr.FromString(portHTTPS), true
	case number == d.ports.health:
		return intstr.FromString(portProbe), true
	case slices.ContainsFunc(redirectServer.FindAllStringSubmatch(d.Values.Config["http-snippet"], -1), redirects):
		return intstr.FromString(portToHTTPS), true
	default:
		return intstr.FromInt32(number), d.Values.TCP[text] != ""
	}
}

func (d *describer) carriesTraffic(port corev1.ServicePort) bool {
	target, found := d.counterpart(port)
	return found && target.StrVal != portProbe
}

func streamName(number string, protocol corev1.Protocol) string {
	return number + "-" + strings.ToLower(string(protocol))
}

// envoyPort is counterpart for a port that is to be carried over. It opens the port, and notes what the user must do.
func (d *describer) envoyPort(s *corev1.Service, port corev1.ServicePort) (intstr.IntOrString, bool) {
	target, found := d.counterpart(port)
	if !found {
		d.note("port %d of the Service %s is left out, because Envoy has nothing like its target, %s",
			port.Port, s.Name, &port.TargetPort)
		return target, false
	}
	if target.StrVal == portToHTTPS && d.Values.Envoy.Ports.ToHTTPS == 0 {
		d.Values.Envoy.Ports.ToHTTPS = d.podPort(port)
		d.note("envoy.ports.tohttps stands for the server in http-snippet that redirects to HTTPS, with status 308")
	}
	if was := port.TargetPort; was != target && was.StrVal != streamName(target.String(), port.Protocol) {
		d.note("to point the Service %s at Envoy, change the targetPort of its port %d from %s to %s as well",
			s.Name, port.Port, &was, &target)
	}
	return target, true
}

// mainPorts fits a Service's ports to those of the chart's service: http, https and each TCP or UDP port.
func (d *describer) mainPorts(s *corev1.Service) {
	v, open := &d.Values.Service, map[string]bool{}
	for _, port := range s.Spec.Ports {
		target, found := d.envoyPort(s, port)
		if !found {
			continue
		}
		name := mainPortName(port, target)
		if name == "" || open[name] {
			d.note("port %d of the Service %s is left out, because the chart's service has no such port: "+
				"add it to a Service in extraServices, with targetPort %s", port.Port, s.Name, &target)
			continue
		}
		open[name] = true
		if port.AppProtocol != nil {
			put(&v.AppProtocols, name, *port.AppProtocol)
		}
		if usual, web := map[string]int32{portHTTP: 80, portHTTPS: 443}[name]; web && port.Port != usual {
			put(&v.Ports, name, port.Port)
		}
		if target.Type == intstr.String && target.StrVal != name {
			put(&v.TargetPorts, name, target.StrVal)
		}
		if port.Name != "" && port.Name != name {
			d.note("port %d of the Service %s is named %s in place of %s: correct any annotation that names it",
				port.Port, s.Name, name, port.Name)
		}
		if port.Protocol == corev1.ProtocolUDP {
			d.note("UDP port %d gets a Service of its own, and so maybe another address: see service.udp", port.Port)
		}
	}
	// The chart would open every port, and some may be meant for an internal Service alone.
	all := []string{portHTTP, portHTTPS}
	for _, number := range slices.Sorted(maps.Keys(d.Values.TCP)) {
		all = append(all, streamName(number, corev1.ProtocolTCP))
	}
	for _, number := range slices.Sorted(maps.Keys(d.Values.UDP)) {
		all = append(all, streamName(number, corev1.ProtocolUDP))
	}
	v.ExcludePorts = slices.DeleteFunc(all, func(name string) bool { return open[name] })
}

// mainPortName is empty if the chart's service cannot have the port.
func mainPortName(port corev1.ServicePort, target intstr.IntOrString) string {
	switch {
	case target.Type == intstr.Int && target.IntVal == port.Port:
		return streamName(target.String(), port.Protocol)
	case target.Type == intstr.Int, target.StrVal == portProbe:
		return ""
	case target.StrVal == portToHTTPS, port.Name == portHTTP:
		return portHTTP
	case port.Name == portHTTPS, port.Port == 443, target.StrVal == portHTTPS:
		return portHTTPS
	default:
		return portHTTP
	}
}

var (
	healthPortAnnotation = regexp.MustCompile(`(?i)health.*port$`)
	healthPathAnnotation = regexp.MustCompile(`(?i)health.*(path|uri)$`)
)

// healthCheck is the value of a Service's annotation, changed if that keeps a health check working.
func (d *describer) healthCheck(s *corev1.Service, name string) string {
	value := s.Annotations[name]
	if healthPathAnnotation.MatchString(name) && value == d.ports.healthPath {
		return "/healthz"
	}
	number, err := strconv.ParseUint(value, 10, 16)
	if err != nil || !healthPortAnnotation.MatchString(name) {
		return value
	}
	// AWS means a port of the pod or node. Other providers mean one of the Service, if it has that number.
	direct := strings.Contains(name, "/aws-")
	switch port := int32(number); {
	case port == d.ports.health:
		// With the same number, firewalls and ingress-nginx's own Service go on working too.
		d.Values.Envoy.Ports.Probe = port
	case direct && (port == d.ports.http || port == d.ports.https):
		changed := fmt.Sprint(envoyHTTPSPort)
		if port == d.ports.http {
			changed = fmt.Sprint(envoyHTTPPort)
		}
		d.note("%s is %s in place of %s, as Envoy listens there; to point the Service %s at Envoy, change it there too",
			name, changed, value, s.Name)
		return changed
	case direct || !slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port }):
		d.note("%s is %s, which is no port of Envoy's: check that the load balancer can still reach it", name, value)
	}
	return value
}
