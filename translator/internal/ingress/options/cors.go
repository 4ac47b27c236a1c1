package options

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// maxOrigins keeps the regex that they make well within RE2's size.
const maxOrigins = 500

// CORS is what other origins may do.
type CORS struct {
	Enabled, AnyOrigin bool
	// Origins is a regex. When it is empty and AnyOrigin is not set, none is admitted.
	Origins                   string
	Methods, Headers, Exposed string
	Credentials               bool
	MaxAge                    uint32
}

func defaultCORS() CORS {
	return CORS{AnyOrigin: true, Credentials: true, MaxAge: 1728000,
		Methods: "GET, PUT, POST, DELETE, PATCH, OPTIONS",
		Headers: "DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization"}
}

var corsOrigin = regexp.MustCompile(`^(?:null|[a-z][-a-z0-9+.]{0,31}://(?:\*\.)?[-\w.]{1,253}(?::[0-9]{1,5})?)$`)

// parseOrigins leaves a bad entry out, where ingress-nginx would admit every origin.
func parseOrigins(o *Options, s string) (err error) {
	o.CORS.AnyOrigin = false
	var patterns []string
	for _, entry := range syntax.Words(strings.ToLower(s)) {
		switch {
		case entry == "*":
			o.CORS.AnyOrigin = true
		case len(patterns) == maxOrigins:
			err = fmt.Errorf("origins past the first %d are not admitted", maxOrigins)
		case corsOrigin.MatchString(entry):
			patterns = append(patterns, strings.Replace(regexp.QuoteMeta(entry), `\*`, `[-a-z0-9]+`, 1))
		default:
			err = fmt.Errorf("the origin %.80q is malformed", entry)
		}
	}
	if len(patterns) > 0 {
		o.CORS.Origins = "(?i:" + strings.Join(patterns, "|") + ")"
	}
	return err
}

// headerList is a list that goes into a header as it was written, but on one line.
func headerList(accepts, entry string) syntax.Kind[string] {
	return syntax.Map(syntax.Matching(accepts, `(?:`+entry+`\s*,?\s*)+`), func(s string) string { return strings.Join(strings.Fields(s), " ") })
}

var withCORS = annotation.Given("enable-cors", func(o *Options) bool { return o.CORS.Enabled })

var cors = []Annotation{
	{Name: "enable-cors", Does: "Adds CORS headers, and answers OPTIONS with 204 ahead of every guard.",
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.CORS.Enabled })},
	{Name: "cors-allow-origin", Does: "The origins admitted; all by default. A malformed entry admits nobody.", Needs: withCORS,
		Value: annotation.Parsed("*, or a comma-separated list such as https://a.example, https://*.b.example:8443, with no final slash", parseOrigins)},
	{Name: "cors-allow-methods", Does: "Access-Control-Allow-Methods.", Needs: withCORS,
		Value: annotation.Store(headerList("a comma-separated list of methods", `[A-Za-z]+`), func(o *Options) *string { return &o.CORS.Methods })},
	{Name: "cors-allow-headers", Does: "Access-Control-Allow-Headers.", Needs: withCORS,
		Value: annotation.Store(headerList("a comma-separated list of header names", `[-\w]+`), func(o *Options) *string { return &o.CORS.Headers })},
	{Name: "cors-allow-credentials", Does: "Access-Control-Allow-Credentials; true by default.", Needs: withCORS,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.CORS.Credentials })},
	{Name: "cors-expose-headers", Does: "Access-Control-Expose-Headers.", Needs: withCORS,
		Value: annotation.Store(headerList("a comma-separated list of header names, or *", `[-\w*]+`), func(o *Options) *string { return &o.CORS.Exposed })},
	{Name: "cors-max-age", Does: "Access-Control-Max-Age; 1728000 by default.", Needs: withCORS,
		Value: annotation.Store(syntax.Count, func(o *Options) *uint32 { return &o.CORS.MaxAge })},
}
