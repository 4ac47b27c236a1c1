package options

import (
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Rewriting changes paths on the way in, and headers on the way out.
type Rewriting struct {
	Target          model.Text
	UseRegex        bool
	ForwardedPrefix model.Text
	// Unclear is set when an annotation that would have made the paths regexes is unusable.
	Unclear bool

	LocationFrom, LocationTo model.Text
	CookieDomain, CookiePath *Replacement
}

// Replacement is what to find and what to put in its place.
type Replacement struct{ From, To model.Text }

var (
	target = syntax.Template("a path or an http(s) URL, with $1 to $9 for captures and no query",
		`[!-~]*`, model.VarCapture)

	// nginx's "default" replaces an upstream name that no backend ever sends.
	redirectText = offOr(syntax.Template("off, or the start of a URL", `[!-}][!-~]*`), "off", "default")

	replacement = offOr(syntax.Kind[*Replacement]{Accepts: "off, or the old and the new value with a space between", Parse: func(s string) (*Replacement, error) {
		// A new path such as "/; Secure" is the usual way to add attributes.
		old, replaced, ok := strings.Cut(s, " ")
		if !ok || strings.HasPrefix(s, "~") {
			return nil, syntax.ErrMalformed
		}
		from, err := syntax.Text(old)
		if err != nil {
			return nil, err
		}
		to, err := syntax.Text(strings.Trim(replaced, ` "'`))
		return &Replacement{from, to}, err
	}}, "off")
)

func offOr[T any](kind syntax.Kind[T], off ...string) syntax.Kind[T] {
	return syntax.Kind[T]{Accepts: kind.Accepts, Parse: func(s string) (none T, err error) {
		for _, word := range off {
			if s == word {
				return none, nil
			}
		}
		return kind.Parse(s)
	}}
}

// copiesPath reports whether a text has a part of the request's path, which nginx would have decoded.
func copiesPath(text model.Text) bool {
	return slices.ContainsFunc(text, func(p model.Part) bool {
		return p.Variable == model.VarCapture || p.Variable == model.VarPath
	})
}

// copiesUndecodedPath leaves out the captures in a backend's path, which Lintel decodes too.
func copiesUndecodedPath(o *Options) bool {
	r := o.Rewriting
	wholePath := func(p model.Part) bool { return p.Variable == model.VarPath }
	return slices.ContainsFunc(r.Target, wholePath) || copiesPath(r.ForwardedPrefix) ||
		copiesPath(r.Target) && strings.Contains(r.Target.String(), "://")
}

var rewriting = []Annotation{
	{Name: "rewrite-target", Does: "Replaces the whole path, and makes paths regexes, as use-regex does. A URL gives a 302.",
		Difference: "$uri, and captures in a URL or in x-forwarded-prefix, keep their percent-encoding and doubled slashes",
		DiffersIf:  copiesUndecodedPath,
		Value: annotation.Parsed(target.Accepts, func(o *Options, s string) (err error) {
			if strings.ContainsAny(s, "?#") && !strings.Contains(s, "://") {
				return syntax.ErrMalformed
			}
			o.Rewriting.Target, err = target.Parse(s)
			return err
		})},
	{Name: "use-regex", Does: "Makes paths regexes that ignore case and are anchored at their start.",
		Difference: "regexes are RE2: of lookaround and backreferences, only a leading negative lookahead works", Narrower: true,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Rewriting.UseRegex })},
	{Name: "x-forwarded-prefix", Does: "Sets X-Forwarded-Prefix where the path is rewritten. It may use captures.",
		Needs: annotation.Given("rewrite-target", func(o *Options) bool { return o.Rewriting.Target != nil }),
		Value: annotation.Store(syntax.Template("a path", `[!-~]+`, model.VarCapture), func(o *Options) *model.Text { return &o.Rewriting.ForwardedPrefix })},
	{Name: "proxy-redirect-from", Does: "The prefix to replace in the backend's Location and Refresh.", Global: true,
		Needs: bothRedirects, Value: annotation.Store(redirectText, func(o *Options) *model.Text { return &o.Rewriting.LocationFrom })},
	{Name: "proxy-redirect-to", Does: "What replaces that prefix.", Global: true,
		Needs: bothRedirects, Value: annotation.Store(redirectText, func(o *Options) *model.Text { return &o.Rewriting.LocationTo })},
	{Name: "proxy-cookie-domain", Does: "Replaces the Domain of the backend's cookies.", Global: true,
		Value: annotation.Store(replacement, func(o *Options) **Replacement { return &o.Rewriting.CookieDomain })},
	{Name: "proxy-cookie-path", Does: "Replaces a prefix of the Path of the backend's cookies.", Global: true,
		Value: annotation.Store(replacement, func(o *Options) **Replacement { return &o.Rewriting.CookiePath })},
}

var bothRedirects = annotation.Given("both proxy-redirect-from and proxy-redirect-to", func(o *Options) bool {
	return (o.Rewriting.LocationFrom == nil) == (o.Rewriting.LocationTo == nil)
})
