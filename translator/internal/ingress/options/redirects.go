package options

import (
	"fmt"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Redirects are the answers that send a client elsewhere, and a host's other names.
type Redirects struct {
	AppRoot model.Text

	SSL, ForceSSL, PreserveSlash, UsePort, Relative bool
	// Status is that of the HTTPS and www redirects.
	Status uint32

	Permanent, Temporal             model.Text
	PermanentStatus, TemporalStatus uint32

	WWW     bool
	Aliases []string
}

var (
	location = syntax.Template("an http(s) URL or a path", `(?:(?:https?|\$scheme)://|/)[!-~]*`)
	alias    = syntax.Matching("", `(?:\*\.)?`+syntax.Domain+`|`+syntax.Domain+`\.\*`)
)

// parseAliases keeps the good names beside a bad one.
func parseAliases(o *Options, s string) (err error) {
	for _, name := range syntax.Words(strings.ToLower(s)) {
		if _, bad := alias.Parse(name); bad == nil && len(name) <= 253 {
			o.Redirects.Aliases = append(o.Redirects.Aliases, name)
		} else if strings.HasPrefix(name, "~") {
			err = annotation.Refuse(fmt.Sprintf("the alias %.80q is a regex", name), "list the names, or use *.suffix or prefix.*")
		} else {
			err = fmt.Errorf("the alias %.80q is malformed", name)
		}
	}
	return err
}

var redirects = []Annotation{
	{Name: "app-root", Does: "Sends a request for / there with a 302, on the whole host.",
		Value: annotation.Store(syntax.Template("a path that starts with /", `/[!-~]*`), func(o *Options) *model.Text { return &o.Redirects.AppRoot })},
	{Name: "ssl-redirect", Does: "Redirects HTTP to HTTPS on a TLS host.", Global: true,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Redirects.SSL })},
	{Name: "force-ssl-redirect", Does: "Redirects HTTP to HTTPS on any host.", Global: true,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Redirects.ForceSSL })},
	{Name: "preserve-trailing-slash", Does: "Keeps a final slash in the HTTPS redirect.", Global: true,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Redirects.PreserveSlash })},
	{Name: "use-port-in-redirects", Does: "Puts Envoy's own HTTPS port in the HTTPS redirect.", Global: true,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Redirects.UsePort })},
	{Name: "relative-redirects", Does: "Leaves the scheme and host out of the app-root and trailing-slash redirects.", Global: true,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Redirects.Relative })},
	{Name: "permanent-redirect", Does: "Redirects every request there. The Service need not exist.",
		Value: annotation.Store(location, func(o *Options) *model.Text { return &o.Redirects.Permanent })},
	{Name: "permanent-redirect-code", Does: "That redirect's status; 301 by default.",
		Needs: annotation.Given("permanent-redirect", func(o *Options) bool { return o.Redirects.Permanent != nil }),
		Value: annotation.Store(syntax.Int(300, 308), func(o *Options) *uint32 { return &o.Redirects.PermanentStatus })},
	{Name: "temporal-redirect", Does: "The same, ahead of permanent-redirect.",
		Value: annotation.Store(location, func(o *Options) *model.Text { return &o.Redirects.Temporal })},
	{Name: "temporal-redirect-code", Does: "That redirect's status; 302 by default.",
		Needs: annotation.Given("temporal-redirect", func(o *Options) bool { return o.Redirects.Temporal != nil }),
		Value: annotation.Store(syntax.Int(300, 307), func(o *Options) *uint32 { return &o.Redirects.TemporalStatus })},
	{Name: "from-to-www-redirect", Does: "Redirects the host's twin, with or without www, to the host.",
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Redirects.WWW })},
	{Name: "server-alias", Does: "More names for the Ingress's first host. On an address, /healthz stays the load balancer's.", Difference: "an alias cannot be a regex", Narrower: true,
		Value: annotation.Parsed("a comma-separated list of names, *.suffix or prefix.*", parseAliases)},
}
