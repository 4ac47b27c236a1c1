package envoy

import (
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// TicketKeys returns the update for the one secret that holds the keys of session tickets. It belongs
// with each result of Render. The chains name the secret, so new keys drain nothing.
//
// One key for all hosts is safe because Envoy binds a session to the server names of its chain.
func (r *Renderer) TicketKeys(keys model.TicketKeys) xds.Update {
	key := xds.Key{Type: xds.Secret, Name: xds.TicketKeys}
	if !r.sharesTicketKeys() {
		// A new Envoy would stay unready, waiting to hold a secret that it never asks for.
		return xds.Update{key: nil}
	}
	list := &tlsv3.TlsSessionTicketKeys{}
	for _, k := range keys {
		list.Keys = append(list.Keys, inlineBytes(k))
	}
	secret := &tlsv3.Secret{Type: &tlsv3.Secret_SessionTicketKeys{SessionTicketKeys: list}}
	return xds.Update{key: xds.NewResource(xds.Spec{Key: key, Head: encode(secret)})}
}

func (r *Renderer) sharesTicketKeys() bool {
	for _, l := range r.listeners {
		if l.tls != nil {
			return r.edge.Sessions.SharedKeys && !r.edge.Sessions.NoTickets
		}
	}
	return false
}
