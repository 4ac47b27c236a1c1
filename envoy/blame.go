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

func (r *Renderer) fault(source object.Ref, err error) {
	r.faults = append(r.faults, Fault{source, err.Error()})
}

// quarantinable keeps one fault for each object that can be set aside.
func quarantinable(faults []Fault) []Fault {
	faults = slices.DeleteFunc(faults, func(f Fault) bool {
		return f.Object.Kind != object.Ingress && f.Object.Kind != object.Secret && f.Object.Kind != object.Service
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
		source = r.blameBackend(rejection)
	case xds.Secret:
		source = r.blameSecret(rejection)
	case xds.Route:
		source = r.blameRoutes(rejection)
	case xds.Listener:
		if len(rejection.Part) > 0 && r.https.chains.holds(rejection.Part[0], rejection.Digest) {
			source = chainSource(r.hosts[rejection.Part[0]])
		}
	}
	return quarantinable([]Fault{{source, rejection.Reason}})
}

func isRejected(resource *xds.Resource, rejection xds.Rejection) bool {
	return resource.Key == rejection.Key && resource.Digest == rejection.Digest
}

func (r *Renderer) blameBackend(rejection xds.Rejection) object.Ref {
	b := r.backends[rejection.Name]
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

func (r *Renderer) blameSecret(rejection xds.Rejection) object.Ref {
	name := strings.TrimPrefix(strings.TrimPrefix(rejection.Name, chainSecretPrefix), trustSecretPrefix)
	name, _, _ = strings.Cut(name, "/")
	host := r.hosts[name]
	var source model.Source
	switch {
	case rejection.Name == defaultSecret && isRejected(certificateSecret(defaultSecret, r.defaultCertificate), rejection):
		return r.defaultCertificate.Source.Object
	case host == nil || host.Certificate == nil:
		return object.Ref{}
	case isRejected(certificateSecret(r.secretName(host), host.Certificate), rejection):
		source = host.Certificate.Source
	case asksForCertificate(host) && isRejected(trustSecret(host), rejection):
		source = host.ClientAuth.Trust.Source
	default:
		return object.Ref{}
	}
	if !rejection.FailedTrial && host.TLS != nil {
		return host.Source.Object
	}
	return source.Object
}

func (r *Renderer) blameRoutes(rejection xds.Rejection) object.Ref {
	if len(rejection.Part) == 0 || r.hosts[rejection.Part[0]] == nil {
		return object.Ref{}
	}
	host := r.hosts[rejection.Part[0]]
	candidates := []virtualHost{{host.Name, host.Routes, model.HTTP, r.edge}, {host.Name, host.Routes, model.HTTPS, r.edge}}
	if asksForCertificate(host) {
		candidates = append(candidates, privateHost(host, r.edge))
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
