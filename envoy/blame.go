package envoy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/xds"
)

// Fault is an object to quarantine: Envoy refuses, or would refuse, what was built from it.
type Fault struct {
	Object object.Ref
	Reason string
}

// setAside are the kinds, besides routes, whose translation heeds a quarantine.
var setAside = []object.Kind{
	object.Ingress, object.Secret, object.Service, object.ConfigMap, object.Gateway, object.ListenerSet,
}

// quarantinable keeps one fault for each object that can be set aside.
func quarantinable(faults []Fault) []Fault {
	faults = slices.DeleteFunc(faults, func(f Fault) bool {
		return !f.Object.Kind.IsRoute() && !slices.Contains(setAside, f.Object.Kind)
	})
	slices.SortFunc(faults, func(a, b Fault) int { return cmp.Or(a.Object.Compare(b.Object), cmp.Compare(a.Reason, b.Reason)) })
	return slices.CompactFunc(faults, func(a, b Fault) bool { return a.Object == b.Object })
}

// Blame returns the object behind a rejection. It returns none if the fault is no tenant's, or if
// the rejected content has been replaced since: the object may have been mended.
func (r *Renderer) Blame(rejection xds.Rejection) []Fault {
	var source object.Ref
	switch rejection.Type {
	case xds.Cluster, xds.Endpoints:
		source = blameBackend(r.backends[rejection.Name], rejection)
	case xds.Listener:
		if l := r.listeners[rejection.Name]; l != nil {
			source = blameChain(l, rejection)
		}
	case xds.Secret:
		if rejection.Name == defaultSecret && isRejected(certificateSecret(defaultSecret, r.defaultCertificate), rejection) {
			source = r.defaultCertificate.Source.Object
		}
		for _, l := range r.listeners {
			source = cmp.Or(source, blameSecret(l, rejection))
		}
	case xds.Route:
		for _, l := range r.listeners {
			source = cmp.Or(source, blameRoutes(l, rejection))
		}
	}
	return quarantinable([]Fault{{source, rejection.Reason}})
}

func isRejected(resource *xds.Resource, rejection xds.Rejection) bool {
	return resource.Key == rejection.Key && resource.Digest == rejection.Digest
}

func blameBackend(b *model.Backend, rejection xds.Rejection) object.Ref {
	if b == nil {
		return object.Ref{}
	}
	resources, _ := backendResources(b) // Render has reported any error.
	switch {
	case !slices.ContainsFunc(resources, func(resource *xds.Resource) bool { return isRejected(resource, rejection) }):
		return object.Ref{}
	case rejection.Type == xds.Cluster:
		return clusterSource(b)
	}
	return b.Source.Object
}

// clusterSource suspects a Secret first, as nothing else in a cluster is beyond checking. If the
// cluster is rejected without it too, its own source is next.
func clusterSource(b *model.Backend) object.Ref {
	switch {
	case b.ClientCertificate != nil:
		return b.ClientCertificate.Source.Object
	case b.Trust != nil:
		return b.Trust.Source.Object
	}
	return b.Source.Object
}

func blameChain(l *listener, rejection xds.Rejection) object.Ref {
	if l.tls == nil || len(rejection.Part) == 0 || !l.tls.chains.holds(rejection.Part[0], rejection.Digest) {
		return object.Ref{}
	}
	return chainSource(l.hosts[rejection.Part[0]])
}

func blameSecret(l *listener, rejection xds.Rejection) object.Ref {
	if l.ClientValidation != nil && isRejected(xds.NewResource(listenerTrust(l.site)), rejection) {
		return l.ClientValidation.Trust.Source.Object
	}
	name := strings.TrimPrefix(strings.TrimPrefix(rejection.Name, chainSecretPrefix), trustSecretPrefix)
	name, _, _ = strings.Cut(strings.TrimPrefix(name, l.qualified("")), "/")
	host := l.hosts[name]
	var source model.Source
	switch {
	case l.tls == nil || host == nil || host.Certificate == nil:
		return object.Ref{}
	case isRejected(certificateSecret(secretName(l.site, host), host.Certificate), rejection):
		source = host.Certificate.Source
	case asksForCertificate(host) && isRejected(trustSecret(l.site, host), rejection):
		source = host.ClientAuth.Trust.Source
	default:
		return object.Ref{}
	}
	if !rejection.FailedTrial && host.TLS != nil {
		return host.Source.Object // The secret passed its trial, so Envoy refuses it only with these options.
	}
	return source.Object
}

func blameRoutes(l *listener, rejection xds.Rejection) object.Ref {
	if len(rejection.Part) == 0 || l.hosts[rejection.Part[0]] == nil {
		return object.Ref{}
	}
	host := l.hosts[rejection.Part[0]]
	candidates := []virtualHost{sharedHost(l.site, host)}
	if l.tls != nil && asksForCertificate(host) {
		candidates = append(candidates, privateHost(l.site, host))
	}
	for _, v := range candidates {
		if data, err := v.encode(); err != nil || xds.NewPart(v.name, data, nil).Digest() != rejection.Digest {
			continue
		}
		for _, source := range v.sources() {
			if len(rejection.Part) > 1 && rejection.Part[1] == source.String() {
				return source
			}
		}
		return host.Source.Object
	}
	return object.Ref{}
}

func chainSource(host *model.Host) object.Ref {
	if host.ClientAuth != nil {
		return host.ClientAuth.Source.Object
	}
	return host.Source.Object
}
