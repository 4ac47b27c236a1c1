package envoy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// Secrets are named after their host, so a renewal or another Secret touches no listener. One that
// is selected on demand has the bare name. No other may share it: Envoy would not ask for it again
// when a host moved between the two kinds of chain.
const (
	defaultSecret     = "lintel/default"
	chainSecretPrefix = "tls/"
	trustSecretPrefix = "ca/"
)

func secretName(s site, host *model.Host) string {
	if s.selectsOnDemand(host) {
		return host.Name
	}
	if host.TLS == nil {
		return chainSecretPrefix + s.qualified(host.Name)
	}
	// A draining chain with options that Envoy refuses would reject every update of its secret.
	options := sha256.Sum256(pack.Any(tlsParameters(*host.TLS)).GetValue())
	return fmt.Sprintf("%s%s/%x", chainSecretPrefix, s.qualified(host.Name), options[:8])
}

func inlineBytes(data []byte) *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_InlineBytes{InlineBytes: data}}
}

func tlsCertificate(c *model.Certificate) *tlsv3.TlsCertificate {
	return &tlsv3.TlsCertificate{CertificateChain: inlineBytes(c.Chain), PrivateKey: inlineBytes(c.Key)}
}

func encodeCertificate(c *model.Certificate) []byte {
	return encode(&tlsv3.Secret{Type: &tlsv3.Secret_TlsCertificate{TlsCertificate: tlsCertificate(c)}})
}

func certificateSpec(name string, c *model.Certificate) xds.Spec {
	return xds.Spec{Key: xds.Key{Type: xds.Secret, Name: name}, Head: encodeCertificate(c), TriedAs: xds.Trial}
}

func certificateSecret(name string, c *model.Certificate) *xds.Resource {
	return xds.NewResource(certificateSpec(name, c))
}

// asksForCertificate is false without a CA, as Envoy would then trust any client. The host is left
// with the routes of the shared tables, which let nobody in.
func asksForCertificate(host *model.Host) bool {
	return host.ClientAuth != nil && host.Certificate != nil && len(host.ClientAuth.Trust.CA) > 0
}

// validation takes an authority that has a CA.
func validation(a *model.Authority) *tlsv3.CertificateValidationContext {
	context := &tlsv3.CertificateValidationContext{TrustedCa: inlineBytes(a.CA)}
	if a.Depth > 0 {
		context.MaxVerifyDepth = wrapperspb.UInt32(a.Depth)
	}
	if len(a.CRL) > 0 {
		context.Crl = inlineBytes(a.CRL)
	}
	return context
}

// clientValidation lets every handshake succeed, so that routes can answer as ingress-nginx does.
func clientValidation(host *model.Host) *tlsv3.CertificateValidationContext {
	context := validation(&host.ClientAuth.Trust)
	context.TrustChainVerification = tlsv3.CertificateValidationContext_ACCEPT_UNTRUSTED
	return context
}

// trustSecret has its content's hash in its name, so that a new CA or CRL drains the connections
// that the old one let in.
func trustSecret(s site, host *model.Host) *xds.Resource {
	return xds.NewResource(trustSpec(s.qualified(host.Name), clientValidation(host)))
}

// listenerTrust is the secret of a listener with ClientValidation. No host has an underscore.
func listenerTrust(s site) xds.Spec {
	context := validation(&s.ClientValidation.Trust)
	if s.ClientValidation.Optional {
		context.TrustChainVerification = tlsv3.CertificateValidationContext_ACCEPT_UNTRUSTED
	}
	return trustSpec(s.qualified("_clients"), context)
}

func trustSpec(owner string, context *tlsv3.CertificateValidationContext) xds.Spec {
	spec := xds.Spec{Key: xds.Key{Type: xds.Secret}, Head: encodeTrust(context), TriedAs: xds.TrustTrial}
	spec.Name = trustSecretPrefix + owner + "/" + xds.NewResource(spec).Digest.String()
	return spec
}

func encodeTrust(context *tlsv3.CertificateValidationContext) []byte {
	return encode(&tlsv3.Secret{Type: &tlsv3.Secret_ValidationContext{ValidationContext: context}})
}

