package envoy

import (
	"net/http"
	"slices"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// Substitute is for xds.Options. A filter chain outlives its place in the snapshot: it takes new
// connections while the listener's update is paced, and keeps open ones while it drains. What such a
// chain alone subscribes to must follow the snapshot, or it would admit those whom a change refuses.
func Substitute(s *xds.Snapshot, k xds.Key) *xds.Resource {
	switch {
	case k.Type == xds.Route && strings.HasPrefix(k.Name, privateTablePrefix):
		return substituteTable(s, k)
	case k.Type == xds.Secret && strings.HasPrefix(k.Name, trustSecretPrefix):
		// The last part of the name is a hash of the content, and the host has at most one such secret.
		for current := range s.WithPrefix(xds.Secret, k.Name[:strings.LastIndex(k.Name, "/")+1]) {
			return current.Renamed(k.Name)
		}
	case k.Type == xds.Endpoints && strings.HasPrefix(k.Name, passthroughPrefix):
		return xds.NewResource(xds.Spec{Key: k})
	}
	return nil
}

// substituteTable gives the chain of a host that has stopped asking for client certificates the
// routes that the host has in the shared table, or 404 if the host is gone.
func substituteTable(s *xds.Snapshot, k xds.Key) *xds.Resource {
	listener, host := unqualified(strings.TrimPrefix(k.Name, privateTablePrefix))
	var shared *xds.Resource
	for count := 1; shared == nil && count <= 1<<len(shardClasses); count *= 2 {
		shared = s.Get(xds.Key{Type: xds.Route, Name: tableName(listener, shardOf(host)%count, count)})
	}
	if shared == nil {
		return nil
	}
	spec, additions := xds.Spec{Key: k}, makePrivate(&routev3.RouteConfiguration{})
	if i, found := partList(shared.Parts()).find(host); found {
		spec.Parts = shared.Parts()[i : i+1]
	} else {
		notFound := []model.Route{{Respond: &model.Respond{Status: http.StatusNotFound}}}
		anyTLS := routing.Site{Listener: &model.Listener{Protocol: model.ListenTLS}, Edge: &model.Edge{}}
		gone := routing.VirtualHost(host, notFound, anyTLS)
		additions.VirtualHosts = append(additions.VirtualHosts, gone)
	}
	// Protobuf merges messages that are joined end to end.
	spec.Head = slices.Concat(shared.Head(), encode(additions))
	return xds.NewResource(spec)
}
