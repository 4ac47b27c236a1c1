package options

import "github.com/lintel-ingress/lintel/translator/internal/snippet"

const waive = "or ask the operator to waive this problem for the Ingress"

// snippetOf keeps what was understood, which is what a waiver serves.
func snippetOf(context snippet.Context, field func(*Options) **snippet.Snippet) parser[Options] {
	return parser[Options]{"nginx directives from the list of idioms", func(o *Options, s string) error {
		parsed, err := snippet.Parse(s, context)
		*field(o) = &parsed
		if err != nil {
			return refusal{err.Error(), "use an annotation or a supported idiom in its place, " + waive}
		}
		return nil
	}}
}

const (
	idioms   = "only the common idioms are translated, and any other directive fails closed"
	noWAF    = "Envoy has no ModSecurity"
	noWAFFix = "filter the traffic in front of Envoy and remove the annotation, " + waive
)

var snippets = []Annotation{
	{Name: "configuration-snippet", Does: "Directives for the Ingress's paths.", Difference: idioms, narrower: true, Guard: Paths,
		value: snippetOf(snippet.Location, func(o *Options) **snippet.Snippet { return &o.Snippet })},
	{Name: "server-snippet", Does: "Directives for the whole host.", Difference: idioms, narrower: true, Guard: Hosts,
		value: snippetOf(snippet.Server, func(o *Options) **snippet.Snippet { return &o.ServerSnippet })},
	{Name: "auth-snippet", Does: "Headers for the call to the auth server, and requests that need no call.", Difference: idioms, narrower: true, Guard: Paths, needs: withAuthURL,
		value: snippetOf(snippet.Auth, func(o *Options) **snippet.Snippet { return &o.AuthSnippet })},
	refused("stream-snippet", "raw TCP and UDP configuration cannot be translated", "use the TCP and UDP services ConfigMaps", Nothing),
	refused("enable-modsecurity", noWAF, noWAFFix, Paths, falseValues...),
	refused("modsecurity-snippet", noWAF, noWAFFix, Paths, "SecRuleEngine Off"),
	refused("enable-owasp-core-rules", noWAF, noWAFFix, Nothing, falseValues...),
	refused("modsecurity-transaction-id", noWAF, "remove it", Nothing),
}