func secretConfig(name string) *tlsv3.SdsSecretConfig {
	return &tlsv3.SdsSecretConfig{Name: name, SdsConfig: ads(0)}
}

var tlsVersions = map[model.TLSVersion]tlsv3.TlsParameters_TlsProtocol{
	model.TLS10: tlsv3.TlsParameters_TLSv1_0,
	model.TLS11: tlsv3.TlsParameters_TLSv1_1,
	model.TLS12: tlsv3.TlsParameters_TLSv1_2,
	model.TLS13: tlsv3.TlsParameters_TLSv1_3,
}

func tlsParameters(o model.TLSOptions) *tlsv3.TlsParameters {
	p := &tlsv3.TlsParameters{TlsMinimumProtocolVersion: tlsVersions[o.Min], TlsMaximumProtocolVersion: tlsVersions[o.Max]}
	p.EcdhCurves = strings.Split(cmp.Or(o.Curves, model.DefaultCurves), ":")
	if o.Ciphers != "" {
		p.CipherSuites = strings.Split(o.Ciphers, ":")
	}
	return p
}

// signatureAlgorithms are for checking a peer's certificate. Envoy's default lacks Ed25519 and P-521.
var signatureAlgorithms = []string{
	"ecdsa_secp256r1_sha256", "ecdsa_secp384r1_sha384", "ecdsa_secp521r1_sha512", "ed25519",
	"rsa_pss_rsae_sha256", "rsa_pss_rsae_sha384", "rsa_pss_rsae_sha512",
	"rsa_pkcs1_sha256", "rsa_pkcs1_sha384", "rsa_pkcs1_sha512", "rsa_pkcs1_sha1", "ecdsa_sha1",
}

// clientParameters allow TLS 1.3, which Envoy as a client does not by itself.
func clientParameters(o model.TLSOptions) *tlsv3.TlsParameters {
	o.Max = cmp.Or(o.Max, model.TLS13)
	return tlsParameters(o)
}

// backendParameters reach every backend that nginx does, as far as Envoy can.
func backendParameters(o model.TLSOptions) *tlsv3.TlsParameters {
	p := clientParameters(o)
	p.SignatureAlgorithms = signatureAlgorithms
	if o.Ciphers == "" {
		p.CipherSuites = model.CipherSuites()
	}
	return p
}

// serverContext has no certificate yet. A host's own options, unless nil, replace the edge's.
func serverContext(edge *model.Edge, own *model.TLSOptions) *tlsv3.DownstreamTlsContext {
	options := *cmp.Or(own, &edge.TLS)
	protocols := []string{"http/1.1"}
	if edge.HTTP2 {
		protocols = []string{"h2", "http/1.1"}
	}
	return resuming(edge.Sessions, &tlsv3.DownstreamTlsContext{
		CommonTlsContext:    &tlsv3.CommonTlsContext{TlsParams: tlsParameters(options), AlpnProtocols: protocols},
		PreferClientCiphers: options.PreferClientCipher,
	})
}

func presenting(context *tlsv3.DownstreamTlsContext, secret string) *tlsv3.DownstreamTlsContext {
	context.CommonTlsContext.TlsCertificateSdsSecretConfigs = []*tlsv3.SdsSecretConfig{secretConfig(secret)}
	return context
}

// presentingStandIn needs no secret, so Envoy checks the context as soon as it gets the listener.
func presentingStandIn(context *tlsv3.DownstreamTlsContext) *tlsv3.DownstreamTlsContext {
	context.CommonTlsContext.TlsCertificates = []*tlsv3.TlsCertificate{tlsCertificate(standIn())}
	if context.GetSessionTicketKeysSdsSecretConfig() != nil {
		context.SessionTicketKeysType = nil
	}
	return context
}

func trusting(context *tlsv3.DownstreamTlsContext, secret string) *tlsv3.DownstreamTlsContext {
	context.CommonTlsContext.ValidationContextType = &tlsv3.CommonTlsContext_ValidationContextSdsSecretConfig{
		ValidationContextSdsSecretConfig: secretConfig(secret),
	}
	return optionally(context)
}

