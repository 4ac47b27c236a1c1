package translator

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// ruleBuilder holds what building one rule's routes needs.
type ruleBuilder struct {
	*hostBuilder
	*rule
	options *options.Options
	// bound fills in the variables of the rule's texts.
	bound syntax.Route
	// course is the requests that routes are being built for, and edits what the snippet does to them.
	course course
	edits  *snippet.Edits
	// exempt is set for those that the auth snippet admits unasked.
	exempt bool
}

func (b *hostBuilder) ruleBuilder(r *rule) *ruleBuilder {
	rb := &ruleBuilder{hostBuilder: b, rule: r, options: r.ing.options, bound: b.known(r.ing), edits: &r.ing.options.Snippet.Edits}
	if s := r.path.service; s != nil {
		rb.bound.Service, rb.bound.ServicePort = s.Name, portText(s.Port)
	}
	rb.bound.Groups = r.captures.Groups
	return rb
}

func (b *ruleBuilder) on(c course, edits *snippet.Edits) *ruleBuilder {
	narrowed := *b
	narrowed.course, narrowed.edits = c, edits
	return &narrowed
}

func (b *hostBuilder) ruleRoutes(r *rule) []model.Route {
	return b.ruleBuilder(r).routesOf(course{match: r.match})
}

// routesOf are a rule's answers, in nginx's order: whatever redirects comes before every guard.
func (b *ruleBuilder) routesOf(c course) []model.Route {
	b.course = c
	if b.broken || b.ing.closed.challenges || !b.challenge && (b.ing.closed.paths || slices.Contains(b.shut, b.ing) || b.closedByVariable()) {
		return closed(b.base())
	}
	routes := append(b.slashRedirect(), b.preflight()...)
	steps, ended := b.script().run(b.steps(), c)
	if routes = append(routes, steps...); ended {
		return routes
	}
	if len(routes) == 0 {
		return b.served()
	}
	return append(routes, b.served()...)
}

func (b *ruleBuilder) script() script {
	return script{hostBuilder: b.hostBuilder, owner: b.ing, annotation: "configuration-snippet", rule: b}
}

func (b *ruleBuilder) steps() []snippet.Step {
	switch steps := b.options.Snippet.Steps; {
	case b.challenge:
		return nil
	case b.path.standalone:
		return slices.DeleteFunc(slices.Clone(steps), leavesRule)
	default:
		return steps
	}
}

// leavesRule reports whether a step keeps its requests from the rule's backend.
func leavesRule(step snippet.Step) bool {
	return step.Answer != nil || step.Rewrite != nil && step.Rewrite.Flag != snippet.Break
}

// served are the routes of the requests that the snippet has finished with.
func (b *ruleBuilder) served() (routes []model.Route) {
	c := b.course
	if c.path != nil && !c.kept && b.rewrites() {
		path := knownPart(c.path)
		text, ok := b.rewritten(path.text, c.budget)
		if !path.whole || !ok || isURL(b.options.Rewriting.Target) {
			return b.script().lost(c, "rewrite-target would change the path again")
		}
		c.path = model.Literal(text)
	}
	open := b.open()
	if route, ok := b.fixedRedirect(open); ok && !c.kept {
		return b.withCORS(route)
	}
	if b.redirectsToHTTPS() {
		plain := open
		plain.Match.Scheme, open.Match.Scheme = model.HTTP, model.HTTPS
		routes = append(routes, redirect(plain, b.options.Redirects.Status, b.secureLocation(b.ing), "HTTP is redirected to HTTPS"))
	}
	var ok bool
	if open.Guards, ok = b.guards(); !ok {
		return closed(b.base())
	}
	climbing, ended := b.targetWithoutClimbing(open.Match)
	if routes = append(routes, climbing...); ended {
		return routes
	}
	b.reportOldPath()
	if c.path != nil {
		// The rule's own captures are of a path that the proxy never sees.
		b = b.on(c, b.edits)
		b.bound.Groups = c.captures.Groups
	}
	routes = append(append(routes, b.exemptRoutes(open)...), b.forwardRoutes(open)...)
	return b.withCORS(routes...)
}

func (b *ruleBuilder) base() model.Route {
	route := model.Route{Source: b.ing.source(b.path.field), Service: b.bound.Service, Match: b.course.match}
	if !b.fallback {
		route.Path, route.PathType = b.path.text, b.path.pathType
	}
	return route
}

func closed(route model.Route) []model.Route {
	return []model.Route{answer(route, http.StatusServiceUnavailable, "the path is closed by a problem with its Ingress")}
}

