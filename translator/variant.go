package translator

import (
	"cmp"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
)

// appProtocols are the values of a Service port's appProtocol, as backend-protocol would say them.
var appProtocols = map[string]string{
	"kubernetes.io/h2c": options.GRPC, "h2c": options.GRPC, "http2": options.GRPC, "grpc": options.GRPC,
	"kubernetes.io/wss": options.HTTPS, "wss": options.HTTPS, "https": options.HTTPS, "tls": options.HTTPS,
	"h2": options.GRPCS, "grpcs": options.GRPCS,
}

func (b *ruleBuilder) protocol(port servicePort) string {
	if b.options.Quirks.IgnoreAppProtocol {
		return b.options.Upstream.Protocol
	}
	return cmp.Or(b.options.Upstream.Protocol, appProtocols[port.appProtocol])
}

func speaksHTTP2(protocol string) bool { return protocol == options.GRPC || protocol == options.GRPCS }

// backend says how the rule speaks to a Service. Balancing is the owner's, who may be a canary.
func (b *ruleBuilder) backend(port servicePort, owner *Ingress) model.BackendID {
	upstream, balance := b.options.Upstream, owner.options.Balance
	v := model.Variant{MaxRequests: upstream.PoolRequests, ClusterIP: owner.options.Upstream.ClusterIP, Canary: owner != b.ing}
	if upstream.ConnectTimeout != model.DefaultConnectTimeout {
		v.ConnectTimeout = upstream.ConnectTimeout
	}
	if upstream.PoolIdle != model.DefaultPoolIdleTimeout {
		v.IdleTimeout = upstream.PoolIdle
	}
	if upstream.Close {
		v.MaxRequests = 1
	}
	if kb := upstream.HeaderSize >> 10; kb > 60 {
		v.MaxHeadersKB = uint32(min(kb, 8192))
	}
	affinity := b.affinity(owner)
	switch {
	case affinity != nil && !affinity.Persistent, affinity == nil && balance.HashBy != nil:
		v.Balancer = model.RingHash
	case balance.LeastRequest:
		v.Balancer = model.LeastRequest
	}
	protocol := b.protocol(port)
	if speaksHTTP2(protocol) {
		v.Protocol = model.HTTP2
	}
	if protocol == options.HTTPS || protocol == options.GRPCS {
		v.TLS = b.backendTLS(port)
	}
	port.Variant = v
	return port.BackendID
}

func (b *ruleBuilder) backendTLS(port servicePort) model.BackendTLS {
	from := b.ing
	if from.options.Upstream.TLS.Secret == "" {
		neighbour := func(ing *Ingress) bool {
			return ing.options.Upstream.TLS.Secret != "" && ing.Ref.Namespace == b.ing.Ref.Namespace
		}
		if i := slices.IndexFunc(b.ingresses, neighbour); i >= 0 {
			from = b.ingresses[i]
		}
	}
	o := from.options.Upstream.TLS
	tls := model.BackendTLS{Enabled: true, Secret: from.upstreamSecret, Options: model.TLSOptions{Max: model.TLS13, Ciphers: o.Ciphers}}
	if len(o.Protocols) > 0 {
		tls.Options.Min, tls.Options.Max = o.Protocols[0], o.Protocols[len(o.Protocols)-1]
	}
	name := cmp.Or(port.externalName, port.Service+"."+port.Namespace+".svc")
	if given, ok := b.constant(o.Name, "proxy-ssl-name"); ok && given != "" {
		name = canonicalHost(given)
	}
	// A host outside the cluster seldom answers without SNI.
	if (o.SendSNI || port.externalName != "") && validTarget(name) {
		tls.SNI = serverName(name)
	}
	if o.Verify && !tls.Secret.IsZero() {
		tls.VerifyName = name
	} else if o.Verify && from != b.ing && from.closed.paths {
		tls.VerifyName = name // With no CA to prove it to, the backend has no endpoints.
		b.report.add(b.ing.Ref, problem.Problem{Code: problem.SettingConflict, Field: options.Field("backend-protocol"), Closed: true,
			Message: "its backend is verified with the proxy-ssl-secret of " + from.Ref.String() + ", which is unusable", Fix: "correct that Ingress"})
	}
	return tls
}

// constant binds a text that has to be the same for every request.
func (b *ruleBuilder) constant(text model.Text, annotation string) (string, bool) {
	value, ok := b.bound.Bind(text).Constant()
	if !ok {
		b.report.add(b.ing.Ref, problem.Problem{Code: problem.AnnotationInvalid, Field: options.Field(annotation), Value: text.String(),
			Message: "it depends on the request, so it is left out", Fix: "write it without such variables"})
	}
	return value, ok
}

// withProtocols adds a route for the requests that the backend's usual protocol cannot carry.
func (b *ruleBuilder) withProtocols(route model.Route, port servicePort) []model.Route {
	other, protocol := route, b.protocol(port)
	var change func(*model.Variant)
	switch {
	case protocol == options.AutoHTTP:
		other.Match.Scheme, other.Why = model.HTTPS, "AUTO_HTTP follows the client's scheme"
		tls := b.backendTLS(port)
		change = func(v *model.Variant) { v.TLS = tls }
	case protocol == "" || b.options.Upstream.Protocol != "":
		return []model.Route{route}
	case speaksHTTP2(protocol):
		other = when(other, model.HeaderMatch{Name: "upgrade", Invert: true})
		other.Why, change = "an upgrade needs HTTP/1.1", func(v *model.Variant) { v.Protocol = "" }
	default:
		other = when(other, model.HeaderMatch{Name: "content-type", Regex: `application/grpc(?:[+;].*)?`})
		other.Why, other.MaxBody, change = "gRPC needs HTTP/2", 0, func(v *model.Variant) { v.Protocol = model.HTTP2 }
	}
	other = forwarding(other, func(f *model.Forward) {
		f.Targets, f.Buffer = slices.Clone(f.Targets), f.Buffer && other.MaxBody > 0
		for i := range f.Targets {
			change(&f.Targets[i].Backend.Variant)
		}
	})
	return []model.Route{other, route}
}
