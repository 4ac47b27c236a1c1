package options

import (
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
)

const waive = "or ask the operator to waive this problem for the Ingress"

// snippetOf keeps what was understood, which is what a waiver serves.
func snippetOf(context snippet.Context, field func(*Options) **snippet.Snippet) annotation.Value[Options] {
	return annotation.Parsed("nginx directives from the list of idioms", func(o *Options, s string) error {
		parsed, err := o.operatorSnippets.Parse(s, context)
		*field(o) = &parsed
		if err != nil {
			return annotation.Refusal{Why: err.Error(), Quote: parsed.Offending,
				Fix: "use an annotation or a supported idiom in its place, " + waive}
		}
		return nil
	})
}

const (
	idioms = "only the common idioms are translated, and any other directive fails closed"
)

var snippets = []Annotation{
	{Name: "configuration-snippet", Does: "Directives for the Ingress's paths.", Difference: idioms, Narrower: true, Snippet: true, Guard: annotation.Paths,
		Value: snippetOf(snippet.Location, func(o *Options) **snippet.Snippet { return &o.Snippet })},
	{Name: "server-snippet", Does: "Directives for the whole host.", Difference: idioms, Narrower: true, Snippet: true, Guard: annotation.Hosts,
		Value: snippetOf(snippet.Server, func(o *Options) **snippet.Snippet { return &o.ServerSnippet })},
	{Name: "auth-snippet", Does: "Headers for the call to the auth server, and requests that need no call.", Difference: idioms, Narrower: true, Snippet: true, Guard: annotation.Paths,
		Needs: annotation.Given("auth-url", func(o *Options) bool { return o.External.Own() }),
		Value: snippetOf(snippet.Auth, func(o *Options) **snippet.Snippet { return &o.AuthSnippet })},
	asSnippet(refused("stream-snippet", "raw TCP and UDP configuration cannot be translated", "use the TCP and UDP services ConfigMaps", annotation.Nothing)),
}

func asSnippet(a Annotation) Annotation {
	a.Snippet = true
	return a
}
