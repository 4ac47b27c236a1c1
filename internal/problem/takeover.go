package problem

// NetworkPolicyExcludesEnvoy is reported by check and doctor. The control plane reads no NetworkPolicy.
var NetworkPolicyExcludesEnvoy = define("NetworkPolicyExcludesEnvoy", Warning,
	"A NetworkPolicy lets ingress-nginx's pods through but not Envoy's, so requests would time out after the move.")
