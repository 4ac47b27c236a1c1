package problem

// Problems with an installation. Only doctor reports them.
var (
	InstallationNotFound = define("InstallationNotFound", Error, "No Deployment or pod has the chart's labels.")
	CheckSkipped         = define("CheckSkipped", Warning, "doctor could not read something, so one of its checks did not run.")
	ArgumentsInvalid     = define("ArgumentsInvalid", Error, "The control plane's arguments are not valid, so it cannot start.")
	ControlPlaneDown     = define("ControlPlaneDown", Error, "A control-plane pod is missing or not ready. Running Envoys go on as last configured; without any replica, changes wait and new Envoys stay unready.")
	ReplicaUnreachable   = define("ReplicaUnreachable", Warning, "A replica's debug server did not answer, so its Envoys were not examined.")
	RoleMissing          = define("RoleMissing", Error, "A binding names a Role or ClusterRole that does not exist, so it grants nothing.")
	ServiceAccountWrong  = define("ServiceAccountWrong", Error, "The control plane runs as another service account than the one that has its permissions, or as one that does not exist.")
	PermissionsMissing   = define("PermissionsMissing", Error, "The control plane's account lacks permissions, so it cannot start.")
	ClassUnknown         = define("ClassUnknown", Warning, "An Ingress, a Gateway or --gateway-class names a class that does not exist, or that no installation serves. Probably nothing serves it.")
	ClaimedTwice         = define("ClaimedTwice", Warning, "A second controller also claims an Ingress or a class, so DNS may send clients to either.")
	StatusLeftToNginx    = define("StatusLeftToNginx", Info, "Ingresses of an nginx class are served, but their status has another address.")
	LoadBalancerPending  = define("LoadBalancerPending", Error, "The Envoy Service has no external address.")
	LoadBalancerAddress  = define("LoadBalancerAddress", Error, "The Envoy Service has another address than the one asked for.")
	PortNotExposed       = define("PortNotExposed", Error, "A TCP or UDP port is configured, but no Service sends traffic to it.")
	ProxyMissing         = define("ProxyMissing", Error, "The installation has no Envoy, so nothing is served.")
	ProxyDisconnected    = define("ProxyDisconnected", Error, "An Envoy pod is connected to no replica. It serves what it last received, if anything.")
	ProxyBehind          = define("ProxyBehind", Warning, "An Envoy is connected, but does not catch up with the latest snapshot.")
	WebhookLeftBehind    = define("WebhookLeftBehind", Error, "ingress-nginx's admission webhook has no pod behind it. Unless it ignores failures, no Ingress can be created or changed.")
)
