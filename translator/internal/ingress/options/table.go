package options

import (
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
)

// Annotation is a row of the table.
type Annotation = annotation.Row[Options]

var (
	notNeeded = annotation.Ignored[Options]
	refused   = annotation.Unsupported[Options]
)

func guardsOf(o *Options) *guard.Settings { return &o.Settings }

// Family is a titled part of the table.
type Family struct {
	Title       string
	Annotations []Annotation
}

// Families is the whole table.
var Families = []Family{
	{"Rewriting", rewriting},
	{"Redirects and names", redirects},
	{"Backend protocol and limits", upstream},
	{"Backend TLS", upstreamTLS},
	{"Errors and mirroring", errorsAndMirror},
	{"Addresses and rates", annotation.Lift(guardsOf, guard.AddressAnnotations...)},
	{"Passwords", annotation.Lift(guardsOf, guard.PasswordAnnotations...)},
	{"External auth", annotation.Lift(guardsOf, guard.ExternalAnnotations...)},
	{"Client certificates and TLS", clientTLS},
	{"CORS", cors},
	{"Canaries", canary},
	{"Affinity and balancing", balancing},
	{"Logs and traces", telemetry},
	{"Snippets", snippets},
	{"ModSecurity", modSecurityAnnotations},
}

var table = func() *annotation.Table[Options] {
	var rows []Annotation
	for _, family := range Families {
		rows = append(rows, family.Annotations...)
	}
	return annotation.NewTable(rows...)
}()
