package problem

// Problems with Gateway API objects. Each is also a condition in the object's status.
var (
	GatewayInvalid = define("GatewayInvalid", Error,
		"A GatewayClass, Gateway or ListenerSet asks for what Lintel cannot do, or its parent does not admit it. It is not served.")
	ListenerInvalid = define("ListenerInvalid", Error,
		"A listener has an unusable protocol, port, certificate or kind of route. The others of its Gateway are served.")
	ListenerConflict = define("ListenerConflict", Error,
		"Another listener has the same port and host name, or the same port and another protocol. This one is not served.")
	RouteUnattached = define("RouteUnattached", Error,
		"No listener of one of the route's parents takes it, so it gets no traffic from that parent.")
	RuleInvalid = define("RuleInvalid", Error,
		"A rule of a route has a match, a filter or a value that Lintel cannot use. The requests that it may match get 500.")
	GrantMissing = define("GrantMissing", Error,
		"No ReferenceGrant allows the reference to another namespace. A backend's share gets 500, and a listener is not served.")
	PolicyInvalid = define("PolicyInvalid", Error,
		"A BackendTLSPolicy has no usable CA, so its backends get no traffic, or an older policy has its target.")
	ParentNotFound = define("ParentNotFound", Warning,
		"A route or a ListenerSet names a parent that does not exist. Only the command-line tools report this.")
	GuardBypassed = define("GuardBypassed", Warning,
		"A route takes requests from a guarded path of an Ingress or another route, and lacks that guard.")
	RouteShadowed = define("RouteShadowed", Warning,
		"An Ingress has the same host and path as a rule of a route, and gets its requests until that path is deleted.")
	GatewayUnreachable = define("GatewayUnreachable", Warning,
		"A Gateway is translated, but has no address or no port on which clients can reach it.")
)
