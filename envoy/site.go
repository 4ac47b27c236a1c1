package envoy

import (
	"strings"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

// mainTLSListener is the Ingress input's HTTPS port.
const mainTLSListener = "https"

// site is a listener of the model, with all else that decides how it is rendered.
type site struct {
	*model.Listener
	edge  *model.Edge
	large bool
}

func (s site) routing() routing.Site { return routing.Site{Listener: s.Listener, Edge: s.edge} }

// qualified makes a name unique among listeners. Those of the main TLS listener stay bare, because
// renaming a secret or a table would drain every connection that uses it during an upgrade.
func (s site) qualified(name string) string {
	if s.Name == mainTLSListener {
		return name
	}
	return s.Name + "/" + name
}

// unqualified undoes qualified, for the name of a host.
func unqualified(name string) (listener, host string) {
	if i := strings.LastIndex(name, "/"); i >= 0 {
		return name[:i], name[i+1:]
	}
	return mainTLSListener, name
}

// onDemand reports whether the listener selects certificates on demand. Envoy names such a secret
// by the bare SNI, so only one listener can: on a second, the same name might be another tenant's host.
func (s site) onDemand() bool { return s.large && s.Name == mainTLSListener }

// selectsOnDemand reports whether a host needs no chain of its own, because its handshake differs
// from the others' in its certificate alone.
func (s site) selectsOnDemand(host *model.Host) bool {
	return s.onDemand() && host.Certificate != nil && host.TLS == nil && host.ClientAuth == nil &&
		len(host.TCP) == 0 && !strings.Contains(host.Name, "*")
}
