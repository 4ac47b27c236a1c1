package ingress

import (
	"fmt"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// Listeners are the HTTP and HTTPS ports, which share the Ingresses' hosts, and one for each stream.
func Listeners(flags *settings.Flags, streams *model.Streams) []*model.Listener {
	listeners := []*model.Listener{
		{Name: "http", Protocol: model.ListenHTTP, Port: flags.HTTPPort, PublicPort: 80},
		{Name: "https", Protocol: model.ListenTLS, Port: flags.HTTPSPort, PublicPort: 443},
	}
	for _, s := range streams.Ports {
		protocol := model.ListenTCP
		if s.Backend.UDP {
			protocol = model.ListenUDP
		}
		listeners = append(listeners, &model.Listener{
			// The name depends on the socket alone, so that another backend only updates the listener.
			Name:   fmt.Sprintf("%s_%d", strings.ToLower(string(protocol)), s.Port),
			Source: s.Source, Protocol: protocol, Port: s.Port, PublicPort: s.Port,
			Backend: s.Backend, AcceptProxyProtocol: s.AcceptProxyProtocol,
		})
	}
	return listeners
}
