package problem

// closedInstead and waivedInstead are what applies to a guard that cannot be used.
const (
	closedInstead = "the paths it covers answer 503"
	waivedInstead = "the Ingress is served without it"
)

const (
	ignored       = "it is ignored"
	lastGood      = "the object is left out, and a running serve keeps its last good version"
	noTraffic     = "it gets no traffic"
	servedAsIs    = "it is served all the same"
	lastKnown     = "traffic goes on as last configured"
	notServed     = "the Ingress is not served"
	pathsAnswer   = "its paths answer 503"
	statusIsKept  = "Ingresses keep the status that they have"
	olderPrevails = "the older setting applies"
)

// usually is what applies instead, for the problems that do not say so themselves. A code is left
// out if its messages always say it, or if it is about an installation, where nothing is replaced.
var usually = map[Code]string{
	ClassMissing: notServed, ClassUnknown: notServed, APIVersionRemoved: "the object is not served",
	HostInvalid: "its rule is left out", HostNotAllowed: "this Ingress is not served on it",
	PathInvalid: "the path is left out", PathConflict: "this path gets no traffic there",
	RegexEmulated: "a second test excludes those paths", PathLiteral: "only requests for these very characters match",
	PathTypeMismatch: servedAsIs, SettingConflict: olderPrevails, CanaryUnattached: noTraffic,

	ServiceNotFound: pathsAnswer, PortNotFound: pathsAnswer, NoEndpoints: pathsAnswer,
	BackendUnsupported: pathsAnswer, ExternalNameRefused: pathsAnswer, StreamInvalid: "the port stays closed",

	CertificateExpired: servedAsIs, CertificateExpiring: servedAsIs, OCSPNotStapled: servedAsIs,
	ReferenceRefused: ignored,

	AnnotationUnknown: ignored, AnnotationInvalid: ignored, AnnotationEmpty: ignored, AnnotationInactive: ignored,
	AnnotationRefused: ignored, AnnotationNotNeeded: ignored, SnippetRefused: ignored,
	SettingUnknown: ignored, SettingInvalid: ignored, SettingRefused: ignored, SettingNotNeeded: ignored,

	FileInvalid: "the file is left out, and a running serve keeps what it last held", DocumentSkipped: ignored,
	ObjectInvalid: lastGood, FieldUnknown: lastGood, FieldIgnored: "the object is served all the same",
	ValueQuoting: "Lintel reads it as it was meant",

	WatchBroken: lastKnown, FetchFailed: "its last content, if any, stays in service",
	PublishedAddressNone: statusIsKept,
}

func (p Problem) instead() string {
	switch {
	case p.Closed:
		return closedInstead
	case p.Waived:
		return waivedInstead
	case p.Instead != "":
		return p.Instead
	default:
		return usually[p.Code]
	}
}

// Applying says what applies in place of what was asked for.
func (p Problem) Applying(instead string) Problem {
	p.Instead = instead
	return p
}
