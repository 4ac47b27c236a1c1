package ingress

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

var (
	streamPort  = regexp.MustCompile(`^[1-9][0-9]{0,4}$`)
	streamEntry = regexp.MustCompile(`^\s*([-\w]+)/([-\w.]+):([-\w]+)(?::((?i:PROXY))?(?::((?i:PROXY))?)?)?\s*$`)
)

// BuildStreams reads ingress-nginx's tcp-services and udp-services ConfigMaps.
func BuildStreams(view View) (*model.Streams, []problem.Problem) {
	streams, r := &model.Streams{}, &resolve.Report{}
	for udp, ref := range map[bool]object.Ref{false: view.Flags().TCPServices, true: view.Flags().UDPServices} {
		if ref.IsZero() || view.ConfigMap(ref) == nil {
			continue
		}
		for key, value := range view.ConfigMap(ref).Data {
			source := model.Source{Object: ref, Field: problem.DataField(key)}
			stream, fault := parseStream(view, key, value, udp)
			if fault != nil {
				if fault.Instead = "the port stays closed"; stream.Port != 0 {
					fault.Instead = "the port is open, but nothing answers on it"
				}
				r.Add(ref, fault.AtKey(key, value))
			}
			if stream.Port != 0 {
				stream.Source, streams.Ports = source, append(streams.Ports, stream)
			}
		}
	}
	slices.SortFunc(streams.Ports, func(a, b model.Stream) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(strconv.FormatBool(a.Backend.UDP), strconv.FormatBool(b.Backend.UDP)))
	})
	return streams, r.Problems
}

// parseStream keeps the port open while its Service has no pods, so that a rollout changes no listener.
func parseStream(view View, key, value string, udp bool) (model.Stream, *problem.Problem) {
	invalid := func(message, fix string) (model.Stream, *problem.Problem) {
		return model.Stream{}, &problem.Problem{Code: problem.StreamInvalid, Message: message, Fix: fix}
	}
	port, err := strconv.ParseUint(key, 10, 16)
	m := streamEntry.FindStringSubmatch(value)
	switch flags := view.Flags(); {
	case err != nil || !streamPort.MatchString(key):
		return invalid("the key is not a port", "write a number from 1 to 65535")
	case !udp && (uint16(port) == flags.HTTPPort || uint16(port) == flags.HTTPSPort):
		return invalid("Envoy serves HTTP or HTTPS on that port", "choose another port")
	case m == nil:
		return invalid("the value is malformed", "write namespace/service:port, and for TCP perhaps :PROXY:PROXY")
	case udp && m[4]+m[5] != "":
		return invalid("the PROXY protocol is for TCP only", "remove PROXY")
	}
	servicePort := resolve.PortName{Name: m[3]}
	if number, err := strconv.ParseUint(m[3], 10, 16); err == nil && number > 0 {
		servicePort = resolve.PortName{Number: int32(number)}
	}
	target, fault := resolve.ServicePort(view, resolve.ServiceRef(m[1], m[2]), servicePort, udp)
	if fault != nil {
		return model.Stream{}, fault
	}
	target.Variant = model.Variant{Protocol: model.Opaque, SendProxyProtocol: m[5] != ""}
	if !view.UseBackend(target.BackendID) {
		fault = resolve.NoEndpoints(target.BackendID)
	}
	return model.Stream{Port: uint16(port), Backend: target.BackendID, AcceptProxyProtocol: m[4] != ""}, fault
}
