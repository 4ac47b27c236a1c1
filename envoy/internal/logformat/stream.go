package logformat

import (
	"cmp"
	"strconv"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Sessions are the logs of a TCP listener or a UDP proxy: none, unless the Edge has a format for them.
func Sessions(edge *model.Edge, listener *model.Listener) []*accesslogv3.AccessLog {
	if edge.StreamLogFormat == nil {
		return nil
	}
	return []*accesslogv3.AccessLog{stdout(edge.StreamLogFormat, sessionOperator(listener))}
}

func sessionOperator(listener *model.Listener) func(variable string) string {
	sent, received := "%BYTES_SENT%", "%BYTES_RECEIVED%"
	duration := seconds("request.duration")
	if listener.Protocol == model.ListenUDP {
		sent = "%DYNAMIC_METADATA(udp.proxy.session:bytes_sent)%"
		received = "%DYNAMIC_METADATA(udp.proxy.session:bytes_received)%"
		duration = "%DURATION%e-3" // CEL is not told how long a UDP session took, and only CEL can divide.
	}
	operators := map[string]string{
		"protocol": string(listener.Protocol), "server_port": strconv.Itoa(int(listener.PublicPort)),
		"bytes_sent": sent, "bytes_received": received, "upstream_bytes_sent": received, "upstream_bytes_received": sent,
		"session_time": duration,
		// These bits are the flags UH and URX: there was no pod, or none that took the connection.
		"status": pack.CEL("response.flags / 2 % 2 == 1 || response.flags / 32768 % 2 == 1 ? 502 : 200"),
	}
	return func(variable string) string { return cmp.Or(operators[variable], common[variable]) }
}