// optionally lets a client without a certificate through to the routes. Envoy's default is to change.
func optionally(context *tlsv3.DownstreamTlsContext) *tlsv3.DownstreamTlsContext {
	context.RequireClientCertificate = wrapperspb.Bool(false)
	// A trial listener has no parameters, and no clients.
	if p := context.GetCommonTlsContext().GetTlsParams(); p != nil {
		p.SignatureAlgorithms = signatureAlgorithms
	}
	return context
}

// withoutResumption is required by the on-demand selector, and by routes that test the client's
// certificate: on a resumed session it reads as not validated.
func withoutResumption(context *tlsv3.DownstreamTlsContext) *tlsv3.DownstreamTlsContext {
	return resuming(model.TLSSessions{NoTickets: true, NoCache: true}, context)
}

func resuming(sessions model.TLSSessions, context *tlsv3.DownstreamTlsContext) *tlsv3.DownstreamTlsContext {
	if sessions.NoTickets {
		context.SessionTicketKeysType = &tlsv3.DownstreamTlsContext_DisableStatelessSessionResumption{
			DisableStatelessSessionResumption: true,
		}
	} else if sessions.SharedKeys {
		context.SessionTicketKeysType = &tlsv3.DownstreamTlsContext_SessionTicketKeysSdsSecretConfig{
			SessionTicketKeysSdsSecretConfig: secretConfig(xds.TicketKeys),
		}
	}
	if sessions.Lifetime > 0 {
		context.SessionTimeout = durationpb.New(sessions.Lifetime)
	}
	context.DisableStatefulSessionResumption = sessions.NoCache
	return context
}

// clientContext has its secrets inline, since a cluster that waits for one holds up every other.
func clientContext(b *model.Backend) *tlsv3.UpstreamTlsContext {
	variant := b.ID.Variant
	common := &tlsv3.CommonTlsContext{TlsParams: backendParameters(variant.TLS.Options)}
	if variant.Protocol == model.HTTP2 {
		common.AlpnProtocols = []string{"h2"}
	}
	if b.ClientCertificate != nil {
		common.TlsCertificates = []*tlsv3.TlsCertificate{tlsCertificate(b.ClientCertificate)}
	}
	if variant.TLS.VerifyName != "" {
		common.ValidationContextType = &tlsv3.CommonTlsContext_ValidationContext{ValidationContext: backendValidation(b)}
	}
	return &tlsv3.UpstreamTlsContext{CommonTlsContext: common, Sni: variant.TLS.SNI}
}

// systemRoots is where Envoy's images have their CAs.
const systemRoots = "/etc/ssl/certs/ca-certificates.crt"

func backendValidation(b *model.Backend) *tlsv3.CertificateValidationContext {
	tls := b.ID.Variant.TLS
	context := &tlsv3.CertificateValidationContext{
		TrustedCa: &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: systemRoots}},
	}
	if !tls.SystemRoots {
		context = validation(b.Trust)
	}
	for name := range strings.FieldsSeq(tls.AltNames) {
		kind, text, _ := strings.Cut(name, ":")
		context.MatchTypedSubjectAltNames = append(context.MatchTypedSubjectAltNames, &tlsv3.SubjectAltNameMatcher{
			SanType: tlsv3.SubjectAltNameMatcher_SanType(tlsv3.SubjectAltNameMatcher_SanType_value[kind]), Matcher: pack.Exact(text),
		})
	}
	if tls.AltNames == "" {
		context.MatchTypedSubjectAltNames = matchingName(tls.VerifyName)
	}
	return context
}

func matchingName(name string) []*tlsv3.SubjectAltNameMatcher {
	kind := tlsv3.SubjectAltNameMatcher_DNS
	if _, err := netip.ParseAddr(name); err == nil {
		kind = tlsv3.SubjectAltNameMatcher_IP_ADDRESS
	}
	return []*tlsv3.SubjectAltNameMatcher{{SanType: kind, Matcher: pack.Exact(name)}}
}
