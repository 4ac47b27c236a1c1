package ingress

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/rewrite"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// location is one rule on its server, like a location block of nginx, for one set of requests.
type location struct {
	*rule
	server  *server
	options *options.Options
	// variables fill in the rule's texts.
	variables syntax.Route
	// requests are those that routes are being built for, and edits is what the snippet does to them.
	requests rewrite.Requests
	edits    *snippet.Edits
	// skipsAuthServer is set for the requests that the auth snippet admits unasked.
	skipsAuthServer bool
}

func newLocation(s *server, r *rule) *location {
	l := &location{rule: r, server: s, options: r.ing.options, variables: s.variables(r.ing), edits: &r.ing.options.Snippet.Edits}
	if service := r.path.service; service != nil {
		l.variables.Service, l.variables.ServicePort = service.Name, r.path.port().String()
	}
	l.variables.Groups = r.captures.Groups
	return l
}

// with is the location for other requests.
func (l *location) with(requests rewrite.Requests, edits *snippet.Edits) *location {
	narrowed := *l
	narrowed.requests, narrowed.edits, narrowed.options = requests, edits, speakingTo(l.ing.options, edits.Upstream)
	return &narrowed
}

// target is the rule's rewrite-target, which changes nothing if the rule does not rewrite.
func (l *location) target() rewrite.Target {
	if !l.rewrites() {
		return rewrite.Target{}
	}
	text := l.options.Rewriting.Target
	return rewrite.Target{Text: l.variables.Bind(text), Captures: l.captures, URL: isURL(text)}
}

// closedBy is the code of a problem that makes the rule answer 503, and empty if there is none.
func (l *location) closedBy() problem.Code {
	switch closed := l.ing.closed; {
	case l.broken != "":
		return l.broken
	case closed.challenges, closed.paths && !l.challenge:
		return cmp.Or(closed.cause, problem.InternalError) // No lack of a code may open it.
	case l.challenge:
		return ""
	case l.server.unguarded[l.ing] != "":
		return l.server.unguarded[l.ing]
	case l.closedByVariable():
		return problem.SnippetRefused
	default:
		return ""
	}
}

// closedByVariable refuses a variable that two snippets on the rule both set. nginx would carry its
// value from one to the other, but here each is read alone.
func (l *location) closedByVariable() bool {
	names := slices.Concat(l.server.snippet.Variables, l.server.snippet.LocationVariables,
		l.options.Snippet.Variables, l.options.AuthSnippet.Variables)
	for i, name := range names {
		if !slices.Contains(names[:i], name) {
			continue
		}
		source := "auth-snippet"
		if slices.Contains(l.options.Snippet.Variables, name) {
			source = "configuration-snippet"
		}
		fault := resolve.FailClosed(l.server.view.Flags(), l.ing.Ref, problem.Problem{
			Code: problem.SnippetRefused, Annotation: annotation.Key(source),
			Value:   "$" + name,
			Message: "another snippet for the same paths also sets $" + name, Fix: "give each snippet variables of its own"})
		l.server.report.Add(l.ing.Ref, fault)
		return fault.Closed
	}
	return false
}

func (l *location) steps() []snippet.Step {
	switch steps := l.options.Snippet.Steps; {
	case l.challenge:
		return nil
	case l.path.standalone:
		return slices.DeleteFunc(slices.Clone(steps), leavesRule)
	default:
		return steps
	}
}

// leavesRule reports whether a step keeps its requests from the rule's backend.
func leavesRule(step snippet.Step) bool {
	return step.Answer != nil || step.Rewrite != nil && step.Rewrite.Flag != snippet.Break
}

func (l *location) base() model.Route {
	route := model.Route{Source: l.ing.source(l.path.field), Match: l.requests.Match}
	route.Service, route.ServicePort = l.variables.Service, l.variables.ServicePort
	if !l.fallback {
		route.Path, route.PathType = l.path.text, l.path.pathType
	}
	return route
}

// route has what every answer of the rule carries, unless the rule is closed.
func (l *location) route() model.Route {
	o, route := l.options, l.base()
	route.Response = mergeEdits(l.variables, o.Response, l.server.snippet.Response, model.HeaderEdits{Set: l.ing.customHeaders}, l.edits.Response)
	ownHSTS := func(h model.Header) bool { return strings.EqualFold(h.Name, "Strict-Transport-Security") }
	if !slices.ContainsFunc(route.Response.Set, ownHSTS) {
		route.HSTS = o.HSTS
	}
	unclaimed := l.ing.Ref.IsZero()
	route.NoAccessLog = !o.Telemetry.AccessLog || l.edits.Quiet || unclaimed && l.server.config.global.QuietUnclaimed
	route.Trace = traceOf(l)
	return route
}

func (l *location) under(prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		// Only a true challenge counts: a regex under that prefix could match anything.
		return strings.HasPrefix(l.path.text, prefix) && (prefix != options.ACMEPath || l.challenge)
	})
}

// constant binds a text that has to be the same for every request.
func (l *location) constant(text model.Text, name string) (string, bool) {
	value, ok := l.variables.Bind(text).Constant()
	if !ok {
		fault := problem.Problem{Code: problem.AnnotationInvalid, Annotation: annotation.Key(name),
			Message: "it depends on the request", Fix: "write it without such variables"}
		if source, written := l.options.Directive(name); source != "" {
			fault = fault.AtAnnotation(annotation.Key(source), written)
		}
		l.server.report.Add(l.ing.Ref, fault)
	}
	return value, ok
}

func isURL(t model.Text) bool {
	return t[0].Variable == model.VarScheme || strings.HasPrefix(t[0].Literal, "http://") || strings.HasPrefix(t[0].Literal, "https://")
}
