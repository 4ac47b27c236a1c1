package problem

// Problems with the routing of an Ingress.
var (
	ClassMissing     = define("ClassMissing", Warning, "The Ingress names no class and none of Lintel's classes is the cluster's default, so Lintel does not serve it. Only the command-line tools report this.")
	HostInvalid      = define("HostInvalid", Error, "A host is not a DNS name. Its rule is left out.")
	HostNotAllowed   = define("HostNotAllowed", Error, "The operator reserves the host for other namespaces. The claim is refused.")
	PathInvalid      = define("PathInvalid", Error, "A path or its type is malformed. The path is left out or, if its Ingress has a guard, requests under its literal prefix answer 503.")
	RegexInvalid     = define("RegexInvalid", Error, "A regex path does not compile or needs a feature that RE2 lacks. Requests under its literal prefix answer 503.")
	RegexEmulated    = define("RegexEmulated", Warning, "A regex path starts with a negative lookahead, which RE2 lacks. It is served by a second test that excludes those paths.")
	PathLiteral      = define("PathLiteral", Warning, "A path looks like a regex or a glob, but is matched as plain text.")
	PathTypeMismatch = define("PathTypeMismatch", Warning, "The ConfigMap's strict-validate-path-type allows such a path only as ImplementationSpecific. ingress-nginx's webhook would refuse the Ingress; the path is served.")
	PathConflict     = define("PathConflict", Warning, "An older Ingress, or an earlier rule, has the same host and path and gets the traffic, or the path lies under another Ingress's closed paths.")
	SettingConflict  = define("SettingConflict", Warning, "An older Ingress decides a setting that holds for the whole host.")
	LimitExceeded    = define("LimitExceeded", Error, "The Ingress asks for more than the stated limits allow. Its paths answer 503, unless the message says that less is lost.")
	CanaryUnattached = define("CanaryUnattached", Warning, "A canary path has no primary with the same host, path and type, or an older canary has it. It gets no traffic.")
	Rejected         = define("Rejected", Error, "Envoy refused what was built from the object. Until the object changes, its paths answer 503 or its host gets the default certificate.")
)

// Problems with backends.
var (
	ServiceNotFound     = define("ServiceNotFound", Error, "The Service does not exist. Its paths answer 503.")
	PortNotFound        = define("PortNotFound", Error, "The Service has no such port. Its paths answer 503.")
	NoEndpoints         = define("NoEndpoints", Warning, "The Service has no ready pod on that port. Its paths answer 503.")
	BackendUnsupported  = define("BackendUnsupported", Error, "The backend is not a Service. Its paths answer 503.")
	ExternalNameRefused = define("ExternalNameRefused", Error, "ExternalName Services are switched off, or this one names the proxy's own machine. Its paths answer 503.")
	StreamInvalid       = define("StreamInvalid", Error, "An entry of the TCP or UDP services ConfigMap is malformed or takes a reserved port. The port stays closed.")
)

// Problems with certificates and other referenced objects.
var (
	SecretNotFound      = define("SecretNotFound", Error, "The Secret does not exist. A TLS host gets the default certificate; a guard fails closed.")
	SecretInvalid       = define("SecretInvalid", Error, "The Secret lacks a key or holds something unusable. A TLS host gets the default certificate; a guard fails closed.")
	CertificateExpired  = define("CertificateExpired", Error, "A certificate, CA or revocation list has expired or is not valid yet. A certificate is presented all the same; the peers that a CA or list is for are refused.")
	CertificateExpiring = define("CertificateExpiring", Warning, "A certificate, CA or revocation list is in the last 14 days and the last quarter of its life, or one of several CAs has expired.")
	CertificateMismatch = define("CertificateMismatch", Error, "The certificate does not cover the host. The host gets the default certificate.")
	OCSPNotStapled      = define("OCSPNotStapled", Warning, "The ConfigMap has enable-ocsp and the certificate names a responder, but Lintel staples no response. Clients that check ask the responder themselves.")
	TLSHostUnused       = define("TLSHostUnused", Warning, "A tls entry names a host that no rule has, or a rule's host is in no tls entry.")
	ConfigMapNotFound   = define("ConfigMapNotFound", Error, "The ConfigMap does not exist.")
	ReferenceRefused    = define("ReferenceRefused", Error, "The Ingress refers to an object in another namespace, which the operator has not allowed.")
)

// Problems with ingress-nginx's annotations and ConfigMap.
var (
	AnnotationUnknown   = define("AnnotationUnknown", Warning, "ingress-nginx has no such annotation. It has no effect.")
	AnnotationInvalid   = define("AnnotationInvalid", Error, "The value is malformed. A guard fails closed; anything else takes its default.")
	AnnotationEmpty     = define("AnnotationEmpty", Warning, "A guard's annotation is empty, so it guards nothing.")
	AnnotationInactive  = define("AnnotationInactive", Warning, "The annotation has no effect without another one, or on this kind of Ingress.")
	AnnotationRefused   = define("AnnotationRefused", Error, "Lintel cannot do what the annotation asks, or the ConfigMap forbids it. A guard or a forbidden annotation fails closed; anything else is left out.")
	AnnotationDiffers   = define("AnnotationDiffers", Info, "The annotation is honoured, with a difference from ingress-nginx.")
	AnnotationNotNeeded = define("AnnotationNotNeeded", Info, "The annotation tunes something that Envoy does not have.")
	SnippetRefused      = define("SnippetRefused", Error, "A snippet holds something that Lintel does not understand, so it fails closed.")
	SettingUnknown      = define("SettingUnknown", Warning, "Lintel does not know the ConfigMap key. It has no effect.")
	SettingInvalid      = define("SettingInvalid", Error, "A ConfigMap value is malformed. A guard fails closed; anything else takes its default.")
	SettingRefused      = define("SettingRefused", Error, "Lintel cannot do what the ConfigMap key asks. A guard fails closed; anything else is left out.")
	SettingDiffers      = define("SettingDiffers", Info, "At this value, the ConfigMap key has a difference from ingress-nginx.")
	TrustTooWide        = define("TrustTooWide", Warning, "Forwarded headers are believed from every peer, so any client can choose its own address.")
	SettingNotNeeded    = define("SettingNotNeeded", Info, "The ConfigMap key makes no difference to any request.")
)
