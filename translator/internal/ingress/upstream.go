package ingress

import (
	"cmp"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// appProtocols are the values of a Service port's appProtocol, as backend-protocol would say them.
var appProtocols = map[string]string{
	"kubernetes.io/h2c": options.GRPC, "h2c": options.GRPC, "http2": options.GRPC, "grpc": options.GRPC,
	"kubernetes.io/wss": options.HTTPS, "wss": options.HTTPS, "https": options.HTTPS, "tls": options.HTTPS,
	"h2": options.GRPCS, "grpcs": options.GRPCS,
}

func protocolOf(l *location, port resolve.Port) string {
	if l.options.Quirks.IgnoreAppProtocol {
		return l.options.Upstream.Protocol
	}
	return cmp.Or(l.options.Upstream.Protocol, appProtocols[port.AppProtocol])
}

func speaksHTTP2(protocol string) bool { return protocol == options.GRPC || protocol == options.GRPCS }

// backendOf says how the rule speaks to a Service. Balancing is the owner's, who may be a canary.
func backendOf(l *location, port resolve.Port, owner *Ingress) model.BackendID {
	upstream, balance := l.options.Upstream, owner.options.Balance
	v := model.Variant{MaxRequests: upstream.PoolRequests, ClusterIP: owner.options.Upstream.ClusterIP, Canary: owner != l.ing}
	if upstream.ConnectTimeout != model.DefaultConnectTimeout {
		v.ConnectTimeout = upstream.ConnectTimeout
	}
	v.MaxAge = upstream.PoolAge
	if upstream.PoolIdle != model.DefaultPoolIdleTimeout {
		v.IdleTimeout = upstream.PoolIdle
	}
	if upstream.Close {
		v.MaxRequests = 1
	}
	if kb := upstream.HeaderSize >> 10; kb > 60 {
		v.MaxHeadersKB = uint32(min(kb, 8192))
	}
	affinity := affinityOf(l, owner)
	switch {
	case affinity != nil && !affinity.Persistent, affinity == nil && balance.HashBy != nil:
		v.Balancer = model.RingHash
	case balance.LeastRequest:
		v.Balancer = model.LeastRequest
	}
	protocol := protocolOf(l, port)
	if speaksHTTP2(protocol) {
		v.Protocol = model.HTTP2
	} else {
		v.LargeBodies = l.options.BuffersLargeBodies()
	}
	if protocol == options.HTTPS || protocol == options.GRPCS {
		v.TLS = backendTLS(l, port)
	}
	port.Variant = v
	return port.BackendID
}

func backendTLS(l *location, port resolve.Port) model.BackendTLS {
	from := l.ing
	if from.options.Upstream.TLS.Secret == "" {
		neighbour := func(ing *Ingress) bool {
			return ing.options.Upstream.TLS.Secret != "" && ing.Ref.Namespace == l.ing.Ref.Namespace
		}
		if i := slices.IndexFunc(l.server.ingresses, neighbour); i >= 0 {
			from = l.server.ingresses[i]
		}
	}
	o := from.options.Upstream.TLS
	tls := model.BackendTLS{Enabled: true, Secret: from.upstreamSecret, Options: model.TLSOptions{Max: model.TLS13, Ciphers: o.Ciphers}}
	if len(o.Protocols) > 0 {
		tls.Options.Min, tls.Options.Max = o.Protocols[0], o.Protocols[len(o.Protocols)-1]
	}
	name := cmp.Or(port.ExternalName, port.Service+"."+port.Namespace+".svc")
	if given, ok := l.constant(o.Name, "proxy-ssl-name"); ok && given != "" {
		name = resolve.CanonicalHost(given)
	}
	// A host outside the cluster seldom answers without SNI.
	if (o.SendSNI || port.ExternalName != "") && resolve.ValidTarget(name) {
		tls.SNI = resolve.ServerName(name)
	}
	if o.Verify && !tls.Secret.IsZero() {
		tls.VerifyName = name
	} else if o.Verify && from != l.ing && from.closed.paths {
		tls.VerifyName = name // With no CA to prove it to, the backend has no endpoints.
		l.server.report.Add(l.ing.Ref, problem.Problem{Code: problem.SettingConflict, Annotation: annotation.Key("backend-protocol"), Closed: true,
			Message: "its backend is verified with the proxy-ssl-secret of " + from.Ref.String() + ", which is unusable", Fix: "correct that Ingress"})
	}
	return tls
}

// withProtocols adds a route for the requests that the backend's usual protocol cannot carry.
func withProtocols(l *location, route model.Route, port resolve.Port) []model.Route {
	other, protocol := route, protocolOf(l, port)
	var change func(*model.Variant)
	switch {
	case protocol == options.AutoHTTP:
		other.Match.Scheme, other.Why = model.HTTPS, "AUTO_HTTP follows the client's scheme"
		tls := backendTLS(l, port)
		change = func(v *model.Variant) { v.TLS = tls }
	case protocol == "" || l.options.Upstream.Protocol != "":
		return []model.Route{route}
	case speaksHTTP2(protocol):
		other = other.When(model.HeaderMatch{Name: "upgrade", Invert: true})
		other.Why, change = "an upgrade needs HTTP/1.1", func(v *model.Variant) { v.Protocol = "" }
	default:
		other = other.When(model.HeaderMatch{Name: "content-type", Regex: `application/grpc(?:[+;].*)?`})
		other.Why, other.MaxBody, change = "gRPC needs HTTP/2", 0, func(v *model.Variant) {
			v.Protocol, v.LargeBodies = model.HTTP2, false
		}
	}
	other = other.Forwarding(func(f *model.Forward) {
		f.Targets = slices.Clone(f.Targets)
		for i := range f.Targets {
			change(&f.Targets[i].Backend.Variant)
		}
		if f.Targets[0].Backend.Variant.Protocol == model.HTTP2 {
			f.AddLength, f.Buffer = false, false
		}
	})
	return []model.Route{other, route}
}
