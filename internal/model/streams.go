package model

// Streams are the entries of ingress-nginx's TCP and UDP ConfigMaps, sorted by port with TCP first.
// Each becomes a Listener.
type Streams struct {
	Ports []Stream `json:"ports"`
}

// Stream forwards one port unopened. Backend.UDP gives its protocol.
type Stream struct {
	Source  Source    `json:"source"`
	Port    uint16    `json:"port"`
	Backend BackendID `json:"backend"`
	// AcceptProxyProtocol expects a PROXY header from clients.
	AcceptProxyProtocol bool `json:"acceptProxyProtocol,omitempty"`
}
