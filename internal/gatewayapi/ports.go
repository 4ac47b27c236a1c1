package gatewayapi

import (
	"fmt"
	"strconv"

	"github.com/lintel-ingress/lintel/internal/object"
)

// Socket is a port as clients dial it.
type Socket struct {
	Gateway object.Ref
	Port    uint16
	UDP     bool
}

// String is NAMESPACE/NAME/PORT/tcp, or /udp.
func (s Socket) String() string {
	protocol := "tcp"
	if s.UDP {
		protocol = "udp"
	}
	return fmt.Sprintf("%s/%d/%s", s.Gateway.Key(), s.Port, protocol)
}

// Assignments are the Envoy ports of dedicated Gateways, by the String of their Socket.
type Assignments map[string]uint16

// ReadAssignments reads the ConfigMap of ports. Each key is an Envoy port, so none can be given twice, and
// its value is a Socket. Any other value, such as that of a port at rest, keeps the port from every socket.
func ReadAssignments(data map[string]string) Assignments {
	assigned := Assignments{}
	for key, socket := range data {
		port, err := strconv.ParseUint(key, 10, 16)
		if err == nil && strconv.FormatUint(port, 10) == key && uint16(port) > assigned[socket] {
			assigned[socket] = uint16(port)
		}
	}
	return assigned
}
