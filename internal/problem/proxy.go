package problem

// Problems with the proxies.
var (
	ProxyUnsupported = define("ProxyUnsupported", Error, "A connected Envoy is older than Lintel needs. It is sent the configuration, but nothing is quarantined on its word.")
	ProxyHeld        = define("ProxyHeld", Warning, "An Envoy has reconnected to a replica that cannot read the API server, and may be ahead of it. It keeps what it has, and tries other replicas.")
	ProxyStalled     = define("ProxyStalled", Error, "An Envoy is overdue. If it lacks clusters, their routes may answer 503; if it is new, it stays unready.")
	ProxyRejecting   = define("ProxyRejecting", Error, "An Envoy refuses a resource, and no quarantine has mended that. It keeps its last good version; a new Envoy stays unready.")
	ProxyZoneUnknown = define("ProxyZoneUnknown", Warning, "A Service asks for its traffic to stay in a zone, but an Envoy does not know its own. It uses the pods of every zone.")
	LayoutOutgrown   = define("LayoutOutgrown", Warning, "The configuration is so large for its layout that a change is estimated to take Envoy half a second.")
	MemoryOutgrown   = define("MemoryOutgrown", Warning, "The configuration is estimated to need more memory than an Envoy's or a replica's pod has, so it may be killed or evicted.")
)
