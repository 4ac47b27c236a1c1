package options

import (
	"slices"

	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
)

// ForLocation gives the options of a server snippet's location that has a backend. They are the defaults of the
// class, with the ConfigMap's guards, and what the directives in and around the location say.
func (g *Global) ForLocation(nginxClass bool, server, own *snippet.Snippet) (*Options, []annotation.Finding) {
	o, given := *g.Defaults(nginxClass), annotation.Values{}
	if own.SkipsAuth {
		o.External.Skip, given["enable-global-auth"] = true, "false"
	}
	// ingress-nginx redirects to HTTPS, and to a final slash, only in the locations that it writes itself.
	o.Redirects.SSL, o.Redirects.ForceSSL, o.Quirks.SlashRedirect = false, false, false
	o.Snippet = &snippet.Snippet{}
	o.ServerSnippet = &snippet.Snippet{Annotations: slices.Concat(server.Annotations, own.Annotations)}
	findings := o.applyTuning(g, given, func(name string) string { return g.insteadOfAnnotation(name, nginxClass) })
	o.Snippet = own
	return &o, append(findings, g.inheritedFaults(given)...)
}
