package problem

// Problems between Lintel and the cluster.
var (
	GatewayKindMissing = define("GatewayKindMissing", Warning,
		"Gateway API is turned on, but the cluster lacks some of its CRDs. The other kinds are served.")
	WatchBroken          = define("WatchBroken", Error, "Lintel cannot follow one kind of object. Traffic goes on as last configured, and the changes are applied once the watch is back.")
	FetchFailed          = define("FetchFailed", Error, "A referenced Secret or ConfigMap could not be read. Its last content, if there is any, stays in service while Lintel retries.")
	StatusContested      = define("StatusContested", Warning, "Another writer replaced the address that Lintel put in the Ingress's status. Lintel has stopped writing it, so that DNS does not flap.")
	PublishedAddressNone = define("PublishedAddressNone", Warning, "The Service named by --publish-service is missing or has no address yet. Ingresses keep the status they have.")
)
