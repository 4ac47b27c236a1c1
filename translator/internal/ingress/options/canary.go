package options

import (
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Canary is which requests an alternative backend gets.
type Canary struct {
	Enabled       bool
	Weight, Total uint32
	// Header is in lower case, and Pattern a regex over its whole value.
	Header, Value, Pattern string
	Cookie                 string
	// NoAffinity keeps the canary out of its primary's sessions.
	NoAffinity bool
}

var (
	headerPattern = syntax.Kind[string]{Accepts: "an RE2 regex", Parse: func(s string) (string, error) {
		p, err := pattern.Compile(s, pattern.Mode{Subject: pattern.Text})
		return p.Regex, err
	}}

	withCanary       = annotation.Given(`canary: "true"`, func(o *Options) bool { return o.Canary.Enabled })
	withCanaryHeader = annotation.Given(`canary: "true" and canary-by-header`, func(o *Options) bool { return o.Canary.Enabled && o.Canary.Header != "" })
)

var canary = []Annotation{
	{Name: "canary", Does: "Makes each path an alternative to the rule with the same host, path and type. It is chosen by header, then cookie, then weight.",
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Canary.Enabled })},
	{Name: "canary-weight", Does: "The canary's share.", Needs: withCanary,
		Value: annotation.Store(syntax.Count, func(o *Options) *uint32 { return &o.Canary.Weight })},
	{Name: "canary-weight-total", Does: "What the share is out of; at least 100.", Needs: withCanary,
		Value: annotation.Store(syntax.Map(syntax.Count, func(n uint32) uint32 { return max(n, 100) }), func(o *Options) *uint32 { return &o.Canary.Total })},
	{Name: "canary-by-header", Does: "A header whose value always or never decides.", Needs: withCanary,
		Value: annotation.Store(syntax.Map(syntax.Token, syntax.HeaderOfVariable), func(o *Options) *string { return &o.Canary.Header })},
	{Name: "canary-by-header-value", Does: "The value of that header that chooses the canary.", Needs: withCanaryHeader,
		Value: annotation.Store(syntax.Printable, func(o *Options) *string { return &o.Canary.Value })},
	{Name: "canary-by-header-pattern", Does: "A regex to find in that header, unless a value is given.", Difference: "regexes are RE2", Narrower: true, Needs: withCanaryHeader,
		Value: annotation.Store(headerPattern, func(o *Options) *string { return &o.Canary.Pattern })},
	{Name: "canary-by-cookie", Does: "A cookie whose value always or never decides.", Needs: withCanary,
		Value: annotation.Store(syntax.Token, func(o *Options) *string { return &o.Canary.Cookie })},
}