// open has what every answer of the rule carries.
func (b *ruleBuilder) open() model.Route {
	o, route := b.options, b.base()
	route.Response = mergeEdits(b.bound, o.Response, b.server.Response, model.HeaderEdits{Set: b.ing.customHeaders}, b.edits.Response)
	ownHSTS := func(h model.Header) bool { return strings.EqualFold(h.Name, "Strict-Transport-Security") }
	if !slices.ContainsFunc(route.Response.Set, ownHSTS) {
		route.HSTS = o.HSTS
	}
	route.NoAccessLog = !o.Telemetry.AccessLog || b.edits.Quiet
	if t := o.Telemetry; b.config.Edge.Tracing != nil && (t.Trace != nil || t.Operation != "") {
		route.Trace = &model.Trace{Operation: t.Operation}
		if t.Trace != nil && *t.Trace {
			route.Trace.Ratio = &b.config.traceRatio
		} else if t.Trace != nil {
			route.Trace.Ratio = new(0.0)
		}
	}
	return route
}

// fixedRedirect is one that an annotation gives to every request.
func (b *ruleBuilder) fixedRedirect(base model.Route) (route model.Route, ok bool) {
	switch o := b.options.Redirects; {
	case b.challenge || b.path.standalone:
	case o.Temporal != nil:
		return redirect(base, o.TemporalStatus, b.bound.Bind(o.Temporal), "temporal-redirect"), true
	case o.Permanent != nil:
		return redirect(base, o.PermanentStatus, b.bound.Bind(o.Permanent), "permanent-redirect"), true
	case b.rewrites() && isURL(b.options.Rewriting.Target):
		location := b.bound.Bind(b.options.Rewriting.Target)
		if !strings.Contains(location.String(), "?") {
			location = append(location, model.Part{Variable: model.VarQuerySuffix})
		}
		base.Captures = b.captures.Regex
		return redirect(base, http.StatusFound, location, "rewrite-target is a URL"), true
	}
	return base, false
}

func isURL(t model.Text) bool {
	return t[0].Variable == model.VarScheme || strings.HasPrefix(t[0].Literal, "http://") || strings.HasPrefix(t[0].Literal, "https://")
}

func (b *ruleBuilder) under(prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		// Only a true challenge counts: a regex under that prefix could match anything.
		return strings.HasPrefix(b.path.text, prefix) && (prefix != options.ACMEPath || b.challenge)
	})
}

func (b *ruleBuilder) redirectsToHTTPS() bool {
	o := b.options.Redirects
	return (o.ForceSSL || o.SSL && b.secure) && !b.challenge && !b.under(b.config.global.NoRedirect)
}

func (b *hostBuilder) secureLocation(ing *Ingress) model.Text {
	location := model.Text{{Literal: "https://"}, {Variable: model.VarHostname}}
	if ing.options.Redirects.UsePort {
		location = append(location, model.Part{Literal: ":" + strconv.Itoa(int(b.config.Edge.HTTPSPort))})
	}
	return b.known(ing).Bind(append(location, requestURI(ing.options)))
}

func requestURI(o *options.Options) model.Part {
	if o.Redirects.PreserveSlash {
		return model.Part{Variable: model.VarURI}
	}
	return model.Part{Variable: model.VarTrimmedURI}
}

func (b *ruleBuilder) slashRedirect() []model.Route {
	bare, slashed := strings.CutSuffix(b.path.text, "/")
	if !b.options.Quirks.SlashRedirect || !slashed || b.course.path != nil || bare == "" || b.isRegex || b.declares(bare) || syntax.CheckHeaderValue(bare) != nil {
		return nil
	}
	base := b.open()
	base.Match = model.Match{Regex: pattern.Exact(bare)}
	location := onThisHost(model.Text{{Literal: "/" + strings.TrimLeft(b.path.text, `/\`)}, {Variable: model.VarQuerySuffix}}, b.options)
	return []model.Route{redirect(base, http.StatusMovedPermanently, location, "only the path with a final slash is declared")}
}

// onThisHost makes a path absolute, as nginx does unless told otherwise.
func onThisHost(location model.Text, o *options.Options) model.Text {
	onlyPath := len(location) > 0 && (strings.HasPrefix(location[0].Literal, "/") ||
		slices.Contains([]model.Variable{model.VarCapture, model.VarURI, model.VarPath}, location[0].Variable))
	if !onlyPath || o.Redirects.Relative {
		return location
	}
	return slices.Concat(model.Text{{Variable: model.VarScheme}, {Literal: "://"}, {Variable: model.VarAuthority}}, location)
}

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

// when narrows a route.
func when(route model.Route, headers ...model.HeaderMatch) model.Route {
	route.Match.Headers = slices.Concat(route.Match.Headers, headers)
	return route
}

func answer(route model.Route, status int, why string) model.Route {
	route.Respond, route.Redirect, route.Why = &model.Respond{Status: status}, nil, why
	return route
}

func redirect(route model.Route, status uint32, location model.Text, why string) model.Route {
	route.Respond, route.Redirect, route.Why = nil, &model.Redirect{Status: int(status), Location: location}, why
	return route
}
