package envoy

import (
	"path/filepath"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Envoy reloads its xDS credentials only if they come by SDS, here from two small files that name
// the real ones.
const (
	identitySecret = "xds-identity"
	trustedSecret  = "xds-trust"
)

func credentialFile(dir rundir.Dir, secret string) string {
	return filepath.Join(string(dir), secret+".json")
}

// CredentialFiles returns, by path, the files that must exist before Envoy reads its bootstrap.
// They hold no secret.
func CredentialFiles(o BootstrapOptions) (map[string][]byte, error) {
	if o.TLSDir == "" {
		return nil, nil
	}
	file := func(name string) *corev3.DataSource {
		return &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: filepath.Join(o.TLSDir, name)}}
	}
	// The kubelet swaps a link in the folder, and never touches the files' own names.
	watched := &corev3.WatchedDirectory{Path: o.TLSDir}
	files := map[string][]byte{}
	for _, secret := range []*tlsv3.Secret{
		{Name: identitySecret, Type: &tlsv3.Secret_TlsCertificate{TlsCertificate: &tlsv3.TlsCertificate{
			CertificateChain: file("tls.crt"), PrivateKey: file("tls.key"), WatchedDirectory: watched,
		}}},
		{Name: trustedSecret, Type: &tlsv3.Secret_ValidationContext{ValidationContext: &tlsv3.CertificateValidationContext{
			TrustedCa: file("ca.crt"), WatchedDirectory: watched, MatchTypedSubjectAltNames: matchingName(o.ServerName),
		}}},
	} {
		data, err := indentedJSON(&discoveryv3.DiscoveryResponse{Resources: []*anypb.Any{pack.Any(secret)}})
		if err != nil {
			return nil, err
		}
		files[credentialFile(o.Dir, secret.GetName())] = data
	}
	return files, nil
}

func controlPlaneContext(o BootstrapOptions) *tlsv3.UpstreamTlsContext {
	fromFile := func(secret string) *tlsv3.SdsSecretConfig {
		return &tlsv3.SdsSecretConfig{Name: secret, SdsConfig: &corev3.ConfigSource{
			ResourceApiVersion:    corev3.ApiVersion_V3,
			ConfigSourceSpecifier: &corev3.ConfigSource_PathConfigSource{PathConfigSource: &corev3.PathConfigSource{Path: credentialFile(o.Dir, secret)}},
		}}
	}
	return &tlsv3.UpstreamTlsContext{
		Sni: o.ServerName,
		// Each connection proves the current credential.
		MaxSessionKeys: wrapperspb.UInt32(0),
		CommonTlsContext: &tlsv3.CommonTlsContext{
			TlsParams:                      clientParameters(model.TLSOptions{}),
			AlpnProtocols:                  []string{"h2"},
			TlsCertificateSdsSecretConfigs: []*tlsv3.SdsSecretConfig{fromFile(identitySecret)},
			ValidationContextType:          &tlsv3.CommonTlsContext_ValidationContextSdsSecretConfig{ValidationContextSdsSecretConfig: fromFile(trustedSecret)},
		},
	}
}
