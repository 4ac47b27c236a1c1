package gateway

import (
	"cmp"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/features"
)

// needOwnService are the features that a Gateway on the installed Service cannot have.
var needOwnService = []features.FeatureName{
	features.SupportGatewayStaticAddresses, features.SupportGatewayInfrastructure,
	features.SupportGatewayPort8080, features.SupportGatewayHTTPSListenerDetectMisdirectedRequests,
	features.SupportGatewayFrontendClientCertificateValidation,
	features.SupportGatewayFrontendClientCertificateValidationInsecureFallback,
}

// supportedFeatures are those of a class, sorted: all that Gateway API defines, but for the mesh's.
func supportedFeatures(shared bool) (supported []gatewayv1.SupportedFeature) {
	ofMeshes := features.MeshCoreFeatures.Union(features.MeshExtendedFeatures)
	for feature := range features.AllFeatures.Difference(ofMeshes) {
		if !shared || !slices.Contains(needOwnService, feature.Name) {
			supported = append(supported, gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(feature.Name)})
		}
	}
	slices.SortFunc(supported, func(a, b gatewayv1.SupportedFeature) int { return cmp.Compare(a.Name, b.Name) })
	return supported
}
