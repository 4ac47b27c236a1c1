package ingress

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

func mergeEdits(bound syntax.Route, all ...model.HeaderEdits) (merged model.HeaderEdits) {
	for _, e := range all {
		// A later removal undoes an earlier setting, though a proxy removes first.
		merged.Set = slices.DeleteFunc(merged.Set, func(h model.Header) bool {
			return slices.ContainsFunc(e.Remove, func(name string) bool { return strings.EqualFold(name, h.Name) })
		})
		merged.Remove = append(merged.Remove, e.Remove...)
		merged.Set = append(merged.Set, bound.BindHeaders(e.Set)...)
		merged.Add = append(merged.Add, bound.BindHeaders(e.Add)...)
	}
	return merged
}

// unvouched are the headers that a snippet fills from a check that the route does not make.
// A client could otherwise supply them.
func unvouched(l *location, auth *model.Auth) (edits model.HeaderEdits) {
	if auth == nil || auth.Basic == nil {
		edits.Remove = slices.Clone(l.edits.UserHeaders)
	}
	if auth == nil || auth.External == nil {
		for _, header := range l.edits.Copies {
			edits.Remove = append(edits.Remove, header.To)
		}
	}
	if l.skipsAuthServer {
		edits.Remove = append(edits.Remove, l.options.External.ResponseHeaders...)
		if auth == nil && l.ing.loaded.Basic != nil {
			edits.Remove = append(edits.Remove, "Authorization")
		}
	}
	return edits
}

// reportOldPath tells of a header that nginx would fill with the rewritten path.
func reportOldPath(l *location) {
	if l.requests.Path == nil && !l.rewrites() || slices.Equal(l.requests.Path, model.Var(model.VarPath)) {
		return
	}
	check := func(ing *Ingress, name string, e *snippet.Edits) {
		for _, h := range slices.Concat(e.Request.Set, e.Response.Set, e.Response.Add) {
			if slices.Contains(h.Value, model.Part{Variable: model.VarPath}) {
				l.server.report.Add(ing.Ref, problem.Problem{Code: problem.AnnotationDiffers, Annotation: annotation.Key(name),
					Value:   "$uri",
					Message: "$uri in the header " + h.Name + " is the client's path, not the rewritten one",
					Fix:     "use $request_uri for the client's path; the backend has the new one in its request"})
			}
		}
	}
	check(l.ing, l.snippetName(), l.edits)
	check(l.server.snippetOwner, "server-snippet", &l.server.snippet.Edits)
}

// reportOldQuery tells of a header or a sub_filter that nginx would fill from the rewritten query.
func reportOldQuery(l *location) {
	if !l.requests.Query.IsZero() && (l.edits.ReadsQuery() || l.server.snippet.ReadsQuery()) {
		l.server.report.Add(l.ing.Ref, problem.Problem{Code: problem.AnnotationDiffers,
			Annotation: annotation.Key(l.snippetName()),
			Message:    "in a header or a sub_filter, $args and $arg_NAME are the client's, not those of a rewrite",
			Fix:        "nothing, if that will do; the backend has the new query in its request"})
	}
}

func responseRewrites(l *location) *model.ResponseRewrites {
	o := l.options.Rewriting
	replacement := func(r *options.Replacement, fromName, toName string) *model.Replacement {
		if r == nil || r.From == nil || r.To == nil {
			return nil
		}
		from, fromOK := l.constant(r.From, fromName)
		to, toOK := l.constant(r.To, toName)
		if !fromOK || !toOK {
			return nil
		}
		return &model.Replacement{From: from, To: to}
	}
	location := &options.Replacement{From: o.LocationFrom, To: o.LocationTo}
	r := &model.ResponseRewrites{
		Location:     replacement(location, "proxy-redirect-from", "proxy-redirect-to"),
		CookieDomain: replacement(o.CookieDomain, "proxy-cookie-domain", "proxy-cookie-domain"),
		CookiePath:   replacement(o.CookiePath, "proxy-cookie-path", "proxy-cookie-path"),
		OnSuccess:    slices.Concat(l.server.snippet.OnSuccess, l.edits.OnSuccess),
		CookieFlags:  l.options.Snippet.CookieFlags,
		Charset:      cmp.Or(l.options.Snippet.Charset, l.server.snippet.Charset),
	}
	if r.CookieFlags == nil {
		r.CookieFlags = l.server.snippet.CookieFlags
	}
	if r.Charset == "off" {
		r.Charset = ""
	}
	if r.CookieDomain != nil {
		r.CookieDomain.From = strings.ToLower(strings.TrimPrefix(r.CookieDomain.From, "."))
	}
	if r.Location == nil && r.CookieDomain == nil && r.CookiePath == nil && r.OnSuccess == nil && len(r.CookieFlags) == 0 && r.Charset == "" {
		return nil
	}
	return r
}
