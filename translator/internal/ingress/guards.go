package ingress

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/rewrite"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// guardsOf returns a problem's code when one of the rule's guards cannot be built, and the rule must be closed.
func guardsOf(l *location, follower *rewrite.Follower) (model.Guards, problem.Code) {
	global := l.server.config.global
	route := guard.Route{Owner: l.ing.Ref, Variables: l.variables,
		Blocked: global.BlockedRanges, MoreAddresses: snippetAddresses(l)}
	settings := l.options.Settings
	if own := l.edits.Only; len(own) > 0 {
		// As in nginx, the allow and deny of an inner block displace every list around it.
		settings.Access.Allow, settings.Access.Deny, route.MoreAddresses = nil, nil, own
	}
	if l.challenge || l.under(global.NoAuth) {
		return settings.Build(route), ""
	}
	route.Basic = basicAuthOf(l)
	if l.options.External.Enabled() {
		var fault *problem.Problem
		if route.External, fault = externalAuthOf(l, follower); fault != nil {
			verdict := resolve.FailClosed(l.server.view.Flags(), l.ing.Ref, *fault)
			if l.server.report.Add(l.ing.Ref, verdict); verdict.Closed {
				return model.Guards{}, cmp.Or(verdict.Code, problem.InternalError)
			}
		}
	}
	return settings.Build(route), ""
}

// snippetAddresses are the allow and deny directives that apply. As in nginx, a location's own
// displace those of the server.
func snippetAddresses(l *location) []model.AddressRule {
	own := l.options.Snippet.Addresses
	if len(own) == 0 {
		return l.server.snippet.Addresses
	}
	if len(l.options.Access.Allow) > 0 {
		l.server.report.Add(l.ing.Ref, problem.Problem{
			Code: problem.AnnotationInactive, Annotation: annotation.Key("configuration-snippet"),
			Message: "an allow list has decided every address before its allow and deny are read",
			Instead: "those directives are ignored",
			Fix:     "use denylist-source-range, or remove the allow list"})
	}
	return own
}

func basicAuthOf(l *location) *model.BasicAuth {
	headers := l.edits.UserHeaders
	keep := slices.ContainsFunc(l.edits.Request.Set, func(h model.Header) bool {
		return strings.EqualFold(h.Name, "authorization") && slices.Contains(h.Value, model.Part{Variable: model.VarHeader, Name: "authorization"})
	})
	if len(headers) == 0 && (!keep || l.ing.loaded.Basic == nil) {
		return l.ing.loaded.Basic
	}
	if l.ing.loaded.Basic == nil {
		l.server.report.Add(l.ing.Ref, problem.Problem{Code: problem.AnnotationInactive, Annotation: annotation.Key("configuration-snippet"),
			Value: "$remote_user", Message: "it is empty without a checked password",
			Instead: headers[0] + " is not sent", Fix: "add " + annotation.Key("auth-type")})
		return nil
	}
	basic := *l.ing.loaded.Basic
	basic.UserHeaders, basic.KeepAuthorization = headers, keep
	return &basic
}

// externalAuthOf is the call to the auth server, with what snippets add to it.
func externalAuthOf(l *location, follower *rewrite.Follower) (*model.ExternalAuth, *problem.Problem) {
	extra := l.options.AuthSnippet
	var removed []model.Header
	for _, name := range extra.Request.Remove {
		removed = append(removed, model.Header{Name: name})
	}
	auth, fault := l.options.External.Call(guard.Call{
		View: l.server.view, Host: l.server.name, Path: l.path.text, Variables: l.variables,
		Headers: slices.Concat(removed, l.ing.loaded.CallHeaders, extra.Request.Set),
		Locate:  func(path string) (model.BackendID, string, *problem.Problem) { return locate(l, follower, path) },
	})
	if fault != nil {
		return nil, fault
	}
	if extra.Host != nil {
		auth.Host = l.variables.Bind(extra.Host)
	}
	auth.Copy = append(auth.Copy, l.edits.Copies...)
	return auth, nil
}

// locate finds the backend of the rule that serves a path on the same host, and the path that it gets.
func locate(from *location, follower *rewrite.Follower, path string) (model.BackendID, string, *problem.Problem) {
	s, payer := from.server, from.ing.owner()
	tooHard := &problem.Problem{Code: problem.AnnotationInvalid,
		Message: "finding its rule on " + s.name + " takes too much work",
		Fix:     "name the auth server's Service, or simplify the host's regexes and rewrites"}
	index, ok := follower.Locate(payer, path)
	if !ok {
		return model.BackendID{}, "", tooHard
	}
	r := s.places[index].rule
	if r == nil || !answersItself(newLocation(s, r)) {
		return model.BackendID{}, "", &problem.Problem{Code: problem.AnnotationInvalid,
			Absent:  object.Ref{Kind: object.Ingress, Namespace: from.ing.Ref.Namespace},
			Message: "no open rule on " + s.name + " serves " + path,
			Fix:     "add an Ingress for that path on this host, with no auth or redirect of its own"}
	}
	l := newLocation(s, r)
	if path, ok = follower.Apply(payer, l.target(), cmp.Or(path, "/")); !ok {
		return model.BackendID{}, "", tooHard
	}
	port, _ := s.service(r.ing, r.path)
	return backendOf(l, port, r.ing), path, nil
}

// answersItself reports whether the rule's backend gets every request. Otherwise a call straight
// to its pods could be approved where the rule would have refused it.
func answersItself(l *location) bool {
	_, redirects := fixedRedirect(l, model.Route{})
	asks := l.options.Asks() && !l.under(l.server.config.global.NoAuth)
	closed := l.broken != "" || l.ing.closed.paths || l.server.unguarded[l.ing] != ""
	leaves := l.divertsBackend() || slices.ContainsFunc(l.steps(), func(step snippet.Step) bool {
		return leavesRule(step) || step.Edits.Upstream != snippet.Upstream{}
	})
	return l.path.service != nil && !closed && !asks && !redirects && !leaves
}
